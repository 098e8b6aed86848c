"""Floats as a GPU has them: its NaN, flushing to zero, narrow formats, and approximate functions.

An approximate function is worked out accurately here, which is within the error that PTX allows.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

_NANS: dict[int, Any] = {
    2: np.int16(0x7FFF).view(np.float16),
    4: np.int32(0x7FFFFFFF).view(np.float32),
}
_LEAST_NORMAL = {2: 2.0**-14, 4: 2.0**-126, 8: 2.0**-1022}
_UPPER_WORD = np.int64(-(2**32))


def _bits(x: Any) -> Any:
    return x.view(f"i{x.itemsize}")


def canonical(x: Any) -> Any:
    """A GPU's arithmetic has one NaN of each narrow type, whatever its operands were."""
    suspect = x[x.argmax()] if type(x) is np.ndarray else x  # argmax stops at a NaN
    if suspect == suspect or x.itemsize == 8:
        return x
    return np.where(x != x, _NANS[x.itemsize], x)[()]


def flushed(x: Any) -> Any:
    """A subnormal number becomes a zero of the same sign."""
    is_tiny = np.abs(x) < _LEAST_NORMAL[x.itemsize]
    return np.where(is_tiny, x * 0, x)[()] if np.count_nonzero(is_tiny) else x


def underflow(function: Callable[..., Any], scales: tuple[float, ...]) -> Callable[..., Any]:
    """Mends the result of a function whose subnormal results are flushed.

    A GPU rounds as if exponents had no limit, and only then flushes. So what rounds up to the least
    normal number here may be 0 there. With its operands scaled, the function gives twice as much.
    """

    def mended(result: Any, *operands: Any) -> Any:
        least = _LEAST_NORMAL[result.itemsize]
        if not np.count_nonzero(is_least := np.abs(result) == least):
            return result
        twice = function(*map(operator.mul, operands, scales))
        return np.where(is_least & (np.abs(twice) < 2 * least), result * 0, result)[()]

    return mended


def _extreme(beats: Callable[..., Any], tie: Callable[..., Any], keeps_nan: bool) -> Any:
    """Here -0 is less than +0."""

    def extreme(a: Any, b: Any) -> Any:
        chosen = np.where(beats(a, b) | ((a != a) if keeps_nan else (b != b)), a, b)
        if np.count_nonzero(same := a == b):
            chosen = np.where(same, tie(_bits(a), _bits(b)).view(a.dtype), chosen)
        return chosen[()]

    return extreme


def to_bfloat(x: Any) -> Any:
    """The bits of the bfloat16 nearest to a float32."""
    bits = _bits(x)
    return np.where(x != x, np.int16(0x7FFF), np.int16(bits + 0x7FFF + (bits >> 16 & 1) >> 16))[()]


def from_bfloat(bits: Any) -> Any:
    return (np.int32(bits) << 16).view(np.float32)


def _to_byte(scale: float, shift: int) -> Callable[..., Any]:
    """The bits of an 8-bit float, from a number that it holds. Scaled, that is a float16's top."""

    def encoded(x: Any) -> Any:
        bits = _bits(np.float16(x * scale))
        return np.int8(np.where(x != x, 0x7F, bits >> shift & 0x7F | bits >> 8 & 0x80))

    return encoded


def _from_e4m3(byte: Any) -> Any:
    bits = np.int16(byte)
    number = ((bits & 0x7F) << 7 | (bits & 0x80) << 8).view(np.float16) * 256
    return np.where(bits & 0x7F == 0x7F, _NANS[2], number)[()]


def _rough_quotient(a: Any, b: Any) -> Any:
    """It multiplies by a reciprocal, and that of a huge divisor is flushed to zero."""
    return np.where(np.abs(b) > 2.0**126, a * np.copysign(a.dtype.type(0), b), a / b)[()]


def _of_upper_word(function: Callable[..., Any]) -> Callable[..., Any]:
    """A first guess for a float64, which reads and gives only the upper 32 bits."""

    def guess(x: Any) -> Any:
        result = flushed(function(flushed((_bits(x) & _UPPER_WORD).view(np.float64))))
        bits = np.where(result != result, np.int64(2**63 - 1), _bits(result) + 2**31)
        return (bits & _UPPER_WORD).view(np.float64)[()]

    return guess


# These give a NaN only when they are given one.
KEEPING: dict[str, Callable[..., Any]] = {
    "canonical": canonical,
    "flushed": flushed,
    "min_number": _extreme(operator.lt, operator.or_, keeps_nan=False),
    "max_number": _extreme(operator.gt, operator.and_, keeps_nan=False),
    "min_or_nan": _extreme(operator.lt, operator.or_, keeps_nan=True),
    "max_or_nan": _extreme(operator.gt, operator.and_, keeps_nan=True),
    "unit_clamp": lambda x: np.where(x > 0, np.minimum(x, 1), 0)[()],
    "relu": lambda x: np.where(x <= 0, 0, x)[()],
    "clamp": lambda x, most: np.clip(x, -most, most),
    "to_bf16": to_bfloat,
    "from_bf16": from_bfloat,
    "to_e4m3": _to_byte(2.0**-8, 7),
    "to_e5m2": _to_byte(1.0, 8),
    "from_e4m3": _from_e4m3,
    "from_e5m2": lambda byte: (np.int16(byte) << 8).view(np.float16),
}
FUNCTIONS: dict[str, Callable[..., Any]] = {
    **KEEPING,
    "truediv_approx": _rough_quotient,
    "reciprocal_guess": _of_upper_word(lambda x: 1 / x),
    "rsqrt_guess": _of_upper_word(lambda x: 1 / np.sqrt(x)),
}
