"""Numbers that follow numba's typing.

A plain int is an int64 and a plain float a float64. numba widens integers to 64 bits before any
arithmetic, so the narrow signed types need almost no operators of their own.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

LOWEST, HIGHEST = -(2**63), 2**63 - 1
_ALL_BITS = 2**64 - 1
_single = memoryview(bytearray(4)).cast("f")  # storing here rounds to float32


def wrap(value: int) -> int:
    return (int(value) - LOWEST & _ALL_BITS) + LOWEST


class Integer(int):
    __slots__ = ()
    bits = 64

    # An unsigned divisor must have its turn, since it is made signed first.
    def __floordiv__(self, other: Any) -> Any:
        return int(self) // other

    def __mod__(self, other: Any) -> Any:
        return int(self) % other


class Unsigned(Integer):
    __slots__ = ()

    # These two act before widening.
    def __neg__(self) -> int:
        return UInt64(-int(self) % 2**self.bits)

    def __invert__(self) -> int:
        return UInt64(~int(self) % 2**self.bits)


def _sized(name: str, base: type[Integer], bits: int) -> Any:
    return type(name, (base,), {"__slots__": (), "bits": bits})


Int8, Int16, Int32 = (_sized(f"Int{bits}", Integer, bits) for bits in (8, 16, 32))
UInt8, UInt16, UInt32, UInt64 = (_sized(f"UInt{n}", Unsigned, n) for n in (8, 16, 32, 64))


class Float32(float):
    __slots__ = ()

    def __neg__(self) -> float:
        return Float32(float.__neg__(self))

    def __pos__(self) -> float:
        return self

    def __abs__(self) -> float:
        return Float32(float.__abs__(self))


def single(value: float) -> Float32:
    _single[0] = value
    return Float32(_single[0])


# With any other type, a float32 is widened.
KEEPS_SINGLE = frozenset({Float32, Int8, Int16, UInt8, UInt16, bool})


def _add_operator(kind: type, name: str, make: Callable[[bool], Any]) -> None:
    setattr(kind, f"__{name}__", make(False))
    setattr(kind, f"__r{name}__", make(True))


def _unsigned_operator(name: str) -> Callable[[bool], Any]:
    apply = getattr(operator, f"__{name}__")

    def make(reflected: bool) -> Any:
        def method(self: int, other: Any) -> Any:
            if not isinstance(other, int):
                return NotImplemented
            a, b = (other, self) if reflected else (self, other)
            if isinstance(other, Unsigned):
                return UInt64(apply(int(a), int(b)) & _ALL_BITS)
            return wrap(apply(wrap(a), wrap(b)))

        return method

    return make


def _single_operator(name: str) -> Callable[[bool], Any]:
    def make(reflected: bool) -> Any:
        exact = getattr(float, f"__r{name}__" if reflected else f"__{name}__")
        apply = getattr(operator, name)  # quicker, but only for plain numbers

        def method(self: float, other: Any) -> Any:
            if type(other) is Float32 and not reflected:
                _single[0] = apply(self.real, other.real)
                return Float32(_single[0])
            return single(exact(self, other)) if type(other) in KEEPS_SINGLE else exact(self, other)

        return method

    return make


for _name in ("add", "sub", "mul", "floordiv", "mod"):
    _add_operator(Unsigned, _name, _unsigned_operator(_name))
    _add_operator(Float32, _name, _single_operator(_name))
for _name in ("and", "or", "xor"):
    _add_operator(Unsigned, _name, _unsigned_operator(_name))
_add_operator(Float32, "truediv", _single_operator("truediv"))

# By dtype: the class of a value, unless it is the plain one.
CLASSES: dict[np.dtype, Any] = {
    np.dtype(kind.__name__.lower()): kind
    for kind in (Int8, Int16, Int32, UInt8, UInt16, UInt32, UInt64, Float32)
}
_DTYPES = {kind: dtype for dtype, kind in CLASSES.items()}


def dtype_of(value: Any) -> np.dtype:
    return _DTYPES.get(type(value)) or np.dtype(type(value))


def converter(dtype: np.dtype) -> Callable[[Any], Any]:
    """The cast to `dtype`. An integer wraps; a float is truncated, and saturates as on a GPU."""
    if dtype.kind == "b":
        return bool
    if dtype.kind == "f":
        return single if dtype.itemsize == 4 else float
    if dtype.kind == "c":
        return lambda value: complex(dtype.type(value))
    kind, lowest = CLASSES.get(dtype, int), int(np.iinfo(dtype).min)
    span = 2 ** (8 * dtype.itemsize)
    wide = np.iinfo(dtype if dtype.itemsize >= 4 else np.int32)
    floor, ceiling = int(wide.min), int(wide.max)

    def convert(value: Any) -> Any:
        if isinstance(value, float):
            value = 0 if math.isnan(value) else min(max(value, floor), ceiling)
        return kind((int(value) - lowest) % span + lowest)

    return convert


def from_host(value: Any) -> Any:
    """A Python or NumPy number as a kernel sees it."""
    if isinstance(value, np.generic):
        return CLASSES.get(value.dtype, lambda plain: plain)(value.item())
    return UInt64(value) if type(value) is int and value > HIGHEST else value
