"""The built-in functions, `math` and casts, as a kernel has them."""

import cmath
import math
from collections.abc import Callable, Iterator
from functools import cache, reduce
from typing import Any

import numpy as np

from casebook.checker.language import operators, scalars
from casebook.checker.language.doubt import Doubt, spreads
from casebook.checker.language.operators import ieee, like
from casebook.checker.language.scalars import Float32, Int32, single
from casebook.checker.state import NotModelled, now


class Cast:
    """A number type, whether it was named through numba, through NumPy or as `array.dtype`."""

    def __init__(self, dtype: np.dtype) -> None:
        self.dtype = dtype
        self.type = self
        self._convert = scalars.converter(dtype)

    def __call__(self, value: Any, *imaginary: Any) -> Any:
        if self.dtype == np.float16:
            raise NotModelled("float16")
        if value.__class__ is Doubt:
            return Doubt(self._convert(value.value), value.on_use)
        return self._convert(complex(value, *imaginary) if imaginary else value)


cast = cache(Cast)


def _real(exact: Callable[..., Any], fallback: Callable[..., Any]) -> Callable[..., Any]:
    """A function of floats, which gives a float32 if all its arguments are."""

    @spreads
    def function(*values: Any) -> float:
        try:
            result = float(exact(*values))
        except (ValueError, OverflowError):
            result = ieee(fallback, *values)
        for value in values:
            if value.__class__ is not Float32:
                return result
        return single(result)

    return function


def _overflowed(*_: float) -> float:
    return math.inf


def _undefined(*_: float) -> float:
    return math.nan


@spreads
def _frexp(x: float) -> tuple[float, int]:
    fraction, exponent = math.frexp(x)
    return like(x * 1.0 if isinstance(x, int) else x, fraction), Int32(exponent)


_NUMPY_NAMES = {"pow": "power"} | {
    f"a{name}": f"arc{name}" for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")
}
_REAL = (
    "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh degrees exp exp2 expm1 "
    "fabs floor fmod hypot log log10 log1p log2 nextafter radians sin sinh sqrt tan tanh trunc"
)
MATH: dict[str, Any] = {
    **{
        name: _real(getattr(math, name), getattr(np, _NUMPY_NAMES.get(name, name)))
        for name in _REAL.split()
    },
    **{name: _real(getattr(math, name), _overflowed) for name in ("gamma", "lgamma")},
    **{name: _real(getattr(math, name), _undefined) for name in ("erf", "erfc", "remainder")},
    **{name: spreads(getattr(math, name)) for name in ("isnan", "isinf", "isfinite")},
    "pow": spreads(lambda a, b: operators.power(a if isinstance(a, float) else float(a), b)),
    "ldexp": spreads(lambda x, e: like(x, ieee(lambda a, b: np.ldexp(a, int(b)), x, e))),
    "modf": spreads(lambda x: tuple(like(x, part) for part in math.modf(x))),
    "frexp": _frexp,
}


def _extreme(better: Callable[[Any, Any], bool]) -> Callable[..., Any]:
    @spreads
    def of_two(a: Any, b: Any) -> Any:
        best = b if a != a or better(b, a) else a  # as fmin and fmax, a NaN loses
        return best if a.__class__ is b.__class__ else like(a * b, best)

    return lambda *values: reduce(of_two, values[0] if len(values) == 1 else values)


@spreads
def _round(value: Any, digits: int | None = None) -> Any:
    if digits is None:
        return cast(np.dtype(np.int64))(round(value) if math.isfinite(value) else value)
    return like(value, round(value, digits))


@spreads
def _integer(value: Any) -> int:
    return value if type(value) is int else cast(np.dtype(np.int64))(value)


def _range(*bounds: Any) -> Any:
    numbers = range(*bounds)
    steps = now.session.options.steps
    if numbers[steps:]:
        return _counted(numbers)
    now.scheduler.steps += len(numbers[:64])  # no more, since it may break out early
    return numbers


def _counted(numbers: range) -> Iterator[int]:
    """A range so long that it is likely to be an endless loop."""
    for number in numbers:
        now.scheduler.tick()
        yield number


def _print(*values: Any) -> None:
    plain = (value.value if isinstance(value, Doubt) else value for value in values)
    print(*(f"{value:f}" if isinstance(value, float) else value for value in plain))


BUILTINS: dict[str, Any] = {
    "abs": abs,
    "bool": spreads(bool),
    "complex": spreads(complex),
    "divmod": lambda a, b: (operators.floor_divide(a, b), operators.remainder(a, b)),
    "enumerate": enumerate,
    "float": spreads(lambda value: value if isinstance(value, float) else float(value)),
    "int": _integer,
    "len": len,
    "max": _extreme(lambda a, b: a > b),
    "min": _extreme(lambda a, b: a < b),
    "pow": operators.power,
    "print": _print,
    "range": _range,
    "round": _round,
    "zip": zip,
}

# What each function of the host becomes in a kernel, under whatever name it was imported.
REPLACEMENTS: dict[Any, Any] = {
    **{getattr(math, name): function for name, function in MATH.items()},
    **{f: spreads(f) for name, f in vars(cmath).items() if callable(f) and name[0] != "_"},
    **{
        getattr(np, _NUMPY_NAMES.get(name, name)): MATH[name]
        for name in (*_REAL.split(), "isnan", "isinf", "isfinite")
    },
    np.abs: abs,
    np.minimum: BUILTINS["min"],
    np.maximum: BUILTINS["max"],
}
