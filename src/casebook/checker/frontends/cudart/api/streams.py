"""Streams, events and callbacks."""

import struct
from dataclasses import dataclass, field

from casebook.checker.events import Queue
from casebook.checker.frontends.cudart.api.capture import (
    Capture,
    Node,
    Work,
    capture_of,
    refuse_if_capturing,
    submit,
)
from casebook.checker.frontends.cudart.api.table import Int, Unsigned, answers
from casebook.checker.frontends.cudart.context import Call, CudaError, Stream, require
from casebook.checker.runtime import streams

LEAST_PRIORITY, GREATEST_PRIORITY = 0, -5
_NON_BLOCKING, _NO_TIMING, _INTERPROCESS, _EXTERNAL = 1, 2, 4, 1
_ATTRIBUTE_BYTES = 64


@answers("cudaStreamCreate")
def create(call: Call, result: int) -> None:
    create_with_priority(call, result, Unsigned(0), Int(0))


@answers("cudaStreamCreateWithFlags")
def create_with_flags(call: Call, result: int, flags: Unsigned) -> None:
    create_with_priority(call, result, flags, Int(0))


@answers("cudaStreamCreateWithPriority")
def create_with_priority(call: Call, result: int, flags: Unsigned, priority: Int) -> None:
    require(result and flags <= _NON_BLOCKING)
    timeline = call.session.timeline
    timeline.may_not_block |= bool(flags)
    queue = timeline.queue(timeline.create(blocking=not flags))
    stream = Stream(queue, flags, min(max(priority, GREATEST_PRIORITY), LEAST_PRIORITY))
    call.put(result, "Q", call.context.add(stream))


@answers("cudaStreamDestroy")
def destroy(call: Call, handle: int) -> None:
    call.context.find(Stream, handle)
    del call.context.objects[handle]


def _not_captured(call: Call, handle: int) -> Queue:
    if capture := capture_of(call, stream := call.stream(handle)):
        raise capture.fail("StreamCaptureUnsupported")
    return stream.queue


@answers("cudaStreamSynchronize")
def synchronize(call: Call, handle: int) -> None:
    queue = _not_captured(call, handle)
    refuse_if_capturing(call)
    call.wait(queue)


@answers("cudaStreamQuery")
def query(call: Call, handle: int) -> None:
    queue = _not_captured(call, handle)
    call.look_at_registered()
    require(streams.query(call.session.timeline, call.site, queue), "NotReady")
    call.waited()


@answers("cudaStreamGetFlags")
def get_flags(call: Call, handle: int, result: int) -> None:
    call.put(result, "I", call.stream(handle).flags)


@answers("cudaStreamGetPriority")
def get_priority(call: Call, handle: int, result: int) -> None:
    call.put(result, "i", call.stream(handle).priority)


@answers("cudaStreamGetId")
def get_id(call: Call, handle: int, result: int) -> None:
    call.put(result, "Q", call.stream(handle).queue.number + 1)


@answers("cudaStreamGetDevice")
def get_device(call: Call, handle: int, result: int) -> None:
    call.stream(handle)
    call.put(result, "i", 0)


@answers("cudaStreamSetAttribute")
def set_attribute(call: Call, handle: int, attribute: Int, value: int) -> None:
    call.stream(handle).attributes[attribute] = call.get(value, f"{_ATTRIBUTE_BYTES}s")


@answers("cudaStreamGetAttribute")
def get_attribute(call: Call, handle: int, attribute: Int, result: int) -> None:
    stream = call.stream(handle)
    is_priority = attribute == call.standin.enums["cudaLaunchAttributeID"].get(
        "cudaLaunchAttributePriority"
    )
    usual = struct.pack("i", stream.priority if is_priority else 0)
    call.put(result, f"{_ATTRIBUTE_BYTES}s", stream.attributes.get(attribute, usual))


@answers("cudaStreamCopyAttributes")
def copy_attributes(call: Call, target: int, source: int) -> None:
    call.stream(target).attributes = dict(call.stream(source).attributes)


# Callbacks.


@dataclass(frozen=True)
class Callback(Work):
    node_type = "Host"
    function: int
    arguments: tuple[int, int, int]

    def run(self, call: Call, queue: Queue) -> None:
        """It runs on a thread of its own, as the caller may hold a lock that it needs."""
        device, timeline = call.context.device, call.session.timeline
        call.look_at_registered()
        call.context.deliver_output(call.thread)
        with timeline.running(thread := timeline.new_thread()):
            timeline.wait(call.site, queue)
        call.memory.guard.refresh(call.thread)
        device.callback, device.callback_site = thread, call.site
        if call.thread.run("start", self.function, *self.arguments) % 2**32:
            raise MemoryError("the program could not start a thread for a callback")


@answers("cudaLaunchHostFunc")
def launch_host_function(call: Call, handle: int, function: int, data: int) -> None:
    require(function)
    submit(call, call.stream(handle), Callback(function, (data, 0, 0)))


@answers("cudaStreamAddCallback")
def add_callback(call: Call, handle: int, function: int, data: int, flags: Unsigned) -> None:
    require(function and not flags)
    status = call.standin.errors[call.context.fault or "cudaSuccess"]
    Callback(function, (handle, status, data)).run(call, _not_captured(call, handle))


# Events.


@dataclass(eq=False)
class Event:
    timed: streams.Event
    is_recorded: bool = False  # outside any capture
    capture: Capture | None = None  # in which it was last recorded
    frontier: list[Node] = field(default_factory=list)


@dataclass(frozen=True)
class Record(Work):
    node_type = "EventRecord"
    event: Event

    def run(self, call: Call, queue: Queue) -> None:
        self.event.capture, self.event.is_recorded = None, True
        self.event.timed.record(call.site, queue)


@dataclass(frozen=True)
class Wait(Work):
    node_type = "WaitEvent"
    event: Event

    def run(self, call: Call, queue: Queue) -> None:
        self.event.timed.hold_up(call.site, queue)


@answers("cudaEventCreate")
def create_event(call: Call, result: int) -> None:
    create_event_with_flags(call, result, Unsigned(0))


@answers("cudaEventCreateWithFlags")
def create_event_with_flags(call: Call, result: int, flags: Unsigned) -> None:
    require(flags < 8 and flags & (_INTERPROCESS | _NO_TIMING) != _INTERPROCESS)
    event = Event(streams.Event(call.session.timeline, not flags & _NO_TIMING))
    call.put(result, "Q", call.context.add(event))


@answers("cudaEventDestroy")
def destroy_event(call: Call, handle: int) -> None:
    call.context.find(Event, handle)
    del call.context.objects[handle]


@answers("cudaEventRecord")
def record(call: Call, handle: int, stream: int) -> None:
    record_with_flags(call, handle, stream, Unsigned(0))


@answers("cudaEventRecordWithFlags")
def record_with_flags(call: Call, handle: int, where: int, flags: Unsigned) -> None:
    event, stream = call.context.find(Event, handle), call.stream(where)
    if (capture := capture_of(call, stream)) and flags != _EXTERNAL:
        event.capture, event.frontier = capture, list(stream.frontier)
    else:
        submit(call, stream, Record(event))


@answers("cudaStreamWaitEvent")
def wait_for_event(call: Call, where: int, handle: int, flags: Unsigned) -> None:
    event, stream = call.context.find(Event, handle), call.stream(where)
    own, capture = capture_of(call, stream), event.capture
    if capture is None or flags == _EXTERNAL:
        if own and flags != _EXTERNAL:
            if event.is_recorded:
                raise own.fail("StreamCaptureIsolation")
        else:
            submit(call, stream, Wait(event))
        return
    require(capture in call.context.captures)
    if own and own is not capture:
        capture.is_invalid = True
        raise own.fail("StreamCaptureMerge")
    if stream is call.context.legacy:
        raise capture.fail("StreamCaptureImplicit")
    if not own:
        stream.capture, stream.frontier = capture, []
        capture.streams.append(stream)
    stream.frontier = list(dict.fromkeys(stream.frontier + event.frontier))


def _real(call: Call, handle: int) -> streams.Event:
    event = call.context.find(Event, handle)
    if event.capture:
        if event.capture in call.context.captures:
            raise event.capture.fail("CapturedEvent")
        raise CudaError("InvalidValue")
    call.look_at_registered()
    return event.timed


@answers("cudaEventSynchronize")
def synchronize_event(call: Call, handle: int) -> None:
    _real(call, handle).synchronize(call.site)
    call.waited()


@answers("cudaEventQuery")
def query_event(call: Call, handle: int) -> None:
    require(_real(call, handle).query(call.site), "NotReady")
    call.waited()


@answers("cudaEventElapsedTime", "cudaEventElapsedTime_v2")
def elapsed_time(call: Call, result: int, start: int, end: int) -> None:
    require(result)
    milliseconds = _real(call, start).milliseconds_to(call.site, _real(call, end))
    require(milliseconds is not None, "InvalidResourceHandle")
    call.put(result, "f", milliseconds)
