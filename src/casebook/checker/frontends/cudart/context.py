"""What CUDA keeps for one process, and one call into it."""

import contextlib
import copy
import io
import itertools
import os
import struct
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from casebook.checker.events import Queue
from casebook.checker.frontends.cudart import heap
from casebook.checker.frontends.cudart.building import Standin
from casebook.checker.frontends.cudart.memory import Memory
from casebook.checker.frontends.cudart.modules import Modules
from casebook.checker.frontends.cudart.sharing import Arena
from casebook.checker.frontends.cudart.sites import Sites, Variable
from casebook.checker.frontends.cudart.watch import Watch
from casebook.checker.frontends.cudart.wire import Process, Request, Thread, Unmapped
from casebook.checker.runtime.session import Session
from casebook.checker.runtime.timeline import HostThread
from casebook.checker.stops import NotModelled, Site, Stop

T = TypeVar("T")


class CudaError(Exception):
    """Ends a call with this error, by its name without "cudaError"."""

    def __init__(self, name: str) -> None:
        self.name = f"cudaError{name}"


def require(condition: Any, error: str = "InvalidValue") -> None:
    if not condition:
        raise CudaError(error)


@dataclass(eq=False)
class Stream:
    queue: Queue
    flags: int = 0
    priority: int = 0
    capture: Any = None  # that it takes part in
    frontier: list[Any] = field(default_factory=list)  # the nodes that its next one waits for
    attributes: dict[int, bytes] = field(default_factory=dict)


@dataclass
class Device:
    """What all of a program's processes share."""

    session: Session
    standin: Standin
    locate: Callable[[str, int], Site]
    sites: Sites
    arena: Arena
    watch: Watch
    await_callback: Callable[[], None]
    callback: HostThread | None = None  # the one that is running
    callback_site: Site | None = None
    failure: str | None = None  # a sentence, once a kernel has failed


class Context:
    def __init__(self, device: Device, process: Process) -> None:
        session = device.session
        self.device, self.process, self.session = device, process, session
        self.modules = Modules(session, process, device.standin.toolkit, device.locate)
        self.memory = Memory(session, process, device.arena)
        self.legacy = Stream(session.timeline.legacy)
        self.is_initialized = False
        self.is_forked = False  # from a process that had begun to use CUDA, so it may not
        # A kernel's error, which the host hears of when it next waits, and from then on.
        self.fault: str | None = None
        self.sticky: str | None = None
        self.resets: set[Site] = set()  # the lines that have reset the device
        self.printed = {1: io.StringIO(), 2: io.StringIO()}  # by kernels, and not yet delivered
        self.captures: list[Any] = []
        self.settings: dict[Any, Any] = {}  # that are only kept, to be read back
        self.objects: dict[int, Any] = {}  # streams, events, graphs and so on, by handle
        self._handles = itertools.count(0x7C00_0000_1000, 64)
        self._strings: dict[str, int] = {}

    def add(self, thing: Any) -> int:
        self.objects[handle := next(self._handles)] = thing
        return handle

    def find(self, kind: type[T], handle: int, error: str = "InvalidResourceHandle") -> T:
        if not isinstance(thing := self.objects.get(handle), kind):
            raise CudaError(error)
        return thing

    def string(self, thread: Thread, text: str) -> int:
        """In the program's memory, for good."""
        if text not in self._strings:
            self._strings[text] = copied_in(thread, text)
        return self._strings[text]

    def deliver_output(self, thread: Thread) -> None:
        """As on a GPU, what kernels print goes through the program's own `stdout` or `stderr`."""
        for number, held in self.printed.items():
            if held.tell():
                self.printed[number] = io.StringIO()
                thread.run("print", address := copied_in(thread, held.getvalue()), number)
                thread.run("free", address)


def copied_in(thread: Thread, text: str) -> int:
    data = os.fsencode(text) + b"\0"
    thread.process.write(address := thread.run("malloc", len(data)), data)
    return address


class Call:
    def __init__(self, context: Context, thread: Thread, request: Request, name: str) -> None:
        self.context, self.thread, self.name, self._request = context, thread, name, request
        self.session, self.memory = context.session, context.memory
        self.standin = context.device.standin
        self.per_thread = name != request.name and request.name.endswith(("_ptsz", "_ptds"))

    @cached_property
    def site(self) -> Site:
        site = self.context.device.sites.of(self.thread.process.pid, self._request.frames)
        if site.line:
            self.session.files.add(site.file)
        return site

    @property
    def callers(self) -> tuple[Site, ...]:
        return self.context.device.sites.chain(self.thread.process.pid, self._request.frames)

    def at(self, site: Site) -> "Call":
        twin = copy.copy(self)
        twin.site = site
        return twin

    @property
    def binary(self) -> Any:
        """The executable or library that made it."""
        return self.context.device.sites.innermost(self.thread.process.pid, self._request.frames)

    def variable_at(self, address: int) -> Variable | None:
        sites = self.context.device.sites
        return sites.variable_at(self.thread.process.pid, self._request.frames, address)

    def unsupported(self, feature: str) -> Stop:
        return self.session.stopping(NotModelled(feature, self.site))

    def put(self, address: int, form: str, *values: Any) -> None:
        """A result, in a form of the `struct` module's."""
        require(address)
        self.memory.write(address, struct.pack(form, *values))

    def words(self, address: int, count: int) -> list[int]:
        require(address or not count)
        return self.memory.read(address, 8 * count).view(np.uint64).tolist() if count else []

    def get(self, address: int, form: str) -> Any:
        require(address)
        return struct.unpack(form, self.memory.read(address, struct.calcsize(form)).tobytes())[0]

    def get_struct(self, address: int, name: str) -> Any:
        require(address)
        dtype = self.standin.struct(name)
        return self.memory.read(address, dtype.itemsize).view(dtype)[0]

    def put_struct(self, address: int, name: str, /, **fields: Any) -> None:
        """The fields that are not given are zero."""
        require(address)
        value = np.zeros(1, self.standin.struct(name))
        for key, each in fields.items():
            value[key] = each
        self.memory.write(address, value.view(np.uint8))

    def stream(self, handle: int) -> Stream:
        if handle > 2:
            return self.context.find(Stream, handle)
        if handle == 1 or not (handle or self.per_thread):
            return self.context.legacy
        if self.thread.own_stream is None:
            queue = self.session.timeline.private("a thread's own default stream")
            self.thread.own_stream = Stream(queue)
        return self.thread.own_stream

    def wait(self, queue: Queue | None = None) -> None:
        """For a stream, or for the whole device."""
        self.look_at_registered()
        self.session.timeline.wait(self.site, queue)
        self.waited()

    def look_at_registered(self) -> None:
        """So that a store to it, which no protected page has shown, is seen at a wait."""
        for shared in self.memory.registered:
            if not self.session.timeline.is_lent(shared.allocation):
                continue
            if not heap.is_freed(self.thread, shared.allocation.pointer):
                with contextlib.suppress(Unmapped):  # a large block's pages go when it is freed
                    self.memory.pull(shared)
                    continue
            self.session.findings.report(
                "use-after-free",
                "error",
                self.site,
                f"before this line, the host frees {shared.allocation.name}, which is registered, "
                "while a copy or a kernel may still be using it",
                "free and delete do not wait for the GPU. Call cudaHostUnregister first.",
            )

    def waited(self) -> None:
        context = self.context
        context.deliver_output(self.thread)
        if context.fault:
            context.sticky = context.fault
            raise CudaError(context.fault.removeprefix("cudaError"))
