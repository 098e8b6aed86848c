"""Memory of the host's whose use matters: pinned, mapped, managed, or a partly written copy.

A front end calls `touch` for each read and write of it that it sees.
"""

import bisect
import contextlib
import weakref
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from casebook.checker.events import Excused, Fetched, Touched, UnwrittenUsed
from casebook.checker.machine.memory import Allocation
from casebook.checker.runtime.memory import View
from casebook.checker.runtime.session import Session
from casebook.checker.sightings import Item
from casebook.checker.stops import Site

_BLANK = 0xA5  # fills new memory, so that a store which is not seen, even of 0, leaves a sign


class HostMemory:
    """Lends an allocation to numpy, and lives as long as an array holds it."""

    def __init__(self, session: Session, allocation: Allocation) -> None:
        self.allocation, allocation.is_the_hosts = allocation, True
        self.__array_interface__ = allocation.data.__array_interface__
        self.copy: Fetched | None = None  # that brought its unwritten items
        self._session, self._blank = session, 0
        self._start: int = allocation.data.ctypes.data
        self._stored = 0  # bytes, since it was last looked over
        if allocation.written is not None:
            allocation.data[: allocation.size] = self._blank = _BLANK
        with session.launching:
            bisect.insort(session.host_memories, (self._start, weakref.ref(self)), key=_first)

    @classmethod
    def lock(cls, session: Session, allocation: Allocation) -> "HostMemory":
        """Make a new allocation pinned, mapped or managed memory."""
        session.timeline.page_locked.add(allocation)
        return cls(session, allocation)

    @classmethod
    def round(cls, session: Session, array: np.ndarray) -> "HostMemory":
        """For a contiguous array that exists already."""
        allocation = Allocation("global", array.shape, array.dtype, 0)
        allocation.data, allocation.written = array.ravel("K").view(np.uint8), None
        return cls(session, allocation)

    @staticmethod
    def under(session: Session, array: np.ndarray) -> "HostMemory | None":
        if not (memories := session.host_memories):
            return None
        with session.launching:
            for at in reversed(range(bisect.bisect(memories, byte_bounds(array)[0], key=_first))):
                if memory := memories[at][1]():
                    return memory if memory.holds(array) else None
                del memories[at]
        return None

    def holds(self, array: np.ndarray) -> bool:
        low, high = byte_bounds(array)
        return bool(self._start <= low < high <= self._start + len(self.allocation.data))

    @property
    def page_locked(self) -> bool:
        return self.allocation in self._session.timeline.page_locked

    @property
    def is_lent(self) -> bool:
        return self._session.timeline.is_lent(self.allocation)

    @property
    def quiet(self) -> bool:
        """Nothing that the host does to it now can be a fault."""
        return self.allocation.written is None and not self.is_lent

    def touch(self, site: Site, verb: str, items: np.ndarray, index: Any = None) -> None:
        """The host is about to read or write these items."""
        if self.quiet or not self.holds(items):
            return
        allocation, timeline = self.allocation, self._session.timeline
        view = View(allocation, items)
        where = view.where(index)
        with timeline.lock:
            if self.is_lent:
                timeline.events.emit(Touched(timeline.by_host(site), allocation, where, verb))
            if allocation.written is None:
                return
            if verb == "write":
                allocation.written[where] = 1
                self._stored += items.nbytes if index is None else len(where)
                # Once all is written, the rest costs little. A copy must then be excused at once.
                if self._stored >= (self.copy.unwritten if self.copy else allocation.size):
                    self._stored = 0
                    if allocation.written[: allocation.size].all():
                        allocation.written = None
            elif not allocation.written[where].all():
                self._read_unwritten(site, view, index)
            if self.copy:
                timeline.events.emit(Excused(self.copy))

    def may_touch(self, site: Site, verb: str, items: np.ndarray, who: str = "") -> None:
        """The host is about to read or write some of these items, or none: there is no telling."""
        allocation, timeline = self.allocation, self._session.timeline
        if self.is_lent and self.holds(items):
            with timeline.lock:
                where = View(allocation, items).where()
                work = timeline.by_host(site)
                work = work._replace(what=who or work.what)
                timeline.events.emit(Touched(work, allocation, where, verb, False))
        if verb == "write":
            allocation.written = None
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

    def _read_unwritten(self, site: Site, view: View, index: Any) -> None:
        self.notice_stores()
        allocation, events = self.allocation, self._session.events
        if allocation.written is not None:
            firsts = view.offsets()[... if index is None else index].ravel()
            # A record with some field written is left alone: the rest may be padding.
            marks = allocation.written[firsts[:, None] + np.arange(view.items.itemsize)].any(axis=1)
            if not marks.all():
                item = Item.at(allocation, int(firsts[marks.argmin()]))
                events.emit(UnwrittenUsed(site, item, self.copy))
                if self.copy:
                    allocation.written = None  # one finding is enough


def _first(entry: tuple[int, Any]) -> int:
    return entry[0]


@contextlib.contextmanager
def registered(
    session: Session, site: Site, arrays: Iterable[np.ndarray]
) -> Iterator[list[HostMemory]]:
    """Page-lock memory that the program has already."""
    memories = [
        HostMemory.under(session, each) or HostMemory.round(session, each) for each in arrays
    ]
    new = {memory.allocation for memory in memories if not memory.page_locked}
    session.timeline.page_locked |= new
    try:
        yield memories
    finally:
        session.timeline.wait(site)  # the driver is trusted not to unlock pages that are in use
        session.timeline.page_locked -= new
