"""numba's streams and events, over the runtime's."""

import contextlib
import warnings
from collections.abc import Callable, Iterator
from typing import Any

from casebook.checker.events import Queue
from casebook.checker.frontends.numba.api import errors
from casebook.checker.frontends.numba.api.unmodelled import Modelled
from casebook.checker.frontends.python import ambient, host_threads
from casebook.checker.runtime import streams
from casebook.checker.runtime.copies import Copy
from casebook.checker.runtime.timeline import LEGACY, PER_THREAD


def handle_of(stream: Any) -> int:
    if stream and not hasattr(stream, "__cuda_stream__"):
        raise TypeError(f"Expected a Stream object or 0, got {type(stream).__name__}")
    return int(stream.__cuda_stream__()[1]) if stream else 0


def queue_of(stream: Any) -> Queue:
    return ambient.session().timeline.queue(handle_of(stream))


def copy_in(stream: Any) -> Copy:
    """numba-cuda makes the asynchronous call whenever it has a stream object."""
    return Copy(ambient.session(), ambient.caller_site(), queue_of(stream), bool(stream))


def wait_for(stream: Any) -> None:
    ambient.session().timeline.wait(ambient.caller_site(), queue_of(stream))


def is_idle(stream: Any) -> bool:
    return streams.query(ambient.session().timeline, ambient.caller_site(), queue_of(stream))


def synchronize(*_: Any) -> None:
    ambient.session().timeline.wait(ambient.caller_site())


class Stream(Modelled):
    def __init__(self, handle: int) -> None:
        self.handle = handle

    def __int__(self) -> int:
        return self.handle

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.handle

    def synchronize(self) -> None:
        wait_for(self)

    @contextlib.contextmanager
    def auto_synchronize(self) -> Iterator["Stream"]:
        yield self
        self.synchronize()

    def add_callback(self, callback: Callable[..., None], arg: Any = None) -> None:
        host_threads.follow_asyncio()
        timeline = ambient.session().timeline
        with streams.calling_back(timeline, ambient.caller_site(), queue_of(self)):
            try:
                callback(self, 0, arg)
            except Exception as error:  # numba only warns too, which would hide the fault
                ambient.session().unseen[f"a stream's callback was ended by {error!r}"] = None
                warnings.warn(f"Exception in stream callback: {error}", stacklevel=2)

    def async_done(self) -> Any:
        from casebook.checker.frontends.numba.api.futures import Done  # asyncio is slow to import

        (reached := Event()).record(self)
        return Done(self, reached.synchronize)


class Event(Modelled):
    def __init__(self, timing: bool = True) -> None:
        self._event = streams.Event(ambient.session().timeline, timing)

    def record(self, stream: Any = 0) -> None:
        self._event.record(ambient.caller_site(), queue_of(stream))

    def wait(self, stream: Any = 0) -> None:
        self._event.hold_up(ambient.caller_site(), queue_of(stream))

    def synchronize(self) -> None:
        self._event.synchronize(ambient.caller_site())

    def query(self) -> bool:
        return self._event.query(ambient.caller_site())

    def elapsed_time(self, evtend: "Event") -> float:
        if (time := self._event.milliseconds_to(ambient.caller_site(), evtend._event)) is None:
            why = "both events must be made with timing=True, and recorded"
            raise errors.of_driver("CUDA_ERROR_INVALID_HANDLE", why)
        return time


def create(blocking: bool = True) -> int:
    return ambient.session().timeline.create(blocking)


def external_stream(ptr: int) -> Stream:
    if not isinstance(ptr, int):
        raise TypeError("ptr for external stream must be an int")
    return Stream(ptr)


CALLS: dict[str, Any] = {
    "stream": lambda: Stream(create()),
    "default_stream": lambda: Stream(0),
    "legacy_default_stream": lambda: Stream(LEGACY),
    "per_thread_default_stream": lambda: Stream(PER_THREAD),
    "external_stream": external_stream,
    "event": Event,
    "event_elapsed_time": Event.elapsed_time,
    "synchronize": synchronize,
}
