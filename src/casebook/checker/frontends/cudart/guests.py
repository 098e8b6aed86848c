"""The libraries of one check of a Python program: their runtime, and what they share with numba."""

import ctypes
import functools
import linecache
import os
import signal
import threading
import time
import weakref

from casebook.checker.frontends.cudart.building import Standin
from casebook.checker.frontends.cudart.callers import Caller
from casebook.checker.frontends.cudart.context import Stream
from casebook.checker.frontends.cudart.naming import source_of
from casebook.checker.frontends.cudart.runtime import Runtime
from casebook.checker.frontends.cudart.sharing import Arena
from casebook.checker.frontends.cudart.wire import DIE, Process, Request, Thread
from casebook.checker.frontends.ptx.language import CPP
from casebook.checker.machine.memory import RANGE_BITS, Allocation, Window
from casebook.checker.stops import LimitReached

_HELPER = ctypes.CFUNCTYPE(*[ctypes.c_uint64] * 7)
_CALLBACK_SECONDS = 120
_LAST_WORDS_SECONDS = 60


class Here(Thread):
    def run(self, helper: str, *words: int) -> int:
        return int(_HELPER(self.process.helpers[helper])(*words, *[0] * (6 - len(words))))


@functools.cache
def _arena(pid: int) -> Arena:
    """Its addresses stay mapped, so a process has only one."""
    return Arena()


class Guests:
    def __init__(self, caller: Caller, standin: Standin, helpers: int, is_forked: bool) -> None:
        self._caller, self._session, self.pid = caller, caller.session, os.getpid()
        self._process = Process(self.pid, os.open("/proc/self/mem", os.O_RDWR), helpers)
        self._runtime = Runtime(self._session, standin, await_callback=self._await_callback)
        device = self._runtime.device
        device.arena.close()
        device.arena, device.sites.otherwise = _arena(self.pid), caller.site
        self._context = self._runtime.context(self._process)
        self._context.is_forked = is_forked
        self._threads: dict[int, Thread] = {}
        self._handles: set[int] = set()  # that have been looked at
        self._windows: dict[int, tuple[weakref.ref[Allocation], list[Window]]] = {}  # by id
        self._read: set[str] = set()
        self._thread().run("catch_signals")

    def _thread(self) -> Thread:
        # Python forgets a thread of C's between two calls, and any `threading.local` with it.
        return self._threads.setdefault(threading.get_native_id(), Here(self._process))

    def answer(self, request: Request) -> int:
        session = self._session
        if self.pid != os.getpid():
            return DIE if request.name.startswith("@") else request.words[0]
        if request.name == "@signal" and request.words[0] == signal.SIGABRT:
            signal.alarm(_LAST_WORDS_SECONDS)  # it may have come from inside malloc, with its lock
        with session.launching, session.speaking(CPP):
            if not request.name.startswith(("@", "__cudaRegister", "__cudaGetKernel")):
                self._share_arrays()
                self._share_streams()
            try:
                result = self._runtime.answer(self._thread(), request)
            finally:
                self._keep_sources()
            if "StreamCreate" in request.name:
                self._share_streams()
            session.cut_short = session.cut_short or self._runtime.device.failure
            self._runtime.device.failure = None
            if request.name == "@signal" and result == DIE:
                self._die(signal.Signals(request.words[0]))
        return result

    def _die(self, number: signal.Signals) -> None:
        assert self._runtime.death
        site = self._runtime.death[1]
        said = f"the program was ended by {number.name} ({signal.strsignal(number)})"
        self._caller.dying(self._session.cut_short or f"{site.file}:{site.line}: {said}")

    def _share_arrays(self) -> None:
        """numba's stand-in gives out the address at which an array's bytes lie in this process."""
        heap, memory = self._session.heap, self._context.memory
        for key, (owner, windows) in list(self._windows.items()):
            if owner() is None:
                for window in windows:
                    heap.windows.remove(window)
                del self._windows[key]
        for one in heap:
            if one not in memory.owned and id(one) not in self._windows and one.size:
                low, pointer = one.data.ctypes.data, one.pointer
                windows = [heap.place(one, low, low, low + len(one.data))]
                if 0 < pointer < heap.lowest and not heap.window_at(pointer):
                    # It was given out before there was a library, and now looks like the host's.
                    first = pointer >> RANGE_BITS << RANGE_BITS
                    windows.append(heap.place(one, pointer, first, first + 2**RANGE_BITS))
                one.pointer = pointer or low
                self._windows[id(one)] = weakref.ref(one), windows
                if not one.is_the_hosts:
                    memory.adopted.add(one)

    def _share_streams(self) -> None:
        """Either side may be given a handle that the other has made."""
        theirs, ours = self._session.timeline.queues, self._context.objects
        for handle in theirs.keys() - self._handles:
            ours.setdefault(handle, Stream(theirs[handle]))
        for handle in ours.keys() - self._handles:
            if isinstance(ours[handle], Stream):
                theirs[handle] = ours[handle].queue
        self._handles |= theirs.keys() | ours.keys()

    def _keep_sources(self) -> None:
        """The session reads them as Python's, which would refuse some C++ files."""
        for file in self._session.files - self._read:
            self._read.add(file)
            if file not in linecache.cache and not file.endswith(".py"):
                lines = [f"{line}\n" for line in source_of(file).split("\n")]
                linecache.cache[file] = (0, None, lines, file)

    def _await_callback(self) -> None:
        device, deadline = self._runtime.device, time.monotonic() + _CALLBACK_SECONDS
        turn = threading.Condition(self._session.launching)
        while device.callback:
            if time.monotonic() > deadline:
                said = f"this callback has not returned after {_CALLBACK_SECONDS} seconds"
                raise LimitReached(said, device.callback_site or self._caller.site())
            turn.wait(0.002)

    def flush(self) -> None:
        """What kernels have printed, and what the libraries have."""
        if self.pid == os.getpid():
            self._context.deliver_output(self._thread())
            self._thread().run("fflush", 0)

    def close(self) -> None:
        self.flush()
        if self.pid == os.getpid():
            guard = self._context.memory.guard
            for shared in guard.watched():
                guard.open(self._thread(), shared)
            self._runtime.device.sites.close()
        os.close(self._process.memory)
