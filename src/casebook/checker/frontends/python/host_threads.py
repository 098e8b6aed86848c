"""Passes what one of the program's threads has waited for to another, where the two synchronize.

A thread's start and its end do that, and so does a lock. The standard library builds its events,
conditions, semaphores, barriers, queues and futures on those locks.
"""

import _thread
import ast
import contextlib
import functools
import linecache
import queue
import sys
import threading
import traceback
import weakref
from collections.abc import Callable, Iterator
from typing import Any

from casebook.checker.clocks import START
from casebook.checker.frontends.python import ambient, host_code, kept_addresses
from casebook.checker.runtime.session import Session
from casebook.checker.runtime.timeline import Timeline

# Ways to pass word through the operating system.
_UNFOLLOWED = {"multiprocessing", "socket", "select", "selectors", "pipe", "recv", "_thread"}


class _Channel:
    """Holds what its releasers knew. It may outlive its check, in a library that made a lock."""

    _timeline: Callable[[], Timeline | None] = staticmethod(lambda: None)
    _clock = START

    def _released(self) -> None:
        for session in ambient.sessions[-1:]:
            if self._timeline() is not session.timeline:
                self._timeline, self._clock = weakref.ref(session.timeline), START
            while not self._clock.covers(session.timeline.host):  # two threads may be here at once
                joined = (before := self._clock) | session.timeline.host
                if self._clock is before:
                    self._clock = joined

    def _acquired(self) -> None:
        if self._clock is not START and ambient.sessions and (timeline := self._timeline()):
            timeline.learn(self._clock)
        host_code.watch()


class Lock(_Channel):
    _make: Any = staticmethod(_thread.allocate_lock)

    def __init__(self) -> None:
        self._real = self._make()

    def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
        if taken := self._real.acquire(blocking, timeout):
            self._acquired()
        return bool(taken)

    def release(self) -> None:
        self._released()
        self._real.release()

    __enter__ = acquire

    def __exit__(self, *_: Any) -> None:
        self.release()

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_real"), name)


class RLock(Lock):
    _make = staticmethod(_thread.RLock)

    # A condition calls these while it waits.

    def _release_save(self) -> Any:
        self._released()
        return self._real._release_save()

    def _acquire_restore(self, state: Any) -> None:
        self._real._acquire_restore(state)
        self._acquired()


class SimpleQueue(queue.SimpleQueue[Any], _Channel):
    def put(self, item: Any, block: bool = True, timeout: float | None = None) -> None:
        self._released()
        super().put(item)

    def get(self, block: bool = True, timeout: float | None = None) -> Any:
        item = super().get(block, timeout)
        self._acquired()
        return item

    put_nowait = put

    def get_nowait(self) -> Any:
        return self.get(block=False)


def _start(real: Any, thread: Any) -> None:
    # A check inside another wraps `start` twice.
    if not ambient.sessions or hasattr(thread, "_casebook_end"):
        return real(thread)
    follow_asyncio()
    timeline, body = ambient.session().timeline, thread.run
    ours, thread._casebook_end = timeline.new_thread(), _Channel()

    def run() -> None:
        del thread.run
        with timeline.running(ours):
            try:
                kept_addresses.of_session().harmless_threads.add(threading.get_native_id())
                host_code.watch()
                body()
            finally:
                thread._casebook_end._released()

    thread.run = run
    return real(thread)


def _join(real: Any, thread: threading.Thread, *given: Any, **options: Any) -> None:
    real(thread, *given, **options)
    thread.is_alive()


def _is_alive(real: Any, thread: Any) -> bool:
    if not (alive := real(thread)) and hasattr(thread, "_casebook_end"):
        thread._casebook_end._acquired()
    return bool(alive)


def _is_set(real: Any, event: Any) -> bool:
    """It takes no lock, though `set` does."""
    if (is_set := real(event)) and isinstance(lock := event._cond._lock, Lock):
        lock._acquired()
    return bool(is_set)


def _call_soon(real: Any, loop: Any, callback: Any, *given: Any, **options: Any) -> Any:
    (channel := _Channel())._released()
    real(loop, channel._acquired)
    return real(loop, callback, *given, **options)


def _wrap(stack: contextlib.ExitStack, owner: Any, name: str, wrapper: Any) -> None:
    stack.callback(setattr, owner, name, real := vars(owner)[name])
    setattr(owner, name, functools.wraps(real)(lambda *a, **k: wrapper(real, *a, **k)))


_follow_asyncio_in: weakref.WeakSet[Session] = weakref.WeakSet()


def follow_asyncio() -> None:
    """Only once the program has imported it, and has a second thread to call it from."""
    loop = getattr(sys.modules.get("asyncio"), "BaseEventLoop", None)
    if loop and (session := ambient.session()) not in _follow_asyncio_in:
        _follow_asyncio_in.add(session)
        _wrap(session.cleanup, loop, "call_soon_threadsafe", _call_soon)


def _may_overhear() -> bool:
    frames = [frame for frame, _ in traceback.walk_stack(sys._getframe())]
    files = {frame.f_code.co_filename for frame in frames if host_code.is_followed(frame)}
    return any(_may_poll("".join(linecache.getlines(file))) for file in files)


@functools.lru_cache(16)
def _may_poll(source: str) -> bool:
    """Whether host code has a loop that might wait on a plain variable, or a pipe or a socket."""
    waiting: list[ast.AST] = [host_code.parsed(source)]
    while waiting:
        node = waiting.pop()
        names = {getattr(node, field, None) for field in ("id", "attr", "name", "module")}
        if isinstance(node, ast.While) or names & _UNFOLLOWED:
            return True
        if isinstance(node, ast.For) and "sleep(" in ast.unparse(node):
            return True
        if not any("jit" in ast.unparse(each) for each in getattr(node, "decorator_list", ())):
            waiting += ast.iter_child_nodes(node)
    return False


@contextlib.contextmanager
def following(session: Session) -> Iterator[None]:
    session.timeline.may_overhear = _may_overhear
    with contextlib.ExitStack() as stack:
        for module, kind in ((threading, Lock), (threading, RLock), (queue, SimpleQueue)):
            stack.callback(setattr, module, kind.__name__, getattr(module, kind.__name__))
            setattr(module, kind.__name__, kind)
        for name, wrapper in (("start", _start), ("join", _join), ("is_alive", _is_alive)):
            _wrap(stack, threading.Thread, name, wrapper)
        _wrap(stack, threading.Event, "is_set", _is_set)
        yield
