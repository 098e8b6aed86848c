"""Which of a wave's accesses are certain to come before which, by barriers and warp calls.

The wave's clock ticks at each barrier, warp call and fence. An access is stamped with the time of
its thread's latest one, so it comes before a later barrier if its time is less than the barrier's.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from casebook.checker.checks.races import stamps
from casebook.checker.ir import operations as ops
from casebook.checker.machine.events import WarpCall
from casebook.checker.machine.grid import WARP
from casebook.checker.machine.wave import Wave
from casebook.checker.stops import LimitReached, Site


class Synced(NamedTuple):
    """When threads last met. Only `lanes` is ever changed in place."""

    slots: int  # in a block
    blocks: np.ndarray
    warps: np.ndarray  # with all of their lanes
    lanes: np.ndarray | None = None  # for each slot and lane, by a warp barrier of only some

    def precedes(self, other: Any, time: Any, slot: Any, by_lanes: bool) -> Any:
        """Whether what the thread in slot `other` did at `time` comes before `slot`'s next step."""
        block = slot // self.slots
        in_warp = time < self.warps[slot >> 5]
        if by_lanes and self.lanes is not None:
            in_warp |= time < self.lanes[slot, other & 31]
        return ((other // self.slots == block) & (time < self.blocks[block])) | (
            (other >> 5 == slot >> 5) & in_warp
        )


class _Exchanges:
    """When each thread last met each lane at one shuffle or vote."""

    def __init__(self, count: int) -> None:
        self._times, self._lanes = np.zeros((2, count), np.int64)  # of its latest meeting
        self._older: np.ndarray | None = None  # by slot and lane, for lanes that were not at that

    def note(self, threads: np.ndarray, present: np.ndarray, now: int) -> None:
        if (gone := self._lanes[threads] & ~present).any():
            if self._older is None:
                self._older = np.zeros((len(self._times), WARP), np.int32)
            lanes = gone[:, None] >> np.arange(WARP) & 1
            self._older[threads] = np.where(lanes, self._times[threads, None], self._older[threads])
        self._times[threads], self._lanes[threads] = now, present

    def last_met(self, slots: np.ndarray, lanes: np.ndarray) -> np.ndarray:
        older = 0 if self._older is None else self._older[slots, lanes]
        return np.where(self._lanes[slots] >> lanes & 1, self._times[slots], older)


def meetings_of(threads: np.ndarray, present: np.ndarray) -> np.ndarray:
    """A number for each caller, which those that met share."""
    return (threads >> 5).astype(np.int64) << 32 | present


class Ordering:
    def __init__(self, wave: Wave) -> None:
        self.wave, self.clock, count = wave, 1, len(wave.alive)
        self._ids = (wave.first + np.arange(count, dtype=np.int64)) << stamps.THREAD_SHIFT
        self.stamps = self._ids | self.clock << stamps.TIME_SHIFT  # by slot; never changed in place
        self.synced = Synced(
            wave.grid.slots, np.zeros(wave.blocks, np.int64), np.zeros(count // WARP, np.int64)
        )
        self._exchanges: dict[tuple[ops.WarpCall, ...], _Exchanges] = {}

    def tick(self, threads: np.ndarray, site: Site) -> None:
        self.clock += 1
        if self.clock >> stamps.TIME_BITS:
            raise LimitReached(f"a block may pass {self.clock:,} barriers and fences at most", site)
        now = self.clock << stamps.TIME_SHIFT
        if len(threads) == self.wave.living:
            self.stamps = self._ids | now
        else:
            self.stamps = self.stamps.copy()
            self.stamps[threads] = self._ids[threads] | now

    def block_barrier(self, blocks: np.ndarray, threads: np.ndarray, site: Site) -> None:
        self.tick(threads, site)
        self.synced = self.synced._replace(blocks=_with(self.synced.blocks, blocks, self.clock))

    def warp_barrier(self, call: WarpCall) -> None:
        self.tick(call.threads, call.site)
        existing = np.packbits(self.wave.exists, bitorder="little").view("<u4")
        whole = call.present == existing[call.threads >> 5]
        self.synced = self.synced._replace(
            warps=_with(self.synced.warps, call.threads[whole] >> 5, self.clock)
        )
        if whole.all():
            return
        if self.synced.lanes is None:
            self.synced = self.synced._replace(lanes=np.zeros((len(self.stamps), WARP), np.int32))
        threads, present, lanes = call.threads[~whole], call.present[~whole], self.synced.lanes
        assert lanes is not None
        # Each learns of the lanes that it met, and of all that they had learnt.
        meetings = np.unique(meetings_of(threads, present), return_inverse=True)[1]
        order = np.argsort(meetings, kind="stable")
        starts = np.flatnonzero(np.diff(meetings[order], prepend=-1))
        pooled = np.maximum.reduceat(lanes[threads[order]], starts)[meetings]
        lanes[threads] = np.where(present[:, None] >> np.arange(WARP) & 1, self.clock, pooled)

    def exchange(self, call: WarpCall) -> None:
        """A shuffle or a vote, whose value came from a read."""
        self.tick(call.threads, call.site)
        if call.operations not in self._exchanges:
            self._exchanges[call.operations] = _Exchanges(len(self.stamps))
        self._exchanges[call.operations].note(call.threads, call.present, self.clock)

    def unordered(
        self, earlier: np.ndarray, slots: np.ndarray, by_lanes: bool = True
    ) -> np.ndarray:
        """The positions at which a stamped access does not come before the thread in that slot.

        Without `by_lanes`, only barriers of whole warps and blocks count.
        """
        others = stamps.thread_of(earlier) - self.wave.first
        positions = ((others != slots) & (earlier != 0)).nonzero()[0]
        if not len(positions):
            return positions
        times = stamps.time_of(earlier[positions])
        return positions[
            ~self.synced.precedes(others[positions], times, slots[positions], by_lanes)
        ]

    def unordered_for_block(self, earlier: np.ndarray, slots: np.ndarray) -> np.ndarray:
        """Like `unordered`, where only barriers of the block count."""
        blocks, size = slots // self.synced.slots, self.synced.slots
        is_own = (stamps.thread_of(earlier) - self.wave.first) // size == blocks
        return np.flatnonzero(~(is_own & (stamps.time_of(earlier) < self.synced.blocks[blocks])))

    def were_sent(
        self, reads: np.ndarray, slots: np.ndarray, sources: Callable[[ops.WarpCall], list[int]]
    ) -> np.ndarray:
        """Whether each read's value went into a shuffle or a vote with the thread in that slot.

        Such a call orders no memory, but that read must have been made by then. `sources` gives
        the numbers of the instructions whose values go into a call.
        """
        sent = np.zeros(len(reads), bool)
        others = stamps.thread_of(reads) - self.wave.first
        if self._exchanges and (near := others >> 5 == slots >> 5).any():
            for calls, exchanges in self._exchanges.items():
                fed = np.isin(stamps.instruction_of(reads), [n for c in calls for n in sources(c)])
                sent |= (
                    near & fed & (stamps.time_of(reads) < exchanges.last_met(slots, others & 31))
                )
        return sent


def _with(times: np.ndarray, positions: np.ndarray, now: int) -> np.ndarray:
    times = times.copy()
    times[positions] = now
    return times
