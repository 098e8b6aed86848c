"""Arithmetic on integers."""

import numpy as np

from casebook.checker.frontends.ptx.builder import BOOL, I32, Value, signed
from casebook.checker.frontends.ptx.context import Context
from casebook.checker.frontends.ptx.faults import Unsupported
from casebook.checker.frontends.ptx.instructions.registry import Decoder, instruction, signless

NUMBERS = tuple(f"{kind}{bits}" for kind in "su" for bits in (16, 32, 64))
WORDS = ("s32", "u32")


@instruction("add", "sub", "addc", "subc", types=NUMBERS)
def _add(b: Context, i: Decoder) -> None:
    dtype, (target, *operands) = signless(i.dtype(NUMBERS)), i.exactly(3)
    b.write(target, _sum(b, i, *(b.read(each, dtype) for each in operands)))


def _sum(b: Context, i: Decoder, x: Value, y: Value) -> Value:
    """The last step of an add, a sub or a mad, which may saturate or be part of a carry chain."""
    name, dtype = "sub" if i.opcode.startswith("sub") else "add", x.dtype
    takes_carry, gives_carry = i.opcode.endswith("c"), i.take("cc")
    if not (takes_carry or gives_carry):
        saturates = "s32" in i.modifiers and i.take("sat")
        return b.compute(f"{name}_saturated" if saturates else name, dtype, x, y)
    # A GPU subtracts by adding the complement, so its flag is set when nothing is borrowed.
    if name == "sub":
        y = b.compute("invert", dtype, y)
    carried = b.carry if takes_carry else b.constant(name == "sub", BOOL)
    total = b.compute("add_carried", dtype, x, y, carried)
    if gives_carry:
        b.move((b.carry, b.compute("carry", BOOL, x, y, carried)))
    return total


@instruction("mul", "mad", "madc", "mul24", "mad24", types=NUMBERS)
def _multiply(b: Context, i: Decoder) -> None:
    half, dtype = i.need("lo", "hi", "wide"), i.dtype(NUMBERS)
    target, x, y, *added = i.exactly(3 + i.opcode.startswith("mad"))
    function = "high_product" if half == "hi" else "mul"
    if i.opcode.endswith("24"):
        if half == "wide" or dtype.itemsize != 4:
            raise Unsupported
        function = f"mul24_{half}"
    elif half == "lo":
        dtype = signless(dtype)
        function = "low_product" if i.opcode == "madc" or "cc" in i.left else "mul"
    factors = [b.read(x, dtype), b.read(y, dtype)]
    if half == "wide":
        if dtype.itemsize == 8:
            raise Unsupported
        dtype = signed(2 * dtype.itemsize)
        factors = [b.cast(each, dtype) for each in factors]
    result = b.compute(function, dtype, *factors)
    for each in added:
        result = _sum(b, i, b.bitcast(result, signless(dtype)), b.read(each, signless(dtype)))
    b.write(target, result)


_BINARY = {"div": "truncdiv", "rem": "truncmod", "min": "minimum", "max": "maximum"}


@instruction(*_BINARY, types=NUMBERS)
def _binary(b: Context, i: Decoder) -> None:
    dtype, (target, x, y) = i.dtype(NUMBERS), i.exactly(3)
    result = b.compute(_BINARY[i.opcode], dtype, b.read(x, dtype), b.read(y, dtype))
    if i.opcode in ("min", "max") and dtype == I32 and i.take("relu"):
        result = b.compute("maximum", dtype, result, 0)
    b.write(target, result)


@instruction("neg", "abs", types=NUMBERS)
def _unary(b: Context, i: Decoder) -> None:
    dtype, (target, x) = i.dtype(("s16", "s32", "s64")), i.exactly(2)
    b.write(target, b.compute(i.opcode, dtype, b.read(x, dtype)))


@instruction("sad")
def _add_distance(b: Context, i: Decoder) -> None:
    dtype, (target, *operands) = i.dtype(NUMBERS), i.exactly(4)
    x, y, added = (b.read(each, dtype) for each in operands)
    b.write(target, b.compute("add", dtype, b.compute("distance", dtype, x, y), added))


@instruction("dp4a", "dp2a")
def _dot_product(b: Context, i: Decoder) -> None:
    function = "dp4a" if i.opcode == "dp4a" else f"dp2a_{i.need('lo', 'hi')}"
    dtypes: tuple[np.dtype, ...] = i.dtype(WORDS), i.dtype(WORDS), I32
    target, *operands = i.exactly(4)
    b.write(target, b.compute(function, I32, *map(b.read, operands, dtypes)))
