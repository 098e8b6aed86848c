"""Ordering by a barrier that is for only some of a block, or at which a thread need not wait.

A signal is one phase of such a barrier. It gathers the clocks of those who arrive, and hands them
to those who wait for it.
"""

from collections import defaultdict

import numpy as np

from casebook.checker.checks.races.arrays import starts_of
from casebook.checker.checks.races.handoffs import Handoffs
from casebook.checker.checks.races.ordering import Ordering
from casebook.checker.machine.events import Awaited, Signalled
from casebook.checker.machine.wave import Wave


class Signals:
    def __init__(self, handoffs: Handoffs) -> None:
        self._handoffs = handoffs
        # By wave, then by the place of a clock in `_clocks` and by signal.
        self._given: dict[Wave, dict[tuple[int, int], int]] = defaultdict(dict)

    def forget(self, wave: Wave) -> None:
        self._given.pop(wave, None)

    def give(self, event: Signalled, ordering: Ordering) -> None:
        clocks, order = self._handoffs.clocks, np.argsort(event.signals, kind="stable")
        slots, signals = event.threads[order], event.signals[order]
        ordering.tick(slots, event.site)
        firsts, past = starts_of(signals), self._handoffs.past(ordering, slots)
        for place, by_slot in enumerate(self._clocks(event.wave)):
            if (own := by_slot[slots] if place else past).any():
                known = self._known(event.wave, place, signals[firsts])
                joined = clocks.join(known, clocks.pool(signals, own)[firsts]).tolist()
                keys = ((place, signal) for signal in signals[firsts].tolist())
                self._given[event.wave].update(zip(keys, joined, strict=True))

    def take(self, event: Awaited) -> None:
        wave, slots, join = event.wave, event.threads, self._handoffs.clocks.join
        signals, which = np.unique(event.signals, return_inverse=True)
        for place, by_slot in enumerate(self._clocks(wave)):
            by_slot[slots] = join(by_slot[slots], self._known(wave, place, signals)[which])
        threads = self._handoffs.of(wave)
        for seen in threads.seen.values():  # which is never less than what is acquired
            seen[slots] = join(seen[slots], threads.acquired[slots])

    def _clocks(self, wave: Wave) -> list[np.ndarray]:
        threads = self._handoffs.of(wave)
        return [
            threads.acquired,
            threads.observed,
            *threads.seen.values(),
            *threads.fenced.values(),
        ]

    def _known(self, wave: Wave, place: int, signals: np.ndarray) -> np.ndarray:
        given = self._given[wave]
        return np.array([given.get((place, each), 0) for each in signals.tolist()], np.int64)
