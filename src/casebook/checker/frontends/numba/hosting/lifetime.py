"""What a program still does after its last line: its threads, workers and exit handlers."""

import atexit
import contextlib
import multiprocessing
import os
import sys
import threading
import traceback
import weakref
from collections.abc import Callable, Iterator
from types import FrameType, FunctionType
from typing import Any

from casebook.checker.frontends.numba.compiler.host import Jitted
from casebook.checker.frontends.numba.hosting.patching import (
    callers_globals,
    is_the_programs,
    wrapped,
)
from casebook.checker.runtime.session import Session
from casebook.checker.stops import Stop


class Lifetime:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._main = threading.current_thread()
        self._over = threading.Event()  # a thread may wait for the main one to end
        self._threads: weakref.WeakSet[threading.Thread] = weakref.WeakSet()
        self._executors: weakref.WeakSet[Any] = weakref.WeakSet()
        self._pools: weakref.WeakSet[Any] = weakref.WeakSet()
        self._handlers: list[tuple[Callable[..., Any], tuple[Any, ...], dict[str, Any]]] = []
        self._pid, self._earlier = os.getpid(), set(multiprocessing.active_children())

    @contextlib.contextmanager
    def following(self) -> Iterator[None]:
        # joblib would use again the workers that it started before the check, and without it.
        loky = sys.modules.get("joblib.externals.loky.reusable_executor")
        if earlier := getattr(loky, "_executor", None):
            earlier.shutdown()
        with (
            wrapped(threading.Thread, "start", self._start),
            wrapped(self._main, "is_alive", self._main_is_alive),
            wrapped(self._main, "join", self._join_main),
            wrapped(threading, "excepthook", self._thread_failed),
            wrapped(atexit, "register", self._register),
            wrapped(atexit, "unregister", self._unregister),
        ):
            yield

    def finish(self) -> None:
        """Do for the program what Python does at exit."""
        self._over.set()
        while threads := self.awaited():
            for executor in list(self._executors):
                executor.shutdown()
            threads[0].join(0.1)
        while self._handlers:
            handler, args, keywords = self._handlers.pop()
            try:
                handler(*args, **keywords)
            except (Exception, SystemExit) as error:
                traceback.print_exc()
                self._failed("an atexit handler", error)
        for child in self._children():
            if not child.daemon:
                child.join()
        frames = sys._current_frames()
        del frames[threading.get_ident()]  # a cycle, which would keep all of our callers' variables
        for thread in list(self._threads):
            if thread.ident in frames and thread.is_alive() and _may_launch(frames[thread.ident]):
                left = f"the daemon thread {thread.name} was still at work when the program ended"
                self._session.unseen[left] = None

    def end_workers(self) -> None:
        for pool in list(self._pools):  # it would wait for ever on a lock that a dead worker held
            pool.terminate()
        for child in self._children():
            child.terminate()
            child.join(1)

    def awaited(self) -> list[threading.Thread]:
        """The threads that would keep Python from exiting."""
        return [thread for thread in list(self._threads) if thread.is_alive() and not thread.daemon]

    def _children(self) -> set[Any]:
        forked = os.getpid() != self._pid
        return set() if forked else set(multiprocessing.active_children()) - self._earlier

    def _main_is_alive(self, real: Any) -> bool:
        """Only the program sees it end. Jupyter's own threads would close its socket for good."""
        return not self._over.is_set() if threading.current_thread() in self._threads else real()

    def _join_main(self, real: Any, timeout: float | None = None) -> None:
        (self._over.wait if threading.current_thread() in self._threads else real)(timeout)

    def _start(self, real: Any, thread: threading.Thread) -> None:
        if (starter := threading.current_thread()) is self._main or starter in self._threads:
            self._threads.add(thread)
            # An executor's idle threads never end until it is shut down.
            caller, futures = sys._getframe(2), sys.modules.get("concurrent.futures")
            owner = caller.f_locals.get("self")
            if futures and isinstance(owner, futures.Executor):
                self._executors.add(owner)
            elif owner and caller.f_globals.get("__name__") == "multiprocessing.pool":
                self._pools.add(owner)
        real(thread)

    def _thread_failed(self, real: Any, failure: Any) -> None:
        if failure.thread in self._threads:
            self._failed(f"the thread {failure.thread.name}", failure.exc_value)
        real(failure)

    def _failed(self, what: str, error: BaseException) -> None:
        if isinstance(error, Exception) and not isinstance(error, Stop):
            self._session.unseen[f"{what} was ended by {type(error).__name__}: {error}"] = None

    def _register(self, real: Any, handler: Any, /, *args: Any, **keywords: Any) -> Any:
        if not is_the_programs(callers_globals()):
            return real(handler, *args, **keywords)
        self._handlers.append((handler, args, keywords))
        return handler

    def _unregister(self, real: Any, handler: Any) -> None:
        self._handlers = [each for each in self._handlers if each[0] != handler]
        real(handler)


def _may_launch(innermost: FrameType) -> bool:
    """A heartbeat names no kernel, and a worker that waits at a queue has done its work."""
    frames = [frame for frame, _ in traceback.walk_stack(innermost)]
    if any(frame.f_globals.get("__name__") == "queue" for frame in frames):
        return False
    pending = [(f.f_code, f.f_globals, [*f.f_locals.values()]) for f in frames]
    seen = set()
    while pending:
        code, namespace, values = pending.pop()
        if code not in seen:
            seen.add(code)
            values += map(namespace.get, code.co_names) if is_the_programs(namespace) else ()
            if any(issubclass(type(value), Jitted) for value in values):
                return True
            pending += [(v.__code__, v.__globals__, []) for v in values if type(v) is FunctionType]
    return False
