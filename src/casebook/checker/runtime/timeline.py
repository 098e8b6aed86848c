"""What is sure to have finished before what, among launches, copies and the host's threads.

The checker does all work at once. This keeps the order that CUDA promises, from the driver API's
pages "Stream synchronization behavior" and "API synchronization behavior".

Each thread of the host has a clock of its own. A front end passes one thread's clock to another,
with `learn`, wherever the program's threads synchronize.
"""

import contextlib
import itertools
import threading
import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from casebook.checker.clocks import START, Clock
from casebook.checker.events import Changed, Queue, Undecided, Waited, Work
from casebook.checker.listener import Listener
from casebook.checker.machine.events import Events, RegionReached
from casebook.checker.machine.memory import Allocation
from casebook.checker.stops import Site

LEGACY, PER_THREAD = 1, 2  # the driver's handles. 0 is the legacy stream too.

_Span = tuple[Allocation, int, int]


@dataclass(eq=False)
class HostThread:
    clock: Clock  # what it knows to have finished


@dataclass
class _Lent:
    """Memory of the host's that queued work uses."""

    users: Clock
    contents: np.ndarray  # as that work left it. A difference shows a store that was not seen


class Timeline(Listener):
    def __init__(self, events: Events, lock: "threading.RLock", keeps_up: bool) -> None:
        self.events, self.lock = events, lock
        self.keeps_up = keeps_up  # the GPU has always finished by the time that it is queried
        self.page_locked: weakref.WeakSet[Allocation] = weakref.WeakSet()  # or managed
        self.may_not_block = False  # the program has the means to make a non-blocking stream
        # Whether the calling thread might hear from another in a way that the front end misses.
        self.may_overhear: Callable[[], bool] = lambda: False
        self._numbers, self._handles = itertools.count(), itertools.count(PER_THREAD + 1)
        self.legacy = Queue("the default stream", next(self._numbers))
        self.queues = {0: self.legacy, LEGACY: self.legacy}  # by handle
        self._external: list[Queue] = []
        # All work so far: in any stream, in blocking ones, and in the host's memory.
        self._all = self._blocking = self.borrowing = START
        self._exposed = START  # the work that a later launch need not wait for
        self._known_to_any = START
        self._own = threading.local()
        self._own.thread = self.first_thread = HostThread(START)
        self._threads = {self._own.thread}
        self._lent: weakref.WeakKeyDictionary[Allocation, _Lent] = weakref.WeakKeyDictionary()
        self._loans: dict[Queue, set[_Span]] = {}  # since the host last waited for that queue
        self._current: tuple[Work, list[_Span]] | None = None

    # Streams.

    def create(self, blocking: bool = True) -> int:
        """Returns the handle. Its name counts the streams in the order that they were made."""
        with self.lock:
            handle = next(each for each in self._handles if each not in self.queues)
            name = f"{'stream' if blocking else 'non-blocking stream'} {handle - PER_THREAD}"
            self.queues[handle] = Queue(name, next(self._numbers), blocking)
        return handle

    def private(self, name: str, blocking: bool = True) -> Queue:
        """One that has no handle, such as a branch of a graph."""
        return Queue(name, next(self._numbers), blocking)

    def queue(self, handle: int) -> Queue:
        if handle == PER_THREAD:
            if not hasattr(self._own, "queue"):
                self._own.queue = Queue("a thread's own default stream", next(self._numbers))
            return self._own.queue
        if handle not in self.queues:
            self.queues[handle] = Queue("an external stream", next(self._numbers))
            self._external.append(self.queues[handle])
        return self.queues[handle]

    def is_exposed(self, queue: Queue, allocation: Allocation) -> bool:
        """Whether anything at all could race with this queue's use of it."""
        return queue is not self.legacy or self.may_not_block or allocation in self.page_locked

    def may_yet_race(self) -> bool:
        """Whether a later launch could still run beside any work so far."""
        return not all(thread.clock.covers(self._exposed) for thread in list(self._threads))

    def mark(self, site: Site, queue: Queue, after: Clock = START) -> Clock:
        """Record an event, or wait for one. Returns what is sure to be done by then."""
        with self.lock:
            clock = queue.clock | after | self.host
            if queue.blocking:
                implied = self._blocking if queue is self.legacy else self.legacy.clock
                if self._external:
                    self._doubt_blocking(site, queue, clock)
                clock |= implied
            self._set(queue, clock)
            return clock

    @contextlib.contextmanager
    def queued(self, what: str, site: Site, queue: Queue) -> Iterator[Work]:
        """Around doing a piece of work."""
        with self.lock:
            queue.length += 1
            self._set(queue, self.mark(site, queue).advanced(queue.number, queue.length))
            if queue is not self.legacy or self.may_not_block:
                self._exposed |= queue.clock
            work, spans = self._work(what, site, queue, queue.clock), list[_Span]()
            self._current = work, spans
            try:
                yield work
            finally:
                self._current = None
                for allocation, start, stop in spans:
                    self._lent[allocation].contents[start:stop] = allocation.data[start:stop]

    def _set(self, queue: Queue, clock: Clock) -> None:
        queue.clock = clock
        self._all |= clock
        if queue.blocking:
            self._blocking |= clock

    def _doubt_blocking(self, site: Site, queue: Queue, clock: Clock) -> None:
        """A stream that was made elsewhere is taken to block. This says so where that matters."""
        others = (
            self._external if queue is self.legacy else [self.legacy] * (queue in self._external)
        )
        if not all(clock.covers(other.clock) for other in others):
            reason = (
                "the order of this work depends on whether an external stream waits for the "
                "default stream, which the checker cannot ask it. Synchronize between the two"
            )
            self.events.emit(Undecided(site, reason))

    # The host's threads. These take no lock, since a launch may hold it for long.

    @property
    def host(self) -> Clock:
        """The calling thread's. One whose start was not seen knows all that any thread knows."""
        thread = getattr(self._own, "thread", None)
        return thread.clock if thread else self._known_to_any

    def learn(self, clock: Clock) -> None:
        if thread := getattr(self._own, "thread", None):
            thread.clock |= clock

    def new_thread(self) -> HostThread:
        """One that the calling thread starts. It must then be `running`."""
        self._threads.add(thread := HostThread(self.host))
        return thread

    @contextlib.contextmanager
    def running(self, thread: HostThread) -> Iterator[None]:
        """Around the whole of its life."""
        try:
            with self.acting_as(thread):
                yield
        finally:
            self.end_thread(thread)

    @contextlib.contextmanager
    def acting_as(self, thread: HostThread) -> Iterator[None]:
        outer, self._own.thread = getattr(self._own, "thread", None), thread
        try:
            yield
        finally:
            self._own.thread = outer

    def end_thread(self, thread: HostThread) -> None:
        self._threads.discard(thread)

    def by_host(self, site: Site) -> Work:
        return self._work("the host", site, None, self.host)

    def wait(self, site: Site, queue: Queue | None = None, clock: Clock | None = None) -> None:
        """The calling thread waits for so much of a queue, for all of it, or for the device."""
        with self.lock:
            if clock is None:
                clock = self.mark(site, queue) if queue else self._all
            waited = [queue] if queue and queue is not self.legacy else list(self._loans)
            spans = {span for each in waited for span in self._loans.get(each, ())}
            for span in spans:
                self._look_for_changes(site, *span)
            self.learn(clock)
            self._known_to_any |= self.host | clock
            for each in waited:
                if self._known_to_any.of(each.number) >= each.length:
                    self._loans.pop(each, None)
            clocks = [thread.clock for thread in list(self._threads)]
            self.events.emit(Waited(clocks, all(each.covers(self._all) for each in clocks)))

    def _work(self, what: str, site: Site, queue: Queue | None, after: Clock) -> Work:
        heard = not self.host.covers(self._known_to_any) and self.may_overhear()
        number = queue.length if queue else 0
        return Work(what, site, queue, number, after, self._known_to_any, heard)

    # The host's memory.

    def on_region_reached(self, event: RegionReached) -> None:
        self.lend(event.region.allocation, 0, len(event.region.allocation.data))

    def lend(self, allocation: Allocation, start: int, stop: int) -> None:
        """The work that is being done is about to use these bytes."""
        if self._current is None or allocation not in self.page_locked:
            return
        work, spans = self._current
        assert work.queue
        if allocation in self._lent:
            self._look_for_changes(work.site, allocation, start, stop)
        else:
            self._lent[allocation] = _Lent(START, allocation.data.copy())
        self._lent[allocation].users |= work.after
        self.borrowing |= work.after
        spans.append((allocation, start, stop))
        self._loans.setdefault(work.queue, set()).add(spans[-1])

    def is_lent(self, allocation: Allocation | None = None) -> bool:
        """Whether work may still use it, or any such memory, for all that this thread knows."""
        if allocation is None:
            return not self.host.covers(self.borrowing)
        return allocation in self._lent and not self.host.covers(self._lent[allocation].users)

    def is_lent_for_any(self, allocation: Allocation) -> bool:
        """Whether some thread does not know that all work is done with it."""
        lent = self._lent.get(allocation)
        return bool(lent and not all(one.clock.covers(lent.users) for one in list(self._threads)))

    def _look_for_changes(self, site: Site, allocation: Allocation, start: int, stop: int) -> None:
        contents = self._lent[allocation].contents
        changed = start + np.flatnonzero(allocation.data[start:stop] != contents[start:stop])
        if len(changed):
            self.events.emit(Changed(self.by_host(site), allocation, changed))
            contents[changed] = allocation.data[changed]
