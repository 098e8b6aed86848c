"""Whether an earlier access comes before a later one, by every rule that there is."""

from functools import partial

import numpy as np

from casebook.checker.checks.races import clocks, stamps
from casebook.checker.checks.races.clocks import epoch
from casebook.checker.checks.races.decisions import Decisions
from casebook.checker.checks.races.handoffs import Handoffs
from casebook.checker.checks.races.ordering import Ordering
from casebook.checker.checks.races.shadow import Kind, Touches
from casebook.checker.ir import operations as ops
from casebook.checker.machine.grid import WARP

# An unfenced read would be ordered by a hand-off, if its thread had a fence after the strong read.
# An access is hopeful if it is ordered only because a wait did not time out.
ORDERED, HOPEFUL, UNFENCED, RACE = range(4)
REORDERED = 4  # two strong accesses of a message that no fences order; see messages.py
_AGENTS = np.array([[clocks.THREAD], [clocks.WARP], [clocks.BLOCK]])


class Judge:
    """For accesses that one wave is making just now."""

    def __init__(
        self,
        ordering: Ordering,
        handoffs: Handoffs | None,
        decisions: Decisions,
        instructions: stamps.Instructions,
    ) -> None:
        self.ordering, self._handoffs = ordering, handoffs
        self._decisions, self._instructions = decisions, instructions
        self._sources = partial(sources, decisions, instructions)

    def verdicts(
        self,
        kind: Kind,
        touches: Touches,
        rows: np.ndarray,
        earlier: np.ndarray,
        rival: Kind,
        for_its_block: bool = False,
    ) -> np.ndarray:
        """One for each of these rows, against its earlier access.

        `for_its_block` leaves out the rules that do not hold for all rows of the same `standing`.
        """
        ordering, slots = self.ordering, touches.slots[rows]
        unordered = ordering.unordered_for_block if for_its_block else ordering.unordered
        verdicts, left = np.zeros(len(rows), np.int8), unordered(earlier, slots)
        if kind.safe_within(rival) == "block":
            others, size = stamps.thread_of(earlier[left]), ordering.synced.slots
            left = left[others // size != (ordering.wave.first + slots[left]) // size]
        if rival.verb == "read" and not for_its_block:
            left = left[~ordering.exchanges.were_sent(earlier[left], slots[left], self._sources)]
        verdicts[left] = RACE
        if self._handoffs and len(left):
            decided = [*map(self._decisions.is_decided, touches.operations)]
            if not all(decided):
                left = left[touches.repeated(decided)[rows[left]] != 0]
            if len(left):
                verdicts[left] = self._by_handoffs(kind, touches, rows[left], rival, earlier[left])
                hopeful = [*map(self._decisions.may_follow_time_out, touches.operations)]
                if any(hopeful):
                    least = HOPEFUL * touches.repeated(hopeful)[rows[left]]
                    verdicts[left] = np.maximum(verdicts[left], least)
        return verdicts

    def standing(self, touches: Touches, rows: np.ndarray) -> np.ndarray:
        """A column for each row: its instruction, its block and its thread's clocks."""
        slots = touches.slots[rows]
        place = stamps.instruction_of(touches.stamps[rows]), slots // self.ordering.synced.slots
        if not self._handoffs:
            return np.array(place)
        threads = self._handoffs.of(self.ordering.wave)
        known = threads.acquired, threads.seen["device"], threads.observed
        return np.array([*place, *(by_slot[slots] for by_slot in known)])

    def surely_follows(self, touches: Touches, rows: np.ndarray, earlier: np.ndarray) -> np.ndarray:
        """Whether each row's thread has acquired its earlier access. It may miss that one has."""
        assert self._handoffs is not None
        acquired = self._handoffs.of(self.ordering.wave).acquired[touches.slots[rows]]
        return self._handoffs.clocks.surely_cover(acquired, self._steps(earlier))

    def read_that_did_not_wait(
        self, later: ops.Addressing, earlier: np.ndarray
    ) -> ops.Addressing | None:
        """A strong read that would have ordered the two, with a stricter test."""
        if self._handoffs:
            for read, clock in self._handoffs.not_waited_for.items():
                covered = self._handoffs.clocks.cover(np.array([clock]), self._steps(earlier))
                if covered.all() and self._decisions.decides(read, later):
                    return read
        return None

    def _by_handoffs(
        self, kind: Kind, touches: Touches, rows: np.ndarray, rival: Kind, earlier: np.ndarray
    ) -> np.ndarray:
        assert self._handoffs is not None
        cover, threads = self._handoffs.clocks.cover, self._handoffs.of(self.ordering.wave)
        slots, steps = touches.slots[rows], self._steps(earlier)
        verdicts, left = np.zeros(len(rows), np.int8), np.arange(len(rows))
        if rival.verb == "read":
            steps = np.vstack([steps, self._handoffs.pasts.as_sent(earlier)])
        if rival.scope and rival.verb != "read" and not kind.scope:
            # The last thread to count itself in may read the counter, or reset it.
            offsets = touches.cells[rows] * touches.grain // rival.size * rival.size
            last = self._handoffs.last_write(touches.accesses[0].region, offsets)
            if last is not None:
                left = np.flatnonzero(~cover(threads.observed[slots], last[None]))
                slots, steps = slots[left], np.vstack([steps, last])[:, left]
                if not len(left):
                    return verdicts
        pairs = stamps.pairs_of(touches.stamps[rows[left]], earlier[left])
        # A store cannot be made before the read that decides it, so only a read needs the fence.
        seen, acquired = threads.seen["device"][slots], threads.acquired[slots]
        covered = cover(seen, steps, pairs)
        verdicts[left[~covered]] = RACE
        # CUDA's programming guide has the last block read volatile data with no fence of its own.
        if self._needs_fence(kind) and len(at := np.flatnonzero(covered & (seen != acquired))):
            verdicts[left[at[~cover(acquired[at], steps[:, at], pairs[at])]]] = UNFENCED
        return verdicts

    def _steps(self, accesses: np.ndarray) -> np.ndarray:
        """Each access as a step of its thread, of its warp and of its block."""
        sizes = np.array([[1], [WARP], [self.ordering.synced.slots]])
        return epoch(_AGENTS, stamps.thread_of(accesses) // sizes, stamps.time_of(accesses))

    def _needs_fence(self, kind: Kind) -> bool:
        return kind.verb == "read" and not kind.is_plain


class MessageJudge(Judge):
    """For one strong access that a flag decides, against the strong writes before it.

    They race, in a sense, if fences would have ordered them, and nothing does.
    """

    def verdicts(
        self,
        kind: Kind,
        touches: Touches,
        rows: np.ndarray,
        earlier: np.ndarray,
        rival: Kind,
        for_its_block: bool = False,
    ) -> np.ndarray:
        assert self._handoffs is not None
        self._access, threads = touches.accesses[0], self._handoffs.of(self.ordering.wave)
        senders = map(self._instructions.number, self._decisions.senders_to(self._access.operation))
        matters = np.isin(stamps.instruction_of(earlier), [*senders])
        told, steps = np.zeros(len(rows), bool), self._steps(earlier)
        slots, offsets = touches.slots[rows], touches.cells[rows] * touches.grain
        for read in self._decisions.flags_of[self._access.operation]:
            is_flag = self._handoffs.is_flag(
                read, self._access.region, offsets // kind.size * kind.size
            )
            known = threads.told[read][slots]
            if len(at := np.flatnonzero(matters & ~is_flag & ~told & (known != 0))):
                told[at] = self._handoffs.clocks.cover(known[at], steps[:, at])
        verdicts = np.zeros(len(rows), np.int8)
        if told.any():
            found = super().verdicts(kind, touches, rows[told], earlier[told], rival, for_its_block)
            verdicts[told] = RACE * (found >= UNFENCED)
        return verdicts

    def standing(self, touches: Touches, rows: np.ndarray) -> np.ndarray:
        assert self._handoffs is not None
        told = self._handoffs.of(self.ordering.wave).told.values()
        return np.vstack([super().standing(touches, rows), *(x[touches.slots[rows]] for x in told)])

    def _needs_fence(self, kind: Kind) -> bool:
        return bool(self._access.operation.results) and not kind.is_plain


def sources(
    decisions: Decisions, instructions: stamps.Instructions, call: ops.WarpCall
) -> list[int]:
    """The numbers of the reads whose values go into a shuffle or a vote."""
    return [*map(instructions.number, decisions.reads_sent_by(call))]
