"""Which of a wave's accesses are certain to come before which, by barriers and warp calls.

The wave's clock ticks at each barrier, warp call and fence. An access is stamped with the time of
its thread's latest one, so it comes before a later barrier if its time is less than the barrier's.
"""

from typing import Any, NamedTuple

import numpy as np

from casebook.checker.checks.races import stamps
from casebook.checker.checks.races.exchanges import Exchanges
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
        self.exchanges = Exchanges(wave.first, count)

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
        if len(blocks) == self.wave.blocks:
            self.exchanges.clear()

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

        def pooled(times: np.ndarray) -> np.ndarray:
            return np.maximum.reduceat(times[order], starts)[meetings]

        met = present[:, None] >> np.arange(WARP) & 1
        lanes[threads] = np.where(met, self.clock, pooled(lanes[threads]))
        self.exchanges.pool(threads, pooled)

    def exchange(self, call: WarpCall) -> None:
        """A shuffle or a vote, whose value came from a read."""
        self.tick(call.threads, call.site)
        self.exchanges.note(call.operations, call.threads, call.present, self.clock)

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


def _with(times: np.ndarray, positions: np.ndarray, now: int) -> np.ndarray:
    times = times.copy()
    times[positions] = now
    return times
