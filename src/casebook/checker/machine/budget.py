"""Tells a long kernel from an endless one, by the work done since a thread last finished.

A step is about one simple operation's time. When a wave has used a quarter of the limit, one
block goes on alone. If that finishes, the rest are given as long as it took, each.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from casebook.checker.ir.operations import Induction, Terms, Trips
from casebook.checker.machine.groups import Group

# Counted loops that cover this share of their turns within the limit are on course to end.
_HEADWAY = 0.1
# Steps for the work that a block of operations does not show.
BATCH_STEPS, EVENT_STEPS, SLOW_ACCESS_STEPS, POLL_STEPS, ROUND_STEPS = 250, 50, 800, 30, 40
PART_STEPS = 40  # for each allocation, when one operation's pointers lead to several
HANDOFF_STEPS = 200
_GLANCE = 200_000  # steps between reports of progress
Nest = tuple[Trips | Induction, ...]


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
        self.counting: tuple[Nest, Group] | None = None  # the latest `Code.nest`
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
        covered = 0.0
        for done, total in reversed(progress(*self.counting)):
            covered = (done + covered) / max(total, 1)
        before, self._covered = self._covered, covered
        return abs(covered - before) >= _HEADWAY


def progress(nest: Nest, group: Group) -> list[tuple[int, int]]:
    """The turns that each loop has made, and will make, up to one that will not end by counting."""

    def value(register: int) -> int:
        return int(np.ravel(group.registers[register])[0])

    found = []
    for trips in nest:
        if isinstance(trips, Trips):
            found.append((value(trips.done), value(trips.total)))
        elif turns := _turns(trips, value):
            found.append(turns)
        else:
            break
    return found


def _turns(loop: Induction, value: Callable[[int], int]) -> tuple[int, int] | None:
    """None if its counter stands still, goes the wrong way, steps over its bound or wraps."""
    limits, span = np.iinfo(loop.dtype), 256**loop.dtype.itemsize

    def wrapped(number: int, least: int = limits.min) -> int:
        return (number - least) % span + least

    def total(terms: Terms) -> int:
        return sum(sign * value(register) for sign, register in terms)

    step, bound = wrapped(total(loop.step), -span // 2), wrapped(value(loop.bound))
    first = wrapped(value(loop.start) + total(loop.lead))
    if loop.test == "ne":
        distance = wrapped(bound - first, -span // 2)
        ends = step != 0 and distance % step == 0
    else:
        way = {"lt": 1, "le": 1, "gt": -1, "ge": -1}.get(loop.test, 0)
        distance = bound - first + way * (loop.test in ("le", "ge"))
        ends = step * way > 0 and limits.min <= first - -distance // step * step <= limits.max
    if not ends or distance * step <= 0:
        return None
    gone = (value(loop.counter) - value(loop.start)) * (1 if step > 0 else -1) % span
    return gone // abs(step), -(-distance // step)
