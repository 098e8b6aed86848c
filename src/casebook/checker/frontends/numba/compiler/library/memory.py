"""Shared, local and constant arrays; atomics; cache hints; vectors; and the methods of arrays."""

import ast
import contextlib
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np

from casebook.checker.frontends.numba.compiler import (
    attributes,
    prelude,
    rules,
    subscripts,
)
from casebook.checker.frontends.numba.compiler.library.core import number
from casebook.checker.frontends.numba.compiler.library.registry import (
    Call,
    Entry,
    implements,
    method,
)
from casebook.checker.frontends.numba.compiler.rules import BOOL, INT32, INT64, REAL, UINT32, UINT64
from casebook.checker.frontends.numba.compiler.source import spelling
from casebook.checker.frontends.numba.compiler.values import (
    NONE,
    Array,
    Scalar,
    Static,
    Tuple,
    Value,
    Vector,
    describe,
    unwrapped,
)
from casebook.checker.ir import operations as ops
from casebook.checker.ir.program import Declaration
from casebook.model.trace import Space

_WHOLE_NUMBERS = (INT32, UINT32, INT64, UINT64)
_ATOMICS = {
    **dict.fromkeys(("add", "sub", "max", "min", "nanmax", "nanmin"), _WHOLE_NUMBERS + REAL),
    **dict.fromkeys(("and_", "or_", "xor", "exch", "cas"), _WHOLE_NUMBERS),
    **dict.fromkeys(("inc", "dec"), (UINT32, UINT64)),
}
_CONSTANT = (
    "Write the number, or name a global int. Arithmetic on a global, as in N + 1, must be done "
    "outside the kernel."
)
_ONE_AXIS = (
    "A shared array whose size is chosen at the launch has one axis, and the shape 0. Work out "
    "each index yourself, as in row * width + column."
)
_VECTOR_ALIASES = {
    **{"char": "i1", "short": "i2", "int": "i4", "long": "i8", "longlong": "i8", "float": "f4"},
    **{
        "uchar": "u1",
        "ushort": "u2",
        "uint": "u4",
        "ulong": "u8",
        "ulonglong": "u8",
        "double": "f8",
    },
}


def _dtype(call: Call, kind: Value) -> np.dtype:
    named = getattr(kind, "value", None)
    if isinstance(named, np.dtype):
        return named
    raise call.b.refusal(
        f"{call.name} needs a type such as float32, and is given {describe(kind)}",
        "Use a number type of numba's or numpy's. Python's own float and int will not do.",
    )


def _item_type_of(call: Call, kind: Value) -> np.dtype:
    """A declaration also takes any of numpy's spellings of a type, such as "f4"."""
    if not (isinstance(kind, Static) and isinstance(kind.value, str)):
        return _dtype(call, kind)
    with contextlib.suppress(TypeError, ValueError, SyntaxError):
        if (dtype := np.dtype(kind.value)) in rules.NUMBERS or dtype.names:
            return dtype
    raise call.b.refusal(f"{call.name} needs a type such as float32, and is given {kind.value!r}")


def _declare(space: Space) -> Entry:
    def entry(call: Call, shape: Value, dtype: Value, alignment: Value = NONE) -> Value:
        b = call.b
        sizes = shape.items if type(shape) is Tuple else (shape,)
        if not all(isinstance(n, Scalar) and n.literal and n.dtype != BOOL for n in sizes):
            dynamic = " For a size chosen at the launch, use 0 and give the launch the bytes."
            raise b.refusal(
                f"the size of a {space} array must be a constant, and this one is not",
                _CONSTANT + dynamic * (space == "shared"),
            )
        extent, item = tuple(map(b.known, sizes)), _item_type_of(call, dtype)
        is_dynamic = space == "shared" and len(extent) == 1 and extent[0] == 0
        if prod(extent) <= 0 and not is_dynamic:
            raise b.refusal(
                f"a {space} array cannot have the shape {extent}",
                _ONE_AXIS if space == "shared" and len(extent) > 1 else "",
            )
        # A shared array belongs to its function, and a local one to each call of it.
        calls_here = () if space == "shared" else tuple(b.callers)
        key = (call.node, extent, item, calls_here)
        if key not in b.declarations:
            identity = (call.node, extent, item)
            kept = (0,) if is_dynamic else extent
            region = b.fresh(INT64)
            b.declarations[key] = (
                region,
                Declaration(space, f"{space} array", item, kept, b.site, identity, call.scope.node),
            )
            b.unnamed[region.register] = key
        lengths = tuple(map(b.constant, extent))
        if is_dynamic:
            size = b.value(INT64, ops.Special, "dynamic")
            lengths = (b.compute("floordiv", INT64, size, b.constant(item.itemsize)),)
        place = b.declarations[key][0], b.constant(0), b.constant(0)
        return Array(item, "C", *place, lengths, subscripts.c_strides(b, lengths, item))

    return entry


implements("shared.array")(_declare("shared"))
implements("local.array")(_declare("local"))


@implements("const.array_like")
def _constant_array(call: Call, ndarray: Value) -> Value:
    return ndarray


def _item(call: Call, array: Value, index: Value) -> tuple[Array, list[Scalar], str | None]:
    """For a function whose first two arguments are an array and an index."""
    array, index = unwrapped(array), unwrapped(index)
    if type(array) is not Array:
        raise call.b.refusal(
            f"{call.name} needs an array and an index, and its first argument is {describe(array)}",
            "Pass the two apart, as in (array, i), and not array[i].",
        )
    given = index.items if type(index) is Tuple else (index,)
    if len(given) != len(array.shape) or (len(given) == 1 and type(index) is Tuple):
        raise call.b.refusal(
            f"{call.name} is given {describe(array)}, and {describe(index)} as its index",
            "Give a number for one axis, and a tuple for several.",
        )
    indices = [call.b.cast(number(call, each, "biuf"), INT64) for each in given]
    first = call.node.args[0] if isinstance(call.node, ast.Call) else None
    return array, indices, spelling(first) if first else None


def _atomic(call: Call, name: str, ary: Value, idx: Value, *values: Value) -> Value:
    array, indices, spelt = _item(call, ary, idx)
    if array.dtype not in _ATOMICS[name]:
        raise call.b.refusal(
            f"{call.name} does not take an array of {array.dtype}",
            f"It takes {', '.join(map(str, _ATOMICS[name]))}.",
        )
    return subscripts.atomic(call.b, name, array, indices, spelt, values)


def _atomic_entry(name: str) -> Entry:
    if name == "cas":
        return lambda call, ary, idx, old, val, /: _atomic(call, name, ary, idx, old, val)
    return lambda call, ary, idx, val, /: _atomic(call, name, ary, idx, val)


for _name in _ATOMICS:
    implements(f"atomic.{_name}")(_atomic_entry(_name))


@implements("atomic.compare_and_swap")
def _compare_and_swap(call: Call, ary: Value, old: Value, val: Value, /) -> Value:
    return _atomic(call, "cas", ary, call.b.constant(0), old, val)


def _hinted(call: Call, array: Value, index: Value) -> tuple[Array, Any, str | None]:
    target, indices, spelt = _item(call, array, index)
    if any(each.dtype.kind not in "iu" for each in unwrapped(index).scalars()):
        raise call.mismatch(array, index, advice="Its index must be an integer.")
    if target.dtype.kind not in "iuf":
        raise call.b.refusal(f"{call.name} does not take an array of {target.dtype}")
    return target, indices, spelt


@implements("ldca", "ldcg", "ldcs", "ldlu", "ldcv")
def _hinted_load(call: Call, array: Value, i: Value) -> Value:
    return subscripts.load(call.b, *_hinted(call, array, i))


@implements("stcg", "stcs", "stwb", "stwt")
def _hinted_store(call: Call, array: Value, i: Value, value: Value) -> Value:
    subscripts.store(call.b, *_hinted(call, array, i), value)
    return NONE


def _vector(dtype: np.dtype, count: int) -> Entry:
    def entry(call: Call, *parts: Value) -> Value:
        items = [i for part in parts for i in (part.items if isinstance(part, Vector) else [part])]
        if len(items) != count:
            raise call.b.refusal(f"{call.name} takes {count} numbers, and is given {len(items)}")
        return Vector(tuple(call.b.cast(item, dtype) for item in items), tuple("xyzw"[:count]))

    return entry


for _count in range(1, 5):
    for _item_type in rules.INTEGERS + REAL:
        implements(f"{_item_type}x{_count}")(_vector(_item_type, _count))
    for _name, _code in _VECTOR_ALIASES.items():
        implements(f"{_name}{_count}")(_vector(np.dtype(_code), _count))


def _array(call: Call, value: Value) -> Array:
    if type(value) is not Array:
        raise call.b.unmodelled(f"{call.name} on {describe(value)}")
    return value


@method("view")
def _view(call: Call, value: Value, dtype: Value, /) -> Value:
    b, item = call.b, _dtype(call, dtype)
    if isinstance(value, Scalar):
        if item.itemsize != value.dtype.itemsize:
            raise b.refusal(f"{describe(value)} cannot be viewed as {item}, which has another size")
        return b.bitcast(value, item)
    array = _array(call, value)
    if item.itemsize == array.dtype.itemsize:
        return replace(array, dtype=item)
    if array.layout == "F" or not array.shape:
        raise b.unmodelled("such a view of an array that is not in C order")
    old, new = b.constant(array.dtype.itemsize), b.constant(item.itemsize)
    size = b.compute("mul", INT64, array.shape[-1], old)
    uneven = b.cast(b.compute("mod", INT64, size, new), BOOL)
    spaced = b.compute("ne", BOOL, array.strides[-1], old)
    b.throw_if(
        b.compute("or_", BOOL, uneven, spaced), ValueError("new type not compatible with array")
    )
    shape = (*array.shape[:-1], b.compute("floordiv", INT64, size, new))
    return replace(array, dtype=item, shape=shape, strides=(*array.strides[:-1], new))


@method("reshape")
def _reshape(call: Call, value: Value, /, *shape: Value) -> Value:
    array = _array(call, value)
    if array.layout == "A":
        raise call.b.refusal("only a contiguous array can be reshaped")
    if array.layout == "F":
        raise call.b.unmodelled("reshaping an array in Fortran order")
    sizes = shape[0].items if len(shape) == 1 and isinstance(shape[0], Tuple) else shape
    return subscripts.reshaped(
        call.b, array, [call.b.cast(number(call, n, "iu"), INT64) for n in sizes]
    )


@method("fill")
def _fill(call: Call, array: Value, value: Value, /) -> Value:
    return call.inline(prelude.fill, _array(call, array), value)


@method("transpose")
def _transpose(call: Call, array: Value, /, *axes: Value) -> Value:
    if axes:
        raise call.b.unmodelled("an array's .transpose with arguments")
    return attributes.get(call.b, _array(call, array), "T", None)


@implements(np.size)
def _size(call: Call, array: Value, /) -> Value:
    return subscripts.size(call.b, _array(call, array))


@implements(np.shape)
def _shape(call: Call, array: Value, /) -> Value:
    return Tuple(_array(call, array).shape)
