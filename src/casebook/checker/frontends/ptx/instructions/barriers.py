"""Barriers of a block."""

from typing import Any

from casebook.checker.frontends.ptx.builder import BOOL, I32, U32
from casebook.checker.frontends.ptx.context import Context
from casebook.checker.frontends.ptx.faults import Unsupported
from casebook.checker.frontends.ptx.instructions.registry import Decoder, instruction
from casebook.checker.ir import operations as ops

_VOTES: dict[str, Any] = {"popc": "count", "and": "and", "or": "or"}


@instruction("bar", "barrier")
def _barrier(b: Context, i: Decoder) -> None:
    if i.take("warp"):
        i.need("sync")
        b.meet(ops.WarpCall, "syncwarp", b.read(*i.exactly(1), U32).register)
        return
    i.take("cta")
    i.take("aligned")
    if i.need("sync", "red") == "sync":
        if i.exactly(1) != (0,):
            raise Unsupported
        b.meet(ops.Barrier)
        return
    function, (target, number, predicate) = _VOTES[i.need(*_VOTES)], i.exactly(3)
    if number != 0:
        raise Unsupported
    i.need("u32" if function == "count" else "pred")
    answer = b.fresh(I32)
    b.meet(ops.Barrier, ops.Vote(function, b.read(predicate, BOOL).register, answer.register))
    b.write(target, answer if function == "count" else b.compute("ne", BOOL, answer, 0))
