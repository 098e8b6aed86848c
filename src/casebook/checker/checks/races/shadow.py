"""Who has touched each cell of a region.

A cell remembers its latest write, and the latest whose value did not stay.
Of its many reads, and of its atomics, it remembers the latest,
and the latest by another thread, warp and block than that one. A barrier orders a whole warp or a
whole block, so if those four come before a write, all the rest do too.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from casebook.checker.checks.races import stamps
from casebook.checker.machine.access import Access
from casebook.checker.machine.grid import WARP
from casebook.checker.machine.memory import Region


class Touches:
    """Some accesses as columns, with a row for each cell that a thread touched."""

    def __init__(
        self,
        accesses: Sequence[Access],
        grain: int,
        by_slot: np.ndarray,
        known: stamps.Instructions,
    ) -> None:
        self.accesses, self.grain = accesses, grain
        self._widths = [access.itemsize // grain for access in accesses]
        self._counts = [
            len(a.threads) * width for a, width in zip(accesses, self._widths, strict=True)
        ]
        self.cells = self._column(
            [access.covered(grain) for access in accesses], np.intp, spread=False
        )
        self.slots = self._column([access.threads for access in accesses], np.intp)
        numbers = [known.number(access.operation) for access in accesses]
        self.stamps = by_slot[self.slots] | (
            numbers[0] if len(numbers) == 1 else self.repeated(numbers)
        )

    def repeated(self, by_access: Sequence[int]) -> np.ndarray:
        return np.repeat(np.array(by_access, np.int64), self._counts)

    @cached_property
    def numbers(self) -> np.ndarray:
        return self._column([access.numbered() for access in self.accesses], np.int64)

    def bits(self, field: str) -> np.ndarray:
        """Of each cell's "values", or what was there "before"; a cell is 8 bytes at most."""
        unsigned = np.dtype(f"u{self.grain}")
        parts = [
            np.ascontiguousarray(a.each(getattr(a, field))).view(unsigned) for a in self.accesses
        ]
        return self._column(parts, unsigned, spread=False)

    def source(self, row: int) -> Access:
        """The access of that row's thread alone."""
        ends = np.cumsum(self._counts)
        at = int(np.searchsorted(ends, row, "right"))
        return self.accesses[at].take(
            np.array([(row - ends[at] + self._counts[at]) // self._widths[at]])
        )

    def _column(
        self, parts: list[np.ndarray], dtype: np.typing.DTypeLike, spread: bool = True
    ) -> np.ndarray:
        if spread and max(self._widths) > 1:
            parts = [each.repeat(width) for each, width in zip(parts, self._widths, strict=True)]
        if len(parts) == 1 and type(parts[0]) is np.ndarray:
            return parts[0].astype(dtype, copy=False)
        column, start = np.empty(sum(self._counts), dtype), 0
        for each, count in zip(parts, self._counts, strict=True):
            column[start : (start := start + count)] = each
        return column


class Shadow:
    def __init__(self, region: Region, block_slots: int) -> None:
        self.region, self.grain = region, 8  # bytes in a cell; the smallest item seen so far
        self._circles = (1, WARP, block_slots)
        self.latest: dict[str, list[np.ndarray]] = {"read": [], "write": [], "atomic": []}
        # Reads cost nothing until something is changed. Each list comes with its wave's stamps.
        self.unfiled: list[tuple[list[Access], np.ndarray]] = []
        self.unfiled_count = 0
        self.agreed: set[tuple[int, int]] = set()  # bytes, and threads that stored one value there

    def refine(self, grain: int) -> None:
        if grain < self.grain:
            for tables in self.latest.values():
                tables[:] = [table.repeat(self.grain // grain) for table in tables]
            self.grain = grain

    def remember(self, operation: str, touches: Touches) -> None:
        cells, offered = touches.cells, touches.stamps
        was_empty, latest = not self.latest[operation], self._table(operation, 0)
        if operation == "write":
            self._keep_superseded(touches, None if was_empty else latest[cells])
            latest[cells] = offered
            return
        replaced = None if was_empty else latest[cells]
        latest[cells] = offered
        if replaced is not None and len(kept := np.flatnonzero(replaced)):
            cells, offered = np.append(cells[kept], cells), np.append(replaced[kept], offered)
        winners, others = stamps.thread_of(latest[cells]), stamps.thread_of(offered)
        for level, size in enumerate(self._circles, 1):
            apart = np.flatnonzero(
                winners != others if size == 1 else winners // size != others // size
            )
            if not len(apart):
                return
            cells, offered, winners, others = (
                each[apart] for each in (cells, offered, winners, others)
            )
            self._table(operation, level)[cells] = offered

    def _keep_superseded(self, writes: Touches, replaced: np.ndarray | None) -> None:
        earlier = replaced is not None and replaced.any()
        if not earlier and len(writes.accesses) == 1:
            return
        now = self.region.items(np.dtype(f"u{self.grain}"))[writes.cells]
        if (
            replaced is not None
            and earlier
            and (lost := (replaced != 0) & (writes.bits("before") != now)).any()
        ):
            self._table("write", 1)[writes.cells[lost]] = replaced[lost]
        if len(writes.accesses) > 1 and (lost := writes.bits("values") != now).any():
            self._table("write", 1)[writes.cells[lost]] = writes.stamps[lost]

    def _table(self, operation: str, level: int) -> np.ndarray:
        tables = self.latest[operation]
        if level == len(tables):
            tables.append(np.zeros(len(self.region.allocation.data) // self.grain, np.int64))
        return tables[level]
