"""Listens to every thread of a program's processes, and answers them in turn."""

import codecs
import contextlib
import io
import os
import selectors
import signal
import socket
import struct
import subprocess
import time
from collections.abc import Callable
from functools import partial
from typing import TextIO

from casebook.checker.frontends.cudart.building import Standin
from casebook.checker.frontends.cudart.host_threads import MESSAGES, HostThreads
from casebook.checker.frontends.cudart.runtime import Runtime
from casebook.checker.frontends.cudart.wire import Connected, Gone, Process, Request, Unmapped
from casebook.checker.runtime.session import Session
from casebook.checker.stops import LimitReached, Site, Stop

_LOOK_SECONDS = 0.05  # between looks at whether the program has ended


class Silence(Exception):
    """The host's code has gone on for too long without a call."""


class Server:
    def __init__(
        self,
        session: Session,
        standin: Standin,
        address: str,
        locate: Callable[[str, int], Site] | None,
        timeout: float | None,
    ) -> None:
        self.session, self._timeout = session, timeout
        self.runtime = Runtime(session, standin, locate, self._await_callback)
        self._clocks = HostThreads(session)
        self._selector = selectors.DefaultSelector()
        self._processes: dict[int, Process] = {}  # by the names that they give themselves
        self._threads: dict[socket.socket, Connected] = {}
        self._relays: dict[int, tuple[int, Callable[[], bool]]] = {}
        self._heard = time.monotonic()
        self._door = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._door.bind(address)
        self._door.listen(1024)
        self._selector.register(self._door, selectors.EVENT_READ, self._admit)

    def outlet(self, stream: TextIO) -> int:
        """A descriptor that leads to this stream, even if that is a notebook's or a test's."""
        stream.flush()
        with contextlib.suppress(OSError):
            if isinstance(stream, io.TextIOWrapper):
                return stream.fileno()
        ours, theirs = os.pipe()
        os.set_blocking(ours, False)
        decoder = codecs.getincrementaldecoder("utf-8")("replace")

        def relay() -> bool:
            with contextlib.suppress(BlockingIOError):
                stream.write(decoder.decode(os.read(ours, 2**16)))
                return True
            return False

        self._relays[ours] = theirs, relay
        self._selector.register(ours, selectors.EVENT_READ, relay)
        return theirs

    def pids(self) -> set[int]:
        """Of the processes that are still connected."""
        return {thread.process.pid for thread in self._threads.values()}

    def serve(self, child: "subprocess.Popen[bytes]") -> int:
        """Until it has ended, and any other process of its that uses CUDA. Returns its status."""
        self._heard = time.monotonic()
        try:
            while self._threads or child.poll() is None:
                self._turn()
                if not self._threads:  # it has most likely just ended
                    with contextlib.suppress(subprocess.TimeoutExpired):
                        child.wait(0.002)
        except Silence:
            raise Silence(self._where_it_hangs(child.pid)) from None
        return child.returncode

    def _turn(self) -> None:
        for key, _ in self._selector.select(_LOOK_SECONDS)[:1]:  # an answer may outdate the rest
            key.data()
        if self._timeout is not None and time.monotonic() - self._heard > self._timeout:
            raise Silence

    def _await_callback(self) -> None:
        while self.runtime.device.callback and self._threads:
            self._turn()

    def _where_it_hangs(self, pid: int) -> str:
        said = (
            f"the host's code ran for {self._timeout:g} seconds without calling CUDA. If it needs "
            "longer, raise --timeout"
        )
        site = self.runtime.device.callback and self.runtime.device.callback_site
        if site:
            said = (
                f"this callback has not returned after {self._timeout:g} seconds. The checker "
                "lets no later call of CUDA's go ahead until it has"
            )
        elif pid in self.pids():  # so the stand-in has its handler there, and tells us the line
            self._timeout, self._heard, self.runtime.death = 1, time.monotonic(), None
            os.kill(pid, signal.SIGABRT)
            with contextlib.suppress(Silence):
                while not self.runtime.death:
                    self._turn()
            site = self.runtime.death and self.runtime.death[1]
        return f"{site.file}:{site.line}: {said}" if site and site.line else said

    def _admit(self) -> None:
        link, _ = self._door.accept()
        with contextlib.suppress(OSError, ValueError, Gone, Unmapped):
            hello, (memory,), _, _ = socket.recv_fds(link, 32, 1)
            pid, name, parent, helpers = struct.unpack("4Q", hello)
            if name in self._processes:
                os.close(memory)
            else:
                self._processes[name] = Process(pid, memory, helpers, self._processes.get(parent))
            self._threads[link] = Connected(self._processes[name], link)
            self._listen(link)
            return
        link.close()

    def _listen(self, link: socket.socket) -> None:
        self._selector.register(link, selectors.EVENT_READ, partial(self._answer, link))

    def _answer(self, link: socket.socket) -> None:
        thread = self._threads[link]
        try:
            request = thread.receive()
            try:
                thread.answer(self._result(thread, request))
            except (Stop, MemoryError) as stop:
                with contextlib.suppress(Gone):  # what it has printed so far is not lost
                    self.runtime.context(thread.process).deliver_output(thread)
                    thread.run("fflush", 0)
                if isinstance(stop, Stop):
                    raise
                site = self.runtime.device.sites.of(thread.process.pid, request.frames)
                raise LimitReached(f"this machine ran out of memory: {stop}", site) from None
        except Gone:
            if self._threads.pop(link, None):
                self._selector.unregister(link)
                link.close()
                self._clocks.end(thread)
            if thread.is_callback:
                self.runtime.device.callback = None
        self._heard = time.monotonic()

    def _result(self, thread: Connected, request: Request) -> int:
        with self._clocks.acting_as(thread):
            if request.name not in MESSAGES:
                return self.runtime.answer(thread, request)
            self.runtime.context(thread.process).memory.guard.has_threads = True
            return self._clocks.answer(thread, request)

    def close(self) -> None:
        for ours, (theirs, relay) in self._relays.items():
            while relay():
                pass
            os.close(ours)
            os.close(theirs)
        for link in (*self._threads, self._door):
            link.close()
        self._selector.close()
        self.runtime.close()
        for process in self._processes.values():
            os.close(process.memory)
