"""What a wave's threads have begun and not yet finished: barriers' phases, and copies."""

from dataclasses import dataclass, field

import numpy as np

from casebook.checker.machine.access import Access
from casebook.checker.stops import Site


@dataclass(eq=False)
class Gathering:
    """The present phase of one named barrier in one block."""

    signal: int
    count: int  # of the threads that it is for, or 0 for the whole block
    site: Site  # where the first arrived
    warps: list[int] = field(default_factory=list)  # that have arrived


@dataclass(eq=False)
class Phases:
    """A split barrier."""

    expected: int
    pending: int
    signal: int  # of the present phase
    last_signal: int = 0  # of the one before
    number: int = 0


@dataclass(eq=False)
class Copy:
    """One asynchronous load or store. The arrays have an item for each of its threads."""

    access: Access
    groups: np.ndarray  # that they belong to, counted for each thread
    signals: np.ndarray  # of the phase that waits for each, or 0 if it is yet to be made

    def take(self, chosen: np.ndarray) -> "Copy":
        if chosen.all():
            return self
        positions = np.flatnonzero(chosen)
        return Copy(self.access.take(positions), self.groups[chosen], self.signals[chosen])


class Pending:
    def __init__(self, slots: int) -> None:
        self._signals = 0
        self.gatherings: dict[tuple[int, int], Gathering] = {}  # by block and number
        self.awaited = np.zeros(slots, np.int64)  # the signal of the gathering that each waits in
        self.split_barriers: dict[int, Phases] = {}  # by block and address
        self.copies: list[Copy] = []
        self.committed = np.zeros(slots, np.int64)  # groups of copies
        self.clock_reads = np.zeros(slots)

    def new_signal(self) -> int:
        self._signals += 1
        return self._signals
