"""Listing a graph's nodes and edges, and changing the edges. Given no array, a call counts them."""

from collections.abc import Sequence

from casebook.checker.frontends.cudart.api.capture import Node
from casebook.checker.frontends.cudart.api.graphs import graph_at, node_at, nodes_at
from casebook.checker.frontends.cudart.api.table import answers
from casebook.checker.frontends.cudart.context import Call, require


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
    node = node_at(call, handle)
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
