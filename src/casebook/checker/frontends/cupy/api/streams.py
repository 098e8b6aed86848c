"""CuPy's streams and events, over the runtime's. Each thread of the host has a current stream."""

import threading
import weakref
from collections.abc import Callable
from typing import Any, ClassVar

from casebook.checker.events import Queue
from casebook.checker.frontends.cupy.api.names import CUDARuntimeError, Modelled
from casebook.checker.frontends.python import ambient
from casebook.checker.frontends.python.unmodelled import Unmodelled
from casebook.checker.runtime import streams
from casebook.checker.runtime.session import Session
from casebook.checker.runtime.timeline import PER_THREAD


class Event(Modelled):
    def __init__(
        self, block: bool = False, disable_timing: bool = False, interprocess: bool = False
    ) -> None:
        if interprocess and not disable_timing:
            raise ValueError("Timing must be disabled for interprocess events")
        self._event = streams.Event(ambient.session().timeline, not disable_timing)

    @property
    def done(self) -> bool:
        return self._event.query(ambient.caller_site())

    def record(self, stream: Any = None) -> None:
        self._event.record(ambient.caller_site(), queue_of(stream))

    def synchronize(self) -> None:
        self._event.synchronize(ambient.caller_site())


def get_elapsed_time(start_event: Event, end_event: Event) -> float:
    time = start_event._event.milliseconds_to(ambient.caller_site(), end_event._event)
    if time is None:
        why = "both events must be made with timing, and recorded"
        raise CUDARuntimeError(f"cudaErrorInvalidResourceHandle: {why}")
    return time


class Stream:
    null: ClassVar["Stream"]
    ptds: ClassVar["Stream"]
    begin_capture = end_capture = Unmodelled("CuPy's capture of a stream into a graph")

    def __init__(
        self, null: bool = False, non_blocking: bool = False, ptds: bool = False, priority: Any = 0
    ) -> None:
        self.ptr = 0 if null else PER_THREAD
        self.device_id, self.priority = -1, priority or 0
        if not (null or ptds):
            self.ptr, self.device_id = ambient.session().timeline.create(not non_blocking), 0

    @staticmethod
    def from_external(obj: Any) -> "Stream":
        if not hasattr(obj, "__cuda_stream__"):
            raise TypeError(f"a {type(obj).__name__} does not implement the CUDA stream protocol")
        return ExternalStream(obj.__cuda_stream__()[1])

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.ptr

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Stream) and self.ptr == other.ptr

    def __hash__(self) -> int:
        return self.ptr

    def __enter__(self) -> "Stream":
        _state().entered.append(self)
        return self.use()

    def __exit__(self, *_: Any) -> None:
        _state().entered.pop()
        _state().entered[-1].use()  # and not one that was chosen by `use`

    def use(self) -> "Stream":
        _state().current = self
        return self

    @property
    def done(self) -> bool:
        return streams.query(ambient.session().timeline, ambient.caller_site(), queue_of(self))

    @property
    def is_non_blocking(self) -> bool:
        return not queue_of(self).blocking

    def is_capturing(self) -> bool:
        return False

    def synchronize(self) -> None:
        wait_for(self)

    def record(self, event: Event | None = None) -> Event:
        (event := event or Event()).record(self)
        return event

    def wait_event(self, event: Event) -> None:
        event._event.hold_up(ambient.caller_site(), queue_of(self))

    def launch_host_func(self, callback: Callable[[Any], None], arg: Any) -> None:
        session = ambient.session()
        with streams.calling_back(session.timeline, ambient.caller_site(), queue_of(self)):
            try:
                callback(arg)
            except Exception as error:  # it would be on the driver's thread, and only be printed
                session.unseen[f"a stream's callback was ended by {error!r}"] = None

    def add_callback(self, callback: Callable[..., None], arg: Any) -> None:
        self.launch_host_func(lambda _: callback(self, 0, arg), None)


class ExternalStream(Stream):
    def __init__(self, ptr: int, device_id: int = -1) -> None:
        self.ptr, self.device_id, self.priority = int(ptr), device_id, 0


Stream.null, Stream.ptds = Stream(null=True), Stream(ptds=True)


class _State(threading.local):
    def __init__(self) -> None:
        self.current, self.entered = Stream.null, [Stream.null]


_states: weakref.WeakKeyDictionary[Session, _State] = weakref.WeakKeyDictionary()


def _state() -> _State:
    return _states.get(ambient.session()) or _states.setdefault(ambient.session(), _State())


def get_current_stream(device_id: int = -1) -> Stream:
    return _state().current


def queue_of(stream: Any = None) -> Queue:
    """None stands for the current stream."""
    return ambient.session().timeline.queue((stream or get_current_stream()).ptr)


def wait_for(stream: Any = None) -> None:
    ambient.session().timeline.wait(ambient.caller_site(), queue_of(stream))
