"""Shuffles, votes and the other instructions at which a warp's lanes meet."""

from casebook.checker.frontends.ptx.builder import BOOL, I32, U32, Value
from casebook.checker.frontends.ptx.context import Context
from casebook.checker.frontends.ptx.instructions.registry import Decoder, instruction
from casebook.checker.frontends.ptx.syntax import Operand, Pair, Register
from casebook.checker.ir import operations as ops

_SHUFFLES = {"idx": "shfl", "up": "shfl_up", "down": "shfl_down", "bfly": "shfl_xor"}


def _targets(target: Operand) -> tuple[Operand, Operand]:
    return (target.first, target.second) if isinstance(target, Pair) else (target, None)


@instruction("shfl")
def _shuffle(b: Context, i: Decoder) -> None:
    i.need("sync")
    i.need("b32")
    mode, (target, sent, given, packed, mask) = i.need(*_SHUFFLES), i.exactly(5)
    # A float stays one, so that the checks of floats can follow it.
    is_whole = isinstance(sent, Register) and sent.size == 4
    value = b.read_whole(sent, I32) if is_whole else b.read(sent, I32)
    amount, limits, answer = b.read(given, I32), b.read(packed, I32), b.fresh(value.dtype)
    operands = b.read(mask, U32).register, value.register, amount.register
    b.meet(ops.WarpCall, f"{_SHUFFLES[mode]}_sync", *operands, (answer.register,), limits.register)
    first, second = _targets(target)
    if second is not None:  # nvcc always asks for it, and tidying drops it if nothing reads it
        b.write(second, _is_within(b, mode, amount, limits))
    b.write(first, answer)


def _is_within(b: Context, mode: str, amount: Value, limits: Value) -> Value:
    lane, amount = b.value(I32, ops.Special, "laneid"), b.compute("and_", I32, amount, 31)
    segment = b.compute("and_", I32, b.compute("rshift", I32, limits, 8), 31)
    within, first = b.compute("xor", I32, segment, 31), b.compute("and_", I32, lane, segment)
    limit = b.compute("or_", I32, first, b.compute("and_", I32, limits, within))
    if mode == "idx":
        source = b.compute("or_", I32, first, b.compute("and_", I32, amount, within))
    else:
        source = b.compute({"up": "sub", "down": "add", "bfly": "xor"}[mode], I32, lane, amount)
    return b.compute("ge" if mode == "up" else "le", BOOL, source, limit)


def _exchange(b: Context, name: str, mask: Operand, value: Value, *answers: Value) -> None:
    registers = tuple(each.register for each in answers)
    b.meet(ops.WarpCall, name, b.read(mask, U32).register, value.register, answers=registers)


@instruction("vote")
def _vote(b: Context, i: Decoder) -> None:
    i.need("sync")
    mode, (target, predicate, mask) = i.need("all", "any", "uni", "ballot"), i.exactly(3)
    answer = b.fresh(i.dtype(["b32" if mode == "ballot" else "pred"]))
    _exchange(b, f"{mode}_sync", mask, b.read(predicate, BOOL), answer)
    b.write(target, answer)


@instruction("match")
def _match(b: Context, i: Decoder) -> None:
    i.need("sync")
    mode, (target, sent, mask) = i.need("any", "all"), i.exactly(3)
    answers = [b.fresh(I32), b.fresh(BOOL)][: 1 + (mode == "all")]
    _exchange(b, f"match_{mode}_sync", mask, b.read(sent, i.dtype(["b32", "b64"])), *answers)
    for each, answer in zip(_targets(target), answers, strict=False):
        b.write(each, answer)


@instruction("redux")
def _reduce(b: Context, i: Decoder) -> None:
    i.need("sync")
    mode, (target, sent, mask) = i.need("add", "min", "max", "and", "or", "xor"), i.exactly(3)
    answer = b.fresh(i.dtype(["u32", "s32", "b32"]))
    _exchange(b, f"reduce_{mode}_sync", mask, b.read(sent, answer.dtype), answer)
    b.write(target, answer)


@instruction("activemask")
def _active_mask(b: Context, i: Decoder) -> None:
    """One line of a header is `__activemask` itself. With more, a library is what asks."""
    answer, everyone = b.fresh(i.dtype(["b32"])), b.constant(-1, U32).register
    named = {"answers": (answer.register,), "is_a_librarys": b.library_depth > 1}
    b.meet(ops.WarpCall, "activemask", everyone, **named)
    b.write(i.exactly(1)[0], answer)
