"""Who has touched each cell of a region.

For each kind of access, a cell has up to four *witnesses*: the latest access, and the latest by
another thread, warp and block than that one. If barriers of whole warps and blocks put those four
before an access, they put all the rest there too. That settles most accesses at little cost. For
the others there is a log, which has every access but the latest.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from casebook.checker.checks.races import stamps
from casebook.checker.checks.races.log import Log
from casebook.checker.ir.operations import Addressing, MemoryAccess
from casebook.checker.machine.access import Access, part
from casebook.checker.machine.grid import WARP
from casebook.checker.machine.memory import Region


class Kind(NamedTuple):
    """All that decides whether two accesses of one cell may race."""

    verb: str
    scope: str | None = None  # None if it is weak
    size: int = 0  # in bytes, if it is strong
    is_plain: bool = False  # it is a volatile store, or a volatile load of data and not of a flag

    @classmethod
    def of(cls, operation: Addressing, is_volatile_data: bool = False) -> "Kind":
        assert isinstance(operation, MemoryAccess)
        if not operation.is_strong:
            return READ if operation.verb == "read" else WRITE
        scope = "block" if operation.scope == "block" else "device"
        is_plain = operation.is_volatile and (is_volatile_data or operation.verb == "write")
        return cls(operation.verb, scope, operation.dtype.itemsize, is_plain)

    def safe_within(self, other: "Kind") -> str:
        """The threads that cannot race by these two: a "thread", a "block" or the "device".

        Two strong accesses are safe if they are *morally strong*: each one's scope includes the
        other's thread, and they are of just the same bytes. That holds for volatile ones
        too, but C++ gives those no order, and one that takes data is meant to have one.
        """
        if self.verb == other.verb == "read":
            return "device"
        if not self.scope or not other.scope or self.size != other.size:
            return "thread"
        if self.is_plain and other.is_plain and self.verb != other.verb:
            return "thread"
        return "block" if "block" in (self.scope, other.scope) else "device"


READ, WRITE = Kind("read"), Kind("write")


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
        self.operations = [access.operation for access in accesses]
        numbers = [*map(known.number, self.operations)]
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


# Given rows of some Touches and older accesses, whether each row comes after its older access.
Follows = Callable[[np.ndarray, np.ndarray], np.ndarray]


class History:
    """The accesses of one kind."""

    def __init__(self, cells: int, block_slots: int, needs_log: bool) -> None:
        self._circles = (1, WARP, block_slots)
        self.witnesses = [np.zeros(cells, np.int64)]  # by cell; there may be up to four
        self.log = Log(cells, needs_log)
        self.is_empty = True

    def remember(self, touches: Touches, follows: Follows | None = None) -> np.ndarray | None:
        """Returns the latest access that each row's cell had before, unless there were none."""
        cells, offered, latest = touches.cells, touches.stamps, self.witnesses[0]
        replaced, self.is_empty = None if self.is_empty else latest[cells], False
        latest[cells] = offered
        lost = latest[cells] != offered
        if replaced is not None:
            differs = (replaced ^ offered) & stamps.WHO_AND_WHERE != 0
            if len(rows := np.flatnonzero(differs & (replaced != 0) & ~lost)):
                self._displace(cells[rows], replaced[rows], rows, follows)
        if lost.any():
            self._displace(cells[lost], offered[lost])
        return replaced

    def remember_one(self, cell: int, stamp: int, follows: Callable[[int], bool] | None) -> int:
        """The same for one access of one cell."""
        older, self.witnesses[0][cell] = self.witnesses[0].item(cell), stamp
        if not (older and (older ^ stamp) & stamps.WHO_AND_WHERE):
            return older
        if not (follows and not stamps.instruction_of(older ^ stamp) and follows(older)):
            self.log.add(np.array([cell], np.intp), np.array([older], np.int64))
        for level, size in enumerate(self._circles, 1):
            if stamps.thread_of(stamp) // size != stamps.thread_of(older) // size:
                self._witness(level)[cell] = older
        return older

    def _witness(self, level: int) -> np.ndarray:
        if level == len(self.witnesses):
            self.witnesses.append(np.zeros(len(self.witnesses[0]), np.int64))
        return self.witnesses[level]

    def _displace(
        self,
        cells: np.ndarray,
        older: np.ndarray,
        rows: np.ndarray | None = None,
        follows: Follows | None = None,
    ) -> None:
        newer = self.witnesses[0][cells]
        if rows is None or follows is None:
            self.log.add(cells, older)
        else:
            # Whatever races with an access also races with one that comes after it. So under a
            # lock, each access retires the one before it by the same instruction.
            retired = stamps.instruction_of(newer ^ older) == 0
            if retired.any():
                retired[retired] = follows(rows[retired], older[retired])
            if not retired.all():
                self.log.add(cells[~retired], older[~retired])
        ones, others = stamps.thread_of(newer), stamps.thread_of(older)
        for level, size in enumerate(self._circles, 1):
            apart = np.flatnonzero(ones != others if size == 1 else ones // size != others // size)
            if not len(apart):
                return
            if len(apart) < len(cells):
                cells, older, ones, others = (each[apart] for each in (cells, older, ones, others))
            self._witness(level)[cells] = older


class Shadow:
    def __init__(self, region: Region, block_slots: int, needs_log: bool) -> None:
        self.region, self.grain = region, 8  # bytes in a cell; the smallest item seen so far
        self._block_slots, self._needs_log = block_slots, needs_log
        self.histories: dict[Kind, History] = {}
        self.has_changed = False
        self.superseded: np.ndarray | None = None  # the latest weak store whose value did not stay
        # Weak reads cost nothing until something is changed. Each list has its wave's stamps.
        self.unfiled: list[tuple[list[Access], np.ndarray]] = []
        self.unfiled_count = 0
        self.agreed: set[tuple[int, int]] = set()  # bytes, and threads that stored one value there

    def refine(self, grain: int) -> None:
        if grain < self.grain:
            factor, self.grain = self.grain // grain, grain
            for history in self.histories.values():
                history.witnesses = [table.repeat(factor) for table in history.witnesses]
                history.log.refine(factor)
            if self.superseded is not None:
                self.superseded = self.superseded.repeat(factor)

    def remember(self, kind: Kind, touches: Touches, follows: Follows | None = None) -> None:
        if kind not in self.histories:
            self.histories[kind] = History(self._cells, self._block_slots, self._needs_log)
        replaced = self.histories[kind].remember(touches, follows)
        self.has_changed |= kind.verb != "read"
        if kind == WRITE:
            self._keep_superseded(touches, replaced)

    def remember_one(
        self, kind: Kind, access: Access, stamp: int, follows: Callable[[int], bool]
    ) -> None:
        """The same for one thread and one cell, if there have been accesses of that kind."""
        cell = int(part(access.cells, 0))
        older = self.histories[kind].remember_one(cell, stamp, None if kind.scope else follows)
        if kind == WRITE and older and access.before.tobytes() != access.values.tobytes():
            self._superseded()[cell] = older

    def _superseded(self) -> np.ndarray:
        if self.superseded is None:
            self.superseded = np.zeros(self._cells, np.int64)
        return self.superseded

    @property
    def _cells(self) -> int:
        return -(-len(self.region.allocation.data) // self.grain)

    def _keep_superseded(self, writes: Touches, replaced: np.ndarray | None) -> None:
        if replaced is not None and not replaced.any():
            replaced = None
        if replaced is None and len(writes.accesses) == 1:
            return
        now = self.region.items(np.dtype(f"u{self.grain}"))[writes.cells]
        if replaced is not None:
            self._supersede(writes, replaced, (replaced != 0) & (writes.bits("before") != now))
        if len(writes.accesses) > 1:
            self._supersede(writes, writes.stamps, writes.bits("values") != now)

    def _supersede(self, writes: Touches, stores: np.ndarray, lost: np.ndarray) -> None:
        if lost.any():
            self._superseded()[writes.cells[lost]] = stores[lost]
