"""Allocating and freeing, and views of an allocation's items."""

from typing import Any, NamedTuple

import numpy as np

from casebook.checker.machine.memory import Allocation
from casebook.checker.runtime.session import Session
from casebook.checker.stops import Site


class View(NamedTuple):
    allocation: Allocation
    items: np.ndarray  # numpy's view of some of its bytes

    @property
    def start(self) -> int:
        """In bytes from the start of the allocation."""
        return self.items.ctypes.data - self.allocation.data.ctypes.data if self.items.size else 0

    def offsets(self) -> np.ndarray:
        """Of each item's first byte."""
        axes = zip(self.items.shape, self.items.strides, strict=True)
        steps = np.ix_(*(np.arange(size, dtype=np.int64) * stride for size, stride in axes))
        return np.asanyarray(sum(steps, np.int64(self.start)))

    def where(self, index: Any = None) -> Any:
        """Its bytes, as a slice or an array of offsets. `index` picks some of the items."""
        if not self.items.size:
            return slice(0, 0)
        if index is None and self.items.flags.forc:
            return slice(start := self.start, start + self.items.nbytes)
        firsts = self.offsets()[... if index is None else index]
        return (firsts.reshape(-1, 1) + np.arange(self.items.itemsize)).ravel()

    def marks(self, marks: np.ndarray) -> np.ndarray:
        """Those of its own bytes, from a mark for each of the allocation's."""
        items = self.items
        shape, strides = (*items.shape, items.itemsize), (*items.strides, 1)
        return np.ndarray(shape, np.uint8, marks, self.start, strides)

    def mark(self, written: Any, unknown: Any) -> None:
        allocation, is_whole = self.allocation, np.all(written == 1)
        if self.items.nbytes == allocation.size and is_whole:
            allocation.written = None
        elif allocation.written is not None or not is_whole:
            if allocation.written is None:
                allocation.written = np.ones(len(allocation.data), np.uint8)
            self.marks(allocation.written)[...] = written
        if allocation.unknown is not None or np.any(unknown):
            self.marks(allocation.unknown_marks())[...] = unknown

    def take_marks(self, source: "View") -> None:
        written, unknown = source.allocation.written, source.allocation.unknown
        self.mark(
            1 if written is None else source.marks(written),
            0 if unknown is None else source.marks(unknown),
        )


def allocate(
    session: Session, shape: tuple[int, ...], dtype: Any, strides: Any = None, order: Any = "C"
) -> View:
    """Memory on the device. It lasts until it is freed, or until nothing refers to it."""
    with session.launching:
        try:
            allocation = session.heap.allocate(shape, np.dtype(dtype))
        except MemoryError as error:  # a card might have had room, so catching this is no way out
            session.unseen["this machine ran out of memory for a device array"] = error
            raise
    return View(allocation, np.ndarray(shape, dtype, allocation.data, 0, strides, order))


def free(session: Session, site: Site, *allocations: Allocation) -> None:
    """As the driver does, this first waits for the whole device."""
    with session.launching:
        session.timeline.wait(site)
        for allocation in allocations:
            session.heap.free(allocation, site)


def is_freed(session: Session, allocation: Allocation) -> bool:
    return session.heap.range_at(allocation.pointer) in session.heap.freed
