"""What is sure to have finished before what, among launches, copies and the host.

The checker does all work at once. This keeps the order that CUDA promises, from the driver API's
pages "Stream synchronization behavior" and "API synchronization behavior". A program's own threads
count as one host: when one of them has waited, all have.
"""

import contextlib
import threading
import weakref
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from casebook.checker.events import Changed, Clock, Queue, Waited, Work
from casebook.checker.machine.events import Events
from casebook.checker.machine.memory import Allocation
from casebook.checker.stops import Site

LEGACY, PER_THREAD = 1, 2  # the driver's handles. 0 is the legacy stream too.


class _Lent(NamedTuple):
    """Memory of the host's that queued work uses."""

    users: Clock
    contents: np.ndarray


class Timeline:
    def __init__(self, events: Events, lock: "threading.RLock") -> None:
        self.events, self.lock = events, lock
        self.legacy = Queue("the default stream")
        self.host: Clock = {}
        self.page_locked: weakref.WeakSet[Allocation] = weakref.WeakSet()  # or managed
        self.lent: dict[Allocation, _Lent] = {}
        self.may_not_block = False  # the program has the means to make a non-blocking stream
        self._queues = {0: self.legacy, LEGACY: self.legacy}
        self._own = threading.local()
        self._busy: set[Queue] = set()

    def create(self, blocking: bool = True) -> int:
        """Returns the handle. Its name counts the streams in the order that they were made."""
        with self.lock:
            handle = max(PER_THREAD, *self._queues) + 1
            kind = "stream" if blocking else "non-blocking stream"
            self._queues[handle] = Queue(f"{kind} {handle - PER_THREAD}", blocking)
        return handle

    def queue(self, handle: int) -> Queue:
        """A stream that was made elsewhere is given the benefit of the doubt: it blocks."""
        if handle == PER_THREAD:
            own: dict[str, Queue] = vars(self._own)
            return own.setdefault("queue", Queue("a thread's own default stream"))
        return self._queues.setdefault(handle, Queue("an external stream"))

    def is_exposed(self, queue: Queue, allocation: Allocation) -> bool:
        """Whether anything at all could race with this queue's use of it."""
        return queue is not self.legacy or self.may_not_block or allocation in self.page_locked

    def mark(self, queue: Queue, after: Clock | None = None) -> Clock:
        """Record an event, or wait for one. Returns what is sure to be done by then."""
        with self.lock:
            implicit = self._busy if queue is self.legacy else [self.legacy]
            clocks = [other.clock for other in implicit if other.blocking and queue.blocking]
            queue.clock = _latest([queue.clock, self.host, after or {}, *clocks])
            self._busy.add(queue)
            return queue.clock

    @contextlib.contextmanager
    def queued(
        self, what: str, site: Site, queue: Queue, allocations: Iterable[Allocation]
    ) -> Iterator[Work]:
        with self.lock:
            lent = [each for each in allocations if each in self.page_locked]
            self._look_for_changes(lent, site)
            queue.length += 1
            queue.clock = self.mark(queue) | {queue: queue.length}
            try:
                yield Work(what, site, queue, queue.length, queue.clock)
            finally:
                for each in lent:
                    users = self.lent[each].users if each in self.lent else {}
                    self.lent[each] = _Lent(users | {queue: queue.length}, each.data.copy())

    def by_host(self, site: Site) -> Work:
        return Work("the host", site, None, 0, self.host)

    def wait(self, site: Site, clock: Clock | None = None) -> None:
        """The host waits for so much, or for the whole device."""
        with self.lock:
            self._look_for_changes(list(self.lent), site)
            clocks = [queue.clock for queue in self._busy] if clock is None else [clock]
            self.host = _latest([self.host, *clocks])
            self._busy = {queue for queue in self._busy if not self._is_done(queue.clock)}
            self.lent = {
                each: lent for each, lent in self.lent.items() if not self._is_done(lent.users)
            }
            self.events.emit(Waited(self.host))

    def _is_done(self, clock: Clock) -> bool:
        return all(number <= self.host.get(queue, 0) for queue, number in clock.items())

    def _look_for_changes(self, allocations: list[Allocation], site: Site) -> None:
        for each in allocations:
            if each in self.lent:
                contents = self.lent[each].contents
                if len(changed := np.flatnonzero(each.data != contents)):
                    self.events.emit(Changed(self.by_host(site), each, changed))
                    contents[changed] = each.data[changed]


def _latest(clocks: list[Clock]) -> Clock:
    first, *rest = clocks
    latest = dict(first)
    for clock in rest:
        latest.update((queue, n) for queue, n in clock.items() if n > latest.get(queue, 0))
    return latest
