"""Python's operators on typed values."""

from collections.abc import Sequence

import numpy as np

from casebook.checker.frontends.numba.compiler import rules
from casebook.checker.frontends.numba.compiler.builder import MEMBER_ADVICE, Builder, Refusal
from casebook.checker.frontends.numba.compiler.rules import BOOL, Case, Table
from casebook.checker.frontends.numba.compiler.values import (
    NONE,
    Array,
    ItemType,
    Maybe,
    Scalar,
    Static,
    Tuple,
    Value,
    describe,
    unwrapped,
)

SYMBOLS = {
    **{"add": "+", "sub": "-", "mul": "*", "truediv": "/", "floordiv": "//", "mod": "%"},
    **{"pow": "**", "lshift": "<<", "rshift": ">>", "and_": "&", "or_": "|", "xor": "^"},
    **{"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="},
    **{"neg": "-", "pos": "+", "invert": "~", "abs": "abs"},
}
UNIFIED = (
    "If it should be an integer: `/` gives a float, and so does a variable that is a float on any "
    "path, or a uint64 on one and signed on another. Use `//`, or cast every value given to it."
)
_LONGEST_UNROLLED_POWER = 2**16


def apply(b: Builder, name: str, *given: Value) -> Value:
    if variant := b.variant(name, f"`{SYMBOLS[name]}`", *given):
        return variant
    values = [unwrapped(value) for value in given]
    numbers = [value for value in values if isinstance(value, Scalar)]
    if len(numbers) < len(values):
        return _on_others(b, name, values)
    if name in ("eq", "ne") and all(number.member for number in numbers):
        numbers = [Scalar(number.dtype, number.register) for number in numbers]
    case = rules.operator_case(name, tuple(number.dtype for number in numbers))
    if case is None:
        real = any(number.dtype.kind == "f" for number in numbers)
        raise mismatch(b, f"`{SYMBOLS[name]}`", numbers, UNIFIED * real)
    if name == "pow":
        return _power(b, case, *numbers)
    operands = list(map(b.cast, numbers, case.operands))
    if len(operands) == 1:  # it is negated or inverted in its own width, and widened afterwards
        narrow = b.cast(operands[0], case.result) if case.operands == (BOOL,) else operands[0]
        own = case.result if name == "abs" else narrow.dtype
        return b.cast(narrow if name == "pos" else b.compute(name, own, narrow), case.result)
    if case.result != BOOL:
        operands = [b.cast(operand, case.result) for operand in operands]
    if b.debug and name in ("truediv", "floordiv", "mod"):
        zero = b.compute("eq", BOOL, operands[1], b.constant(0, case.result))
        b.throw_if(zero, ZeroDivisionError("division by zero"))
    if name in ("floordiv", "mod") and case.result.kind == "f":
        name = f"real_{name}"
    elif name == "floordiv" and case.result.kind == "i" and b.known(operands[1]) in (None, -1):
        name = "signed_floordiv"
    return b.compute(name, case.result, *operands)


def apply_in_place(b: Builder, name: str, old: Value, operand: Value) -> Value:
    """Such as `old += operand`."""
    if variant := b.variant("in place", "", Static(name), old, operand):
        return variant
    given = unwrapped(old), unwrapped(operand)
    if isinstance(given[0], Array):
        raise b.refusal(
            "a whole array cannot be updated at once", "Index it, or loop over its items."
        )
    # Its bfloat16 declarations say that this gives an integer, and what is computed is a float.
    if name == "truediv" and all(isinstance(v, Scalar) and v.dtype.kind in "biu" for v in given):
        refusal = b.refusal(
            "numba-cuda 0.30 cannot compile this use of `/=` between two integers",
            "Write `x //= y` for an integer, or `x = x / y` for a float.",
        )
        return b.mistyped(b.cast(apply(b, name, old, operand), rules.FLOAT64), refusal)
    return apply(b, name, old, operand)


def number(b: Builder, name: str, *given: Value) -> Scalar:
    """`apply`, for operands that are known to be numbers."""
    result = apply(b, name, *given)
    assert isinstance(result, Scalar)
    return result


def matched(
    b: Builder, table: Table, what: str, given: Sequence[Value]
) -> tuple[np.dtype, list[Scalar]]:
    """The result type of the best case, and the arguments as that case takes them."""
    numbers = [value for value in map(unwrapped, given) if isinstance(value, Scalar)]
    case = rules.resolve(table, tuple(value.dtype for value in numbers))
    if case is None or len(numbers) < len(given):
        raise mismatch(b, what, given)
    return case.result, list(map(b.cast, numbers, case.operands))


def mismatch(b: Builder, what: str, given: Sequence[Value], advice: str = "") -> Refusal:
    if not advice and any(isinstance(value, Array) for value in given):
        advice = "A kernel works on one item at a time: index the array, or loop over it."
    if not advice and any(isinstance(value, Scalar) and value.member for value in given):
        advice = MEMBER_ADVICE
    operands = " and ".join(map(describe, given)) or "no arguments"
    return b.refusal(f"{what} does not take {operands}", advice)


def truth(b: Builder, value: Value) -> Scalar:
    match value:
        case Scalar() if value.dtype.kind == "c":
            return b.compute("ne", BOOL, value, b.constant(0, value.dtype))
        case Scalar(member=None):
            return b.cast(value, BOOL)
        case Maybe():
            return b.compute("and_", BOOL, value.present, truth(b, value.value))
        case Tuple():
            return b.constant(bool(value.items), BOOL)
        case Static(value=None | str()):
            return b.constant(bool(value.value), BOOL)
    raise mismatch(b, "a condition", [value])


def negation(b: Builder, value: Value) -> Scalar:
    """As an operator, `not` takes a float16 and an IntEnum, which a condition does not."""
    if isinstance(value, Scalar):
        value = b.cast(value, rules.FLOAT32 if value.dtype == rules.FLOAT16 else value.dtype)
    return b.compute("invert", BOOL, truth(b, value))


def is_same(b: Builder, left: Value, right: Value) -> Scalar:
    for one, other in ((left, right), (right, left)):
        if isinstance(one, Maybe) and other == NONE:
            return b.compute("invert", BOOL, one.present)
    if isinstance(left, Static) or isinstance(right, Static):
        return b.constant(left == right, BOOL)
    if isinstance(left, Scalar) and isinstance(right, Scalar):
        return number(b, "eq", left, right) if left.dtype == right.dtype else b.constant(0, BOOL)
    raise b.unmodelled("`is` on anything but None and numbers")


def _power(b: Builder, case: Case, base: Scalar, exponent: Scalar) -> Scalar:
    dtype, times = case.result, b.known(exponent)
    base = b.cast(b.cast(base, case.operands[0]), dtype)
    if type(times) is not int or not 0 <= times <= _LONGEST_UNROLLED_POWER:
        op = "integer_power" if dtype.kind in "iu" else "pow"
        return b.compute(op, dtype, base, b.cast(exponent, dtype))
    result = None  # numba multiplies, which rounds differently from pow
    while times:
        if times & 1:
            result = base if result is None else b.compute("mul", dtype, result, base)
        times >>= 1
        base = b.compute("mul", dtype, base, base)
    return result or b.constant(1, dtype)


def _on_others(b: Builder, name: str, values: list[Value]) -> Value:
    left, right = values[0], values[-1]
    if type(left) is Tuple and type(right) is Tuple:
        if name == "add":
            return Tuple(left.items + right.items)
        if name in ("eq", "ne"):
            equal = b.constant(len(left.items) == len(right.items), BOOL)
            for pair in zip(left.items, right.items, strict=False):
                equal = b.compute("and_", BOOL, equal, number(b, "eq", *pair))
            return equal if name == "eq" else b.compute("invert", BOOL, equal)
        if name in ("lt", "le", "gt", "ge"):
            return _in_order(b, name, left, right)
        raise mismatch(b, f"`{SYMBOLS[name]}`", values)
    if name in ("eq", "ne") and all(map(_is_type_or_function, values)):
        if name == "ne" or not all(isinstance(value, ItemType) for value in values):
            advice = "Only two dtypes can be compared, by `==`: `not a.dtype == np.dtype(float32)`."
            raise mismatch(b, f"`{SYMBOLS[name]}`", values, advice)
        return b.constant(left.value == right.value, BOOL)  # type: ignore[attr-defined]
    if name in ("eq", "ne") and (isinstance(left, Static) or isinstance(right, Static)):
        return b.constant((left == right) == (name == "eq"), BOOL)
    if any(isinstance(value, Array) for value in values):
        raise needs_heap(b, f"`{SYMBOLS[name]}` on a whole array")
    if any(isinstance(value, Static) and value != NONE for value in values):
        raise b.unmodelled(f"`{SYMBOLS[name]}` on {describe(left)} and {describe(right)}")
    raise mismatch(b, f"`{SYMBOLS[name]}`", values)


def _is_type_or_function(value: Value) -> bool:
    return isinstance(value, Static) and (
        isinstance(value.value, np.dtype) or callable(value.value)
    )


def _in_order(b: Builder, name: str, left: Tuple, right: Tuple) -> Scalar:
    """The first items that differ decide, or else the lengths."""
    outcome = number(b, name, b.constant(len(left.items)), b.constant(len(right.items)))
    for pair in reversed(list(zip(left.items, right.items, strict=False))):
        differ, decision = number(b, "ne", *pair), number(b, name, *pair)
        outcome = b.compute("select", BOOL, differ, decision, outcome)
    return outcome


def needs_heap(b: Builder, what: str) -> BaseException:
    """numba-cuda allocates in a kernel only if its runtime is switched on."""
    if b.may_allocate:
        return b.unmodelled(what)
    return b.refusal(
        f"{what} needs memory to be allocated, which a kernel cannot do",
        "Loop over the items. For scratch space, use a tuple, or cuda.local.array with a "
        "constant size, or pass in an array.",
    )
