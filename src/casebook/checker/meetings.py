"""Where threads wait for each other: block barriers, warp calls and the grid barrier.

Each `at_...` is called by a thread and returns when the meeting is over. The scheduler calls the
rest when a thread finishes, or when nothing can run.
"""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

from casebook.checker import ordering
from casebook.checker.checks import barriers, warps
from casebook.checker.state import caller_frame, now, site_of
from casebook.checker.threads import Block, Thread, Warp

# Given the threads that met, it sets each one's `result` from their `request`s.
Settle = Callable[[Sequence[Thread]], None]


def _wait(settle: Settle | None, value: Any) -> Thread:
    thread = now.thread
    thread.frame, thread.request, thread.result = caller_frame(), value, settle
    return thread


def at_block_barrier(settle: Settle | None = None, value: Any = None) -> Any:
    thread = _wait(settle, value)
    block = thread.block
    block.waiting.append(thread)
    if len(block.waiting) == block.alive:
        release_block(block)
    now.scheduler.pause()
    return thread.result


def release_block(block: Block) -> None:
    waiting, block.waiting = block.waiting, []
    site = site_of(waiting[0].frame)
    barriers.check_same(waiting)
    barriers.check_all_came(block, site)
    if settle := next((thread.result for thread in waiting if thread.result), None):
        settle(waiting)
    ordering.block_barrier(block, waiting)
    now.scheduler.end_phase(block, site)
    now.scheduler.wake(waiting)


def at_warp_call(call: str, mask: int, settle: Settle, value: Any = None) -> Any:
    thread = _wait(settle, value)
    mask, site = int(mask) & 0xFFFFFFFF, site_of(thread.frame)
    thread.last_call = (site, mask)
    if not mask >> thread.lane & 1:
        warps.report_not_in_mask(call, mask, site)
        return value[0] if isinstance(value, tuple) else value
    return _meet(thread, (call, mask))


def at_same_line(settle: Settle) -> Any:
    """Meet whichever lanes of the warp come to this place, as `activemask` does."""
    thread = _wait(settle, None)
    return _meet(thread, ("activemask", tuple(barriers.calls(thread.frame))))


def _meet(thread: Thread, key: tuple[str, Hashable]) -> Any:
    thread.warp.meetings.setdefault(key, []).append(thread)
    if _complete(thread.warp, key):
        _release_warp(thread.warp, key)
    now.scheduler.pause()
    return thread.result


def _complete(warp: Warp, key: tuple[str, Hashable]) -> bool:
    expected = warp.alive & key[1] if isinstance(key[1], int) else warp.alive
    return len(warp.meetings[key]) == expected.bit_count()


def _release_warp(warp: Warp, key: tuple[str, Hashable]) -> None:
    waiting = sorted(warp.meetings.pop(key), key=lambda thread: thread.lane)
    if isinstance(key[1], int) and key[1] & ~warp.alive:
        warps.check_finished_lanes(key[0], key[1], waiting[0])
    waiting[0].result(waiting)
    if key[0] == "syncwarp":
        ordering.warp_barrier(waiting)
    elif key[0] != "activemask":
        ordering.advance(waiting)
        shuffled = (now.clock, sum(1 << thread.lane for thread in waiting))
        for thread in waiting:
            thread.shuffled = shuffled
    now.scheduler.wake_first(waiting)


def at_grid_barrier() -> None:
    now.scheduler.at_grid_barrier.append(_wait(None, None))
    now.scheduler.pause()


def release_grid(waiting: list[Thread], gone: Thread | None) -> None:
    barriers.check_same(waiting)
    if gone:
        barriers.report_left_grid(gone, waiting[0])
    ordering.advance(waiting)
    for block in dict.fromkeys(thread.block for thread in waiting):
        now.scheduler.end_phase(block, site_of(waiting[0].frame))
    now.scheduler.wake(waiting)


def after_finishing(thread: Thread) -> None:
    """A finished thread counts as having arrived wherever it is awaited."""
    warp, block = thread.warp, thread.block
    for key in [key for key in warp.meetings if _complete(warp, key)]:
        _release_warp(warp, key)
    if block.waiting and len(block.waiting) == block.alive:
        release_block(block)


def release_converged(blocks: Sequence[Block]) -> bool:
    """End each `activemask`: the lanes that have not come by now are elsewhere."""
    found = [
        (warp, key)
        for block in blocks
        for warp in block.warps
        for key in warp.meetings
        if key[0] == "activemask"
    ]
    for warp, key in found:
        _release_warp(warp, key)
    return bool(found)


def break_deadlock(blocks: Sequence[Block], at_grid_barrier: Sequence[Thread]) -> bool:
    """Report one meeting that can never be complete, and let its threads go on."""
    for block in blocks:
        for warp in block.warps:
            for (call, mask), waiting in warp.meetings.items():
                assert isinstance(mask, int)
                warps.report_never_came(call, mask, waiting)
                _release_warp(warp, (call, mask))
                return True
        if block.waiting:
            barriers.check_same([*block.waiting, *(t for t in at_grid_barrier if t.block is block)])
            release_block(block)
            return True
    return False
