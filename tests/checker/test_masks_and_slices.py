"""Masks from activemask, and slices of dynamic shared memory: right uses, and wrong ones."""

import textwrap

import pytest

ASKED = "lane, v = cuda.laneid, a[i]\nmask = cuda.activemask(){}\n"
RIGHT_MASKS = {
    "a warp-aggregated atomic": """
        leader, base = cuda.ffs(mask) - 1, 0
        if lane == leader:
            base = cuda.atomic.add(b, 0, cuda.popc(mask))
        base = cuda.shfl_sync(mask, base, leader)
        x = a[base + cuda.popc(mask & cuda.lanemask_lt())]
    """,
    "one for each key": """
        peers = cuda.match_any_sync(mask, t % 3)
        leader, base = 31 - cuda.clz(peers), 0
        if lane == leader:
            base = cuda.atomic.add(b, t % 3, cuda.popc(peers))
        x = a[cuda.shfl_sync(peers, base, leader)]
    """,
    "a ballot that its leader counts": """
        votes = cuda.ballot_sync(mask, v > 0)
        if cuda.popc(mask & cuda.lanemask_lt()) == 0:
            cuda.atomic.add(b, 0, cuda.popc(votes))
    """,
    "a quick path for a whole warp": """
        if mask == 0xFFFFFFFF:
            for d in (16, 8, 4, 2, 1):
                v += cuda.shfl_down_sync(mask, v, d)
        b[i] = v
    """,
    "a quick path by count": "if cuda.popc(mask) == 32:\n    b[i] = cuda.shfl_xor_sync(mask, v, 1)",
    "a test that the lane is there": """
        other = cuda.shfl_xor_sync(mask, v, 1)
        if mask >> (lane ^ 1) & 1:
            b[i] = other
    """,
    "the same with no branch": "b[i] = cuda.shfl_xor_sync(mask, v, 1) * (mask >> (lane ^ 1) & 1)",
    "a walk over the lanes": """
        rest = mask
        while rest:
            b[i] += cuda.shfl_sync(mask, v, cuda.ffs(rest) - 1)
            rest = uint32(rest & (rest - uint32(1)))
    """,
    "a vote that only saves work": "if cuda.any_sync(mask, v > 0):\n    b[i] = max(v, 0)",
    "a leader that shares by memory": """
        s = cuda.shared.array(64, int32)
        leader = t - lane + cuda.ffs(mask) - 1
        if t == leader:
            s[t] = v
        cuda.syncwarp(mask)
        b[i] = s[leader]
    """,
    "a measure of divergence": "if lane == 0:\n    b[i] = cuda.popc(mask)",
    "a full mask beside it": "b[i] = cuda.shfl_xor_sync(-1, v, 1) + cuda.popc(mask)",
    "a barrier with nothing to order": "cuda.syncwarp(mask)\nb[i] = v",
    "a path that did not run": "if v < 0:\n    b[i] = cuda.shfl_xor_sync(mask, v, 1)",
}
WRONG_MASKS = {
    "a butterfly": "for d in (16, 8, 4, 2, 1):\n    v += cuda.shfl_xor_sync(mask, v, d)  # ?\n"
    "b[i] = v",
    "a broadcast from lane 0": "b[i] = cuda.shfl_sync(mask, v, 0)  # ?",
    "a sum that a leader adds": """
        v += cuda.shfl_down_sync(mask, v, 1)  # ?
        if lane == cuda.ffs(mask) - 1:
            cuda.atomic.add(b, 0, v)
    """,
    "a leader by rank": """
        v += cuda.shfl_down_sync(mask, v, 1)  # ?
        if mask & cuda.lanemask_lt() == 0:
            cuda.atomic.add(b, 0, v)
    """,
    "a ballot as the warp's word": "votes = cuda.ballot_sync(mask, v > 0)  # ?\n"
    "if t % 32 == 0:\n    b[t // 32] = votes",
    "a ballot's mask": "b[i] = cuda.shfl_up_sync(cuda.ballot_sync(mask, True), v, 1)  # ?",
    "a barrier": "a[t] = t\ncuda.syncwarp(mask)  # ?\nb[i] = a[t ^ 1]",
    "by way of memory": "c = cuda.local.array(1, uint32)\nc[0] = mask\n"
    "b[i] = cuda.shfl_xor_sync(c[0], v, 1)  # ?",
}


@pytest.mark.parametrize("body", RIGHT_MASKS.values(), ids=RIGHT_MASKS)
def test_code_that_suits_any_active_mask_is_clean(check, body):
    check(ASKED.format("") + textwrap.dedent(body))


@pytest.mark.parametrize("body", WRONG_MASKS.values(), ids=WRONG_MASKS)
def test_an_active_mask_taken_for_the_whole_warp(check, body):
    marked = ASKED.format("  # ?") + textwrap.dedent(body)
    (found,) = check(marked.replace("# ?", "# ?warp-misuse")).findings
    assert found.line == min(found.lines)


POOL = "s, n, v = cuda.shared.array(0, int32), cuda.blockDim.x, a[i] + t\n"
HELPERS = """
    @cuda.jit(device=True)
    def put(to, at, value):
        to[at] = value{}

    @cuda.jit(device=True)
    def again(pool, n, at, value):
        mine = pool[:n]
        mine[at] = value
        return mine[at]
"""
# Each `;` is a barrier.
RIGHT_SLICES = {
    "side by side": "x, y = s[:n], s[n:]; x[t] = v; y[t] = v; b[i] = x[t] + y[t]",
    "interleaved": "x, y = s[::2], s[1::2]; x[t] = v; y[t] = v; b[i] = x[t] + y[t]",
    "in phases": "x, y = s[:n], s[:n]; x[t] = v; v = x[63 - t]; y[t] = v; v = y[63 - t]; "
    "x[t] = v; b[i] = x[t]",
    "phases of other sizes": "x, y, z = s[:n], s[n:], s[32:96]; x[t] = v; y[t] = v; "
    "v = x[t] + y[t]; z[t] = v; b[i] = z[t]",
    "cleared between phases": "x, y = s[:n], s[:n]; x[t] = v; v = x[0]; s[t] = 0; x[t] += v; "
    "v = x[0]; y[t] = v; v = y[0]; s[t] = 0; b[i] = x[t] + s[t]",
    "cleared through the pool": "x = s[:n]; s[t] = 0; x[t] = v; b[i] = s[t] + x[t]",
    "a tile and its interior": "x, y = s[: n + 2], s[1 : n + 1]; x[t] = 0; y[t] = v; "
    "b[i] = x[t] + y[t]",
    "an interior that is updated": "x, y = s[: n + 2], s[1 : n + 1]; x[t + 1] = v; v = x[64 - t]; "
    "y[t] = v; b[i] = x[t + 1] + y[t]",
    "an edge that is replaced": "x, y = s[:n], s[n - 1 :]; x[t] = v; y[t] = v; b[i] = x[t]",
    "a scan, seen two ways": "x, y = s[:n], s[1 : n + 1]; x[t] = 0; y[t] = v; b[i] = y[t] - x[t]",
    "a row for each thread": "x, y = s[2 * t : 2 * t + 2], s[126 - 2 * t :]; x[0] = v; y[0] = v; "
    "b[i] = x[0] + y[0]",
    "buffers that swap": "x, y = s[:n], s[n:]; x[t] = v; for _ in range(3):\n"
    "    y[t] = x[63 - t]\n    x, y = y, x\n    cuda.syncthreads()\nb[i] = x[t] + s[t]",
    "sliced again": "x = s[:n]; x[t] = v; x = s[:n]; x[t] = v; b[i] = x[t] + s[t]",
    "sliced again by a function": "x = s[:n]; x[t] = v; v = again(s, n, t, v); b[i] = x[t]",
    "passed to a function": "x = s[:n]; x[t] = v; put(x, t, v); b[i] = x[t] + s[t]",
    "two shapes, each in its turn": "x, y = s[:n], s[:n].reshape(8, 8); x[t] = v; "
    "y[t // 8, t % 8] += 1; b[i] = x[t]",
}
WRONG_SLICES = {
    "the same start": "x, y = s[:n], s[:n]; x[t] = v; y[t] = v  # ?; b[i] = x[t] + y[t]  # ?",
    "other lengths": "x, y = s[:n], s[: 2 * n]; x[t] = v; y[t] = v  # ?; b[i] = x[t] + y[t]  # ?",
    "off by one": "x, y = s[:n], s[n - 1 :]; x[t] = v; y[t] = v  # ?; b[i] = x[t] + y[t]  # ?",
    "the pool itself as the first": "y = s[32:]; s[t] = v; y[t] = v  # ?; b[i] = s[t] + y[t]  # ?",
    "a phase that is not over": "x, y = s[:n], s[:n]; x[t] = v; y[t] = x[t] * 2  # ?; "
    "b[i] = x[t] + y[t]  # ?",
    "a cleared total": "x, y = s[:n], s[:n]; x[t] = 0; y[t] = v  # ?; b[i] = x[t] + y[t]  # ?",
    "two matrices": "x, y = s[:64].reshape(8, 8), s[:64].reshape(8, 8); x[t // 8, t % 8] = v; "
    "y[t // 8, t % 8] = v  # ?; b[i] = x[0, t % 8] + y[t % 8, 0]  # ?",
    "filled by a function": "x, y = s[:n], s[:n]; put(x, t, v); put(y, t, v); "
    "b[i] = x[t] + y[t]  # ?",
}


def sliced(body):
    return POOL + body.replace("; ", "\ncuda.syncthreads()\n").replace("# ?", "# ?aliasing")


@pytest.mark.parametrize("body", RIGHT_SLICES.values(), ids=RIGHT_SLICES)
def test_slices_that_share_memory_on_purpose_are_clean(check, body):
    check(sliced(body), "[1, 64, 0, 512]", before=HELPERS.format(""))


@pytest.mark.parametrize("options", [{}, {"interleave": "none"}], ids=str)
@pytest.mark.parametrize("body", WRONG_SLICES.values(), ids=WRONG_SLICES)
def test_slices_that_overlap(check, body, options):
    before = HELPERS.format("  # ?aliasing" * ("put" in body))
    check(sliced(body), "[2, 64, 0, 512]", before=before, size=128, options=options)
