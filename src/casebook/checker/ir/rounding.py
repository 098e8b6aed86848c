"""Correctly rounded arithmetic that numpy lacks: a fused multiply-add, and directed rounding.

Much rests on rounding to odd, which sets the last bit of any result that is not exact. Such a
float64 rounds to a narrower type, in any direction, just as the exact number would.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple

import numpy as np

DIRECTIONS = ("to_zero", "down", "up")
_TO_WHOLE: dict[str, Callable[..., Any]] = {
    **{"nearest": np.rint, "to_zero": np.trunc, "down": np.floor, "up": np.ceil},
    "nearest_away": lambda x: np.trunc(x + np.copysign(0.5, x)),
}
_LEAST_PRODUCT = 2.0**-900  # below this, a product's rounding error may itself be rounded


class Precision(NamedTuple):
    bits: int  # with the leading one
    least_exponent: int  # of a normal number
    largest: float


PRECISIONS = {
    "f32": Precision(24, -126, (2 - 2**-23) * 2.0**127),
    "tf32": Precision(11, -126, (2 - 2**-10) * 2.0**127),
    "bf16": Precision(8, -126, (2 - 2**-7) * 2.0**127),
    "f16": Precision(11, -14, 65504.0),
    "e5m2": Precision(3, -14, 57344.0),
    "e4m3": Precision(4, -6, 448.0),
}


def rounded(precision: Precision, direction: str, x: Any) -> Any:
    """As a float64. What should overflow stays finite, until it is cast."""
    x = np.float64(x)
    last = np.maximum(np.frexp(x)[1], precision.least_exponent + 1) - precision.bits
    result = np.ldexp(_TO_WHOLE[direction](np.ldexp(x, -last)), last)
    if direction not in DIRECTIONS:
        return result
    lowest = -math.inf if direction == "down" else -precision.largest
    highest = math.inf if direction == "up" else precision.largest
    return np.where(np.isinf(x), x, np.clip(result, lowest, highest))[()]


def _two_sum(a: Any, b: Any) -> tuple[Any, Any]:
    """The nearest sum, and what it lacks."""
    total = a + b
    of_b = total - a
    return total, (a - (total - of_b)) + (b - of_b)


def _to_odd(nearest: Any, lacking: Any) -> Any:
    inexact = np.abs(lacking) > 0
    too_far = inexact & (np.signbit(lacking) != np.signbit(nearest))
    return (nearest.view(np.int64) - too_far | inexact).view(np.float64)


def _halves(value: Any) -> tuple[Any, Any]:
    scaled = value * (2.0**27 + 1)
    high = scaled - (scaled - value)
    return high, value - high


def _fused_by_fractions(a: float, b: float, c: float) -> tuple[float, float]:
    exact = Fraction(a) * Fraction(b) + Fraction(c)
    sign = -1.0 if exact < 0 else 1.0
    try:
        nearest = math.copysign(float(exact), sign)
    except OverflowError:
        return sign * math.inf, -sign
    return nearest, (exact > nearest) - (exact < nearest)


def _fused_doubles(a: Any, b: Any, c: Any) -> tuple[Any, Any]:
    """The float64 nearest to a * b + c, and a number with the sign of what it lacks."""
    product, (a_high, a_low), (b_high, b_low) = a * b, _halves(a), _halves(b)
    lost = a_low * b_low - (((product - a_high * b_high) - a_low * b_high) - a_high * b_low)
    total, rest = _two_sum(product, c)
    rest = _to_odd(*_two_sum(rest, lost))
    nearest = total - (0.0 - rest)  # so that a total of -0 keeps its sign
    lacking = (total - nearest) + rest
    is_sure = np.isfinite(lacking) & (np.abs(product) > _LEAST_PRODUCT)
    if is_sure.all():
        return nearest, lacking
    # With a zero, an infinity or a NaN among the operands, there is mostly nothing to round.
    has_product = np.isfinite(a) & np.isfinite(b) & (a != 0) & (b != 0)
    nearest = np.where(is_sure, nearest, np.where(has_product, c + 0.0, total))
    lacking = np.where(is_sure, lacking, 0.0)
    if (hard := np.asarray(~is_sure & has_product & np.isfinite(c))).any():
        given = (np.broadcast_to(each, hard.shape)[hard].tolist() for each in (a, b, c))
        nearest[hard], lacking[hard] = zip(*map(_fused_by_fractions, *given), strict=True)
    return nearest[()], lacking[()]


def _fused_to_odd(a: Any, b: Any, c: Any) -> Any:
    """Of floats that are narrow enough for a float64 to hold their product."""
    return _to_odd(*_two_sum(np.multiply(a, b, dtype=np.float64), np.float64(c)))


def fused(a: Any, b: Any, c: Any) -> Any:
    """a * b + c, rounded once."""
    if a.itemsize == 8:
        return _fused_doubles(a, b, c)[0]
    wide = np.multiply(a, b, dtype=np.float64) + c
    result = a.dtype.type(wide)
    # Rounding twice does harm only if the first lands half way between two results.
    tail = wide.view(np.int64) << 36
    if np.count_nonzero(tail) == tail.size or not np.count_nonzero((tail == 0) & (result != wide)):
        return result
    return a.dtype.type(_fused_to_odd(a, b, c))


def _nudged(direction: str, nearest: Any, lacking: Any) -> Any:
    """From the nearest float64 to the one in this direction."""
    if direction == "to_zero":
        is_wrong, towards = np.sign(lacking) * np.sign(nearest) < 0, 0.0
    else:
        towards = math.inf if direction == "up" else -math.inf
        is_wrong = lacking * towards > 0
    return np.where(is_wrong, np.nextafter(nearest, towards), nearest)[()]


def _fma(direction: str, a: Any, b: Any, c: Any) -> Any:
    if direction == "down":  # which also makes x - x a negative zero
        result = _fma("up", a * -1, b, c * -1)
        return result * -1
    if a.itemsize == 8:
        return _nudged(direction, *_fused_doubles(a, b, c))
    return np.float32(rounded(PRECISIONS["f32"], direction, _fused_to_odd(a, b, c)))


def _residual_sign(a: Any, b: Any, c: Any) -> Any:
    nearest, lacking = _fused_doubles(a, b, c)
    return np.sign(np.where(nearest == 0, lacking, nearest))


def _div(direction: str, a: Any, b: Any) -> Any:
    if a.itemsize < 8:
        return np.float32(rounded(PRECISIONS["f32"], direction, np.float64(a) / np.float64(b)))
    nearest = a / b
    return _nudged(direction, nearest, _residual_sign(-nearest, b, a) * np.sign(b))


def _sqrt(direction: str, a: Any) -> Any:
    nearest = np.sqrt(np.float64(a))
    if a.itemsize < 8:
        return np.float32(rounded(PRECISIONS["f32"], direction, nearest))
    return _nudged(direction, nearest, _residual_sign(-nearest, nearest, a))


def _in_two(whole: Any) -> tuple[Any, Any]:
    """The float64 nearest to a 64-bit integer, and what it lacks."""
    low = whole & 0xFFFFFFFF
    return _two_sum(np.float64(whole - low), np.float64(low))


_DIRECTED: dict[str, Callable[..., Any]] = {
    "fma": _fma,
    "add": lambda way, a, b: _fma(way, a, a.dtype.type(1), b),
    "sub": lambda way, a, b: _fma(way, b, a.dtype.type(-1), a),
    "mul": lambda way, a, b: _fma(way, a, b, a.dtype.type(0.0 if way == "down" else -0.0)),
    "truediv": _div,
    "reciprocal": lambda way, a: _div(way, a.dtype.type(1), a),
    "sqrt": _sqrt,
    "f64": lambda way, whole: _nudged(way, *_in_two(whole)),
}

# Named as "add_up", or for a conversion as "f16_up".
FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{f"{name}_{way}": partial(f, way) for name, f in _DIRECTED.items() for way in DIRECTIONS},
    **{f"{n}_{way}": partial(rounded, p, way) for n, p in PRECISIONS.items() for way in _TO_WHOLE},
    "f64_odd": lambda whole: _to_odd(*_in_two(whole)),
    "fma": fused,
    "fma_bf16": lambda *given: np.float32(
        rounded(PRECISIONS["bf16"], "nearest", _fused_to_odd(*given))
    ),
}
