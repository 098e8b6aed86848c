"""Indexing and slicing, of arrays, records and tuples."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from casebook.checker.frontends.numba.compiler import operators, rules
from casebook.checker.frontends.numba.compiler.builder import MEMBER_ADVICE, Builder, registers
from casebook.checker.frontends.numba.compiler.rules import BOOL, INT64
from casebook.checker.frontends.numba.compiler.values import (
    NONE,
    Array,
    Clash,
    Flat,
    Record,
    Scalar,
    Static,
    Tuple,
    Value,
    describe,
    join,
    type_of,
    unwrapped,
)
from casebook.checker.ir import operations as ops
from casebook.checker.ir.operations import AxisKind, Subscript


class Slice(Tuple):
    """Its start, stop and step, each a number or None."""


WHOLE = Slice((NONE, NONE, NONE))


def get(b: Builder, owner: Value, index: Value, name: str | None) -> Value:
    owner = unwrapped(owner)
    if type(owner) is Tuple:
        return _of_tuple(b, owner, unwrapped(index))
    if isinstance(owner, Static) and owner != NONE:
        raise b.unmodelled(f"indexing {describe(owner)}")
    if type(owner) is Array and index == Static(...):
        raise b.refusal("an array cannot be indexed with `...` alone", "Use `[:]`.")
    array, indices = target(b, owner, index, name)
    if is_item(array, indices):
        return load(b, array, indices, name)
    return part(b, array, indices, name)


def target(
    b: Builder, owner: Value, index: Value, name: str | None
) -> tuple[Array, list[Scalar | Slice]]:
    """The array, and for each of its axes an integer or a slice."""
    owner, index = unwrapped(owner), unwrapped(index)
    if isinstance(owner, Flat) and isinstance(array := owner.items[0], Array) and array.shape:
        first, *others = unravelled(b, array.shape, b.cast(_axis(b, index, name), INT64)).scalars()
        return array, [b.cast(first, rules.UINT64), *others]  # which does not count from the end
    if not isinstance(owner, Array):
        raise b.refusal(f"{name or 'this'} is {describe(owner)}, which cannot be indexed")
    if isinstance(owner, Record) and isinstance(position := b.known(index), int):
        index = Static((owner.dtype.names or ())[position])
    if isinstance(index, Static) and isinstance(index.value, str):
        owner, index = field(b, owner, index.value), Tuple(())
    given = [unwrapped(item) for item in index.items] if type(index) is Tuple else [index]
    rest = [WHOLE] * (len(owner.shape) - len(given))
    if (dots := Static(...)) in given:
        at = given.index(dots)
        given[at : at + 1], rest = [WHOLE] * (len(owner.shape) - len(given) + 1), []
    if NONE in given or any(isinstance(item, Array) for item in given):
        raise b.unmodelled("indexing with an array or with None")
    if len(given) > len(owner.shape):
        raise b.refusal(f"{name or 'this'} is {describe(owner)}, but is given {len(given)} indices")
    return owner, [_axis(b, item, name) for item in given + rest]


def is_item(array: Array, indices: Sequence[Value]) -> bool:
    return array.dtype.names is None and not any(isinstance(i, Slice) for i in indices)


def load(b: Builder, array: Array, indices: Sequence[Scalar | Slice], name: str | None) -> Scalar:
    address, result = _item(b, array, indices, name), b.fresh(array.dtype)
    b.emit(ops.Load, address, array.dtype, result.register)
    return result


def store(
    b: Builder, array: Array, indices: Sequence[Scalar | Slice], name: str | None, value: Value
) -> None:
    address = _item(b, array, indices, name, changed=True)
    b.emit(ops.Store, address, array.dtype, b.cast(value, array.dtype).register)


def atomic(
    b: Builder,
    function: str,
    array: Array,
    indices: Sequence[Scalar | Slice],
    name: str | None,
    values: Sequence[Value],
) -> Scalar:
    if array.readonly:  # numba compiles this, though it refuses a store
        raise b.unmodelled("an atomic on a global array's constant copy")
    function, address = b.as_atomic(function, _item(b, array, indices, name, changed=True))
    given, result = registers(b.cast(value, array.dtype) for value in values), b.fresh(array.dtype)
    b.emit(ops.Atomic, address, array.dtype, function, given, result.register)
    return result


def _item(
    b: Builder,
    array: Array,
    indices: Sequence[Scalar | Slice],
    name: str | None,
    changed: bool = False,
) -> Subscript:
    if array.dtype not in rules.NUMBERS:
        raise b.unmodelled(f"arrays of {array.dtype}")
    if changed and array.readonly:
        raise b.refusal(
            f"{name or 'this array'} is a global, which a kernel sees as a constant copy",
            "Pass the array as an argument.",
        )
    return _subscript(b, array, indices, name)


def _subscript(
    b: Builder, array: Array, indices: Sequence[Scalar | Slice], name: str | None
) -> Subscript:
    axes = []
    for index, size, stride in zip(indices, array.shape, array.strides, strict=True):
        number = b.constant(0) if isinstance(index, Slice) else b.cast(index, INT64)
        axes.append(ops.Axis(_kind(b, index), number.register, size.register, stride.register))
    region, start, bad_row = registers([array.region, array.start, array.bad_row])
    is_ours = b.line.file in b.library  # whose names the program has never seen
    return Subscript(region, start, bad_row, tuple(axes), None if is_ours else name)


def part(b: Builder, array: Array, indices: Sequence[Scalar | Slice], name: str | None) -> Array:
    """A row, a slice or a record. A bad index is a fault only once the part is read or written."""
    start, bad_row = array.start, array.bad_row
    if any(isinstance(index, Scalar) for index in indices):
        address, start, bad_row = (
            _subscript(b, array, indices, name),
            b.fresh(INT64),
            b.fresh(INT64),
        )
        b.emit(ops.Locate, address, array.dtype, start.register, bad_row.register)
    shape, strides = [], []
    for index, size, stride in zip(indices, array.shape, array.strides, strict=True):
        if isinstance(index, Slice):
            first, length, step = _bounds(b, index, size)
            if b.known(first) != 0:
                start = b.compute("add", INT64, start, b.compute("mul", INT64, first, stride))
            shape.append(length)
            strides.append(b.compute("mul", INT64, stride, step))
    kind = Record if array.dtype.names and not shape else Array
    place = array.region, start, bad_row, tuple(shape), tuple(strides)
    return kind(array.dtype, _layout(array, indices), *place, array.readonly)


def field(b: Builder, array: Array, name: str) -> Array:
    if name not in (array.dtype.fields or ()):
        raise b.refusal(f"{describe(array)} has no field {name}")
    dtype, offset = array.dtype.fields[name][:2]  # type: ignore[index]
    start = b.compute("add", INT64, array.start, b.constant(offset))
    inner = tuple(map(b.constant, dtype.shape))
    shape, strides = array.shape + inner, array.strides + c_strides(b, inner, dtype.base)
    layout = "A" if array.shape else "C"
    place = array.region, start, array.bad_row
    return Array(dtype.base, layout, *place, shape, strides, array.readonly)


def c_strides(b: Builder, shape: Sequence[Scalar], dtype: np.dtype) -> tuple[Scalar, ...]:
    strides = [b.constant(dtype.itemsize)]
    for length in reversed(shape):
        strides.insert(0, b.compute("mul", INT64, strides[0], length))
    return tuple(strides[1:])


def size(b: Builder, array: Array) -> Scalar:
    return product(b, array.shape)


def product(b: Builder, shape: Sequence[Scalar]) -> Scalar:
    return reduce(lambda so_far, n: b.compute("mul", INT64, so_far, n), shape, b.constant(1))


def unravelled(b: Builder, shape: Sequence[Scalar], position: Scalar) -> Tuple:
    index: list[Value] = []
    for length in reversed(shape[1:]):
        index.insert(0, b.compute("mod", INT64, position, length))
        position = b.compute("floordiv", INT64, position, length)
    return Tuple((position, *index)[: len(shape)])


def require_alike(b: Builder, items: Tuple, done: str) -> None:
    if items.items[1:] and all(isinstance(item, Static) for item in items.items):
        raise b.unmodelled(f"a tuple of strings, functions or types that is {done}")
    for item in items.items[1:]:
        if type_of(item) != type_of(items.items[0]):
            raise b.refusal(
                f"a tuple that holds {describe(items.items[0])} and {describe(item)} cannot be "
                f"{done}",
                "Cast its items to one type.",
            )


def pick(b: Builder, items: Tuple, position: Scalar) -> Value:
    """The item of a tuple that is chosen while the kernel runs."""
    if not items.items or isinstance(reduce(join, items.items), Clash):
        raise b.unmodelled("choosing among the items of this tuple")
    columns = zip(*(item.scalars() for item in items.items), strict=True)
    return items.items[0].map(
        lambda first: b.value(
            first.dtype, ops.Compute, "pick", registers([position, *next(columns)])
        )
    )


def _of_tuple(b: Builder, items: Tuple, index: Value) -> Value:
    if isinstance(index, Slice):
        bounds = [b.known(each) for each in index.items]
        if bounds.count(None) > index.items.count(NONE):
            raise b.refusal("a tuple can be sliced only by constants")
        return Tuple(items.items[slice(*bounds)])
    number = _axis(b, index, "a tuple")
    assert isinstance(number, Scalar)
    count = len(items.items)
    if (position := b.known(number)) is not None:
        if -count <= position < count:
            return items.items[position]
        if number.literal:
            raise b.refusal(f"{describe(items)} has no item {position}")
    require_alike(b, items, "indexed by a variable")
    wrapped = _wrapped(b, b.cast(number, INT64), b.constant(count))
    outside = b.compute("ge", BOOL, b.cast(wrapped, rules.UINT64), b.constant(count, rules.UINT64))
    b.throw_if(outside, IndexError("tuple index out of range"))
    return pick(b, items, wrapped)


def _axis(b: Builder, index: Value, name: str | None) -> Scalar | Slice:
    match index:
        case Slice() | Scalar(dtype=np.dtype(kind="i" | "u"), member=None):
            return index
        case Scalar(member=None):
            advice = "Turn it into 0 or 1 with int()." if index.dtype == BOOL else operators.UNIFIED
        case _:
            advice = MEMBER_ADVICE * isinstance(index, Scalar)
    raise b.refusal(
        f"{name or 'an array'} is indexed with {describe(index)}, which is not an integer", advice
    )


def _kind(b: Builder, index: Scalar | Slice) -> AxisKind:
    if isinstance(index, Slice):
        return "whole"
    if index.dtype.kind == "u":
        return "unsigned"
    return "signed" if b.known(index) is None else "constant"


def _wrapped(b: Builder, index: Scalar, length: Scalar) -> Scalar:
    negative = b.compute("lt", BOOL, index, b.constant(0))
    if b.known(negative) is False:
        return index
    return b.compute("select", INT64, negative, b.compute("add", INT64, index, length), index)


def _bounds(b: Builder, chosen: Slice, length: Scalar) -> tuple[Scalar, Scalar, Scalar]:
    """The first index, the count and the step, as Python clips them."""
    zero, one = b.constant(0), b.constant(1)
    if chosen == WHOLE:
        return zero, length, one
    start, stop, step = (None if each == NONE else b.cast(each, INT64) for each in chosen.items)
    step = step or one
    b.throw_if(b.compute("eq", BOOL, step, zero), ValueError("slice step cannot be zero"))
    back = b.compute("lt", BOOL, step, zero)
    low = b.compute("neg", INT64, b.cast(back, INT64))
    high = b.compute("add", INT64, length, low)

    def clipped(bound: Scalar | None, forwards: Scalar, backwards: Scalar) -> Scalar:
        if bound is None:
            return b.compute("select", INT64, back, backwards, forwards)
        at_least = b.compute("fmax", INT64, _wrapped(b, bound, length), low)
        return b.compute("fmin", INT64, at_least, high)

    first, end = clipped(start, low, high), clipped(stop, high, low)
    return first, b.compute("range_length", INT64, first, end, step), step


def _layout(array: Array, indices: Sequence[Scalar | Slice]) -> str:
    """Contiguous only if the outermost axis kept has no step, and those inside it are whole."""
    outermost_first = indices[::-1] if array.layout == "F" else indices
    kept = [at for at, index in enumerate(outermost_first) if isinstance(index, Slice)]
    if not kept:
        return "C"
    outer, *inner = outermost_first[kept[0] :]
    dense = isinstance(outer, Slice) and outer.items[2] == NONE and all(i == WHOLE for i in inner)
    if not dense or array.layout == "A":
        return "A"
    return array.layout if inner else "C"


def reshaped(b: Builder, array: Array, shape: Sequence[Scalar]) -> Array:
    """One length may be -1, for what is left."""
    total = size(b, array)
    given = b.compute("abs", INT64, size(b, replace(array, shape=tuple(shape))))
    rest = b.compute("floordiv", INT64, total, given)
    lengths = tuple(
        b.compute("select", INT64, b.compute("lt", BOOL, n, b.constant(0)), rest, n) for n in shape
    )
    result = replace(array, shape=lengths, strides=c_strides(b, lengths, array.dtype))
    changed = b.compute("ne", BOOL, size(b, result), total)
    b.throw_if(changed, ValueError("total size of new array must be unchanged"))
    return result
