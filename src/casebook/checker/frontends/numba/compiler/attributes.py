"""`owner.name`, for every kind of value."""

import enum
from dataclasses import dataclass, replace
from types import ModuleType

import numpy as np

from casebook.checker.frontends.numba.compiler import freezing, host, subscripts
from casebook.checker.frontends.numba.compiler.builder import Builder
from casebook.checker.frontends.numba.compiler.names import DeviceName
from casebook.checker.frontends.numba.compiler.rules import INT32, INT64
from casebook.checker.frontends.numba.compiler.values import (
    Array,
    Flat,
    ItemType,
    Range,
    Scalar,
    Static,
    Tuple,
    Value,
    describe,
    unwrapped,
)
from casebook.checker.ir import operations as ops

_DIMENSIONS = ("threadIdx", "blockIdx", "blockDim", "gridDim")


@dataclass(frozen=True)
class Method(Value):
    owner: Value
    name: str


def get(b: Builder, owner: Value, attribute: str, name: str | None) -> Value:
    owner = unwrapped(owner)
    found: Value | None = None
    match owner:
        case Static():
            return _of_static(b, owner, attribute)
        case Array():
            found = _of_array(b, owner, attribute, name)
        case Scalar():
            found = _of_number(b, owner, attribute)
        case Range() if attribute in ("start", "stop", "step"):
            found = owner.items[("start", "stop", "step").index(attribute)]
        case Tuple() if attribute in owner.fields:
            found = owner.items[owner.fields.index(attribute)]
    if found is not None:
        return found
    like = np.ndarray if isinstance(owner, Array) else tuple if isinstance(owner, Tuple) else int
    kinds = (like, np.generic) if like is int else (like,)
    if any(callable(getattr(kind, attribute, None)) for kind in kinds):
        return Method(owner, attribute)
    if like is np.ndarray and hasattr(like, attribute):
        raise b.unmodelled(f"this array's .{attribute}")
    raise b.refusal(f"{describe(owner)} has no attribute {attribute}")


def special(b: Builder, value: Value) -> Value:
    """`cuda.laneid` is read when it is named."""
    if isinstance(value, Static) and value.value == DeviceName("laneid"):
        return b.value(INT32, ops.Special, "laneid")
    return value


def _of_static(b: Builder, owner: Static, attribute: str) -> Value:
    thing, name = owner.value, f"{owner.name}.{attribute}"
    if isinstance(thing, DeviceName) and thing.name in _DIMENSIONS:
        if attribute not in ("x", "y", "z"):
            raise b.refusal(f"{thing.name} has x, y and z, and no {attribute}")
        return b.value(INT32, ops.Special, thing.name, "xyz".index(attribute))
    if isinstance(thing, np.dtype) and attribute == "type":
        return Static(thing, owner.name)
    if isinstance(thing, np.iinfo | np.finfo | enum.EnumMeta | ModuleType | DeviceName):
        if not hasattr(thing, attribute):
            raise b.refusal(f"{owner.name} has no attribute {attribute}")
        freezing.note(b, name, lambda: getattr(thing, attribute))
        return special(b, host.frozen(b, getattr(thing, attribute), name, literal=False))
    kind = thing if isinstance(thing, type) else type(thing)
    if kind.__module__.partition(".")[0] in ("numba", "numpy", "builtins", "casebook"):
        raise b.unmodelled(name)
    raise b.refusal(
        f"{owner.name} is a Python object, whose attributes a kernel cannot read",
        f"Pass {name} as an argument, or copy it to a global.",
    )


def _of_array(b: Builder, array: Array, attribute: str, name: str | None) -> Value | None:
    if attribute in (array.dtype.names or ()):
        return subscripts.get(b, array, Static(attribute), name)
    match attribute:
        case "shape":
            return Tuple(array.shape)
        case "strides":
            return Tuple(array.strides)
        case "size":
            return subscripts.size(b, array)
        case "ndim":
            return host.frozen(b, len(array.shape), attribute)
        case "itemsize":
            return b.constant(array.dtype.itemsize)
        case "nbytes":
            itemsize = b.constant(array.dtype.itemsize)
            return b.compute("mul", INT64, subscripts.size(b, array), itemsize)
        case "dtype":
            return ItemType(array.dtype, str(array.dtype))
        case "flat":
            return Flat((array,))
        case "T":
            flipped = {"C": "F", "F": "C"}.get(array.layout, "A")
            layout = flipped if len(array.shape) > 1 else array.layout
            return replace(
                array, shape=array.shape[::-1], strides=array.strides[::-1], layout=layout
            )
        case "real" | "imag" if array.dtype.kind == "c":
            half = array.dtype.itemsize // 2
            start = b.compute("add", INT64, array.start, b.constant(half * (attribute == "imag")))
            return replace(array, dtype=np.dtype(f"f{half}"), start=start, layout="A")
        case "real":
            return array
    return None


def _of_number(b: Builder, number: Scalar, attribute: str) -> Value | None:
    if attribute in ("real", "imag"):
        return b.compute(attribute, number.dtype.type(0).real.dtype, number)
    if attribute == "value" and number.member:
        return Scalar(number.dtype, number.register)
    return None
