"""Answers the stand-in's messages, one at a time, whatever carries them."""

import contextlib
import struct
from collections.abc import Callable

from casebook.checker.frontends.cudart import api, misuse, signals
from casebook.checker.frontends.cudart.api.capture import refuse_if_capturing
from casebook.checker.frontends.cudart.api.table import FUNCTIONS, Entry
from casebook.checker.frontends.cudart.building import Standin
from casebook.checker.frontends.cudart.context import Call, Context, CudaError, Device
from casebook.checker.frontends.cudart.sharing import Arena
from casebook.checker.frontends.cudart.sites import Sites
from casebook.checker.frontends.cudart.watch import Watch
from casebook.checker.frontends.cudart.wire import DIE, Process, Request, Thread, Unmapped
from casebook.checker.runtime.session import Session
from casebook.checker.stops import Site


class Runtime:
    def __init__(
        self,
        session: Session,
        standin: Standin,
        locate: Callable[[str, int], Site] | None = None,
        await_callback: Callable[[], None] = lambda: None,
    ) -> None:
        """`await_callback` goes on answering other threads until `device.callback` is None."""
        self.session, locate = session, locate or Site
        sites = Sites(standin.toolkit.include, locate)
        self.device = Device(session, standin, locate, sites, Arena(), Watch(), await_callback)
        self.device.watch.listen_to(session.events)
        self.contexts: dict[Process, Context] = {}
        self.death: tuple[Process, Site] | None = None  # where the last fatal signal came
        session.heap.avoid_the_host()
        # Atomics cannot be seen, so any thread may have had word from another, or from a callback.
        session.timeline.may_overhear = lambda: True

    def close(self) -> None:
        self.device.sites.close()
        self.device.arena.close()

    def context(self, process: Process) -> Context:
        if process not in self.contexts:
            self.device.sites.forget(process.pid)
            context = self.contexts[process] = Context(self.device, process)
            if process.parent and (parent := self.contexts.get(process.parent)):
                context.modules.inherit(parent.modules)
                context.is_forked = parent.is_initialized or parent.is_forked
        return self.contexts[process]

    def answer(self, thread: Thread, request: Request) -> int:
        """Raises Stop if the check cannot go on."""
        context, name = self.context(thread.process), request.name
        if name.startswith("@"):
            return self._answer_message(Call(context, thread, request, name), request)
        if (entry := FUNCTIONS.get(name)) is None:
            call = Call(context, thread, request, name)
            raise call.unsupported(api.unmodelled(call))
        if not thread.is_callback:
            self.device.await_callback()
        call = Call(context, thread, request, entry.name)
        try:
            result = self._call(call, entry, request)
        except CudaError as error:
            result = self._failed(thread, error.name)
        except Unmapped as error:
            # The runtime is host code too, so it cannot store a result in device memory.
            if (place := context.memory.place(error.address)).kind == "device":
                misuse.on_host(call, place, call.name)
            result = self._failed(thread, "cudaErrorInvalidValue")
        if not thread.is_callback:
            context.memory.guard.refresh(thread)
        return result

    def _call(self, call: Call, entry: Entry, request: Request) -> int:
        context = call.context
        if entry.since > self.device.standin.toolkit.major:
            raise call.unsupported(f"{entry.name} as it was before CUDA {entry.since}")
        if entry.needs != "nothing":
            if context.is_forked:
                raise CudaError("InitializationError")
            context.is_initialized = True
        if entry.needs in ("context", "no capture"):
            if call.thread.is_callback:
                raise CudaError("NotPermitted")
            if context.sticky:
                raise CudaError(context.sticky.removeprefix("cudaError"))
            if entry.needs == "no capture" and context.captures:
                refuse_if_capturing(call)
        return entry.function(call, *entry.decode(request.words)) or 0

    def _failed(self, thread: Thread, error: str) -> int:
        if error != "cudaErrorNotReady":
            thread.last_error = error
        return self.device.standin.errors[error]

    def _answer_message(self, call: Call, request: Request) -> int:
        thread, guard, device = call.thread, call.memory.guard, self.device
        callback = device.callback if thread.is_callback else None
        with self.session.timeline.running(callback) if callback else contextlib.nullcontext():
            if request.name == "@signal":
                call = Call(call.context, thread, _at_the_fault(request), call.name)
                if (answer := signals.answer(call, request.words)) == DIE:
                    self.death = thread.process, call.site
                return answer
            if request.name == "@touch":
                start, size, writes = request.words[:3]
                guard.hand_to_system(thread, call.site, start, size, ("read", "write")[writes])
        if request.name == "@stepped":
            guard.stepped(thread)
        elif request.name == "@called":
            thread.is_callback = True
        elif request.name == "@finished":
            device.callback, thread.is_callback = None, False
            guard.close_again()
            guard.refresh(thread)
        return 0


def _at_the_fault(request: Request) -> Request:
    """A backtrace has the addresses after calls, but that of the very instruction that faulted."""
    address = request.words[20]
    before, after = struct.pack("Q", address), struct.pack("Q", address + 1)
    return request._replace(frames=after + request.frames.partition(before)[2])
