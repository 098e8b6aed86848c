"""Shuffles, votes and the other instructions at which a warp's lanes meet."""

from casebook.checker.frontends.ptx.builder import BOOL, I32, U32
from casebook.checker.frontends.ptx.context import Context
from casebook.checker.frontends.ptx.instructions.registry import Decoder, instruction
from casebook.checker.frontends.ptx.syntax import Pair
from casebook.checker.ir import operations as ops

_VOTES = {"all": "all_sync", "any": "any_sync", "uni": "eq_sync", "ballot": "ballot_sync"}


@instruction("shfl")
def _shuffle(b: Context, i: Decoder) -> None:
    i.need("sync")
    i.need("b32")
    mode, (target, sent, given, limits, mask) = i.need("up", "down", "bfly", "idx"), i.exactly(5)
    value = b.read(sent, I32) if isinstance(sent, int) else b.read_whole(sent, I32)
    lane, amount, packed = (
        b.value(I32, ops.Special, "laneid"),
        b.read(given, I32),
        b.read(limits, I32),
    )
    amount = b.compute("and_", I32, amount, 31)
    segment = b.compute("and_", I32, b.compute("rshift", I32, packed, 8), 31)
    within, first = b.compute("xor", I32, segment, 31), b.compute("and_", I32, lane, segment)
    limit = b.compute("or_", I32, first, b.compute("and_", I32, packed, within))
    if mode == "idx":
        source = b.compute("or_", I32, first, b.compute("and_", I32, amount, within))
    else:
        source = b.compute({"up": "sub", "down": "add", "bfly": "xor"}[mode], I32, lane, amount)
    valid = b.compute("ge" if mode == "up" else "le", BOOL, source, limit)
    source, answer = b.compute("select", I32, valid, source, lane), b.fresh(value.dtype)
    operands = b.read(mask, U32).register, value.register, source.register
    b.meet(ops.WarpCall, "shfl_sync", *operands, (answer.register,))
    if isinstance(target, Pair):
        b.write(target.second, valid)
    b.write(target.first if isinstance(target, Pair) else target, answer)


@instruction("vote")
def _vote(b: Context, i: Decoder) -> None:
    i.need("sync")
    mode, (target, predicate, mask) = i.need(*_VOTES), i.exactly(3)
    answer = b.fresh(i.dtype(["b32" if mode == "ballot" else "pred"]))
    operands = b.read(mask, U32).register, b.read(predicate, BOOL).register
    b.meet(ops.WarpCall, _VOTES[mode], *operands, answers=(answer.register,))
    b.write(target, answer)


@instruction("activemask")
def _active_mask(b: Context, i: Decoder) -> None:
    answer = b.fresh(i.dtype(["b32"]))
    b.meet(ops.WarpCall, "activemask", b.constant(-1, U32).register, answers=(answer.register,))
    b.write(*i.exactly(1), answer)
