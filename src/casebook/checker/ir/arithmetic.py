"""What each `Compute` and each conversion gives, on numpy scalars and arrays alike.

Operands have been cast already, so a result has their type unless its name says otherwise.
Callers turn numpy's warnings off: overflow wraps, and an integer over zero is zero.
"""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from casebook.checker.ir import bits, reals, rounding

Function = Callable[..., Any]

_LOWEST = np.iinfo(np.int64).min


def select(condition: Any, if_true: Any, if_false: Any) -> Any:
    if type(condition) is np.ndarray:
        return np.where(condition, if_true, if_false)
    return if_true if condition else if_false


@functools.cache
def converter(source: np.dtype, target: np.dtype) -> Function:
    if source.kind != "f" or target.kind not in "iu":
        return target.type
    # PTX's cvt saturates. numba reaches 8 bits by way of 16, and rounds a float16 to the nearest.
    wide = np.dtype(f"{target.kind}{max(2, target.itemsize)}")
    lowest, highest = np.iinfo(wide).min, np.iinfo(wide).max
    top_bit = 1 << 8 * wide.itemsize - 1
    not_a_number = (top_bit if wide.kind == "u" else lowest) * (
        8 in (source.itemsize, wide.itemsize)
    )

    def saturate(value: Any) -> Any:
        value = np.float64(np.rint(value) if source.itemsize == 2 else value)
        whole = wide.type(np.array(value).astype(wide)[()])
        if not ((value >= lowest) & (value < highest)).all():
            whole = select(value >= highest, wide.type(highest), whole)
            whole = select(value < lowest, wide.type(lowest), whole)
            whole = select(value != value, wide.type(not_a_number), whole)
        return target.type(whole)

    return saturate


def _integer_power(base: Any, exponent: Any) -> Any:
    power = np.power(base, np.abs(exponent) & np.iinfo(exponent.dtype).max)
    lowest = base.dtype.type(np.iinfo(base.dtype).min)  # numba's stand-in for infinity
    fraction = select(base == 0, lowest, power * (np.abs(base) == 1))
    return select(exponent < 0, fraction, power)


def _signed_quotient(x: Any, y: Any) -> Any:
    """numba gives 0 for the one quotient that overflows."""
    overflows = y == -1
    return x // y * ~(overflows & (x == _LOWEST)) if overflows.any() else x // y


def _real_division(exact: Function, part: int) -> Function:
    """A GPU's remainder is x - trunc(x / y) * y, which is wrong for a huge quotient or y."""

    def divide(x: Any, y: Any) -> Any:
        ratio = x / y
        wrong = (np.abs(ratio) >= 2.0 ** np.finfo(ratio.dtype).nmant) | np.isinf(y)
        if not wrong.any():
            return exact(x, y)
        rest = rounding.fused(-np.trunc(ratio), y, x)
        carried = (rest != 0) & ((rest < 0) != (y < 0))
        parts = np.rint((x - rest) / y - carried), select(rest, rest + y * carried, y * 0)
        return select(wrong & np.isfinite(ratio), parts[part], exact(x, y))

    return divide


def _one_by_one(function: Function, on_error: Function = lambda *_: math.nan) -> Function:
    """For the few functions that `math` has and numpy lacks."""

    def guarded(*values: float) -> float:
        try:
            return float(function(*values))
        except (ValueError, OverflowError):
            return float(on_error(*values))

    each = np.frompyfunc(guarded, 2 if function is math.remainder else 1, 1)
    return lambda *values: np.array(each(*values), values[0].dtype)[()]


def _pick(position: Any, *items: Any) -> Any:
    if type(position) is not np.ndarray:
        return items[position] if 0 <= position < len(items) else items[0]
    chosen = items[0]
    for number, item in enumerate(items[1:], 1):
        chosen = np.where(position == number, item, chosen)
    return chosen


def _range_length(start: Any, stop: Any, step: Any) -> Any:
    if type(step) is not np.ndarray and step > 0:
        return (stop - start + (step - 1)) // step * (stop > start)
    return np.maximum(-((start - stop) // step), 0)


def _complex(real: Any, imaginary: Any) -> Any:
    number = np.empty(np.broadcast(real, imaginary).shape, f"c{2 * real.itemsize}")
    number.real, number.imag = real, imaginary
    return number[()]


_OPERATORS = "add sub mul truediv floordiv mod lshift rshift and_ or_ xor neg invert abs "
_COMPARISONS = "lt le gt ge eq ne"
_AS_IN_NUMPY = (
    "acos acosh asin asinh atan atan2 atanh cbrt ceil conjugate copysign cos cosh degrees exp "
    "exp2 expm1 fabs floor fmax fmin fmod hypot isfinite isinf isnan ldexp log log10 log1p log2 "
    "maximum minimum nextafter pow radians rint signbit sin sinh sqrt tan tanh trunc"
)

FUNCTIONS: dict[str, Function] = {
    **{name: getattr(operator, name) for name in (_OPERATORS + _COMPARISONS).split()},
    **{name: getattr(np, name) for name in _AS_IN_NUMPY.split()},
    **bits.FUNCTIONS,
    **reals.FUNCTIONS,
    **rounding.FUNCTIONS,
    "erf": _one_by_one(math.erf),
    "erfc": _one_by_one(math.erfc),
    "gamma": _one_by_one(math.gamma, lambda x: math.nan if x < 0 else math.copysign(math.inf, x)),
    "lgamma": _one_by_one(math.lgamma, lambda x: math.inf),
    "remainder": _one_by_one(math.remainder),
    "reciprocal": lambda x: 1 / x,
    "rsqrt": lambda x: x.dtype.type(1 / np.sqrt(np.float64(x))),
    "rcbrt": lambda x: x.dtype.type(1 / np.cbrt(np.float64(x))),
    "exp10": lambda x: x.dtype.type(10 ** np.float64(x)),
    "sinpi": lambda x: x.dtype.type(np.sin(np.pi * np.float64(x % 2)) * (x % 1 != 0)),
    "cospi": lambda x: x.dtype.type(np.cos(np.pi * np.float64(x % 2)) * (x % 1 != 0.5)),
    "normcdf": _one_by_one(lambda x: math.erfc(-x / math.sqrt(2)) / 2),
    "round": lambda x: np.trunc(x) + np.copysign(x.dtype.type(np.abs(np.modf(x)[0]) >= 0.5), x),
    "fdim": lambda x, y: np.maximum(x - y, 0),
    "saturate": lambda x: np.fmin(np.fmax(x, 0), 1),
    "mantissa": lambda x: np.frexp(x)[0],
    "exponent": lambda x: np.int32(np.frexp(x)[1]),
    "fraction": lambda x: np.modf(x)[0],
    "signed_floordiv": _signed_quotient,
    "real_floordiv": _real_division(operator.floordiv, 0),
    "real_mod": _real_division(operator.mod, 1),
    "integer_power": _integer_power,
    "real": lambda number: number.real,
    "imag": lambda number: number.imag,
    "complex": _complex,
    "select": select,
    "pick": _pick,
    "range_length": _range_length,
}
_DOUBLING = {"mul": (2, 1), "fma": (2, 1, 2), "truediv": (2, 1), "reciprocal": (0.5,)}
FUNCTIONS |= {
    f"{name}{way}_underflow": reals.underflow(FUNCTIONS[name + way], scales)
    for name, scales in _DOUBLING.items()
    for way in ("", "_down", "_up")
}
DIVISIONS = ("floordiv", "signed_floordiv", "mod", "truncdiv", "truncmod")  # of integers


def bitcaster(target: np.dtype) -> Function:
    return lambda value: value.view(target)
