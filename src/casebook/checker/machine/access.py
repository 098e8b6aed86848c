"""What one operation did to one region of memory, for many threads at once."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from casebook.checker.ir.operations import Addressing, Atomic, MemoryAccess
from casebook.checker.machine.memory import Region
from casebook.checker.stops import Site


def part(value: Any, positions: Any) -> Any:
    """Some threads' items of a value that may be the same for all."""
    return value[positions] if type(value) is np.ndarray else value


@dataclass(slots=True, eq=False)
class Access:
    """One operation's accesses to one region. A field is an array, or one value for all."""

    operation: Addressing
    region: Region
    threads: np.ndarray
    cells: Any  # addresses within the region's allocation, in units
    unit: int  # the item's size, or 1 if an address is not a multiple of that
    axes: tuple[Any, ...]  # the index as it was written, the size and the stride, for each axis
    values: Any = None  # what was read or left there
    before: Any = None  # what a store replaced; for an atomic, see Taint.may_arise
    numbers: Any = 0  # among all of the check's accesses; of the first, if they follow each other
    out_of_bounds: bool = False
    order: Any = None  # in which the threads of an atomic took their turns
    found: Any = None  # by each of them in its turn, if that was worked out
    is_landing: bool = False  # an asynchronous access, as it is announced for the second time
    unwritten: Any = None  # in an optimised program, which threads found memory so, if any did
    marks: Any = None  # and if any byte was not written, a row of its bytes' marks for each thread

    @property
    def verb(self) -> Any:
        return self.operation.verb

    @property
    def site(self) -> Site:
        return self.operation.site

    @property
    def is_strong(self) -> bool:
        return isinstance(self.operation, MemoryAccess) and self.operation.is_strong

    @property
    def is_system_wide(self) -> bool:
        """Strong, with a scope that takes in the host."""
        operation = self.operation
        return (
            isinstance(operation, MemoryAccess) and self.is_strong and operation.scope == "system"
        )

    @property
    def itemsize(self) -> int:
        return self.operation.dtype.itemsize

    @property
    def depends_on_old_value(self) -> bool:
        """A load does, and so does every atomic but an exchange."""
        operation = self.operation
        return (
            operation.function != "exch" if isinstance(operation, Atomic) else self.verb == "read"
        )

    def each(self, value: Any) -> np.ndarray:
        return value if type(value) is np.ndarray else np.full(len(self.threads), value)

    def numbered(self) -> np.ndarray:
        if type(self.numbers) is np.ndarray:
            return self.numbers
        return np.arange(self.numbers, self.numbers + len(self.threads), dtype=np.int64)

    def covered(self, grain: int) -> Any:
        """The cells of `grain` bytes, which divides the unit. An item's cells lie together."""
        if grain == self.itemsize:
            return self.cells
        first = self.each(self.cells) * (self.unit // grain)
        return (first[:, None] + np.arange(self.itemsize // grain)).ravel()

    def take(self, positions: np.ndarray) -> "Access":
        axes = tuple(part(each, positions) for each in self.axes)
        place = self.region, self.threads[positions], part(self.cells, positions), self.unit, axes
        contents = part(self.values, positions), part(self.before, positions)
        rest = self.numbered()[positions], self.out_of_bounds
        taken = Access(self.operation, *place, *contents, *rest, is_landing=self.is_landing)
        if self.marks is not None:
            taken.marks = self.marks[positions]
        return taken
