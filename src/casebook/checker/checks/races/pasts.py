"""All that comes before a thread's next step, as a clock for it to release."""

import numpy as np

from casebook.checker.checks.races import clocks, stamps
from casebook.checker.checks.races.arrays import ends_of, starts_of
from casebook.checker.checks.races.clocks import Clocks, epoch
from casebook.checker.checks.races.exchanges import Sources
from casebook.checker.checks.races.ordering import Ordering
from casebook.checker.machine.grid import WARP


class Pasts:
    def __init__(self, known: Clocks, sources: Sources) -> None:
        self._clocks, self._sources = known, sources
        # The values that one read sent to other lanes have an agent for each thread, and one for
        # each warp. These are the first of each, by the read's number.
        self._sent: dict[int, tuple[int, int]] = {}

    def of(
        self, ordering: Ordering, slots: np.ndarray, acquired: np.ndarray, observed: np.ndarray
    ) -> np.ndarray:
        """For each of these threads, which have those clocks."""
        synced = ordering.synced
        if len(slots) == 1 and synced.lanes is None and not ordering.exchanges:
            one = self._of_one(ordering, slots.item(0), acquired.item(0), observed.item(0))
            return np.array([one], np.int64)
        ids = (ordering.wave.first + slots.astype(np.int64))[:, None]
        in_warp, in_block = synced.warps[slots >> 5], synced.blocks[slots // synced.slots]
        lanes = (ids & -WARP) + np.arange(WARP) if synced.lanes is not None else ids
        columns = [
            *self._sent_epochs(ordering, slots, np.maximum(in_warp, in_block)),
            *([] if synced.lanes is None else [_epochs(clocks.THREAD, lanes, synced.lanes[slots])]),
            _epochs(clocks.WARP, ids >> 5, in_warp[:, None]),
            _epochs(clocks.BLOCK, ids // synced.slots, in_block[:, None]),
            epoch(clocks.THREAD, ids, ordering.clock),
        ]
        epochs = np.hstack(columns)
        parents = np.zeros_like(epochs)
        parents[:, -2], parents[:, -1] = observed, acquired
        kept = (epochs | parents) != 0
        owners = kept.nonzero()[0]
        unions = self._clocks.accumulate(starts_of(owners), parents[kept], epochs[kept])
        return unions[ends_of(owners)]

    def as_sent(self, reads: np.ndarray) -> np.ndarray:
        """Rows of steps, by which a clock covers each stamped read if its value was sent."""
        if not self._sent:
            return np.zeros((0, len(reads)), np.int64)
        numbers, steps = stamps.instruction_of(reads), np.full((2, len(reads)), clocks.NO_STEP)
        for number in self._sent.keys() & numbers.tolist():
            theirs, (by_thread, by_warp) = reads[numbers == number], self._sent[number]
            threads = stamps.thread_of(theirs)
            agents = np.array([by_thread + threads, by_warp + (threads >> 5)])
            steps[:, numbers == number] = epoch(clocks.ITEM, agents, stamps.time_of(theirs))
        return steps

    def _of_one(self, ordering: Ordering, slot: int, acquired: int, observed: int) -> int:
        synced, thread = ordering.synced, ordering.wave.first + slot
        in_warp, in_block = synced.warps.item(slot >> 5), synced.blocks.item(slot // synced.slots)
        return self._clocks.union(
            (0, in_warp and epoch(clocks.WARP, thread >> 5, in_warp)),
            (observed, in_block and epoch(clocks.BLOCK, thread // synced.slots, in_block)),
            (acquired, epoch(clocks.THREAD, thread, ordering.clock)),
        )

    def _sent_epochs(
        self, ordering: Ordering, slots: np.ndarray, since: np.ndarray
    ) -> list[np.ndarray]:
        wave, columns = ordering.wave, []
        warps = (wave.first + slots.astype(np.int64))[:, None] >> 5
        for number, times in ordering.exchanges.sent_to(slots, since, self._sources).items():
            if number not in self._sent:
                count = len(wave.grid.blocks) * wave.grid.slots
                first = self._clocks.new_agents(count + count // WARP)
                self._sent[number] = first, first + count
            (by_thread, by_warp), with_all = self._sent[number], times.min(axis=1, keepdims=True)
            columns.append(_epochs(clocks.ITEM, by_warp + warps, with_all))
            if (later := times > with_all).any():
                lanes = by_thread + warps * WARP + np.arange(WARP)
                columns.append(_epochs(clocks.ITEM, lanes, times * later))
        return columns


def _epochs(kind: int, agents: np.ndarray, times: np.ndarray) -> np.ndarray:
    """With 0 where the time is 0."""
    return epoch(kind, agents, times) * (times != 0)
