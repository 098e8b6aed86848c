"""Passes what one thread has waited for to another, where `threads.c` sees the two synchronize."""

import contextlib
import itertools

from casebook.checker.clocks import START, Clock
from casebook.checker.frontends.cudart.wire import Process, Request, Thread
from casebook.checker.runtime.session import Session
from casebook.checker.runtime.timeline import HostThread

MESSAGES = {"@create", "@created", "@begin", "@joining", "@joined", "@release", "@acquire"}
_MOST_THREADS = 256  # at once, since each takes a socket. Any more share the main thread's clock
_TOO_MANY = (
    f"the program has over {_MOST_THREADS} threads at once, so races among them are not seen"
)


class HostThreads:
    def __init__(self, session: Session) -> None:
        self._session, self._timeline = session, session.timeline
        self._tickets = itertools.count(1)
        # Of a thread that is being started, for its creator and for itself.
        self._unnamed: dict[int, HostThread] = {}
        self._unbegun: dict[int, HostThread] = {}
        self._running: dict[Thread, HostThread] = {}
        self._named: dict[tuple[Process, int], HostThread] = {}  # by pthread_t
        self._joining: dict[Thread, HostThread | None] = {}
        self._locks: dict[tuple[Process, int], Clock] = {}

    def acting_as(self, thread: Thread) -> contextlib.AbstractContextManager[None]:
        return self._timeline.acting_as(self._own(thread))

    def end(self, thread: Thread) -> None:
        if own := self._running.pop(thread, None):
            self._drop(own)

    def answer(self, thread: Thread, request: Request) -> int:
        """A ticket for a new thread, or else whether any clock has moved."""
        first, second = request.words[:2]
        own, key = self._own(thread), (thread.process, first)
        match request.name:
            case "@create" if len(self._running) + len(self._unbegun) < _MOST_THREADS:
                ticket, new = next(self._tickets), own if first else self._timeline.new_thread()
                self._unnamed[ticket] = self._unbegun[ticket] = new
                return ticket
            case "@create" if not first:  # a team's threads share a clock in any case
                self._session.unseen[_TOO_MANY] = None
            case "@created":
                self._named[thread.process, second] = self._unnamed.pop(first)
                if not second:
                    self._drop(self._unbegun.pop(first))
            case "@begin":
                self._running[thread] = self._unbegun.pop(first)
            case "@joining":
                self._joining[thread] = self._named.pop(key, self._timeline.first_thread)
            case "@joined" if joined := self._joining.pop(thread, None):
                return self._learn(own, joined.clock)
            case "@acquire":
                return self._learn(own, self._locks.get(key, START))
            case "@release" if not (held := self._locks.get(key, START)).covers(own.clock):
                self._locks[key] = held | own.clock
                return True
        return 0

    def _own(self, thread: Thread) -> HostThread:
        return self._running.get(thread, self._timeline.first_thread)

    def _learn(self, own: HostThread, clock: Clock) -> bool:
        is_news = not own.clock.covers(clock)
        own.clock |= clock
        return is_news

    def _drop(self, own: HostThread) -> None:
        """A team's threads share one clock, which lasts as long as any of them."""
        if own not in (
            self._timeline.first_thread,
            *self._running.values(),
            *self._unbegun.values(),
        ):
            self._timeline.end_thread(own)
