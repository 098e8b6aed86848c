"""numba-cuda's rules for numbers, as tables that can be read beside its own.

Conversions are from typeconv/rules.py, operators from typing/builtins.py, and the choice among
cases from typing/context.py, all as of numba-cuda 0.30.4.

    resolve(OPERATORS["add"], (INT32, UINT32)) == Case(INT64, (INT64, UINT64))
"""

import enum
import functools
import itertools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

BOOL = np.dtype("?")
INT8, INT16, INT32, INT64 = SIGNED = tuple(np.dtype(f"i{size}") for size in (1, 2, 4, 8))
UINT8, UINT16, UINT32, UINT64 = UNSIGNED = tuple(np.dtype(f"u{size}") for size in (1, 2, 4, 8))
FLOAT16 = np.dtype("f2")
FLOAT32, FLOAT64 = REAL = (np.dtype("f4"), np.dtype("f8"))
COMPLEX64, COMPLEX128 = COMPLEX = (np.dtype("c8"), np.dtype("c16"))
INTEGERS = (*SIGNED, *UNSIGNED)
NUMBERS = (BOOL, *INTEGERS, FLOAT16, *REAL, *COMPLEX)


class Conversion(enum.IntEnum):
    EXACT = 0
    PROMOTE = 1
    SAFE = 2
    UNSAFE = 3


# Each goes back the other way unsafely, except from a complex number to a real one.
_STEPS: dict[Conversion, list[tuple[np.dtype, ...]]] = {
    Conversion.PROMOTE: [
        *itertools.pairwise(SIGNED),
        *itertools.pairwise(UNSIGNED),
        *((FLOAT16, FLOAT32), REAL),
        COMPLEX,
    ],
    Conversion.SAFE: [
        *((BOOL, INT8), (BOOL, UINT8), (UINT8, INT16), (UINT16, INT32), (UINT32, INT64)),
        *((INT8, FLOAT16), (INT16, FLOAT32), (INT32, FLOAT64), (INT64, FLOAT64)),
        *((UINT64, FLOAT64), (FLOAT32, COMPLEX64), (FLOAT64, COMPLEX128)),
    ],
}


@functools.cache
def conversion(source: np.dtype, target: np.dtype) -> Conversion | None:
    """The best chain of steps, which is as good as its worst one."""
    reached = {source}
    steps: list[tuple[np.dtype, ...]] = []
    for quality in (Conversion.EXACT, *_STEPS):
        steps += _STEPS.get(quality, [])
        while more := {end for start, end in steps if start in reached} - reached:
            reached |= more
        if target in reached:
            return quality
    return None if source.kind == "c" and target.kind != "c" else Conversion.UNSAFE


def unify(first: np.dtype, second: np.dtype) -> np.dtype:
    """The type of a variable that holds both. int64 with uint64 gives float64."""
    return np.promote_types(first, second)


class Case(NamedTuple):
    result: Any
    operands: tuple[np.dtype, ...]


class Table:
    """The cases of one function. Of two that fit equally well, the first wins."""

    def __init__(self, *cases: Iterable[Case], unsafe: bool = True) -> None:
        self.cases = list(itertools.chain(*cases))
        self.unsafe = unsafe


def alike(types: Iterable[np.dtype], count: int = 1, result: Any = None) -> list[Case]:
    """For each type, a case with `count` operands of it, which gives it too unless told."""
    return [Case(each if result is None else result, (each,) * count) for each in types]


def rating(conversions: Sequence[Conversion | None]) -> tuple[int, ...] | None:
    """Lower is better; None is impossible."""
    if None in conversions:
        return None
    return tuple(map(conversions.count, (Conversion.UNSAFE, Conversion.SAFE, Conversion.PROMOTE)))


@functools.cache
def resolve(table: Table, given: tuple[np.dtype, ...]) -> Case | None:
    rated = [
        (rate, case)
        for case in table.cases
        if len(case.operands) == len(given)
        and (rate := rating([*map(conversion, given, case.operands)])) is not None
        and (table.unsafe or not rate[0])
    ]
    return min(rated, key=lambda pair: pair[0])[1] if rated else None


def _widened(*types: np.dtype) -> np.dtype:
    return INT64 if any(each.kind == "i" for each in types) else UINT64


MACHINE = (INT64, UINT64)
_INTEGER_PAIRS = [Case(_widened(*pair), pair) for pair in itertools.product(MACHINE, MACHINE)]
_RATIOS = [Case(FLOAT64, case.operands) for case in _INTEGER_PAIRS]
_POWERS = [Case(real, (real, whole)) for real in REAL for whole in (INT32, *MACHINE)]
_SHIFTS = [Case(_widened(value), (value, by)) for value in INTEGERS for by in (UINT64, INT64)]
_WIDENING = [Case(_widened(each), (each,)) for each in (*UNSIGNED, *SIGNED)]
_ORDERED = alike((BOOL, *INTEGERS, *REAL), 2, BOOL)

OPERATORS: dict[str, Table] = {
    **dict.fromkeys(("add", "sub", "mul"), Table(_INTEGER_PAIRS, alike(REAL + COMPLEX, 2))),
    **dict.fromkeys(("floordiv", "mod"), Table(_INTEGER_PAIRS, alike(REAL, 2))),
    "truediv": Table(_RATIOS, alike(REAL + COMPLEX, 2)),
    "pow": Table(_INTEGER_PAIRS, _POWERS, alike(REAL + COMPLEX, 2)),
    **dict.fromkeys(("lshift", "rshift"), Table(_SHIFTS, unsafe=False)),
    **dict.fromkeys(("and_", "or_", "xor"), Table(alike([BOOL], 2), _INTEGER_PAIRS, unsafe=False)),
    **dict.fromkeys(("lt", "le", "gt", "ge"), Table(_ORDERED)),
    **dict.fromkeys(("eq", "ne"), Table(_ORDERED, alike(COMPLEX, 2, BOOL))),
    **dict.fromkeys(
        ("neg", "pos"), Table(_WIDENING, alike(REAL + COMPLEX), alike([BOOL], 1, INT64))
    ),
    "invert": Table(alike([BOOL]), _WIDENING, unsafe=False),
    "abs": Table(
        alike(INTEGERS + REAL), [Case(FLOAT32, (COMPLEX64,)), Case(FLOAT64, (COMPLEX128,))]
    ),
}

# These stay in float16 when it holds every operand: a float16, an int8 or a boolean.
HALF_OPERATORS = {
    **dict.fromkeys(("add", "sub", "mul", "truediv", "neg", "pos", "abs"), FLOAT16),
    **dict.fromkeys(("lt", "le", "gt", "ge", "eq", "ne"), BOOL),
}


def operator_case(name: str, given: tuple[np.dtype, ...]) -> Case | None:
    if name in HALF_OPERATORS and set(given) - {BOOL, INT8} == {FLOAT16}:
        return Case(HALF_OPERATORS[name], (FLOAT16,) * len(given))
    return resolve(OPERATORS[name], given)
