"""Work is done at once, or becomes a node of a graph if its stream is being captured."""

from dataclasses import dataclass, field
from typing import ClassVar

from casebook.checker.events import Queue
from casebook.checker.frontends.cudart.context import Call, CudaError, Stream, require
from casebook.checker.frontends.cudart.wire import Thread
from casebook.checker.stops import Site

GLOBAL, THREAD_LOCAL, RELAXED = range(3)


class Work:
    """What a stream or a node does. It never changes, so a graph's copies can share it."""

    node_type: ClassVar[str] = "Empty"  # the end of its name in cudaGraphNodeType

    def run(self, call: Call, queue: Queue) -> None:
        """It touches nothing, but in the default stream it still orders the others."""
        call.session.timeline.mark(call.site, queue)


@dataclass(eq=False)
class Node:
    work: Work
    after: list["Node"]
    graph: "Graph"
    site: Site  # that captured it or added it, where its findings stand
    handle: int = 0
    original: "Node | None" = None  # of which it is a copy
    is_enabled: bool = True


@dataclass(eq=False)
class Graph:
    nodes: list[Node] = field(default_factory=list)
    handle: int = 0

    def add(self, call: Call, work: Work, after: list[Node]) -> Node:
        self.nodes.append(node := Node(work, list(after), self, call.site))
        node.handle = call.context.add(node)
        return node

    def copy(self) -> "Graph":
        twin = Graph()
        copies = {node: Node(node.work, [], twin, node.site, original=node) for node in self.nodes}
        for node, copied in copies.items():
            copied.after = [copies[each] for each in node.after]
        twin.nodes = list(copies.values())
        return twin


@dataclass(eq=False)
class Capture:
    graph: Graph
    origin: Stream
    thread: Thread
    mode: int
    streams: list[Stream]
    is_invalid: bool = False

    def fail(self, error: str) -> CudaError:
        self.is_invalid = True
        return CudaError(error)


def capture_of(call: Call, stream: Stream) -> Capture | None:
    """For a stream that is about to be used."""
    if not call.context.captures:
        return None
    if stream is call.context.legacy:
        for capture in call.context.captures:
            if any(each.queue.blocking for each in capture.streams):
                raise capture.fail("StreamCaptureImplicit")
    require(not (stream.capture and stream.capture.is_invalid), "StreamCaptureInvalidated")
    return stream.capture


def submit(call: Call, stream: Stream, work: Work) -> None:
    if capture := capture_of(call, stream):
        stream.frontier = [capture.graph.add(call, work, stream.frontier)]
    elif not call.context.fault:  # a GPU does nothing more after one
        work.run(call, stream.queue)


def refuse_if_capturing(call: Call) -> None:
    """For a call that cannot be captured, and might be taken to have been."""
    thread = call.thread
    for capture in call.context.captures if thread.capture_mode != RELAXED else ():
        is_own = capture.thread is thread and capture.mode != RELAXED
        if is_own or capture.mode == thread.capture_mode == GLOBAL:
            raise capture.fail("StreamCaptureUnsupported")
