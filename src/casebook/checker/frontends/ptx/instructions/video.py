"""PTX's video instructions, on a word or on each of its bytes or halves, such as vabsdiff4."""

import numpy as np

from casebook.checker.frontends.ptx.builder import BOOL, I32, I64, U32, Value
from casebook.checker.frontends.ptx.context import Context
from casebook.checker.frontends.ptx.instructions.comparisons import TESTS
from casebook.checker.frontends.ptx.instructions.integers import WORDS
from casebook.checker.frontends.ptx.instructions.registry import Decoder, instruction
from casebook.checker.frontends.ptx.syntax import Operand

_FUNCTIONS = {"add": "add", "sub": "sub", "absdiff": "distance", "min": "minimum", "max": "maximum"}


def _lanes(b: Context, operand: Operand, dtype: np.dtype, width: int) -> list[Value]:
    word = b.read(operand, dtype)
    return [b.cast(b.compute("bfe", dtype, word, at, width), I32) for at in range(0, 32, width)]


def _merged(b: Context, lanes: list[Value]) -> Value:
    word, width = lanes[0], 32 // len(lanes)
    for place, lane in enumerate(lanes[1:], 1):
        word = b.compute("bfi", I32, lane, word, place * width, width)
    return word


def _average(b: Context, x: Value, y: Value) -> Value:
    """A half is rounded away from zero."""
    total = b.compute("add", I32, x, y)
    extra = b.cast(b.compute("ge", BOOL, total, 0), I32)
    return b.compute("rshift", I32, b.compute("add", I32, total, extra), 1)


@instruction(*(f"v{name}{count}" for name in (*_FUNCTIONS, "avrg", "set") for count in (2, 4)))
def _in_parallel(b: Context, i: Decoder) -> None:
    name, width = i.opcode[1:-1], 32 // int(i.opcode[-1])
    wanted = U32 if name == "set" else i.dtype(WORDS)
    target, first, second, added = i.exactly(4)
    pairs = zip(*(_lanes(b, each, i.dtype(WORDS), width) for each in (first, second)), strict=True)
    if name == "set":
        test = i.need(*TESTS)
        lanes = [b.cast(b.compute(test, BOOL, *pair), I32) for pair in pairs]
    elif name == "avrg":
        lanes = [_average(b, *pair) for pair in pairs]
    else:
        lanes = [b.compute(_FUNCTIONS[name], I32, *pair) for pair in pairs]
    if i.take("add"):
        total = b.read(added, I32)
        for lane in lanes:
            total = b.compute("add", I32, total, lane)
        return b.write(target, total)
    if name != "set" and i.take("sat"):
        limits = np.iinfo(f"{wanted.kind}{width // 8}")
        lanes = [b.compute("maximum", I32, each, limits.min) for each in lanes]
        lanes = [b.compute("minimum", I32, each, limits.max) for each in lanes]
    return b.write(target, _merged(b, lanes))


@instruction(*(f"v{name}" for name in (*_FUNCTIONS, "shl", "shr")))
def _on_words(b: Context, i: Decoder) -> None:
    """Two steps in one, as older releases of CUB shift and add. The first has room not to wrap."""
    name, adds = i.opcode[1:], i.take("add")
    wanted, (target, *operands) = i.dtype(WORDS), i.exactly(4 if adds else 3)
    x, y = (b.cast(b.read(each, i.dtype(WORDS)), I64) for each in operands[:2])
    if name in _FUNCTIONS:
        result = b.compute(_FUNCTIONS[name], I64, x, y)
        if wanted == I32 and not adds and i.take("sat"):  # an H100 lets an unsigned one wrap
            result = b.compute("maximum", I64, result, np.iinfo(wanted).min)
            result = b.compute("minimum", I64, result, np.iinfo(wanted).max)
    else:
        limiting, most = ("minimum", 32) if i.need("clamp", "wrap") == "clamp" else ("and_", 31)
        amount = b.compute(limiting, I64, y, most)
        result = b.compute("lshift" if name == "shl" else "rshift", I64, x, amount)
    word = b.cast(b.compute("bfe", I64, result, 0, 32), I32)
    b.write(target, b.compute("add", I32, word, b.read(operands[2], I32)) if adds else word)


@instruction("add", "min", "max", types=("s16x2", "u16x2"))
def _of_halves(b: Context, i: Decoder) -> None:
    dtype, (target, *operands) = I32 if i.need("s16x2", "u16x2")[0] == "s" else U32, i.exactly(3)
    pairs = zip(*(_lanes(b, each, dtype, 16) for each in operands), strict=True)
    lanes = [b.compute(_FUNCTIONS[i.opcode], I32, *pair) for pair in pairs]
    if i.opcode != "add" and dtype == I32 and i.take("relu"):
        lanes = [b.compute("maximum", I32, each, 0) for each in lanes]
    b.write(target, _merged(b, lanes))
