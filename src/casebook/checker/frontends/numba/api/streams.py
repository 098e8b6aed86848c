"""Streams and events. They hold no work, which is done at once, but only its order."""

import contextlib
import time
from collections.abc import Callable, Iterator
from typing import Any

from casebook.checker.events import Clock, Queue
from casebook.checker.frontends.numba.api import ambient
from casebook.checker.frontends.numba.api.unmodelled import Modelled
from casebook.checker.runtime.timeline import LEGACY, PER_THREAD


def handle_of(stream: Any) -> int:
    if stream and not hasattr(stream, "__cuda_stream__"):
        raise TypeError(f"Expected a Stream object or 0, got {type(stream).__name__}")
    return int(stream.__cuda_stream__()[1]) if stream else 0


def queue_of(stream: Any) -> Queue:
    return ambient.session().timeline.queue(handle_of(stream))


def wait_for(stream: Any) -> None:
    timeline = ambient.session().timeline
    timeline.wait(ambient.caller_site(), timeline.mark(queue_of(stream)))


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
        """The callback may tell the host that it has run, so this counts as a wait."""
        self.synchronize()
        callback(self, 0, arg)

    async def _itself(self) -> "Stream":
        self.synchronize()
        return self

    def async_done(self) -> Any:
        import asyncio  # slow to import, and seldom needed

        return asyncio.ensure_future(self._itself())


class Event(Modelled):
    def __init__(self, timing: bool = True) -> None:
        self._time = 0.0
        self._clock: Clock = {}

    def record(self, stream: Any = 0) -> None:
        self._time = time.perf_counter()
        self._clock = ambient.session().timeline.mark(queue_of(stream))

    def wait(self, stream: Any = 0) -> None:
        ambient.session().timeline.mark(queue_of(stream), self._clock)

    def synchronize(self) -> None:
        ambient.session().timeline.wait(ambient.caller_site(), self._clock)

    def query(self) -> bool:
        self.synchronize()
        return True

    def elapsed_time(self, evtend: "Event") -> float:
        """The checker's own time, which says nothing about a GPU's."""
        return (evtend._time - self._time) * 1000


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
    **dict.fromkeys(("synchronize", "close"), synchronize),
}
