"""The bytes that some work touched, and a history of those that is quick to search."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from casebook.checker.clocks import Clock
from casebook.checker.events import Work
from casebook.checker.stops import Site

_MOST_LOOSE = 2**18  # accesses that are kept one by one, before they are merged into runs


class Footprint:
    """Runs of bytes, in order and apart. There is at least one."""

    __slots__ = ("high", "low", "starts", "stops")

    def __init__(self, starts: np.ndarray, stops: np.ndarray) -> None:
        if len(starts) > 1:
            order = np.argsort(starts, kind="stable")
            starts, stops = starts[order], np.maximum.accumulate(stops[order])
            apart = starts[1:] > stops[:-1]
            starts, stops = starts[np.append(True, apart)], stops[np.append(apart, True)]
        self.starts, self.stops = starts, stops
        self.low, self.high = int(starts[0]), int(stops[-1])

    @classmethod
    def of(cls, where: Any, width: int = 1) -> "Footprint | None":
        """A slice, or the offsets of items that are so many bytes wide. None if it is empty."""
        if isinstance(where, Footprint):
            return where
        if isinstance(where, slice):
            bounds = np.array([[where.start], [where.stop]], np.int64)
            return cls(*bounds) if where.start < where.stop else None
        if not len(where):
            return None
        last = np.flatnonzero(where[1:] != where[:-1] + width)  # of each run but the last
        return cls(where[np.append(0, last + 1)], where[np.append(last, -1)] + width)

    def __or__(self, other: "Footprint") -> "Footprint":
        if (self.low, self.high) == (other.low, other.high) and self.key() == other.key():
            return self
        starts, stops = np.append(self.starts, other.starts), np.append(self.stops, other.stops)
        return Footprint(starts, stops)

    def key(self) -> bytes:
        return self.starts.tobytes() + self.stops.tobytes()

    def first_shared(self, other: "Footprint") -> int | None:
        if self.high <= other.low or other.high <= self.low:
            return None
        few, many = (self, other) if len(self.starts) < len(other.starts) else (other, self)
        nearest = np.minimum(many.stops.searchsorted(few.starts, "right"), len(many.stops) - 1)
        starts = np.maximum(few.starts, many.starts[nearest])
        shared = starts[starts < np.minimum(few.stops, many.stops[nearest])]
        return int(shared[0]) if len(shared) else None


class Gatherer:
    """Makes a footprint of the accesses of a launch, as they come."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._merged: Footprint | None = None
        self._loose: list[np.ndarray] = []
        self._room = _MOST_LOOSE

    def add(self, offsets: np.ndarray) -> None:
        self._loose.append(offsets)
        self._room -= len(offsets) + 16
        if self._room < 0 and (merged := self.footprint()):
            self._room = _MOST_LOOSE + len(merged.starts)

    def footprint(self) -> Footprint | None:
        loose, self._loose = self._loose, []
        if loose and (new := Footprint.of(np.concatenate(loose, dtype=np.int64), self._width)):
            self._merged = self._merged | new if self._merged else new
        return self._merged


@dataclass(eq=False, slots=True)
class Use:
    """What one line did to one allocation, in one piece of work."""

    work: Work
    site: Site  # inside the kernel, or the same as the work's
    verb: str
    footprint: Footprint
    serial: int
    raced_with_host: bool = False
    is_system_wide: bool = False


class _Node(NamedTuple):
    """A use, or two nodes of one height with all that they touch and wait for."""

    footprint: Footprint
    clock: Clock
    height: int
    parts: Any


class History:
    """Uses, in trees of 1, 2, 4 and so on. A search skips a tree that is elsewhere or is over."""

    def __init__(self) -> None:
        self._uses: list[Use] = []
        self._trees: list[_Node] = []
        self._planted = 0  # uses. The rest wait for a search, which often never comes
        self._sweep_at = 32

    def add(self, use: Use, threads: Sequence[Clock]) -> None:
        """`threads` has what each of the host's threads knows to be over."""
        self._uses.append(use)
        if len(self._uses) >= self._sweep_at:
            self._uses, self._trees, self._planted = _needed(self._uses, threads), [], 0
            self._sweep_at = 32 + 2 * len(self._uses)

    def unordered(self, footprint: Footprint, after: Clock) -> Iterator[tuple[Use, int]]:
        """The uses that may still be going on in those bytes, latest first, each with a byte."""
        self._plant()
        waiting = self._trees[:]
        while waiting:
            node = waiting.pop()
            if (byte := node.footprint.first_shared(footprint)) is None or after.covers(node.clock):
                continue
            if node.height:
                waiting += node.parts
            else:
                yield node.parts, byte

    def _plant(self) -> None:
        for use in self._uses[self._planted :]:
            new = _Node(use.footprint, use.work.after, 0, use)
            while self._trees and self._trees[-1].height == new.height:
                old = self._trees.pop()
                both = old.footprint | new.footprint, old.clock | new.clock
                new = _Node(*both, new.height + 1, (old, new))
            self._trees.append(new)
        self._planted = len(self._uses)


def _needed(uses: list[Use], threads: Sequence[Clock]) -> list[Use]:
    """Not those that every thread knows to be over, nor those that later work repeated."""
    kept, latest = [], dict[Any, Work]()
    for use in reversed(uses):
        if not all(map(use.work.is_over_by, threads)):
            key = use.work.site, use.site, use.is_system_wide, use.footprint.key()
            later = latest.setdefault(key, use.work)
            if later is use.work or not use.work.is_over_by(later.after):
                kept.append(use)
    return kept[::-1]
