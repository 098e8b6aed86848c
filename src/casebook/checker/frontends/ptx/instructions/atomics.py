"""`atom`, and `red`, which gives no result."""

from casebook.checker.frontends.ptx.builder import F16, I16, I32
from casebook.checker.frontends.ptx.context import Context
from casebook.checker.frontends.ptx.faults import Unsupported
from casebook.checker.frontends.ptx.instructions import memory, moves
from casebook.checker.frontends.ptx.instructions.registry import (
    DTYPES,
    Decoder,
    instruction,
    signless,
)
from casebook.checker.ir import operations as ops

_FUNCTIONS = {"and": "and_", "or": "or_"} | {
    name: name for name in ("xor", "add", "min", "max", "inc", "dec", "exch", "cas")
}
_HALVES = ("f16", "f16x2", "bf16", "bf16x2")


@instruction("atom", "red")
def _atomic(b: Context, i: Decoder) -> None:
    memory.take_hints(i)
    space, function = memory.take_space(i), _FUNCTIONS[i.need(*_FUNCTIONS)]
    order = memory.ORDERS[i.take("relaxed", "acquire", "release", "acq_rel") or "relaxed"]
    scope = memory.SCOPES[i.take("cta", "gpu", "sys") or "gpu"]
    kind = i.need(*DTYPES, *_HALVES)
    if kind == "pred" or ("f" in kind and function != "add"):
        raise Unsupported
    if kind in _HALVES:
        i.need("noftz")
        function, dtype = ("add", F16) if kind.startswith("f") else ("add_bf16", I16)
    else:
        dtype = DTYPES[kind] if function in ("min", "max", "inc", "dec") else signless(DTYPES[kind])
    operands = i.exactly(2 + (i.opcode == "atom") + (function == "cas"))
    target, address, *given = operands if i.opcode == "atom" else (None, *operands)
    if kind.endswith("x2"):  # PTX makes each half atomic, and not the pair
        lanes = [[b.bitcast(half, dtype)] for half in moves.unpacked(b, b.read(given[0], I32), 2)]
    else:
        lanes = [[b.read(each, dtype) for each in given]]
    pointers, found = memory.item_pointers(b.pointer(address, space), dtype, len(lanes)), []
    for pointer, lane in zip(pointers, lanes, strict=True):
        found.append(old := b.result(dtype))
        values = tuple(each.register for each in lane)
        b.emit(ops.Atomic, pointer, dtype, function, values, old.register, order=order, scope=scope)
    b.write(target, moves.packed(b, found) if len(found) == 2 else found[0])
