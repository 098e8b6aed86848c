"""Events, queries and callbacks. They hold no work, which is done at once, but only its order.

A query may find the work done or not. The first on a line finds it not done, which shows up a
program that goes on regardless. The next finds it done, which ends a loop that polls. With
`--queries done`, so does the first, which shows up a program that trusts the wrong event.
"""

import contextlib
import time
from collections.abc import Iterator

from casebook.checker.clocks import START, Clock
from casebook.checker.events import Asked, FoundBusy, FoundDone, Queue, TimedEarly
from casebook.checker.runtime.timeline import Timeline
from casebook.checker.stops import Site


class Event:
    def __init__(self, timeline: Timeline, timing: bool = True) -> None:
        self._timeline, self._timing = timeline, timing
        self._queue: Queue | None = None
        self._site: Site | None = None  # of its latest record
        self._work = self._clock = START  # all that is before that record, and all up to it
        self._time = 0.0
        self._asked = Asked()

    @property
    def clock(self) -> Clock:
        """All that is done once it is."""
        return self._clock

    def record(self, site: Site, queue: Queue) -> None:
        self._queue, self._site, self._time = queue, site, time.perf_counter()
        self._work = self._timeline.mark(site, queue)
        with self._timeline.queued("an event", site, queue) as work:
            self._clock = work.after

    def hold_up(self, site: Site, queue: Queue) -> None:
        """The queue's later work waits for this event."""
        self._timeline.mark(site, queue, self._clock)

    def synchronize(self, site: Site) -> None:
        if self._queue:
            self._timeline.wait(site, self._queue, self._clock)

    def query(self, site: Site) -> bool:
        queue = self._queue
        return queue is None or _query(self._timeline, site, queue, self._clock, self._asked)

    def milliseconds_to(self, site: Site, end: "Event") -> float | None:
        """The checker's own time, which says nothing about a GPU's. None if either has no time."""
        if not (self._timing and end._timing and self._site and end._site):
            return None
        now = self._timeline.by_host(site)
        known = now.after | now.known_to_any if now.may_have_heard else now.after
        for event, recorded in ((end, end._site), (self, self._site)):
            if not known.covers(event._clock):
                early = TimedEarly(site, recorded, not known.covers(event._work))
                self._timeline.events.emit(early)
                break
        return (end._time - self._time) * 1000


def query(timeline: Timeline, site: Site, queue: Queue) -> bool:
    return _query(timeline, site, queue, timeline.mark(site, queue), queue.asked)


def _query(timeline: Timeline, site: Site, queue: Queue, clock: Clock, asked: Asked) -> bool:
    is_pending = not timeline.host.covers(clock)
    queue.was_found_busy = is_pending and not (timeline.keeps_up or site in asked.busy)
    if queue.was_found_busy:
        asked.busy.add(site)
        timeline.events.emit(FoundBusy(site, asked))
        return False
    asked.busy.discard(site)
    if is_pending:
        asked.done.add(site)
        timeline.events.emit(FoundDone(site, asked))
    timeline.wait(site, queue, clock)
    return True


@contextlib.contextmanager
def calling_back(timeline: Timeline, site: Site, queue: Queue) -> Iterator[None]:
    """Around a callback. It runs on a thread of the driver's, which alone has waited."""
    with timeline.running(timeline.new_thread()):
        timeline.wait(site, queue)
        yield
