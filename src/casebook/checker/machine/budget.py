"""Tells a long kernel from an endless one, by the work done since a thread last finished.

A step is about one simple operation's time. When a wave has used a quarter of the limit, one
block goes on alone. If that finishes, the rest are given as long as it took, each.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from casebook.checker.ir.operations import Trips
from casebook.checker.machine.groups import Group

# Counted loops that cover this share of their turns within the limit are on course to end.
_HEADWAY = 0.1
# Steps for the work that a block of operations does not show.
BATCH_STEPS, EVENT_STEPS, SLOW_ACCESS_STEPS, POLL_STEPS, ROUND_STEPS = 250, 50, 800, 30, 40
PART_STEPS = 40  # for each allocation, when one operation's pointers lead to several
HANDOFF_STEPS = 200
_GLANCE = 200_000  # steps between reports of progress


class Alone(NamedTuple):
    """The block that goes on while the others wait."""

    wave: int  # its wave's ordinal
    block: int  # within that wave
    of: int  # the blocks in that wave


class Endless(Exception):
    """The budget is spent, and the loop in hand makes no headway."""


class Budget:
    def __init__(self, most: int, show_progress: Callable[[], None]) -> None:
        self._most, self._show_progress = most, show_progress
        self._allowed = most / 4  # before one block goes on alone
        self.steps = 0.0
        self.limit = min(self._allowed, _GLANCE)  # when to think again
        self.alone: Alone | None = None
        self.counting: tuple[tuple[Trips, ...], Group] | None = None  # the latest `Code.nest`
        self._covered = 0.0

    def note_finished(self) -> None:
        if self.alone:
            self._allowed = max(self._allowed, 2 * self.steps * self.alone.of)
        self.steps, self.alone, self.counting, self._covered = 0.0, None, None, 0.0
        self.limit = min(self._allowed, _GLANCE)

    def runs_out(self, block: Alone) -> bool:
        """At a jump back, past `limit`. True if the block must give way. Raises Endless."""
        self._show_progress()
        gives_way = False
        if self.alone is None and self.steps > self._allowed:
            self.alone = block
            self.steps, gives_way = self.steps * (block.of == 1), True
        elif self.alone and self.steps > self._most:
            if not self._makes_headway():
                raise Endless
            self.steps = 0.0
        self.limit = min(self._most if self.alone else self._allowed, self.steps + _GLANCE)
        return gives_way

    def _makes_headway(self) -> bool:
        if self.counting is None:
            return False
        (nest, group), covered = self.counting, 0.0
        for trips in reversed(nest):
            done, total = (float(np.ravel(group.registers[each])[0]) for each in trips)
            covered = (done + covered) / max(total, 1)
        before, self._covered = self._covered, covered
        return abs(covered - before) >= _HEADWAY
