"""Hand-offs whose data is itself written and read by strong accesses.

Such accesses never race. But with no release and acquire, those of different items may take effect
out of order, and a reader may see the new flag and then the old data. Most strong accesses, such as
those of counters and tables, mean no order at all. These rules pick out the ones that do.
"""

from typing import Any

from casebook.checker.ir import dataflow
from casebook.checker.ir import operations as ops
from casebook.checker.ir.program import Program

COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")
_EXTREMES = ("max", "min", "nanmax", "nanmin")


def only_reads(access: ops.MemoryAccess, flow: dataflow.Dataflow) -> bool:
    """A load, or an atomic that stands for one, such as an addition of 0."""
    if not isinstance(access, ops.Atomic):
        return isinstance(access, ops.Load)
    first, last = (_constant(access.values[at], flow) for at in (0, -1))
    if access.result is None or first is None:
        return False
    if access.function == "cas":
        return bool(first == last)
    if access.function == "and_":
        return bool(first == -1 or ~first == 0)
    return bool(first == 0) and access.function in ("add", "sub", "or_", "xor", "max")


def order_matters(
    write: ops.MemoryAccess, later: ops.MemoryAccess, flow: dataflow.Dataflow
) -> bool:
    """Not for two that each add their part, nor if the later one ignores what it finds."""
    if only_reads(write, flow) or (_replaces(later) and not later.results):
        return False
    if only_reads(later, flow):
        return True
    return write is not later and (_replaces(write) or _replaces(later))


def may_raise_flag(write: ops.MemoryAccess, flow: dataflow.Dataflow) -> bool:
    """Not if it only keeps the best value so far."""
    is_extreme = isinstance(write, ops.Atomic) and write.function in _EXTREMES
    return not is_extreme or _constant(write.stored[0], flow) is not None


def is_only_compared(read: ops.MemoryAccess, program: Program, flow: dataflow.Dataflow) -> bool:
    """Unlike a ticket or a link, whose value goes into an address or a result."""

    def is_declared(access: ops.MemoryAccess) -> bool:
        return flow.regions(access) <= program.declarations.keys()

    users: dict[int, list[int]] = {}
    accesses = [one for one in flow.operations if isinstance(one, ops.MemoryAccess)]
    for result, sources in flow.sources.items():
        makers = flow.makers[result]
        if not all(isinstance(x, ops.Compute) and x.function in COMPARISONS for x in makers):
            for source in sources:
                users.setdefault(source, []).append(result)
    for one in accesses:
        for region in flow.regions(one) & program.declarations.keys():
            users.setdefault(~region, []).extend(one.results)
            for register in one.stored:
                users.setdefault(register, []).append(~region)
    reached = dataflow.reach(read.results, lambda node: users.get(node, ()))
    return all(
        reached.isdisjoint(one.address.registers if is_declared(one) else one.operands)
        for one in accesses
    )


def _replaces(access: ops.MemoryAccess) -> bool:
    return access.function == "exch" if isinstance(access, ops.Atomic) else access.verb == "write"


def _constant(register: int, flow: dataflow.Dataflow) -> Any:
    """Its value, if it is a constant or a conversion of one."""
    match flow.makers.get(register):
        case [ops.Conversion(value=source) | ops.Move(sources=(source,))]:
            return flow.constant(source)
    return flow.constant(register)
