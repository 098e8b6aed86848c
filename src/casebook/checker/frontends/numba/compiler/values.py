"""What an expression is while a kernel compiles. Only scalars live in registers."""

import enum
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from casebook.checker.frontends.numba.compiler import rules

FRESH = -1  # the register of a scalar that paths disagree on, until it is given one


class Value:
    """Frozen, so that two paths can be compared."""

    def map(self, change: "Callable[[Scalar], Scalar]") -> "Value":
        """The same shape, with each of its scalars changed."""
        return self

    def scalars(self) -> "list[Scalar]":
        found: list[Scalar] = []
        self.map(lambda scalar: found.append(scalar) or scalar)  # type: ignore[func-returns-value]
        return found


@dataclass(frozen=True)
class Scalar(Value):
    dtype: np.dtype
    register: int
    literal: bool = False  # numba knows its value while typing, so it can size an array
    fixed: bool = False  # numba drops a branch that it rules out, before typing
    member: type[enum.Enum] | None = None  # IntEnum or Enum, if it is a member of one
    prunes: bool = False  # a branch on it is dropped too, but not one on what is made from it

    def map(self, change: "Callable[[Scalar], Scalar]") -> "Scalar":
        return change(self)


@dataclass(frozen=True)
class Tuple(Value):
    items: tuple[Value, ...]
    fields: tuple[str, ...] = ()  # of a named tuple, or a vector

    def map(self, change: Callable[[Scalar], Scalar]) -> "Tuple":
        return replace(self, items=tuple(item.map(change) for item in self.items))


class Vector(Tuple):
    """Such as a float32x4."""


class Range(Tuple):
    """Its start, stop and step."""


class Flat(Tuple):
    """An array, to be walked in C order."""


@dataclass(frozen=True)
class Array(Value):
    dtype: np.dtype
    layout: str  # "C", "F", or "A" for any
    region: Scalar
    start: Scalar  # in bytes
    bad_row: Scalar  # not 0 if this is a row that its array does not have
    shape: tuple[Scalar, ...]
    strides: tuple[Scalar, ...]
    readonly: bool = False

    def map(self, change: Callable[[Scalar], Scalar]) -> "Array":
        place = change(self.region), change(self.start), change(self.bad_row)
        shape, strides = tuple(map(change, self.shape)), tuple(map(change, self.strides))
        return type(self)(self.dtype, self.layout, *place, shape, strides, self.readonly)


class Record(Array):
    """One item of a structured array. Nothing is read until a field is."""


@dataclass(frozen=True)
class Maybe(Value):
    """A value on some paths, and None on others."""

    value: Value
    present: Scalar

    def map(self, change: Callable[[Scalar], Scalar]) -> "Maybe":
        return Maybe(self.value.map(change), change(self.present))


@dataclass(frozen=True, eq=False)
class Static(Value):
    """Known when compiling: a module, a function, a type, text or None."""

    value: Any
    name: str = ""  # as the source spells it

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Static):
            return False
        comparable = type(self.value) is type(other.value) and isinstance(self.value, str)
        return self.value is other.value or (comparable and self.value == other.value)

    def __hash__(self) -> int:
        return hash(type(self.value))


class ItemType(Static):
    """A `.dtype` or a `np.dtype`. It names a type as `float32` does, but cannot be called."""


@dataclass(frozen=True)
class Clash(Value):
    """A variable whose paths give it types that do not unify. Only using it is refused."""

    first: Value
    second: Value


NONE = Static(None)
UNSET = Value()  # a variable that nothing has assigned


class ArrayType(NamedTuple):
    dtype: np.dtype
    ndim: int
    layout: str
    readonly: bool = False


class RecordType(NamedTuple):
    dtype: np.dtype


@dataclass(frozen=True)
class TupleType:
    items: tuple[Hashable, ...]
    fields: tuple[str, ...] = ()


def type_of(value: Value) -> Hashable:
    """A dtype for a scalar, one of the three types above, or the value itself."""
    match value:
        case Scalar():
            return value.dtype
        case Record():
            return RecordType(value.dtype)
        case Array():
            return ArrayType(value.dtype, len(value.shape), value.layout, value.readonly)
        case Tuple():
            return TupleType(tuple(map(type_of, value.items)), value.fields)
        case Maybe():
            return Maybe, type_of(value.value)
    return value


def describe(value: Value) -> str:
    """With its article, for a message."""
    match value:
        case Scalar() if value.member:
            return f"a member of an {value.member.__name__}"
        case Scalar():
            name = "boolean" if value.dtype == rules.BOOL else value.dtype.name
        case Record():
            name = "record"
        case Array():
            name = f"{len(value.shape)}-D array of {value.dtype}"
        case Vector() | Range():
            name = type(value).__name__.lower()
        case Tuple() if type(value) is not Tuple:
            name = "iterator"
        case Tuple():
            name = f"tuple of {len(value.items)}"
        case Maybe():
            return f"{describe(value.value)} or None"
        case Static(value=None):
            return "None"
        case Static(value=str()):
            name = "string"
        case _:
            return getattr(value, "name", "") or "an object"
    return f"{'an' if name[0] == 'i' else 'a'} {name}"


def computed(value: Value) -> Value:
    """The same numbers, which numba no longer takes for constants when it drops branches."""
    return value.map(lambda scalar: replace(scalar, fixed=False, prunes=False))


def varying(value: Value) -> Value:
    """The same type, in registers yet to be chosen."""
    return value.map(lambda scalar: Scalar(scalar.dtype, FRESH, member=scalar.member))


def join(first: Value, second: Value) -> Value:
    """What a variable is where two paths meet. Scalars that they disagree on are FRESH."""
    if first is second or first == second:
        return first
    for one, other in ((first, second), (second, first)):
        if isinstance(one, Clash):
            return one
        if one is UNSET:
            return varying(other)
    if any(isinstance(each, Maybe) or each == NONE for each in (first, second)):
        inner = join(*(UNSET if each == NONE else unwrapped(each) for each in (first, second)))
        return inner if isinstance(inner, Clash) else Maybe(inner, Scalar(rules.BOOL, FRESH))
    joined = _join_alike(first, second) if type(first) is type(second) else None
    return Clash(first, second) if joined is None else joined


def unwrapped(value: Value) -> Value:
    return value.value if isinstance(value, Maybe) else value


def _join_alike(first: Any, second: Any) -> Value | None:
    if isinstance(first, Scalar):
        member = first.member if first.member is second.member else None
        if first.register == second.register != FRESH:
            return Scalar(first.dtype, first.register, first.literal and second.literal)
        return Scalar(rules.unify(first.dtype, second.dtype), FRESH, member=member)
    if isinstance(first, Tuple) and len(first.items) == len(second.items):
        items = tuple(map(join, first.items, second.items))
        whole = first.fields == second.fields and not any(isinstance(i, Clash) for i in items)
        return replace(first, items=items) if whole else None
    if isinstance(first, Array) and type_of(first)[:2] == type_of(second)[:2]:  # type: ignore[index]
        others: Iterator[Scalar] = iter(second.scalars())
        joined = first.map(lambda scalar: join(scalar, next(others)))  # type: ignore[arg-type, return-value]
        layout = first.layout if first.layout == second.layout else "A"
        return replace(joined, layout=layout, readonly=first.readonly or second.readonly)
    return None
