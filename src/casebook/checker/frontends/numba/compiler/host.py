"""The host's objects as a kernel has them: arguments, and globals, which are frozen."""

import enum
import sys
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from types import FunctionType, ModuleType
from typing import Any, ClassVar, NamedTuple

import numpy as np

from casebook.checker.frontends.numba.compiler import rules
from casebook.checker.frontends.numba.compiler.builder import Builder
from casebook.checker.frontends.numba.compiler.values import (
    Array,
    ArrayType,
    ItemType,
    Record,
    RecordType,
    Scalar,
    Static,
    Tuple,
    TupleType,
    Value,
)
from casebook.checker.frontends.python.unmodelled import Unmodelled

MEMBER = enum.Enum  # the type of an enum's member, as an argument
_FOREIGN = ("__cuda_array_interface__", "__dlpack__")


class Signature(NamedTuple):
    """As given to `jit`. None stands for a type that is left to be inferred."""

    arguments: tuple[Hashable, ...]
    result: Hashable


@dataclass(eq=False)
class Jitted:
    """A function that may be called on the device."""

    builder: ClassVar[type[Builder]] = Builder

    py_func: FunctionType
    declared: Sequence[Signature] = ()
    inlined: bool = False  # before typing, so that its arguments' constants can drop branches


class OnDevice:
    """An array in the device's memory, which a kernel may name as a global."""

    shape: tuple[int, ...]
    dtype: np.dtype
    flags: Any


@dataclass
class Environment:
    """What a compilation needs to know of the program round it."""

    executed: list[str] = field(default_factory=list)  # texts given to `exec`
    overloads: dict[Any, list[Any]] = field(default_factory=dict)  # from numba.cuda.extending
    may_allocate: bool = False


def as_dtype(kind: Any) -> np.dtype | None:
    """The dtype for a number or record type, named in any of the ways that numba accepts."""
    if isinstance(kind, np.dtype):
        return kind
    if isinstance(kind, type):
        return np.dtype(kind) if issubclass(kind, np.number | np.bool_) else None
    types = sys.modules["numba"].types
    if isinstance(kind, types.Number | types.Boolean):
        return np.dtype(kind.name)
    return np.dtype(kind.dtype) if isinstance(kind, types.Record) else None


def as_number(value: Any) -> np.generic | None:
    if isinstance(value, enum.Enum):
        return as_number(value.value)
    if isinstance(value, np.generic):
        return value if value.dtype in rules.NUMBERS else None
    if isinstance(value, bool):
        return np.bool_(value)
    if isinstance(value, int):
        fits = -(2**63) <= value < 2**64
        return (np.int64 if value < 2**63 else np.uint64)(value) if fits else None
    if isinstance(value, float | complex):
        return np.float64(value) if isinstance(value, float) else np.complex128(value)
    return None


def array_type(array: np.ndarray | OnDevice, readonly: bool = False) -> ArrayType:
    layout = "C" if array.flags["C_CONTIGUOUS"] else "F" if array.flags["F_CONTIGUOUS"] else "A"
    return ArrayType(array.dtype, len(array.shape), layout, readonly)


def parameter(b: Builder, kind: Hashable) -> Value:
    """Registers for an argument. An array's are its region, start, shape and strides."""

    def register(dtype: np.dtype = rules.INT64) -> Scalar:
        scalar = b.fresh(dtype)
        b.parameters.append(scalar.register)
        return scalar

    match kind:
        case np.dtype():
            return register(kind)
        case TupleType():
            return Tuple(tuple(parameter(b, item) for item in kind.items), kind.fields)
        case RecordType():
            return Record(kind.dtype, "C", register(), register(), b.constant(0), (), ())
        case ArrayType():
            place = register(), register(), b.constant(0)
            shape, strides = (tuple(register() for _ in range(kind.ndim)) for _ in range(2))
            return Array(kind.dtype, kind.layout, *place, shape, strides, kind.readonly)
        case Static():
            return kind
    return replace(register(), member=enum.IntEnum)  # which allows all that an Enum does


def frozen(b: Builder, value: Any, name: str, literal: bool = True) -> Value:
    """A module's attribute is not `literal`: numba knows its type, and not its value."""
    if (number := as_number(value)) is not None:
        register = b.constant(number, number.dtype).register
        known = literal and type(value) in (int, bool)
        member = next((kind for kind in (enum.IntEnum, enum.Enum) if isinstance(value, kind)), None)
        return Scalar(number.dtype, register, known, literal, member)
    if isinstance(value, int):
        raise b.refusal(f"{value} does not fit in 64 bits")
    if isinstance(value, tuple):
        fields = getattr(value, "_fields", ())
        return Tuple(tuple(frozen(b, item, name, literal and not fields) for item in value), fields)
    if isinstance(value, OnDevice):
        b.variant("global", "a device array as a global")
    if isinstance(value, np.ndarray | OnDevice):
        if id(value) not in b.captured:
            constant = isinstance(value, np.ndarray)
            kept = value.copy() if isinstance(value, np.ndarray) else value
            b.captured[id(value)] = (name, kept), parameter(b, array_type(kept, constant))
        return b.captured[id(value)][1]
    if isinstance(value, Unmodelled):
        raise b.unmodelled(value._feature)
    if not isinstance(value, type | ModuleType) and any(hasattr(value, way) for way in _FOREIGN):
        raise b.unmodelled(f"another library's array as a global. Pass {name} as an argument")
    if isinstance(value, list | dict | set):
        raise b.refusal(
            f"{name} is a {type(value).__name__}, which a kernel cannot use",
            "Make it a tuple or a numpy array.",
        )
    if isinstance(value, np.dtype):
        return ItemType(value, name)
    dtype = as_dtype(value)
    return Static(value if dtype is None else np.dtype(dtype), name)
