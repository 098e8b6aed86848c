"""Whole-array steps on rows that are sorted into groups, and a table that grows."""

import numpy as np

MOST_ROWS = 2**25  # in a Table


def starts_of(groups: np.ndarray) -> np.ndarray:
    """Whether each row is the first of its group."""
    starts = np.ones(len(groups), bool)
    starts[1:] = groups[1:] != groups[:-1]
    return starts


def ends_of(groups: np.ndarray) -> np.ndarray:
    """Whether each row is the last of its group."""
    return starts_of(groups[::-1])[::-1]


def latest_where(chosen: np.ndarray) -> np.ndarray:
    """For each row, the latest chosen row up to and including it, or else 0."""
    return np.maximum.accumulate(np.arange(len(chosen)) * chosen)


def ranges(starts: np.ndarray, stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every number in these ranges, after an array that says which range it is in."""
    lengths = stops - starts
    owners = np.arange(len(starts)).repeat(lengths)
    return owners, np.arange(len(owners)) + (stops - lengths.cumsum())[owners]


class Full(Exception):
    """A table has as many rows as it may."""


class Table:
    """Rows of integers that grow at the end. Row 0 is all zeros, and stands for none."""

    def __init__(self, **columns: type) -> None:
        self.length = 1
        self._columns: dict[str, np.ndarray] = {
            name: np.zeros(256, dtype) for name, dtype in columns.items()
        }

    def __getitem__(self, name: str) -> np.ndarray:
        return self._columns[name]

    def append(self, **values: int) -> int:
        """One row, at a tenth of the cost."""
        row = self.length
        if row >= min(len(next(iter(self._columns.values()))), MOST_ROWS):
            return int(self.extend(1, **values)[0])
        self.length += 1
        for name, value in values.items():
            self._columns[name][row] = value
        return row

    def extend(self, count: int, **values: np.ndarray | int) -> np.ndarray:
        """Returns the numbers of the new rows."""
        if self.length + count > MOST_ROWS:
            raise Full
        start, self.length = self.length, self.length + count
        for name, column in self._columns.items():
            if self.length > len(column):
                self._columns[name] = np.zeros(2 * self.length, column.dtype)
                self._columns[name][:start] = column[:start]
        for name, value in values.items():
            self._columns[name][start : self.length] = value
        return np.arange(start, self.length)
