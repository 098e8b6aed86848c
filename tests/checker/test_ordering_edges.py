"""What orders two accesses, and what just fails to: barriers, warp calls and hand-offs."""

import pytest

# Accesses on either side of it are checked in different batches. It orders nothing.
LATER = "cuda.activemask()"
FENCE, NARROW = "cuda.threadfence()", "cuda.threadfence_block()"
READ, WRITE = "x = a[5]", "a[5] = 7"
ORDERED = "y = a[2 + 3]"  # a read of that item which `steps` does not mark
RAISE, AWAIT = "cuda.atomic.exch(b, {}, 1)", "while cuda.atomic.add(b, {}, 0) == 0: pass"


def steps(*each, race=""):
    """A step is a statement for all, or a thread's place in the grid and then its statements."""
    lines = []
    for step in each:
        if isinstance(step, str):
            lines.append(step)
        else:
            lines += [f"if i == {step[0]}:", *(f"    {one}" for one in step[1:])]
    return "\n".join(line + f"  # {race}race" * (bool(race) and "a[5]" in line) for line in lines)


def meet(first, *lanes, call="syncwarp({})"):
    """Only these lanes, of the warp that starts at thread `first`."""
    threads = tuple(first + lane for lane in lanes)
    return f"if i in {threads}: cuda." + call.format(sum(1 << lane for lane in lanes))


VOTE, ON_READ = "ballot_sync({}, True)", "ballot_sync({}, x > 0)"
MEETINGS = {
    "lanes that meet": steps((97, WRITE), meet(96, 1, 18), (114, READ)),
    "a lane that stayed away": steps((98, WRITE), meet(96, 1, 18), (114, READ), race="!"),
    "a reader that stayed away": steps((97, WRITE), meet(96, 1, 18), (115, READ), race="!"),
    "the same lane of another warp": steps((65, WRITE), meet(96, 1, 18), (114, READ), race="!"),
    "a store after the meeting": steps(meet(96, 1, 2), (97, WRITE), LATER, (98, READ), race="!"),
    "a chain of meetings": steps((97, WRITE), meet(96, 1, 2), meet(96, 2, 3), (99, READ)),
    "a chain in the wrong order": steps(
        (97, WRITE), meet(96, 2, 3), meet(96, 1, 2), (99, READ), race="!"
    ),
    "what one half knows does not reach the other": steps(
        (97, WRITE), meet(96, 1, 2), "cuda.syncwarp(0xFFFF << (t & 16))", (114, READ), race="!"
    ),
    "a whole warp meets, and its neighbour does not": steps(
        (65, WRITE), "if i >= 96: cuda.syncwarp()", (66, READ), race="!"
    ),
    "a store after a whole warp meets": steps(
        "cuda.syncwarp()", (97, WRITE), LATER, (98, READ), race="!"
    ),
    "a store after a block barrier": steps(
        "cuda.syncthreads()", (97, WRITE), LATER, (65, READ), race="!"
    ),
    "another block's barrier": steps(
        (97, WRITE), "if i < 64: cuda.syncthreads()", LATER, (65, READ), race="!"
    ),
    "a whole warp meets, after some of its lanes did": steps(
        meet(96, 3, 4), (97, WRITE), "if i >= 96: cuda.syncwarp()", (98, READ)
    ),
    "a barrier still orders a read when there has been a vote": steps(
        meet(96, 3, 4, call=VOTE), (65, READ), "cuda.syncthreads()", (98, WRITE)
    ),
    "two warps that meet with one mask learn nothing of each other": steps(
        meet(64, 1, 2),
        (97, WRITE),
        meet(64, 1, 2),
        "if i in (66, 67, 98, 99): cuda.syncwarp(0b1100)",
        (99, READ),
        race="!",
    ),
    "a store to an item behind the thread's own reads": steps(
        (65, "y = a[5]"), (66, f"for _ in range(3): {ORDERED}", WRITE), race="!"
    ),
    "a vote orders the read that went into it": steps(
        "x = 0", (97, READ), meet(96, 1, 18, call=ON_READ), (114, WRITE)
    ),
    "and one that chose its value": steps(
        "x = 0", (97, "if a[5]: x = 1"), meet(96, 1, 18, call=ON_READ), (114, WRITE)
    ),
    "but no other read": steps((97, READ), meet(96, 1, 18, call=VOTE), (114, WRITE), race="!"),
    "nor one in another warp": steps(
        "x = 0", (65, READ), meet(96, 1, 18, call=ON_READ), (114, WRITE), race="!"
    ),
    "nor a lane outside it": steps(
        "x = 0", (98, READ), meet(96, 1, 18, call=ON_READ), (114, WRITE), race="!"
    ),
    "nor a read after it": steps(
        "x = 0",
        "for _ in range(2):\n    " + meet(96, 1, 18, call=ON_READ) + "\n    if i == 97: " + READ,
        LATER,
        (114, WRITE),
        race="!",
    ),
    "a later vote with other lanes does not undo it": steps(
        "x = 0",
        (97, READ),
        "for n in range(2):\n    if i in (114, 97 + n): cuda.ballot_sync(1 << 18 | 2 << n, x > 0)",
        (114, WRITE),
    ),
    "an older read in another warp": steps(
        (65, READ), (97, ORDERED), "cuda.syncwarp()", (98, WRITE), race="!"
    ),
    "an older read by a neighbour, in an earlier batch": steps(
        (96, READ), LATER, (97, ORDERED), LATER, (97, WRITE), race="!"
    ),
    "an older read in another block": steps(
        (1, READ), (65, ORDERED), (97, ORDERED), "cuda.syncthreads()", (98, WRITE), race="!"
    ),
}


@pytest.mark.parametrize("name", MEETINGS)
def test_barriers_and_warp_calls(check, name):
    check(MEETINGS[name], "[2, 64]")


GIVE, TAKE = (FENCE, RAISE.format(0)), (AWAIT.format(0), FENCE)
PASS_ON, TAKE_NEXT = (FENCE, RAISE.format(1)), (AWAIT.format(1), FENCE)
BLOCK, WARP = "cuda.syncthreads()", "cuda.syncwarp()"
HANDOFFS = {
    "the giver fences for a lane that it met": steps(
        (34, WRITE), meet(32, 1, 2), (33, *GIVE), (97, *TAKE, READ)
    ),
    "but not for one that it meets after the fence": steps(
        (34, WRITE), (33, FENCE), meet(32, 1, 2), (33, RAISE.format(0)), (97, *TAKE, READ), race="!"
    ),
    "a lane fences, and another gives": steps(
        (34, WRITE, FENCE), WARP, (33, RAISE.format(0)), (97, *TAKE, READ)
    ),
    "a warp's barrier shows nothing to another warp": steps(
        (2, WRITE, FENCE), WARP, (33, RAISE.format(0)), (97, *TAKE, READ), race="!"
    ),
    "a store after the fence that was shown to the warp": steps(
        (34, FENCE, WRITE), WARP, (33, RAISE.format(0)), (97, *TAKE, READ), race="!"
    ),
    "a store after the fence that was shown to the block": steps(
        (2, FENCE, WRITE), BLOCK, (33, RAISE.format(0)), (97, *TAKE, READ), race="!"
    ),
    "a flag raised before the fence": steps(
        (33, WRITE, RAISE.format(0), FENCE), (97, *TAKE, READ), race="!"
    ),
    "another flag": steps((33, WRITE, *GIVE), (34, *PASS_ON), (97, *TAKE_NEXT, READ), race="!"),
    "a second gift has the later store": steps(
        (33, *GIVE, WRITE, *GIVE, RAISE.format(1)), (97, *TAKE_NEXT, READ)
    ),
    "a relay that was told": steps(
        (1, WRITE, *GIVE), (65, *TAKE, RAISE.format(1)), (129, *TAKE_NEXT, READ)
    ),
    "a relay that passes on before it is told": steps(
        (1, WRITE, *GIVE), (65, *PASS_ON, *TAKE), (129, *TAKE_NEXT, READ), race="!"
    ),
    "a relay by way of a block's barrier": steps(
        (1, WRITE, *GIVE), (65, *TAKE), BLOCK, (97, *PASS_ON), (129, *TAKE_NEXT, READ)
    ),
    "a relay that gives with its neighbour's fence": steps(
        (1, WRITE, *GIVE), (65, *TAKE), BLOCK, (97, RAISE.format(1)), (129, *TAKE_NEXT, READ)
    ),
    "a relay that is told between its fence and its flag": steps(
        (1, WRITE, *GIVE),
        (65, FENCE, AWAIT.format(0), RAISE.format(1)),
        (129, *TAKE_NEXT, READ),
        race="!",
    ),
    "a second gift shows a later fence of the block's": steps(
        (2, FENCE),
        BLOCK,
        (33, RAISE.format(0)),
        (2, WRITE, FENCE),
        BLOCK,
        (33, "cuda.atomic.exch(b, 0, 2)"),
        (97, "while cuda.atomic.add(b, 0, 0) != 2: pass", FENCE, READ),
    ),
    "two flags are both told to the block": steps(
        (1, WRITE, *GIVE), (2, *PASS_ON), (97, AWAIT.format(0), *TAKE_NEXT), BLOCK, (65, READ)
    ),
    "and to the warp": steps(
        (1, WRITE, *GIVE), (2, *PASS_ON), (97, AWAIT.format(0), *TAKE_NEXT), WARP, (98, READ)
    ),
    "a block's fence serves within a later block": steps(
        (65, WRITE, NARROW, RAISE.format(0)), (97, AWAIT.format(0), NARROW, READ)
    ),
    "a giver in a later block": steps((65, WRITE, *GIVE), (129, *TAKE, READ)),
    "the taker tells a lane": steps((1, WRITE, *GIVE), (97, *TAKE), meet(96, 1, 2), (98, READ)),
    "which tells a third": steps(
        (1, WRITE, *GIVE), (97, *TAKE), meet(96, 1, 2), meet(96, 2, 3), (99, READ)
    ),
    "and not one that stayed away": steps(
        (1, WRITE, *GIVE), (97, *TAKE), meet(96, 1, 2), (99, READ), race="!"
    ),
    "nor another warp": steps((1, WRITE, *GIVE), (97, *TAKE), WARP, (65, READ), race="!"),
    "nor another block": steps((1, WRITE, *GIVE), (97, *TAKE), BLOCK, (129, READ), race="!"),
    "a store needs no fence after the flag": steps((1, READ, *GIVE), (97, AWAIT.format(0), WRITE)),
    "a fence in another warp is not the reader's": steps(
        (1, WRITE, *GIVE), (97, AWAIT.format(0)), (65, FENCE), WARP, (98, READ), race="?"
    ),
}


@pytest.mark.parametrize("interleave", [None, "warps"])
@pytest.mark.parametrize("name", HANDOFFS)
def test_hand_offs(check, name, interleave):
    check(HANDOFFS[name], "[3, 64]", options={"interleave": interleave})


@pytest.mark.parametrize(
    "reading",
    [
        "b[9] = cuda.atomic.add(b, 0, 0); FENCE\n    if b[9]: x = a[5]",
        "seen = 0\n    if cuda.atomic.add(b, 0, 0): seen = 1\n    FENCE\n    if seen: x = a[5]",
        "if cuda.atomic.add(b, 0, 0): b[9] = 1\n    FENCE\n    if b[9]: x = a[5]",
        "at = 4 + cuda.atomic.add(b, 0, 0); FENCE\n    x = a[at]",
    ],
    ids=["through memory", "through a branch", "through a branch and memory", "as an index"],
)
def test_ways_in_which_a_flag_decides_a_read(check, reading):
    check(steps((1, WRITE, *GIVE), (97, reading.replace("FENCE", FENCE))), "[2, 64]")


@pytest.mark.parametrize("launch", ["[1, 2]", "[2, 1]"])
def test_two_threads_are_enough_to_race(check, launch):
    check("b[0] = i  # !race", launch)


def test_a_barrier_of_one_block_does_not_forget_anothers_shared_memory(check):
    before = "s = cuda.shared.array(8, int32)", (65, "s[5] = 1  # !race")
    after = (1, RAISE.format(0)), (97, AWAIT.format(0), "x = s[5]  # !race")
    check(steps(*before, f"if i < 64: {BLOCK}", *after), "[2, 64]")


def test_reads_that_are_too_many_to_put_off_still_race(check, monkeypatch):
    monkeypatch.setattr("casebook.checker.checks.races.check._MOST_UNFILED", 0)
    check(steps((1, READ), LATER, "y = a[6]", LATER, (40, WRITE), race="!"))


def test_any_thread_of_the_last_block_may_reset_a_counter(check):
    body = f"""
        last = cuda.shared.array(1, int32)
        {FENCE}
        if t == 0:
            last[0] = cuda.atomic.add(b, 3, 1) == 2
        {BLOCK}
        if t == 1 and last[0]:
            b[3] = 0
    """
    check(body, "[3, 4]")


def test_each_read_with_no_fence_after_its_flag_is_counted(check):
    readers = f"if i >= 64:\n    {AWAIT.format(0)}\n    {READ}  # ?race"
    body = steps((1, WRITE, *GIVE), race="?") + "\n" + readers
    assert check(body, "[2, 64]").findings[0].count == 64


def test_a_race_is_found_among_accesses_that_a_flag_does_order(check):
    readers = f"if i >= 64:\n    {AWAIT.format(0)}\n    {FENCE}\n    x = a[5 + t // 61]  # !race"
    body = steps((1, WRITE, *GIVE, "a[6] = 1  # !race"), readers)
    assert check(body, "[2, 64]").findings[0].count == 3


def test_a_read_after_a_branch_on_the_flag_is_not_decided_by_it(check):
    branch = "if cuda.atomic.add(b, 0, 0):", "    if t: b[9] = 1", "else: b[8] = 1"
    check(steps((1, WRITE, *GIVE), (97, *branch, FENCE, READ), race="!"), "[2, 64]")
