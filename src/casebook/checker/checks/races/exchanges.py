"""A shuffle or a vote orders no memory, but a read whose value went into it has been made."""

from collections.abc import Callable, Iterator

import numpy as np

from casebook.checker.checks.races import stamps
from casebook.checker.ir import operations as ops
from casebook.checker.machine.grid import WARP

Sources = Callable[[ops.WarpCall], list[int]]  # the numbers of the reads that go into a call
_LANES = np.arange(WARP)


class _Meetings:
    """When each thread last met each lane at one call, or last heard of such a meeting."""

    def __init__(self, count: int) -> None:
        self._times, self._lanes = np.zeros((2, count), np.int64)  # of its latest meeting
        self.latest = 0
        self._others: np.ndarray | None = None  # by slot and lane, for what that does not show

    def note(self, threads: np.ndarray, present: np.ndarray, now: int) -> None:
        if (self._lanes[threads] & ~present).any():
            self.learn(threads, self.last_met(threads[:, None], _LANES))
        self._times[threads], self._lanes[threads] = now, present
        self.latest = now

    def learn(self, threads: np.ndarray, times: np.ndarray) -> None:
        if self._others is None:
            self._others = np.zeros((len(self._times), WARP), np.int32)
        self._others[threads] = times

    def last_met(self, slots: np.ndarray, lanes: np.ndarray) -> np.ndarray:
        times = self._times[slots] * (self._lanes[slots] >> lanes & 1)
        return times if self._others is None else np.maximum(times, self._others[slots, lanes])


class Exchanges:
    """Of one wave."""

    def __init__(self, first: int, count: int) -> None:
        self._first, self._count = first, count
        self._meetings: dict[tuple[ops.WarpCall, ...], _Meetings] = {}

    def __bool__(self) -> bool:
        return bool(self._meetings)

    def clear(self) -> None:
        self._meetings = {}

    def note(
        self, calls: tuple[ops.WarpCall, ...], threads: np.ndarray, present: np.ndarray, now: int
    ) -> None:
        if calls not in self._meetings:
            self._meetings[calls] = _Meetings(self._count)
        self._meetings[calls].note(threads, present, now)

    def pool(self, threads: np.ndarray, pooled: Callable[[np.ndarray], np.ndarray]) -> None:
        """At a barrier of some lanes. `pooled` takes the latest times among those who meet."""
        for meetings in self._meetings.values():
            known = meetings.last_met(threads[:, None], _LANES)
            if ((shared := pooled(known)) != known).any():
                meetings.learn(threads, shared)

    def were_sent(self, reads: np.ndarray, slots: np.ndarray, sources: Sources) -> np.ndarray:
        """Whether each read's value went into a call with the thread in that slot."""
        sent = np.zeros(len(reads), bool)
        others = stamps.thread_of(reads) - self._first
        if self._meetings and (near := others >> 5 == slots >> 5).any():
            for numbers, meetings in self._fed(sources, stamps.time_of(reads[near]).min()):
                fed = np.isin(stamps.instruction_of(reads), numbers)
                sent |= near & fed & (stamps.time_of(reads) < meetings.last_met(slots, others & 31))
        return sent

    def sent_to(
        self, slots: np.ndarray, since: np.ndarray, sources: Sources
    ) -> dict[int, np.ndarray]:
        """By a read's number, then by thread and lane: the time before which it was sent.

        `since` is when each thread last met its whole warp at a barrier, which covers the rest.
        """
        by_calls: dict[frozenset[int], np.ndarray] = {}
        for numbers, meetings in self._fed(sources, since.min()):
            times = meetings.last_met(slots[:, None], _LANES)
            key = frozenset(numbers)
            by_calls[key] = np.maximum(times, by_calls[key]) if key in by_calls else times
        found: dict[int, np.ndarray] = {}
        for key, times in by_calls.items():
            if (times := times * (times > since[:, None])).any():
                found |= {number: np.maximum(times, found.get(number, 0)) for number in key}
        return found

    def _fed(self, sources: Sources, since: int) -> Iterator[tuple[list[int], _Meetings]]:
        """The calls after that time, each with the numbers of the reads that go into it."""
        for calls, meetings in self._meetings.items():
            if meetings.latest > since and (numbers := {n for one in calls for n in sources(one)}):
                yield [*numbers], meetings
