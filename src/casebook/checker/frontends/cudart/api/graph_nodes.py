"""A graph's nodes and edges: adding them, listing them, and changing their parameters."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from casebook.checker.frontends.cudart.api import copies
from casebook.checker.frontends.cudart.api.capture import Node, Work
from casebook.checker.frontends.cudart.api.graphs import (
    Child,
    executable_at,
    graph_at,
    nodes_at,
    published,
)
from casebook.checker.frontends.cudart.api.launches import Launch
from casebook.checker.frontends.cudart.api.streams import Callback, Event, Record, Wait
from casebook.checker.frontends.cudart.api.table import Unsigned, answers
from casebook.checker.frontends.cudart.api.transfers import End, Fill, Transfer
from casebook.checker.frontends.cudart.context import Call, CudaError, require

_SLOT = 256  # every argument that a node hands back is aligned to this


def _node(call: Call, handle: int, kind: type = Work) -> Any:
    node = call.context.find(Node, handle, "InvalidValue")
    require(isinstance(node.work, kind))
    return node


def _copy_in(call: Call, executable: int, handle: int) -> Node:
    original = _node(call, handle)
    for node in executable_at(call, executable).child.graph.nodes:
        if node.original is original:
            return node
    raise CudaError("InvalidValue")


# Each kind of node has three calls that take the same parameters: to add one, to set one, and to
# set one in an executable graph.


def _kernel(call: Call, address: int, *_: int) -> Work:
    function, grid, block, shared, arguments, extra = call.get_struct(
        address, "cudaKernelNodeParams"
    ).tolist()
    if extra:
        raise call.unsupported(f"{call.name} with `extra`")
    (launch := Launch.of(call, function, grid, block, shared, arguments)).check(call)
    return launch


def _copy_3d(call: Call, address: int, *_: int) -> Work:
    (work := copies.described_3d(call, address)).places(call)
    return work


def _copy_1d(call: Call, target: int, source: int, size: int, direction: int) -> Work:
    work = copies.transfer(call, End(target), End(source), (1, 1, size), direction % 2**32)
    work.places(call)
    return work


def _memset(call: Call, address: int, *_: int) -> Work:
    target, pitch, value, size, width, rows = call.get_struct(address, "cudaMemsetParams").tolist()
    require(size in (1, 2, 4) and width and rows and (rows == 1 or pitch >= width * size))
    item = value.to_bytes(4, "little")[:size]
    (work := Fill(call.name, End(target, pitch), (1, rows, width * size), item, True)).place(call)
    return work


def _host(call: Call, address: int, *_: int) -> Work:
    function, data = call.words(address, 2)
    require(function)
    return Callback(function, (data, 0, 0))


def _enter(make: Callable[..., Work], added: str, changed: str | None) -> None:
    @answers(f"cudaGraphAdd{added}")
    def add(
        call: Call, result: int, graph: int, after: int, count: int, a: int, b: int, c: int, d: int
    ) -> None:
        nodes = nodes_at(call, after, count, whole := graph_at(call, graph))
        call.put(result, "Q", whole.add(call, make(call, a, b, c, d), nodes).handle)

    def change(node: Node, work: Work) -> None:
        require(type(node.work) is type(work))
        if isinstance(node.work, Launch) and isinstance(work, Launch):
            work = replace(work, is_cooperative=node.work.is_cooperative)
        node.work = work

    if changed:

        @answers(f"cudaGraph{changed}")
        def in_graph(call: Call, node: int, a: int, b: int, c: int, d: int) -> None:
            change(_node(call, node), make(call, a, b, c, d))

        @answers(f"cudaGraphExec{changed}")
        def in_copy(call: Call, whole: int, node: int, a: int, b: int, c: int, d: int) -> None:
            change(_copy_in(call, whole, node), make(call, a, b, c, d))


_enter(_kernel, "KernelNode", "KernelNodeSetParams")
_enter(_copy_3d, "MemcpyNode", "MemcpyNodeSetParams")
_enter(_copy_1d, "MemcpyNode1D", "MemcpyNodeSetParams1D")
_enter(_memset, "MemsetNode", "MemsetNodeSetParams")
_enter(_host, "HostNode", "HostNodeSetParams")
_enter(lambda *_: Work(), "EmptyNode", None)
_enter(
    lambda call, graph, *_: Child(graph_at(call, graph).copy()),
    "ChildGraphNode",
    "ChildGraphNodeSetParams",
)
_enter(
    lambda call, event, *_: Record(call.context.find(Event, event)),
    "EventRecordNode",
    "EventRecordNodeSetEvent",
)
_enter(
    lambda call, event, *_: Wait(call.context.find(Event, event)),
    "EventWaitNode",
    "EventWaitNodeSetEvent",
)


@answers("cudaGraphKernelNodeGetParams")
def get_kernel(call: Call, handle: int, result: int) -> None:
    """The arguments are copies. A program that changes them must then set the node from them."""
    node = _node(call, handle)
    require(isinstance(launch := node.work, Launch), "InvalidValue")
    sizes = [-(-len(each) // _SLOT) * _SLOT for each in launch.arguments]
    room, settings = 8 * len(sizes) + _SLOT + sum(sizes), call.context.settings
    if (key := ("arguments", handle, room)) not in settings:
        settings[key] = call.thread.run("malloc", room)
    table = settings[key]
    at = -(-(table + 8 * len(sizes)) // _SLOT) * _SLOT
    for number, (argument, size) in enumerate(zip(launch.arguments, sizes, strict=True)):
        call.put(table + 8 * number, "Q", at)
        call.memory.write(at, argument)
        at += size
    call.put_struct(
        result,
        "cudaKernelNodeParams",
        func=launch.function.address,
        gridDim=launch.grid,
        blockDim=launch.block,
        sharedMemBytes=launch.shared_bytes,
        kernelParams=table,
    )


@answers("cudaGraphMemcpyNodeGetParams")
def get_copy(call: Call, handle: int, result: int) -> None:
    work = _node(call, handle, Transfer).work
    depth, height, width = work.shape
    target, source = (
        (end.address, end.pitch, width, end.layer // end.pitch if end.layer else height)
        for end in (work.target, work.source)
    )
    fields = {"dstPtr": target, "srcPtr": source, "extent": (width, height, depth)}
    call.put_struct(result, "cudaMemcpy3DParms", kind=work.direction, **fields)


@answers("cudaGraphMemsetNodeGetParams")
def get_memset(call: Call, handle: int, result: int) -> None:
    work = _node(call, handle, Fill).work
    value, size, (_, rows, width) = int.from_bytes(work.item, "little"), len(work.item), work.shape
    call.put(result, "QQIIQQ", *work.target[:2], value, size, width // size, rows)


@answers("cudaGraphHostNodeGetParams")
def get_host(call: Call, handle: int, result: int) -> None:
    work = _node(call, handle, Callback).work
    call.put(result, "QQ", work.function, work.arguments[0])


@answers("cudaGraphChildGraphNodeGetGraph")
def get_child(call: Call, handle: int, result: int) -> None:
    call.put(result, "Q", published(call, _node(call, handle, Child).work.graph))


@answers("cudaGraphNodeGetType")
def get_type(call: Call, handle: int, result: int) -> None:
    name = f"cudaGraphNodeType{_node(call, handle).work.node_type}"
    call.put(result, "i", call.standin.enums["cudaGraphNodeType"][name])


@answers("cudaGraphNodeSetEnabled")
def set_enabled(call: Call, executable: int, handle: int, is_enabled: Unsigned) -> None:
    _copy_in(call, executable, handle).is_enabled = bool(is_enabled)


@answers("cudaGraphNodeGetEnabled")
def get_enabled(call: Call, executable: int, handle: int, result: int) -> None:
    call.put(result, "I", _copy_in(call, executable, handle).is_enabled)


@answers("cudaGraphNodeFindInClone")
def find_in_clone(call: Call, result: int, handle: int, clone: int) -> None:
    original = _node(call, handle)
    found = [node for node in graph_at(call, clone).nodes if node.original is original]
    require(found)
    call.put(result, "Q", found[0].handle)


@answers("cudaGraphDestroyNode")
def destroy_node(call: Call, handle: int) -> None:
    node = _node(call, handle)
    node.graph.nodes.remove(node)
    for other in node.graph.nodes:
        other.after = [each for each in other.after if each is not node]
    del call.context.objects[handle]


# Lists. Given no array, a call says how many there are.


def _list(call: Call, count: int, *columns: tuple[int, Sequence[Node] | None]) -> None:
    """A column that is None is of edges' data, which is always the default."""
    total = len(columns[0][1] or ())
    room = call.get(count, "Q") if columns[0][0] else total
    for address, nodes in columns:
        if address and room:
            handles = [node.handle for node in nodes or ()][:room]
            call.put(address, f"{room}Q", *handles, *[0] * (room - len(handles)))
    call.put(count, "Q", min(room, total))


@answers("cudaGraphGetNodes")
def get_nodes(call: Call, graph: int, result: int, count: int) -> None:
    _list(call, count, (result, graph_at(call, graph).nodes))


@answers("cudaGraphGetRootNodes")
def get_roots(call: Call, graph: int, result: int, count: int) -> None:
    _list(call, count, (result, [node for node in graph_at(call, graph).nodes if not node.after]))


@answers("cudaGraphGetEdges", since=13)
def get_edges(call: Call, graph: int, sources: int, targets: int, data: int, count: int) -> None:
    edges = [(each, node) for node in graph_at(call, graph).nodes for each in node.after]
    ends = [(at, [edge[side] for edge in edges]) for side, at in enumerate((sources, targets))]
    _list(call, count, *ends, (data, None))


@answers("cudaGraphNodeGetDependencies", "cudaGraphNodeGetDependentNodes", since=13)
def get_neighbours(call: Call, handle: int, result: int, data: int, count: int) -> None:
    node = _node(call, handle)
    later = [each for each in node.graph.nodes if node in each.after]
    _list(call, count, (result, later if "Dependent" in call.name else node.after), (data, None))


@answers("cudaGraphAddDependencies", "cudaGraphRemoveDependencies", since=13)
def change_edges(call: Call, graph: int, sources: int, targets: int, data: int, count: int) -> None:
    if data and any(call.words(data, count)):
        raise call.unsupported(f"{call.name} with a programmatic edge")
    whole, adds = graph_at(call, graph), "Add" in call.name
    ends = nodes_at(call, sources, count, whole), nodes_at(call, targets, count, whole)
    for source, target in zip(*ends, strict=True):
        require((source in target.after) != adds)
        target.after.append(source) if adds else target.after.remove(source)
