"""A graph's nodes: adding them, and reading and changing their parameters."""

from collections.abc import Callable
from dataclasses import replace

from casebook.checker.frontends.cudart.api import copies
from casebook.checker.frontends.cudart.api.allocation import on_device
from casebook.checker.frontends.cudart.api.capture import Node, Work
from casebook.checker.frontends.cudart.api.graphs import (
    Child,
    executable_at,
    graph_at,
    node_at,
    nodes_at,
    published,
)
from casebook.checker.frontends.cudart.api.launches import Launch
from casebook.checker.frontends.cudart.api.pools import Allocate, Free
from casebook.checker.frontends.cudart.api.streams import Callback, Event, Record, Wait
from casebook.checker.frontends.cudart.api.table import Rest, Unsigned, answers
from casebook.checker.frontends.cudart.api.transfers import End, Fill, Transfer
from casebook.checker.frontends.cudart.context import Call, CudaError, require

_SLOT = 256  # every argument that a node hands back is aligned to this


def _copy_in(call: Call, executable: int, handle: int) -> Node:
    original = node_at(call, handle)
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


def _copy_1d(call: Call, target: int, source: int, size: int, direction: int, *_: int) -> Work:
    work = copies.transfer(call, End(target), End(source), (1, 1, size), direction % 2**32)
    work.places(call)
    return work


def _to_symbol(call: Call, variable: int, source: int, size: int, offset: int, kind: int) -> Work:
    return _copy_1d(call, copies.in_symbol(call, variable, offset).address, source, size, kind)


def _from_symbol(call: Call, target: int, variable: int, size: int, offset: int, kind: int) -> Work:
    return _copy_1d(call, target, copies.in_symbol(call, variable, offset).address, size, kind)


def _allocate(call: Call, address: int, *_: int) -> Work:
    given = call.get_struct(address, "cudaMemAllocNodeParams")
    require(given["bytesize"])
    allocation = on_device(call, int(given["bytesize"]))
    call.put(address + given.dtype.fields["dptr"][1], "Q", allocation.pointer)
    return Allocate(allocation)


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
    def add(call: Call, result: int, graph: int, after: int, count: int, rest: Rest) -> None:
        nodes = nodes_at(call, after, count, whole := graph_at(call, graph))
        call.put(result, "Q", whole.add(call, make(call, *rest), nodes).handle)

    def change(node: Node, work: Work) -> None:
        require(type(node.work) is type(work))
        if isinstance(node.work, Launch) and isinstance(work, Launch):
            work = replace(work, is_cooperative=node.work.is_cooperative)
        node.work = work

    if changed:

        @answers(f"cudaGraph{changed}")
        def in_graph(call: Call, node: int, rest: Rest) -> None:
            change(node_at(call, node), make(call, *rest))

        @answers(f"cudaGraphExec{changed}")
        def in_copy(call: Call, whole: int, node: int, rest: Rest) -> None:
            change(_copy_in(call, whole, node), make(call, *rest))


_enter(_kernel, "KernelNode", "KernelNodeSetParams")
_enter(_copy_3d, "MemcpyNode", "MemcpyNodeSetParams")
_enter(_copy_1d, "MemcpyNode1D", "MemcpyNodeSetParams1D")
_enter(_to_symbol, "MemcpyNodeToSymbol", "MemcpyNodeSetParamsToSymbol")
_enter(_from_symbol, "MemcpyNodeFromSymbol", "MemcpyNodeSetParamsFromSymbol")
_enter(_allocate, "MemAllocNode", None)
_enter(lambda _, address, *__: Free(address), "MemFreeNode", None)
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
    node = node_at(call, handle)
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
    work = node_at(call, handle, Transfer).work
    depth, height, width = work.shape
    target, source = (
        (end.address, end.pitch, width, end.layer // end.pitch if end.layer else height)
        for end in (work.target, work.source)
    )
    fields = {"dstPtr": target, "srcPtr": source, "extent": (width, height, depth)}
    call.put_struct(result, "cudaMemcpy3DParms", kind=work.direction, **fields)


@answers("cudaGraphMemsetNodeGetParams")
def get_memset(call: Call, handle: int, result: int) -> None:
    work = node_at(call, handle, Fill).work
    value, size, (_, rows, width) = int.from_bytes(work.item, "little"), len(work.item), work.shape
    call.put(result, "QQIIQQ", *work.target[:2], value, size, width // size, rows)


@answers("cudaGraphHostNodeGetParams")
def get_host(call: Call, handle: int, result: int) -> None:
    work = node_at(call, handle, Callback).work
    call.put(result, "QQ", work.function, work.arguments[0])


@answers("cudaGraphChildGraphNodeGetGraph")
def get_child(call: Call, handle: int, result: int) -> None:
    call.put(result, "Q", published(call, node_at(call, handle, Child).work.graph))


@answers("cudaGraphNodeGetType")
def get_type(call: Call, handle: int, result: int) -> None:
    name = f"cudaGraphNodeType{node_at(call, handle).work.node_type}"
    call.put(result, "i", call.standin.enums["cudaGraphNodeType"][name])


@answers("cudaGraphNodeSetEnabled")
def set_enabled(call: Call, executable: int, handle: int, is_enabled: Unsigned) -> None:
    _copy_in(call, executable, handle).is_enabled = bool(is_enabled)


@answers("cudaGraphNodeGetEnabled")
def get_enabled(call: Call, executable: int, handle: int, result: int) -> None:
    call.put(result, "I", _copy_in(call, executable, handle).is_enabled)


@answers("cudaGraphNodeFindInClone")
def find_in_clone(call: Call, result: int, handle: int, clone: int) -> None:
    original = node_at(call, handle)
    found = [node for node in graph_at(call, clone).nodes if node.original is original]
    require(found)
    call.put(result, "Q", found[0].handle)


@answers("cudaGraphDestroyNode")
def destroy_node(call: Call, handle: int) -> None:
    node = node_at(call, handle)
    node.graph.nodes.remove(node)
    for other in node.graph.nodes:
        other.after = [each for each in other.after if each is not node]
    del call.context.objects[handle]
