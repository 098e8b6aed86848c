"""Copies: the bytes, their marks, their place in the timeline, and whether the host waits.

The rules for waiting are from the driver API's page "API synchronization behavior".
"""

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from casebook.checker.events import CopiedFrom, Fetched, Overlapped, Queue, Touched
from casebook.checker.runtime.host_memory import HostMemory
from casebook.checker.runtime.memory import View
from casebook.checker.runtime.session import Session
from casebook.checker.sightings import Item
from casebook.checker.stops import Site


class Copy(NamedTuple):
    """One call that copies. Its source is broadcast and cast to its target, as in numpy."""

    session: Session
    site: Site
    queue: Queue
    is_async: bool = False

    def to_device(self, target: View, source: np.ndarray) -> None:
        with self._queued(target, self._page_locked(source)):
            target.items[...] = source
        target.mark(1, int(self.session.host_is_unsure))

    def fill(self, target: View, value: np.ndarray) -> None:
        with self._queued(target, None, "a memset"):
            target.items[...] = value
        target.mark(1, 0)

    def on_device(self, target: View, source: View) -> None:
        if target.allocation is source.allocation:
            self._look_for_overlap(target, source)
        with self._queued(target, source):
            target.items[...] = source.items
        target.take_marks(source)

    def to_host(self, target: np.ndarray, source: View, follow: bool = False) -> HostMemory | None:
        """With `follow`, the caller will tell the memory that is returned what the host reads."""
        unknown = source.allocation.unknown
        if unknown is not None and source.marks(unknown)[..., :1].any():
            self.session.host_is_unsure = True
        fetched = self._unwritten(source)
        source = source._replace(items=source.items.reshape(target.shape))
        with self._queued(self._page_locked(target), source):
            target[...] = source.items
        memory = HostMemory.under(self.session, target)
        if fetched and follow:
            memory = HostMemory.round(self.session, target)
        if memory and (fetched or memory.allocation.written is not None):
            View(memory.allocation, target).take_marks(source)
            memory.copy = fetched or memory.copy
        if fetched:
            self.session.events.emit(fetched)
        return memory

    def _page_locked(self, items: np.ndarray) -> View | None:
        memory = HostMemory.under(self.session, items)
        return View(memory.allocation, items) if memory and memory.page_locked else None

    @contextlib.contextmanager
    def _queued(
        self, target: View | None, source: View | None, what: str = "a copy"
    ) -> Iterator[None]:
        """An end that is None is the host's ordinary, pageable memory."""
        session, site, queue, is_async = self
        timeline = session.timeline
        if source is None and not is_async:
            timeline.wait(site, queue)  # and then it returns once the data is staged, not delivered
        ends = [(end, verb) for end, verb in ((source, "read"), (target, "write")) if end]
        locked = [end for end, _ in ends if end.allocation in timeline.page_locked]
        with timeline.queued(what, site, queue) as work:
            for end in locked:
                base = end.allocation.data.ctypes.data
                low, high = np.lib.array_utils.byte_bounds(end.items)
                timeline.lend(end.allocation, low - base, high - base)
            if source and source.allocation.followed:
                session.events.emit(CopiedFrom(source.allocation, source.where()))
            for end, verb in ends:
                if timeline.is_exposed(queue, end.allocation):
                    session.events.emit(Touched(work, end.allocation, end.where(), verb))
            yield
        # The driver only "might" wait for a copy to pageable memory. Programs count on it.
        if target is None or (locked and not is_async):
            timeline.wait(site, queue)

    def _unwritten(self, source: View) -> Fetched | None:
        allocation, size = source.allocation, source.items.size
        if allocation.written is None:
            return None
        # A record with some field written is left alone: the rest may be padding.
        written = source.marks(allocation.written).any(axis=-1).ravel()
        if written.all():
            return None
        first = Item.at(allocation, int(source.offsets().flat[written.argmin()]))
        count = size - int(np.count_nonzero(written))
        return Fetched(self.site, first, count, size, allocation.why_unwritten)

    def _look_for_overlap(self, target: View, source: View) -> None:
        if not np.may_share_memory(target.items, source.items):
            return
        moved = target.offsets() != source.offsets()  # an item that is copied to itself is safe
        both = np.intersect1d(target.where(moved), source.where(np.ones(source.items.shape, bool)))
        if len(both):
            self.session.events.emit(Overlapped(self.site, Item.at(target.allocation, both[0])))
