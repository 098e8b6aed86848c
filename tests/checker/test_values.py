"""Faults in a value or an address: overflow, unset variables, alignment and aliasing."""

import pytest

BIG = "n = (i + 1) * 2**31\n"
POOL = "s = cuda.shared.array(1024, np.uint8)\n"
TWO = "x = cuda.shared.array(0, float32)\ny = cuda.shared.array(0, {})\n"
MIXED, ALIKE = TWO.format("int32"), TWO.format("float32")
CASES = {
    "a wrapped index": "b[i] = a[uint32(i * 2**32 + i)]  # ?overflow",
    "by way of arithmetic": BIG
    + "at = int32(n)  # ?overflow\nb[i] = a[(at + 5) % 63]  # ?overflow",
    "the halves of a packed key": "c = cuda.local.array(1, np.int64)\nc[0] = 7 * 2**32 + i\n"
    "b[i] = a[uint32(c[0])] + a[c[0] >> 32]",
    "the high half of another": "c = cuda.local.array(1, np.int64)\nc[0] = 7 * 2**32 + i\n"
    "b[i] = a[uint32(c[0])] + a[i >> 32]  # ?overflow",
    "a wrapped row": "row = a.reshape(8, 8)[np.int8(i * 256)]  # ?overflow",
    "by way of memory": "b[i] = i * 2**32  # ?overflow\nx = a[b[i]]  # ?overflow",
    "overwritten before it is used": "b[i] = i * 2**32\nb[i] = i\nx = a[b[i]]",
    "a narrowed load": "c = cuda.local.array(1, np.int64)\nc[0] = 2**32\n"
    "b[i] = a[int32(c[0])]  # ?overflow",
    "narrowing that loses nothing": "b[i] = a[np.int8(i + 0)]",
    "wrapped, but no index": BIG + "b[i] = int32(n)",
    "wrapped, and only tested": BIG + "b[i] = a[int(int32(n) < 0)]",
    "wrapped, then masked": BIG + "b[i] = a[int32(n) & 63]",
    "wrapped, then shifted": BIG + "b[i] = a[uint32(n) >> 26]",
    "unsigned, then reduced": BIG + "b[i] = a[uint32(n) % 64]",
    "a multiplicative hash": "b[i] = a[int32(i * 2654435761) % 64]",
    "a hash with xor": BIG + "b[i] = a[int32((n ^ i) * 40) % 64]",
    "a polynomial hash": "h = 7\nfor c in a:\n    h = int32(h * 31 + c)\nb[i] = a[h % 64]",
    "a running total is no hash": "h = 0\nfor c in a:\n    h = int32(h + 2**30)  # ?overflow\n"
    "b[i] = a[h]  # ?overflow",
    "a low byte": "b[i] = a[np.uint8(i * 256 >> 0)]",
    "a byte of a loaded word": "b[i] = 256\nx = a[np.uint8(b[i])]",
    "a byte that counts too far": "b[i] = a[np.uint8(a[i] + 255)]  # ?overflow",
    "an unsigned test for both edges": "if uint32(i - 1) < 64:\n    b[i] = a[uint32(i - 1)]",
    "float16 times": "h = np.float16(i * 9)\nb[i] = h * h > 0  # ?overflow",
    "float16 from a wider number": "b[i] = np.float16(i * 2000.0) > 0  # ?overflow",
    "float16 at its edge": "h = np.float16(32752 + 0 * i)\nb[i] = h + h > 0",
    "float16 that was infinite": "h = np.float16(math.inf * (i + 1))\nb[i] = h + h > 0",
    "float16 over zero": "b[i] = np.float16(1) / np.float16(i) > 0",
    "unset on one branch": "if t:\n    x = 1\nb[i] = x + 1  # !uninitialized",
    "unset, and tested": "if t:\n    x = 1\nif x:  # !uninitialized\n    b[i] = 1",
    "unset by a loop of no turns": "for n in range(t):\n    x = n\nb[i] = x  # !uninitialized",
    "unset on the first turn": "for n in range(2):\n    b[i] += x  # !uninitialized\n    x = n",
    "set under the same test": "if t:\n    x = 1\nif t:\n    b[i] = x",
    "set by the turn before": "for n in range(3):\n    if n:\n        b[i] += x\n    x = n",
    "set by the lane that sends it": "if t % 32 == 0:\n    x = t\nb[i] = cuda.shfl_sync(-1, x, 0)",
    "unset in the lane that sends it": "if t % 32:\n    x = t\n"
    "b[i] = cuda.shfl_sync(-1, x, 0)  # !uninitialized",
    "unset, and not chosen": "if t:\n    x = i\nb[i] = cuda.selp(t > 0, x, i)",
    "misaligned in shared memory": POOL + "s[2:514].view(float64)[t] = 1  # !misaligned",
    "aligned there": POOL + "s[8:520].view(float64)[t] = 1",
    "for some threads only": POOL + "s[6 * t : 6 * t + 4].view(int32)[0] = 1  # !misaligned",
    "misaligned in global memory": "b[i] = a[1:3].view(np.int64)[0]  # !misaligned",
    "a misaligned atomic": "cuda.atomic.add(a[1:3].view(np.int64), 0, 1)  # !misaligned",
    "misaligned in local memory": "c = cuda.local.array(9, np.uint8)\n"
    "c[1:].view(np.int16)[0] = 1  # !misaligned",
    "a complex number needs only its half's": POOL
    + "if t == 0:\n    s[8:24].view(np.complex128)[0] = 1",
}
DYNAMIC = {
    "two types": MIXED + "x[t] = 1\ny[t] = 2  # ?aliasing\nb[t] = x[t]  # ?aliasing",
    "one type": ALIKE + "x[t] = 1\ny[t] = 2  # ?aliasing\nb[t] = x[t] + y[t]  # ?aliasing",
    "views of one pool": "s = cuda.shared.array(0, np.uint8)\n"
    "x, y = s.view(float32), s[128:].view(int32)\nx[t] = 1\ncuda.syncthreads()\n"
    "y[t] = 2  # ?aliasing\ncuda.syncthreads()\nb[t] = x[t]  # ?aliasing",
    "sliced apart": MIXED + "x[t] = 1\ny[64:][t] = 2\nb[t] = x[t]",
    "taking turns": MIXED + "x[t] = 1\nb[t] = x[t]\ny[t] = 2\nb[t] = y[t]\nx[t] = 3\nb[t] = x[t]",
    "reading its bits": MIXED + "x[t] = 1\nb[t] = y[t]",
    "changing its bits": MIXED + "x[t] = 1\ny[t] ^= 1\nb[t] = x[t]",
}


@pytest.mark.parametrize("options", [{}, {"interleave": "none"}], ids=str)
@pytest.mark.parametrize("body", CASES.values(), ids=CASES)
def test_faults_and_their_lookalikes(check, body, options):
    check(body, options=options)


@pytest.mark.parametrize("body", DYNAMIC.values(), ids=DYNAMIC)
def test_dynamic_shared_arrays(check, body):
    check(body, "[1, 64, 0, 512]")


def test_a_device_function_may_declare_the_same_dynamic_array_again(check):
    before = "@cuda.jit(device=True)\ndef fill(t):\n    cuda.shared.array(0, int32)[t] = t"
    check(
        "s = cuda.shared.array(0, int32)\ns[t] = 0\nfill(t)\nb[t] = s[t]",
        "[1, 64, 0, 256]",
        before=before,
    )


def test_a_wrap_is_followed_into_a_later_launch_until_the_host_replaces_it(check):
    before = "@cuda.jit\ndef offsets(c):\n    c[cuda.grid(1)] = cuda.grid(1) * 2**32{}"
    after = "offsets[1, 64](a)\n{}\nk[1, 64](a, b)"
    run = check(
        "b[i] = b.shape[0] + a[a[i]]  # ?overflow",
        before=before.format("  # ?overflow"),
        after=after.format(""),
    )
    assert "4,294,967,296 does not fit in int32 and becomes 0" in run.findings[0].message
    check("b[i] = a[a[i]]", before=before.format(""), after=after.format("a[:] = 3"))


def test_a_packed_records_fields_need_no_alignment(check):
    after = (
        "c = np.ones(64, [('flag', 'u1'), ('x', 'f8')])\nshift[1, 64](c)\n"
        "assert (c['x'] == 2).all()"
    )
    check("pass", before="@cuda.jit\ndef shift(c):\n    c[cuda.grid(1)].x += 1", after=after)


def test_one_misaligned_view_is_one_group(check):
    run = check(
        POOL + "v = s[2:258].view(int32)\nv[t] = 1  # !misaligned\nb[t] = v[t]  # !misaligned",
        after="assert b[9] == 1",
    )
    assert run.findings[0].group == run.findings[1].group is not None


BODIES = """
    inner = np.dtype([("turn", np.int32, (2, 2))], align=True)
    body = np.dtype([("at", np.int32, (3,)), ("inner", inner), ("mass", np.int32)], align=True)
    given = np.arange(16, dtype=np.int32).view(body)
"""
TWO_BODIES = """
    s, g = cuda.local.array(2, body), cuda.const.array_like(given)
"""


@pytest.mark.parametrize(
    ("assignment", "item", "expected"),
    [
        ("s[0] = g[1]", "s[0].at[2] + s[0].inner.turn[1, 0] + s[0].mass", 10 + 13 + 15),
        ("s[:] = g[1]", "s[1].at[0]", 8),
        ("s[0].at = g[1].at", "s[0].at[1]", 9),
        ("s[0]['at'] = a[:3]", "s[0].at[2]", 1),
    ],
)
def test_an_array_in_a_record_is_copied(check, assignment, item, expected):
    body = f"{TWO_BODIES}    {assignment}\n    b[t] = {item}"
    check(body, before=BODIES, after=f"assert b[5] == {expected}")


@pytest.mark.parametrize("value", ["0", "(1, 2, 3)"])
def test_an_array_in_a_record_takes_only_an_array(check, value):
    check(f"{TWO_BODIES}    s[0].at = {value}  # !does-not-compile", before=BODIES)


def test_an_overload_can_be_found_by_its_signature(check):
    after = "(only,) = k.signatures\nassert k.overloads[only].max_cooperative_grid_blocks(64) > 1"
    check("pass", after=after)


@pytest.mark.parametrize("options", [{}, {"order": 1}, {"trace": True}])
@pytest.mark.parametrize(
    "value", ["cuda.syncthreads_count(a[0])", "a[:2][2]  # !out-of-bounds", "a[t:][0]"]
)
@pytest.mark.parametrize("atomic", ["add(b, 1, v)", "exch(b, 1, v)", "cas(b, 1, 0, v)"])
def test_a_lone_thread_can_give_any_value_to_an_atomic(check, atomic, value, options):
    body = f"v = {value}\ncuda.atomic.{atomic}"
    check(body, "[1, 1]", after="assert b[1] == 1", options=options)
