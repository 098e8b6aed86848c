"""Ordering by fences and atomics, and the finer rules for races."""

import pytest

FENCE = "cuda.threadfence()"
SCHEDULES = [
    {},
    {"interleave": "none"},
    {"interleave": "lanes", "warp_order": "reverse"},
    {"order": 1},
    {"order": 2},
]
every_order = pytest.mark.parametrize("options", SCHEDULES, ids=str)


def flagged(wait, write="", read="", writer=FENCE, reader=FENCE):
    """Thread 0 stores to a[0] and raises b[0]. The grid's last thread reads it after `wait`."""
    return f"""
        if i == 0:
            a[0] = 9  {write}
            {writer}
            cuda.atomic.exch(b, 0, 1)
        if i == cuda.gridsize(1) - 1:
            {wait}
            {reader}
            b[1] = a[0]  {read}
    """


AWAIT = "while cuda.atomic.add(b, 0, 0) == 0: pass"
RACE, UNFENCED = ("# !race",) * 2, ("# ?race",) * 2
LAST = """
    s = cuda.shared.array(1, int32)
    a[i] = 2  {0}
    {before}
    cuda.syncthreads()
    if t == 0:
        {giver}
        ticket = cuda.atomic.add(b, 0, 1)
        s[0] = {chosen}
        {taker}
    cuda.syncthreads()
    if s[0]:
        {after}
        b[1 + t] = a[t] + a[48 + t]  {1}
"""


def last_block(*marks, before="", giver="", taker="", after="", chosen="ticket == 3"):
    return LAST.format(*marks or ("", ""), **{k: v for k, v in locals().items() if k != "marks"})


FOUR_BLOCKS = {
    "a flag": flagged(AWAIT),
    "no fence by the writer": flagged(AWAIT, *RACE, writer="pass"),
    "no fence by the reader": flagged(AWAIT, *UNFENCED, reader="pass"),
    "the reader's fence comes too soon": flagged(
        f"{FENCE}\n            {AWAIT}", *UNFENCED, reader="pass"
    ),
    "the reader fences only its block": flagged(
        AWAIT, *UNFENCED, reader="cuda.threadfence_block()"
    ),
    "a flag never awaited": flagged("cuda.atomic.add(b, 0, 0)", *RACE),
    "a flag that is only logged": flagged("a[1] = cuda.atomic.add(b, 0, 0)", *RACE),
    "a flag that decides something else": flagged("if cuda.atomic.add(b, 0, 0): b[2] = 1", *RACE),
    "a flag that decides a loop of something else": flagged(
        "if cuda.atomic.add(b, 0, 0):\n                for n in range(2, t): b[n] = 1", *RACE
    ),
    "a flag that sets a loop's length": flagged(
        "for n in range(cuda.atomic.add(b, 0, 0)): b[2] = 1", *RACE
    ),
    "a flag awaited through a variable": flagged(
        "seen = False\n            while not seen:\n"
        "                if cuda.atomic.add(b, 0, 0): seen = True"
    ),
    "a flag awaited through memory": flagged(
        "while not b[2]:\n                b[2] = cuda.atomic.add(b, 0, 0)"
    ),
    "a flag that is returned on": flagged("if not cuda.atomic.add(b, 0, 0): return"),
    "a store after the fence": flagged(AWAIT, "", "# !race", writer=f"{FENCE}; a[0] = 8  # !race"),
    "each fences, then one counts": last_block(before=FENCE, after=FENCE),
    "one fences for its block, both ways": last_block(giver=FENCE, taker=FENCE),
    "the last block does not fence": last_block(*UNFENCED, before=FENCE),
    "a last block chosen by its index": last_block(
        *RACE, before=FENCE, after=FENCE, chosen="cuda.blockIdx.x == 3"
    ),
    "a relay through a second flag": f"""
        if i == 0:
            a[0] = 9
            {FENCE}
            cuda.atomic.exch(b, 0, 1)
        for hop in range(1, 4):
            if i == 16 * hop:
                while cuda.atomic.add(b, hop - 1, 0) == 0: pass
                {FENCE}
                cuda.atomic.exch(b, hop, 1)
                if hop == 3:
                    b[9] = a[0]
    """,
    "one lane locks for its warp": f"""
        if t == 0:
            while cuda.atomic.cas(b, 0, 0, 1): pass
            {FENCE}
        cuda.syncwarp()
        a[t] += 1
        {FENCE}
        cuda.syncwarp()
        if t == 0:
            cuda.atomic.exch(b, 0, 0)
    """,
    "two locks for one item": f"""
        if t == 0:
            while cuda.atomic.cas(b, i // 32, 0, 1): pass
            {FENCE}
            a[0] += 1  # !race
            {FENCE}
            cuda.atomic.exch(b, i // 32, 0)
    """,
    "the last block resets the counter": f"""
        {FENCE}
        if t == 0 and cuda.atomic.add(b, 0, 1) == 3:
            b[0] = 0
    """,
    "the first block resets the counter": f"""
        {FENCE}
        if t == 0 and cuda.atomic.add(b, 0, 1) == 0:  # !race
            b[0] = 0  # !race
    """,
}


@every_order
@pytest.mark.parametrize("name", FOUR_BLOCKS)
def test_hand_offs_between_blocks(check, name, options):
    check(FOUR_BLOCKS[name], "[4, 16]", options=options)


@every_order
def test_a_blocks_fence_serves_within_the_block(check, options):
    narrow = {"writer": "cuda.threadfence_block()", "reader": "cuda.threadfence_block()"}
    check(flagged(AWAIT, **narrow), options=options)
    check(flagged(AWAIT, *RACE, **narrow), "[2, 32]", options=options)


def test_an_unfenced_read_is_blamed_and_told_where_the_fence_goes(check):
    (found,) = check(flagged(AWAIT, *UNFENCED, reader="pass"), "[4, 16]").findings
    assert found.line == max(found.lines) and "threadfence" in found.cause


ONE_BLOCK = {
    "an atomic after a read": "if t:\n    x = a[0]  # !race\nelse:\n"
    "    cuda.atomic.add(a, 0, 1)  # !race",
    "an atomic after a read and a shuffle": "x = a[0]  # !race\ncuda.shfl_sync(-1, x, 0)\n"
    "cuda.atomic.add(a, 0, 1)  # !race",
    "a shuffle orders its warp's reads": "x = a[t ^ 1]\ncuda.shfl_sync(-1, x, 0)\na[t] = t",
    "but not another on the same line": "x, y = a[t ^ 1], a[63]  # !race\n"
    "cuda.shfl_sync(-1, y, 0)\nif t < 32: a[t] = x  # !race",
    "and no other warp's": "x = a[t ^ 32]  # !race\ncuda.shfl_sync(-1, x, 0)\na[t] = t  # !race",
    "nor those of lanes outside its mask": "x = a[t ^ 16]  # !race\n"
    "cuda.ballot_sync(0xFFFF << (t & 16), x)\na[t] = t  # !race",
    "nor reads after it": "cuda.shfl_sync(-1, t, 0)\nx = a[t ^ 1]  # !race\na[t] = t  # !race",
    "activemask orders nothing": "x = a[t ^ 1]  # !race\ncuda.activemask()\na[t] = t  # !race",
    "a first guess for a swap": "x = a[0]  # ?race\ncuda.atomic.cas(a, 0, x, t)  # ?race",
    "a store against a swap": "if t:\n    cuda.atomic.cas(a, 0, 1, t)  # !race\nelse:\n"
    "    a[0] = 5  # !race",
    "half warps": "a[t] = t\ncuda.syncwarp(0xFFFF << (t & 16))\nb[t] = a[t ^ 1]",
    "the other half": "a[t] = t  # !race\ncuda.syncwarp(0xFFFF << (t & 16))\n"
    "b[t] = a[t ^ 16]  # !race",
    "by way of a lane in both": """
        a[t] = t
        if t < 2:
            cuda.syncwarp(3)
        if 0 < t < 3:
            cuda.syncwarp(6)
        if t == 2:
            b[0] = a[0]
    """,
    "a reader in another warp, among many": "x = a[0]  # !race\ncuda.syncwarp()\nif t == 63:\n"
    "    a[0] = 2  # !race",
    "a reader in the same warp, among many": "x = a[t // 32]  # !race\ncuda.activemask()\n"
    "if t % 32 == 31:\n    a[t // 32] = 2  # !race",
    "bytes of one word": "a.view(np.uint8)[t] = t",
    "a byte against its word": "if t == 0:\n    a[0] = 7  # !race\nif t == 1:\n"
    "    b[0] = a.view(np.uint8)[3]  # !race",
    "a byte against its word, later": "if t == 0:\n    a[0] = 7  # !race\ncuda.activemask()\n"
    "if t == 33:\n    b[0] = a.view(np.uint8)[3]  # !race",
    "a flag cleared, then set by all": "if t == 0:\n    a[0] = 0\ncuda.syncthreads()\n"
    "a[0] = 5  # ?race",
    "the same value on two lines": "if t:\n    a[0] = 5  # ?race\nelse:\n    a[0] = 5  # ?race",
    "testing before setting": "if a[0] < 9:  # !race\n    a[0] = 5  # !race",
}


@every_order
@pytest.mark.parametrize("name", ONE_BLOCK)
def test_the_finer_rules(check, name, options):
    check(ONE_BLOCK[name], options=options)


@every_order
def test_the_same_value_is_an_error_if_another_was_stored_on_the_way(check, options):
    run = check("if i == 0:\n    a[0] = 99  # !race\na[0] = 5  # !race", "[2, 1]", options=options)
    assert [found.line for found in run.findings] == [7]


def test_a_reader_in_an_earlier_wave_of_blocks_is_remembered(check):
    body = (
        "x = a[0]  # !race\ncuda.syncthreads()\nif i == cuda.gridsize(1) - 1:\n"
        "    a[0] = 2  # !race"
    )
    check(body, "[65, 256]")
    check(body.replace("  # !race", ""), "[1, 256]")
