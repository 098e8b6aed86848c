"""Graphs: capturing one, making it executable, updating it and launching it."""

import graphlib
from dataclasses import dataclass, field
from typing import Any

from casebook.checker.clocks import START, Clock
from casebook.checker.events import Queue
from casebook.checker.frontends.cudart.api.capture import (
    RELAXED,
    Capture,
    Graph,
    Node,
    Work,
    capture_of,
    submit,
)
from casebook.checker.frontends.cudart.api.table import Int, Unsigned, answers
from casebook.checker.frontends.cudart.context import Call, CudaError, require

_TOPOLOGY_CHANGED, _TYPE_CHANGED = 2, 3  # of cudaGraphExecUpdateResult


@dataclass(frozen=True, eq=False)
class Child(Work):
    """A graph as one piece of work. Its branches have a queue each, so that they can race."""

    node_type = "Graph"
    graph: Graph
    branches: list[Queue] = field(default_factory=list)

    def run(self, call: Call, queue: Queue) -> None:
        timeline, site = call.session.timeline, call.site
        start = end = timeline.mark(site, queue)
        clocks: dict[Node, Clock] = {}
        tips: dict[Node, Queue] = {}  # the last node so far in each branch
        count = 0
        for node in in_order(self.graph):
            call.context.device.await_callback()
            branch = next((tips.pop(each) for each in node.after if each in tips), None)
            if branch is None:
                if count == len(self.branches):
                    name = f"branch {count + 1} of a graph"
                    self.branches.append(timeline.private(name, blocking=False))
                branch, count = self.branches[count], count + 1
            after = start
            for each in node.after:
                after |= clocks[each]
            timeline.mark(site, branch, after)
            if node.is_enabled and not call.context.fault:
                node.work.run(call.at(node.site), branch)
            clocks[node], tips[node] = branch.clock, branch
            end |= branch.clock
        timeline.mark(site, queue, end)


@dataclass(eq=False)
class Executable:
    child: Child
    flags: int
    last: Clock = START  # each launch waits for the one before, in whatever stream


def in_order(graph: Graph) -> list[Node]:
    try:
        sorter = graphlib.TopologicalSorter({node: node.after for node in graph.nodes})
        return list(sorter.static_order())
    except graphlib.CycleError:
        raise CudaError("InvalidValue") from None


def graph_at(call: Call, handle: int) -> Graph:
    return call.context.find(Graph, handle, "InvalidValue")


def executable_at(call: Call, handle: int) -> Executable:
    return call.context.find(Executable, handle, "InvalidValue")


def node_at(call: Call, handle: int, kind: type = Work) -> Any:
    node = call.context.find(Node, handle, "InvalidValue")
    require(isinstance(node.work, kind))
    return node


def nodes_at(call: Call, address: int, count: int, graph: Graph) -> list[Node]:
    nodes = [call.context.find(Node, each, "InvalidValue") for each in call.words(address, count)]
    require(all(node.graph is graph for node in nodes))
    return nodes


def published(call: Call, graph: Graph) -> int:
    """Gives it and its nodes their handles."""
    for each in (graph, *graph.nodes):
        each.handle = each.handle or call.context.add(each)  # type: ignore[attr-defined]
    return graph.handle


@answers("cudaGraphCreate")
def create(call: Call, result: int, flags: Unsigned) -> None:
    require(not flags)
    call.put(result, "Q", published(call, Graph()))


@answers("cudaGraphClone")
def clone(call: Call, result: int, handle: int) -> None:
    call.put(result, "Q", published(call, graph_at(call, handle).copy()))


@answers("cudaGraphDestroy")
def destroy(call: Call, handle: int) -> None:
    for each in (*(node.handle for node in graph_at(call, handle).nodes), handle):
        del call.context.objects[each]


# Capture.


@answers("cudaStreamBeginCapture")
def begin_capture(call: Call, handle: int, mode: Int) -> None:
    stream = call.stream(handle)
    require(0 <= mode <= RELAXED)
    require(stream is not call.context.legacy, "StreamCaptureUnsupported")
    require(not stream.capture, "IllegalState")
    published(call, graph := Graph())
    stream.capture, stream.frontier = Capture(graph, stream, call.thread, mode, [stream]), []
    call.context.captures.append(stream.capture)


@answers("cudaStreamEndCapture")
def end_capture(call: Call, handle: int, result: int) -> None:
    stream = call.stream(handle)
    require(capture := stream.capture, "IllegalState")
    if capture.origin is not stream:
        raise capture.fail("StreamCaptureUnmatched")
    joined, waiting = set[Node](), list(stream.frontier)
    while waiting:
        if (node := waiting.pop()) not in joined:
            joined.add(node)
            waiting += node.after
    is_joined = all(joined.issuperset(each.frontier) for each in capture.streams)
    call.context.captures.remove(capture)
    for each in capture.streams:
        each.capture, each.frontier = None, []
    call.put(result, "Q", 0)
    require(capture.thread is call.thread or capture.mode == RELAXED, "StreamCaptureWrongThread")
    require(not capture.is_invalid, "StreamCaptureInvalidated")
    require(is_joined, "StreamCaptureUnjoined")
    call.put(result, "Q", capture.graph.handle)


@answers("cudaStreamIsCapturing")
def is_capturing(call: Call, handle: int, result: int) -> None:
    stream = call.stream(handle)
    if stream is call.context.legacy:
        captured = [each for capture in call.context.captures for each in capture.streams]
        require(not any(each.queue.blocking for each in captured), "StreamCaptureImplicit")
    call.put(result, "i", 1 + stream.capture.is_invalid if stream.capture else 0)


@answers("cudaStreamGetCaptureInfo", since=13)
def capture_info(
    call: Call, handle: int, status: int, name: int, graph: int, nodes: int, edges: int, count: int
) -> None:
    is_capturing(call, handle, status)
    if (stream := call.stream(handle)).capture:
        listed = call.thread.run("malloc", 8 * len(stream.frontier) + 8) if nodes else 0
        if nodes:
            call.put(listed, f"{len(stream.frontier)}Q", *(n.handle for n in stream.frontier))
        own = stream.capture.graph.handle
        results = {name: own, graph: own, nodes: listed, edges: 0, count: len(stream.frontier)}
        for address, value in results.items():
            if address:
                call.put(address, "Q", value)


@answers("cudaStreamUpdateCaptureDependencies", since=13)
def update_frontier(
    call: Call, handle: int, nodes: int, _: int, count: int, replaces: Unsigned
) -> None:
    stream = call.stream(handle)
    require(stream.capture, "IllegalState")
    given = nodes_at(call, nodes, count, stream.capture.graph)
    stream.frontier = list(dict.fromkeys(given if replaces else stream.frontier + given))


@answers("cudaThreadExchangeStreamCaptureMode", needs="device")
def exchange_mode(call: Call, address: int) -> None:
    mode = call.get(address, "i")
    require(0 <= mode <= RELAXED)
    call.put(address, "i", call.thread.capture_mode)
    call.thread.capture_mode = mode


# Executable graphs.


@answers("cudaGraphInstantiate", "cudaGraphInstantiateWithFlags")
def instantiate(call: Call, result: int, handle: int, flags: int) -> None:
    in_order(graph := graph_at(call, handle).copy())
    call.put(result, "Q", call.context.add(Executable(Child(graph), flags)))


@answers("cudaGraphInstantiateWithParams")
def instantiate_with_parameters(call: Call, result: int, handle: int, parameters: int) -> None:
    instantiate(call, result, handle, call.get(parameters, "Q"))
    call.put(parameters + 16, "Qi", 0, 0)


@answers("cudaGraphExecGetFlags")
def get_flags(call: Call, handle: int, result: int) -> None:
    call.put(result, "Q", executable_at(call, handle).flags)


@answers("cudaGraphExecDestroy")
def destroy_executable(call: Call, handle: int) -> None:
    executable_at(call, handle)
    del call.context.objects[handle]


@answers("cudaGraphUpload")
def upload(call: Call, handle: int) -> None:
    executable_at(call, handle)


@answers("cudaGraphLaunch")
def launch(call: Call, handle: int, where: int) -> None:
    executable, stream = executable_at(call, handle), call.stream(where)
    if capture := capture_of(call, stream):
        raise capture.fail("StreamCaptureUnsupported")
    call.session.timeline.mark(call.site, stream.queue, executable.last)
    submit(call, stream, executable.child)
    executable.last = stream.queue.clock


@answers("cudaGraphExecUpdate")
def update(call: Call, handle: int, graph: int, result: int) -> None:
    """Nodes are paired by the order in which they were made."""
    old, new = executable_at(call, handle).child.graph.nodes, graph_at(call, graph).nodes
    pairs = dict(zip(old, new, strict=False))
    outcome, culprit = (_TOPOLOGY_CHANGED if len(old) != len(new) else 0), 0
    for one, other in pairs.items() if not outcome else ():
        if [pairs[each] for each in one.after] != other.after:
            outcome, culprit = _TOPOLOGY_CHANGED, other.handle
        elif one.work.node_type != other.work.node_type:
            outcome, culprit = _TYPE_CHANGED, other.handle
        if outcome:
            break
    call.put(result, "iQQ", outcome, culprit, 0)
    require(not outcome, "GraphExecUpdateFailure")
    for one, other in pairs.items():
        one.work, one.site = other.work, other.site
