"""`atom`, and `red`, which gives no result."""

from casebook.checker.frontends.ptx.context import Context
from casebook.checker.frontends.ptx.faults import Unsupported
from casebook.checker.frontends.ptx.instructions import memory
from casebook.checker.frontends.ptx.instructions.registry import Decoder, instruction, signless
from casebook.checker.ir import operations as ops

_FUNCTIONS = {"and": "and_", "or": "or_"} | {
    name: name for name in ("xor", "add", "min", "max", "inc", "dec", "exch", "cas")
}


@instruction("atom", "red")
def _atomic(b: Context, i: Decoder) -> None:
    memory.take_hints(i)
    space, function, dtype = memory.take_space(i), _FUNCTIONS[i.need(*_FUNCTIONS)], i.dtype()
    order = memory.ORDERS[i.take("relaxed", "acquire", "release", "acq_rel") or "relaxed"]
    scope = memory.SCOPES[i.take("cta", "gpu", "sys") or "gpu"]
    if dtype.kind == "b" or (dtype.kind == "f" and function != "add"):
        raise Unsupported
    if dtype.kind == "f" and dtype.itemsize == 2:
        i.need("noftz")
    if function not in ("min", "max", "inc", "dec"):
        dtype = signless(dtype)
    operands = i.exactly(2 + (i.opcode == "atom") + (function == "cas"))
    target, address, *given = operands if i.opcode == "atom" else (None, *operands)
    values, pointer = (
        tuple(b.read(each, dtype).register for each in given),
        b.pointer(address, space),
    )
    old = b.result(dtype)
    b.emit(ops.Atomic, pointer, dtype, function, values, old.register, order=order, scope=scope)
    b.write(target, old)
