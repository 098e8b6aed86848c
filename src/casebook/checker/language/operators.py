"""The operators at which compiled code and Python part ways. A kernel's code calls these."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from casebook.checker.language.doubt import spreads
from casebook.checker.language.scalars import Float32, UInt64, Unsigned, single, wrap
from casebook.checker.state import now


def like(model: Any, value: Any) -> Any:
    """`value`, in the type of the number `model`."""
    if isinstance(model, Unsigned):
        return type(model)(int(value) % 2**model.bits)
    if isinstance(model, int):
        return wrap(value)
    return single(value) if isinstance(model, Float32) else type(model)(value)


def ieee(function: Callable[..., Any], *values: Any) -> float:
    """Infinity or NaN, where Python would raise."""
    with np.errstate(all="ignore"):
        return float(function(*map(float, values)))


@spreads
def _by_zero(a: Any, b: Any, operation: str) -> Any:
    if now.scheduler.debug:
        raise ZeroDivisionError("division by zero")
    model = a * b
    if isinstance(model, complex):
        return complex(math.nan, math.nan)
    if isinstance(model, int):
        return ieee(np.divide, a, b) if operation == "/" else like(model, 0)
    return like(model, math.nan if operation == "%" else ieee(np.divide, a, b))


def divide(a: Any, b: Any) -> Any:
    try:
        return a / b
    except ZeroDivisionError:
        return _by_zero(a, b, "/")


def floor_divide(a: Any, b: Any) -> Any:
    try:
        return a // b
    except ZeroDivisionError:
        return _by_zero(a, b, "//")


def remainder(a: Any, b: Any) -> Any:
    try:
        return a % b
    except ZeroDivisionError:
        return _by_zero(a, b, "%")


@spreads
def power(a: Any, b: Any) -> Any:
    model = a if isinstance(a, float) and isinstance(b, int) else a * b
    if isinstance(model, int):
        return like(
            model, pow(int(a), int(b if b >= 0 else -b), 2**64) if b >= 0 or abs(a) == 1 else 0
        )
    if isinstance(model, complex):
        return a**b
    try:
        return like(model, math.pow(a, b))
    except (ValueError, OverflowError):
        return like(model, ieee(np.power, a, b))


@spreads
def shift_left(a: int, b: int) -> int:
    shifted = int(a) << int(b) if 0 <= b < 64 else 0
    return UInt64(shifted % 2**64) if isinstance(a, Unsigned) else wrap(shifted)


@spreads
def shift_right(a: int, b: int) -> int:
    shifted = int(a) >> (int(b) if 0 <= b < 64 else 64)
    return UInt64(shifted) if isinstance(a, Unsigned) else shifted


@spreads
def invert(a: int) -> int:
    return not a if isinstance(a, bool) else ~a
