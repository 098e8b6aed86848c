"""Memory of the host's whose use matters: pinned, mapped, managed, or a partly written copy."""

from typing import Any

import numpy as np

from casebook.checker.events import Excused, Fetched, Touched, UnwrittenUsed
from casebook.checker.frontends.numba.api import ambient
from casebook.checker.machine.memory import Allocation
from casebook.checker.sightings import Item

_BLANK = 0xA5  # fills new memory, so that a store which is not seen, even of 0, leaves a sign


def start_in(allocation: Allocation, items: np.ndarray) -> int:
    return int(items.ctypes.data - allocation.data.ctypes.data)


def offsets_in(allocation: Allocation, items: np.ndarray) -> np.ndarray:
    """Of each item's first byte."""
    steps = np.ix_(
        *(np.arange(n, dtype=np.int64) * s for n, s in zip(items.shape, items.strides, strict=True))
    )
    return np.asanyarray(sum(steps, np.int64(start_in(allocation, items))))


def bytes_in(allocation: Allocation, items: np.ndarray, index: Any = None) -> Any:
    """A slice, or an array of offsets. `index` picks some of the items."""
    if not items.size:
        return slice(0, 0)
    if index is None and items.flags.forc:
        return slice(start := start_in(allocation, items), start + items.nbytes)
    firsts = offsets_in(allocation, items)[... if index is None else index]
    return (firsts.reshape(-1, 1) + np.arange(items.itemsize)).ravel()


class HostMemory:
    """Lends an allocation to numpy, and lives as long as an array holds it."""

    def __init__(self, allocation: Allocation) -> None:
        self.allocation = allocation
        self.__array_interface__ = allocation.data.__array_interface__
        self.copy: Fetched | None = None  # that brought its unwritten items
        self._session, self._blank = ambient.session(), 0
        self._stored = 0  # bytes, since it was last looked over
        if allocation.written is not None:
            allocation.data[: allocation.size] = self._blank = _BLANK
        self._session.host_memories.add(self)

    @classmethod
    def round(cls, array: np.ndarray) -> "HostMemory":
        """For a contiguous array that exists already."""
        allocation = Allocation("global", array.shape, array.dtype, 0)
        allocation.data, allocation.written = array.ravel("K").view(np.uint8), None
        return cls(allocation)

    @staticmethod
    def under(array: np.ndarray) -> "HostMemory | None":
        memories: list[HostMemory] = list(ambient.session().host_memories)
        return next((memory for memory in memories if memory.holds(array)), None)

    def holds(self, array: np.ndarray) -> bool:
        low, high = np.lib.array_utils.byte_bounds(array)
        start = self.allocation.data.ctypes.data
        return bool(start <= low < high <= start + len(self.allocation.data))

    @property
    def page_locked(self) -> bool:
        return self.allocation in self._session.timeline.page_locked

    @property
    def quiet(self) -> bool:
        """Nothing that the host does to it now can be a fault."""
        allocation = self.allocation
        return allocation.written is None and allocation not in self._session.timeline.lent

    def touch(self, operation: str, items: np.ndarray, index: Any = None) -> None:
        """The host is about to read or write these items."""
        if self.quiet or not self.holds(items):
            return
        allocation, timeline, site = self.allocation, self._session.timeline, ambient.caller_site()
        where = bytes_in(allocation, items, index)
        with timeline.lock:
            timeline.events.emit(Touched(timeline.by_host(site), allocation, where, operation))
            if allocation.written is None:
                return
            if operation == "write":
                allocation.written[where] = 1
                self._stored += items.nbytes if index is None else len(where)
                if self._stored >= allocation.size:  # once all is written, the rest costs little
                    self._stored = 0
                    if allocation.written[: allocation.size].all():
                        allocation.written = None
                return
            if not allocation.written[where].all():
                self._read_unwritten(items, index)
            if self.copy:
                timeline.events.emit(Excused(self.copy))

    def notice_stores(self) -> None:
        """After a store that was not seen, there is no telling what is written: so all of it is."""
        allocation = self.allocation
        if allocation.written is not None and not self.copy:
            data = allocation.data[: allocation.size]
            unwritten = allocation.written[: allocation.size] == 0
            if not unwritten.any() or (data[unwritten] != self._blank).any():
                allocation.written = None
            elif self._blank:
                data[unwritten] = self._blank = 0

    def _read_unwritten(self, items: np.ndarray, index: Any) -> None:
        self.notice_stores()
        allocation, events = self.allocation, self._session.events
        if allocation.written is not None:
            firsts = offsets_in(allocation, items)[... if index is None else index].ravel()
            # A record with some field written is left alone: the rest may be padding.
            marks = allocation.written[firsts[:, None] + np.arange(items.itemsize)].any(axis=1)
            if not marks.all():
                item = Item.at(allocation, int(firsts[marks.argmin()]))
                events.emit(UnwrittenUsed(ambient.caller_site(), item, self.copy))
                if self.copy:
                    allocation.written = None  # one finding is enough
