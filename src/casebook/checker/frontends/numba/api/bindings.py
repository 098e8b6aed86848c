"""The streams and events of `cuda.bindings` and `cuda.core`: a program's way to a non-blocking
stream, since numba makes only blocking ones. They stand in whether or not those are installed."""

import contextlib
import enum
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from casebook.checker.frontends.numba.api import errors, streams
from casebook.checker.frontends.numba.api.streams import Event, Stream
from casebook.checker.frontends.numba.api.unmodelled import Modelled
from casebook.checker.frontends.python import ambient, importing
from casebook.checker.frontends.python.unmodelled import Unmodelled
from casebook.checker.runtime.timeline import LEGACY, PER_THREAD

CUresult = enum.IntEnum("CUresult", errors.STATUSES)  # type: ignore[misc]
cudaError_t = enum.IntEnum("cudaError_t", {"cudaSuccess": 0, "cudaErrorNotReady": 600})
CUstream_flags = enum.IntEnum(
    "CUstream_flags", {"CU_STREAM_DEFAULT": 0, "CU_STREAM_NON_BLOCKING": 1}
)
CUevent_flags = enum.IntEnum(
    "CUevent_flags",
    {"CU_EVENT_DEFAULT": 0, "CU_EVENT_BLOCKING_SYNC": 1, "CU_EVENT_DISABLE_TIMING": 2},
)


def _create(flags: int = 0, priority: int = 0) -> int:
    return streams.create(blocking=not int(flags) & CUstream_flags.CU_STREAM_NON_BLOCKING)


def _create_event(flags: int = 0) -> Event:
    return Event(timing=not int(flags) & CUevent_flags.CU_EVENT_DISABLE_TIMING)


def _calls(prefix: str, success: Any, **own: Callable[..., Any]) -> dict[str, Any]:
    """Each returns a status, and then its result if it has one."""

    def with_status(call: Callable[..., Any]) -> Callable[..., tuple[Any, ...]]:
        def wrapped(*given: Any) -> tuple[Any, ...]:
            result = call(*given)
            if isinstance(result, bool):  # the answer to a query
                return (success if result else type(success)(600),)
            return (success,) if result is None else (success, result)

        return wrapped

    calls: dict[str, Callable[..., Any]] = {
        **dict.fromkeys(("StreamCreate", "StreamCreateWithPriority"), _create),
        **dict.fromkeys(("StreamDestroy", "EventDestroy"), lambda _: None),
        "StreamSynchronize": lambda stream: Stream(int(stream)).synchronize(),
        "StreamQuery": lambda stream: streams.is_idle(Stream(int(stream))),
        "EventSynchronize": Event.synchronize,
        "EventQuery": Event.query,
        "EventCreate": _create_event,
        "EventRecord": lambda event, stream: event.record(Stream(int(stream))),
        "StreamWaitEvent": lambda stream, event, flags: event.wait(Stream(int(stream))),
        **own,
    }
    return {prefix + name: with_status(call) for name, call in calls.items()}


DRIVER = {
    **_calls("cu", CUresult(0), Init=lambda flags: None, CtxSynchronize=streams.synchronize),
    **{kind.__name__: kind for kind in (CUresult, CUstream_flags, CUevent_flags)},
    "CUstream": int,
    "CU_STREAM_LEGACY": LEGACY,
    "CU_STREAM_PER_THREAD": PER_THREAD,
}
_RUNTIME = {
    **_calls(
        "cuda",
        cudaError_t(0),
        StreamCreateWithFlags=_create,
        EventCreateWithFlags=_create_event,
        DeviceSynchronize=streams.synchronize,
    ),
    "cudaError_t": cudaError_t,
    "cudaStream_t": int,
    "cudaStreamDefault": 0,
    "cudaStreamNonBlocking": 1,
    "cudaEventDefault": 0,
    "cudaEventDisableTiming": 2,
}


class NumbaDriver(Modelled):
    """numba's `cudadrv.driver.driver`, which checks the status and returns the rest."""

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("cu") or name not in DRIVER:
            return super().__getattr__(name)
        ambient.session().timeline.may_not_block = True

        def checked(*given: Any) -> Any:
            status, *results = DRIVER[name](*given)
            if status:
                raise errors.of_driver(status.name, f"from {name}")
            return results[0] if results else None

        return checked


@dataclass
class StreamOptions:
    nonblocking: bool = True
    priority: int | None = None


class CoreEvent(Event):
    sync = Event.synchronize
    is_done = property(Event.query)


class CoreStream(Stream):
    sync = Stream.synchronize

    @property
    def is_nonblocking(self) -> bool:
        return not streams.queue_of(self).blocking

    @classmethod
    def from_handle(cls, handle: int) -> "CoreStream":
        return cls(int(handle))

    def record(self, event: CoreEvent | None = None, options: Any = None) -> CoreEvent:
        event = event or CoreEvent()
        event.record(self)
        return event

    def wait(self, event_or_stream: Any) -> None:
        if not isinstance(event_or_stream, Event):
            event_or_stream = CoreStream(streams.handle_of(event_or_stream)).record()
        event_or_stream.wait(self)

    def close(self) -> None:
        """Its work goes on."""


class CoreDevice(Modelled):
    default_stream = CoreStream(LEGACY)
    sync = streams.synchronize

    def __init__(self, device_id: int | None = None) -> None:
        self.device_id = device_id or 0

    def set_current(self) -> None:
        """There is one device."""

    def create_stream(self, obj: Any = None, options: Any = None) -> CoreStream:
        if obj is not None:
            return CoreStream(streams.handle_of(obj))
        chosen = StreamOptions(**options) if isinstance(options, dict) else options
        return CoreStream(streams.create(blocking=not (chosen or StreamOptions()).nonblocking))

    def create_event(self, options: Any = None) -> CoreEvent:
        return CoreEvent()


_CORE = {
    "Device": CoreDevice,
    "Stream": CoreStream,
    "Event": CoreEvent,
    "StreamOptions": StreamOptions,
}
_MODULES: dict[str, dict[str, Any]] = {
    "cuda.bindings": {},
    "cuda.bindings.driver": DRIVER,
    "cuda.bindings.runtime": _RUNTIME,
    "cuda.core": _CORE,
    "cuda.core.experimental": _CORE,
}


class _Importer:
    """Supplies them only when asked, since from then on the default stream's work is followed."""

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        if name in _MODULES or (name == "cuda" and not PathFinder.find_spec(name)):
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        def missing(name: str) -> Any:
            if name.startswith(("_", "pytest")) or f"{module.__name__}.{name}" in _MODULES:
                raise AttributeError(name)
            return Unmodelled(f"{module.__name__}.{name}")

        if module.__name__ in _MODULES:
            vars(module).update(_MODULES[module.__name__], __getattr__=missing)
            ambient.session().timeline.may_not_block = True


@contextlib.contextmanager
def standing_in() -> Iterator[None]:
    real, importer = importing.taken_out("cuda"), _Importer()
    sys.meta_path.insert(0, importer)
    try:
        yield
    finally:
        sys.meta_path.remove(importer)
        importing.taken_out("cuda")
        sys.modules.update(real)
