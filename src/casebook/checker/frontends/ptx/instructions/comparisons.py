"""Comparisons of integers and floats, and the instructions that choose by one."""

import numpy as np

from casebook.checker.frontends.ptx.builder import BOOL, F32, I32, Value, signed
from casebook.checker.frontends.ptx.context import Context
from casebook.checker.frontends.ptx.faults import Unsupported
from casebook.checker.frontends.ptx.instructions import moves
from casebook.checker.frontends.ptx.instructions.bits import LOGIC
from casebook.checker.frontends.ptx.instructions.formats import FORMATS
from casebook.checker.frontends.ptx.instructions.registry import (
    DTYPES,
    FLOATS,
    INTEGERS,
    Decoder,
    instruction,
    signless,
)
from casebook.checker.frontends.ptx.syntax import Operand, Pair

TESTS = ("eq", "ne", "lt", "le", "gt", "ge")
_UNSIGNED = {"lo": "lt", "ls": "le", "hi": "gt", "hs": "ge"}
# An unordered test also holds for a NaN, so it is the opposite of an ordered one.
_OPPOSITES = {"ltu": "ge", "leu": "gt", "gtu": "le", "geu": "lt", "equ": "ne", "nan": "num"}
_ONE = {"f16": 0x3C00, "bf16": 0x3F80, "f32": 0x3F800000}


def _compared(b: Context, i: Decoder, x: Operand, y: Operand) -> list[Value]:
    """The answer for each lane."""
    kind = i.need(*INTEGERS, *FORMATS)
    if form := FORMATS.get(kind):
        test, flushes = i.need(*TESTS, *_OPPOSITES, "neu", "num"), bool(i.take("ftz"))
        if flushes and form.name == "f64":
            raise Unsupported
        lanes = zip(form.read(b, x, flushes), form.read(b, y, flushes), strict=True)
        return [_of_floats(b, test, *lane) for lane in lanes]
    test = i.need(*{"b": TESTS[:2], "s": TESTS, "u": (*TESTS, *_UNSIGNED)}[kind[0]])
    dtype = signless(DTYPES[kind]) if test in ("eq", "ne") else DTYPES[kind]
    return [b.compute(_UNSIGNED.get(test, test), BOOL, b.read(x, dtype), b.read(y, dtype))]


def _of_floats(b: Context, test: str, x: Value, y: Value) -> Value:
    if test in _OPPOSITES:
        return b.compute("invert", BOOL, _of_floats(b, _OPPOSITES[test], x, y))
    if test == "ne":
        return b.compute("or_", BOOL, b.compute("lt", BOOL, x, y), b.compute("gt", BOOL, x, y))
    if test == "num":
        return b.compute("and_", BOOL, b.compute("eq", BOOL, x, x), b.compute("eq", BOOL, y, y))
    return b.compute("ne" if test == "neu" else test, BOOL, x, y)


def _answers(b: Context, i: Decoder, count: int) -> list[Value]:
    """Joined with a further predicate, if there is one. A lone lane's second is its opposite."""
    joining = i.take(*LOGIC)
    _, x, y, *further = i.exactly(4 if joining else 3)
    answers = _compared(b, i, x, y)
    if len(answers) < count:
        answers.append(b.compute("invert", BOOL, answers[0]))
    if not joining:
        return answers
    return [b.compute(LOGIC[joining], BOOL, each, b.read(further[0], BOOL)) for each in answers]


@instruction("setp")
def _set_predicate(b: Context, i: Decoder) -> None:
    first = i.operands[0] if i.operands else None
    targets = list(first) if isinstance(first, Pair) else [first]
    if len(answers := _answers(b, i, len(targets))) != len(targets):
        raise Unsupported
    for target, answer in zip(targets, answers, strict=True):
        b.write(target, answer)


@instruction("set")
def _set(b: Context, i: Decoder) -> None:
    """True is 1.0 in a float, and every bit in an integer."""
    kind = i.need(*INTEGERS, *FORMATS)
    answers, form = _answers(b, i, 1), FORMATS.get(kind)
    size = 2 if kind.endswith("16") else 4
    if kind.endswith(("8", "64")) or (form and form.lanes != len(answers)):
        raise Unsupported
    dtype = signed(size // len(answers))
    true, false = b.constant(_ONE[form.name] if form else -1, dtype), b.constant(0, dtype)
    lanes = [b.compute("select", dtype, answer, true, false) for answer in answers]
    b.write(i.operands[0], moves.packed(b, lanes))


@instruction("selp")
def _select(b: Context, i: Decoder) -> None:
    dtype, (target, x, y, condition) = i.dtype((*INTEGERS, *FLOATS)), i.exactly(4)
    b.write(target, _chosen(b, b.read(condition, BOOL), dtype, x, y))


@instruction("slct")
def _select_by_sign(b: Context, i: Decoder) -> None:
    dtype, (target, x, y, given) = i.dtype((*INTEGERS, *FLOATS)), i.exactly(4)
    if i.dtype(("s32", "f32")) == F32:
        [number] = FORMATS["f32"].read(b, given, bool(i.take("ftz")))
    else:
        number = b.read(given, I32)
    b.write(target, _chosen(b, b.compute("ge", BOOL, number, 0), dtype, x, y))


def _chosen(b: Context, condition: Value, dtype: np.dtype, x: Operand, y: Operand) -> Value:
    dtype = signless(dtype)
    return b.compute("select", dtype, condition, b.read(x, dtype), b.read(y, dtype))
