"""Sees the host touch shared memory while work may be using it, by protecting its pages.

At a fault, pages with nothing pending are opened. On a page that is partly in use, the host takes
one instruction at a time.
"""

from mmap import PROT_READ, PROT_WRITE

from casebook.checker.events import Probing, Touched
from casebook.checker.frontends.cudart.sharing import PAGE, Arena, Shared
from casebook.checker.frontends.cudart.wire import RETRY, STEP, Thread
from casebook.checker.runtime.session import Session
from casebook.checker.stops import Site

_OPEN, _CLOSED = PROT_READ | PROT_WRITE, 0
_MOST_STEPS = 20_000  # each is two signals. After these, a store is still seen at the next wait


class Guard:
    """Of one process."""

    def __init__(self, session: Session, arena: Arena) -> None:
        self._session, self._arena = session, arena
        self._used: set[Shared] = set()  # by the present call
        self._watched: set[Shared] = set()
        self._sealed: set[Shared] = set()  # of those, the ones with no page open
        self._fresh: set[Shared] = set()  # that have bytes which nothing has written
        self._stepping: dict[Thread, list[tuple[Shared, int]]] = {}
        self._steps = 0
        self.has_threads = False  # each with a clock of its own, though they share the pages

    def add(self, shared: Shared) -> None:
        if shared.allocation.written is not None:
            self._fresh.add(shared)

    def remove(self, thread: Thread, shared: Shared) -> None:
        if shared in self._watched:
            self._protect(thread, shared.pages, _OPEN)
        for each in (self._used, self._watched, self._sealed, self._fresh):
            each.discard(shared)

    def settle(self, some: list[Shared] | None = None) -> None:
        """Before work. Memory that the host may have touched unseen is taken to be all written."""
        for shared in list(self._fresh) if some is None else self._fresh.intersection(some):
            if shared not in self._sealed and self._arena.is_touched(shared):
                self._trust(shared)

    def _trust(self, shared: Shared) -> None:
        shared.allocation.written = None
        self._fresh.discard(shared)

    def note_use(self, shared: Shared) -> None:
        self._used.add(shared)
        self.add(shared)

    def refresh(self, thread: Thread) -> None:
        """At the end of a call: close what has just been lent, and open what has come back."""
        timeline = self._session.timeline
        is_lent = timeline.is_lent_for_any if self.has_threads else timeline.is_lent
        for shared in self._used | self._watched:
            if not is_lent(shared.allocation):
                if shared in self._watched:
                    self._protect(thread, shared.pages, _OPEN)
                self._watched.discard(shared)
                self._sealed.discard(shared)
            elif shared in self._used and shared not in self._sealed:
                self._protect(thread, shared.pages, _CLOSED)
                self._watched.add(shared)
                self._sealed.add(shared)
        self._used.clear()

    def close_again(self) -> None:
        """What one thread could touch, the next may not."""
        self._used |= self._watched

    def open(self, thread: Thread, shared: Shared) -> None:
        if shared in self._watched:
            self._protect(thread, shared.pages, _OPEN)
            self._sealed.discard(shared)

    def watched(self) -> list[Shared]:
        return list(self._watched)

    def fault(self, thread: Thread, site: Site, shared: Shared, address: int, verb: str) -> int:
        """The host has touched a protected page. Returns the answer to its signal."""
        self._trust(shared)
        self._sealed.discard(shared)
        pages, at = shared.pages, address - shared.allocation.pointer
        page = (address - pages.start) // PAGE
        for width in (len(pages), 256, 16, 1):
            some = pages[page - page % width :][:width]
            start = some.start - shared.allocation.pointer
            span = slice(start, start + len(some) * PAGE)
            for access, worst in [(_OPEN, "write"), (PROT_READ, "read")][: 1 + (verb == "read")]:
                if not self._would_race(site, shared, span, worst):
                    self._protect(thread, some, access)
                    return RETRY
        if self._judge(site, shared, slice(at, at + 1), verb):
            self._protect(thread, pages, _OPEN)  # one finding is enough
            return RETRY
        self._protect(thread, pages[page : page + 1], _OPEN)
        self._steps += 1
        if self._steps > _MOST_STEPS:
            return RETRY
        self._stepping.setdefault(thread, []).append((shared, page))
        return STEP

    def stepped(self, thread: Thread) -> None:
        for shared, page in self._stepping.pop(thread, []):
            if shared in self._watched:
                self._protect(thread, shared.pages[page : page + 1], _CLOSED)

    def hand_to_system(self, thread: Thread, site: Site, start: int, size: int, verb: str) -> None:
        """The host is about to have the system read or write these bytes."""
        for shared in self._watched:
            first = start - shared.allocation.pointer
            span = slice(max(first, 0), min(first + size, shared.allocation.size))
            if span.start < span.stop:
                self._trust(shared)
                self._judge(site, shared, span, verb)
                self.open(thread, shared)

    def _touch(self, site: Site, shared: Shared, where: slice, verb: str) -> Touched:
        return Touched(self._session.timeline.by_host(site), shared.allocation, where, verb)

    def _would_race(self, site: Site, shared: Shared, where: slice, verb: str) -> bool:
        self._session.events.emit(probing := Probing(self._touch(site, shared, where, verb)))
        return bool(probing.rivals)

    def _judge(self, site: Site, shared: Shared, where: slice, verb: str) -> bool:
        if races := self._would_race(site, shared, where, verb):
            self._session.files.add(site.file)
            self._session.events.emit(self._touch(site, shared, where, verb))
        return races

    def _protect(self, thread: Thread, pages: range, access: int) -> None:
        if pages:
            thread.run("protect", pages.start, len(pages) * PAGE, access)
