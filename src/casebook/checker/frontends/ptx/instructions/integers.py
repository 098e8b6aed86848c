"""Arithmetic, logic and comparisons on integers and predicates."""

import numpy as np

from casebook.checker.frontends.ptx.builder import BOOL, U32, Value, signed
from casebook.checker.frontends.ptx.context import Context
from casebook.checker.frontends.ptx.instructions.registry import (
    INTEGERS,
    Decoder,
    instruction,
    signless,
)

_SIGNLESS = {"add": "add", "sub": "sub", "and": "and_", "or": "or_", "xor": "xor"}


@instruction(*_SIGNLESS, types=(*INTEGERS, "pred"))
def _binary(b: Context, i: Decoder) -> None:
    dtype, (target, x, y) = signless(i.dtype()), i.exactly(3)
    b.write(target, b.compute(_SIGNLESS[i.opcode], dtype, b.read(x, dtype), b.read(y, dtype)))


@instruction("not", "neg", "abs", types=(*INTEGERS, "pred"))
def _unary(b: Context, i: Decoder) -> None:
    dtype, (target, x) = i.dtype(), i.exactly(2)
    b.write(target, b.compute(i.opcode.replace("not", "invert"), dtype, b.read(x, dtype)))


@instruction("min", "max", types=INTEGERS)
def _extreme(b: Context, i: Decoder) -> None:
    dtype, (target, x, y) = i.dtype(), i.exactly(3)
    b.write(target, b.compute(f"{i.opcode}imum", dtype, b.read(x, dtype), b.read(y, dtype)))


@instruction("mul", "mad", types=INTEGERS)
def _multiply(b: Context, i: Decoder) -> None:
    half, dtype = i.need("lo", "hi", "wide"), i.dtype()
    target, x, y, *added = i.exactly(3 + (i.opcode == "mad"))
    dtype = signless(dtype) if half == "lo" else dtype
    factors = [b.read(x, dtype), b.read(y, dtype)]
    if half == "wide":
        dtype = signed(2 * dtype.itemsize)
        factors = [b.cast(each, dtype) for each in factors]
    result = b.compute("high_product" if half == "hi" else "mul", dtype, *factors)
    for each in added:
        result = b.compute("add", dtype, result, b.read(each, dtype))
    b.write(target, result)


@instruction("div", "rem", types=INTEGERS)
def _divide(b: Context, i: Decoder) -> None:
    dtype, (target, *operands) = i.dtype(), i.exactly(3)
    x, y = (b.read(each, dtype) for each in operands)
    rest = b.compute("fmod", dtype, x, y)
    whole = b.compute("sub", dtype, x, rest)
    b.write(target, rest if i.opcode == "rem" else b.compute("floordiv", dtype, whole, y))


@instruction("shl", "shr")
def _shift(b: Context, i: Decoder) -> None:
    kind, (target, x, amount) = i.need(*INTEGERS), i.exactly(3)
    size = int(kind[1:]) // 8
    dtype = np.dtype(f"{'u' if i.opcode == 'shr' and kind[0] != 's' else 'i'}{size}")
    function = "lshift" if i.opcode == "shl" else "rshift"
    b.write(target, b.compute(function, dtype, b.read(x, dtype), _clamped(b, amount, dtype)))


def _clamped(b: Context, amount: object, dtype: np.dtype) -> Value:
    value = b.read(amount, U32)  # type: ignore[arg-type]
    if (known := b.known(value)) is not None:
        return b.constant(min(known, 64), dtype)
    return b.cast(b.compute("minimum", U32, value, 64), dtype)


@instruction("setp", types=INTEGERS)
def _compare(b: Context, i: Decoder) -> None:
    test, dtype, (target, x, y) = (
        i.need("eq", "ne", "lt", "le", "gt", "ge"),
        i.dtype(),
        i.exactly(3),
    )
    dtype = signless(dtype) if test in ("eq", "ne") else dtype
    b.write(target, b.compute(test, BOOL, b.read(x, dtype), b.read(y, dtype)))


@instruction("selp")
def _select(b: Context, i: Decoder) -> None:
    dtype, (target, x, y, condition) = signless(i.dtype()), i.exactly(4)
    chosen = b.read(condition, BOOL), b.read(x, dtype), b.read(y, dtype)
    b.write(target, b.compute("select", dtype, *chosen))
