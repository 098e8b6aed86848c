"""Accesses of one kind that a later one has displaced from a region's shadow.

Most logs are never read, so adding to one costs nothing but memory. It is sorted when first read.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from casebook.checker.checks.races import stamps
from casebook.checker.checks.races.arrays import ends_of, ranges, starts_of

MOST_ACCESSES = 2**21  # in one log, after repeats are dropped
_ROWS_FOR_AN_ARRAY = 32  # which takes as much memory as so many rows


class Sorted(NamedTuple):
    """Accesses in groups, each of one cell and one instruction, with one access for a thread."""

    stamps: np.ndarray
    cells: np.ndarray  # of each group
    bounds: np.ndarray  # where each group starts, and where the last one ends

    def rows(self) -> tuple[np.ndarray, np.ndarray]:
        return self.cells.repeat(np.diff(self.bounds)), self.stamps


class Log:
    def __init__(self, cells: int, is_needed: bool) -> None:
        """If it is not needed to find races, it only serves to name all of their lines."""
        self._cells, self._is_needed = cells, is_needed
        self._unsorted: list[tuple[np.ndarray, np.ndarray]] = []
        self._count = 0
        self._parts: list[Sorted] = []  # each is under half as long as the one before
        self.lost: np.ndarray | None = None  # by cell: whether accesses had to be dropped

    def __bool__(self) -> bool:
        return bool(self._unsorted or self._parts)

    def add(self, cells: np.ndarray, accesses: np.ndarray) -> None:
        self._unsorted.append((cells, accesses))
        self._count += len(cells) + _ROWS_FOR_AN_ARRAY
        if self._count > MOST_ACCESSES:
            if self._is_needed and self.lost is None:
                self._sort()
            else:
                self._drop()

    def refine(self, factor: int) -> None:
        """Each cell becomes this many."""
        self._cells *= factor
        self.lost = None if self.lost is None else self.lost.repeat(factor)
        for cells, accesses in self._emptied():
            self.add((cells[:, None] * factor + np.arange(factor)).ravel(), accesses.repeat(factor))

    def groups(self, cells: np.ndarray) -> Iterator[tuple[Sorted, np.ndarray, np.ndarray]]:
        """For each part, the newest first: positions in `cells`, with the groups for them."""
        self._sort()
        for part in reversed(self._parts):
            positions, groups = ranges(
                part.cells.searchsorted(cells), part.cells.searchsorted(cells, "right")
            )
            if len(groups):
                yield part, positions, groups

    def _sort(self) -> None:
        if not self._unsorted:
            return
        rows, count = self._unsorted, sum(len(cells) for cells, _ in self._unsorted)
        self._unsorted, self._count = [], 0
        while self._parts and len(self._parts[-1].stamps) <= 2 * count:
            rows.append(self._parts.pop().rows())
            count += len(rows[-1][0])
        cells, accesses = (np.concatenate(column) for column in zip(*rows, strict=True))
        keys, threads = cells << stamps.THREAD_SHIFT, stamps.thread_of(accesses)
        keys |= stamps.instruction_of(accesses)
        order = np.lexsort((threads << stamps.TIME_BITS | stamps.time_of(accesses), keys))
        # A thread's latest access stands for its earlier ones by the same instruction.
        order = order[ends_of(keys[order]) | ends_of(threads[order])]
        starts = np.flatnonzero(starts_of(keys[order]))
        self._parts.append(
            Sorted(accesses[order], cells[order[starts]], np.append(starts, len(order)))
        )
        if sum(len(part.stamps) for part in self._parts) > MOST_ACCESSES:
            self._drop()

    def _drop(self) -> None:
        if self.lost is None:
            self.lost = np.zeros(self._cells, bool)
        for cells, _ in self._emptied():
            self.lost[cells] = True

    def _emptied(self) -> list[tuple[np.ndarray, np.ndarray]]:
        rows = [*(part.rows() for part in self._parts), *self._unsorted]
        self._unsorted, self._parts, self._count = [], [], 0
        return rows
