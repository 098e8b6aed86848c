"""`array[index]`. A plain index gives a view, even of one item. An array of indices wraps."""

import operator
from typing import Any, NamedTuple

import numpy as np

from casebook.checker.frontends.cupy.api import creation, marks, work
from casebook.checker.frontends.cupy.api.arrays import adopted, ndarray
from casebook.checker.frontends.cupy.api.marks import Call, Flaws
from casebook.checker.frontends.python import ambient
from casebook.checker.frontends.python.host_arrays import plain
from casebook.checker.sightings import Item


class _Index(NamedTuple):
    parts: tuple[Any, ...]  # as numpy takes them
    arrays: list[ndarray]  # of integers, on the device
    is_plain: bool


def _parsed(array: ndarray, index: Any) -> _Index:
    given = [_part(each) for each in (index if isinstance(index, tuple) else (index,))]
    parts, axis = list(marks.items_of(given)), 0
    widths = [_axes_taken(part) for part in parts]
    for at, part in enumerate(parts):
        if isinstance(part, np.ndarray) and part.dtype.kind in "iu" and axis < array.ndim:
            if array.shape[axis]:
                parts[at] = np.asarray(part.astype(np.int64) % array.shape[axis])
        elif isinstance(given[at], ndarray):
            work.steer_by(given[at])
        axis += array.ndim - sum(widths) if part is ... else widths[at]
    is_plain = not any(isinstance(part, np.ndarray) for part in parts)
    ellipsis = [...] * (not any(part is ... for part in parts))
    integers = [each for each in given if isinstance(each, ndarray) and each.dtype != bool]
    return _Index((*parts, *ellipsis), integers, is_plain)


def _part(part: Any) -> Any:
    if isinstance(part, slice):  # CuPy takes `int` of each, so a sum's result will do
        ends = part.start, part.stop, part.step
        return slice(*(end if end is None else int(end) for end in ends))
    if isinstance(part, list | tuple) and next(marks.leaves(part, ndarray), None) is not None:
        return creation.array(part)
    if isinstance(part, list | tuple | range | bool | np.bool_):
        return np.array(part, None if np.size(part) else np.int64)
    return int(part) if isinstance(part, float) else plain(adopted(part))


def _axes_taken(part: Any) -> int:
    if isinstance(part, np.ndarray) and part.dtype == bool:
        return part.ndim
    return int(part is not None and part is not ...)


def getitem(array: ndarray, index: Any) -> ndarray:
    if isinstance(index, str):
        return array._derived(array._items[index])
    parts, integers, is_plain = _parsed(array, index)
    values = array._items[parts]
    if is_plain:
        return array._derived(values)

    def picked(_: Call, flaws: Flaws) -> Any:
        return flaws(array)[parts] | _misled(array, parts, integers, flaws)

    flawed = work.flaws_of(Call(operator.getitem, (array, integers), {}), picked)
    reads = [(array, parts), *((each, None) for each in integers)]
    return work.store("CuPy's indexing", work.room_for(values), values, reads, flawed)


def _misled(array: ndarray, parts: Any, integers: list[ndarray], flaws: Flaws) -> Any:
    """The picked items whose index is itself flawed."""
    if len(integers) == 1 and isinstance(parts[0], np.ndarray) and parts[1:] == (...,):
        return flaws(integers[0])[(..., *[None] * (array.ndim - 1))]
    return any(flaws(each).any() for each in integers)


def setitem(array: ndarray, index: Any, value: Any) -> None:
    if isinstance(value := adopted(value), ndarray):
        ones = next((axis for axis, size in enumerate(value.shape) if size != 1), value.ndim)
        value = value._derived(value._items.reshape(value.shape[ones:]))
    if isinstance(index, str):
        array, index = getitem(array, index), ...
    if not (parsed := _parsed(array, index)).is_plain:
        _scatter(array, parsed, value, None)
    elif isinstance(value, ndarray):
        creation.assign("CuPy's assignment", array._derived(array._items[parsed.parts]), value)
    else:
        creation.fill(array._derived(array._items[parsed.parts]), value)


def update_at(ufunc: np.ufunc, array: ndarray, index: Any, value: Any) -> None:
    _scatter(array, _parsed(array, index), value, ufunc)


def _scatter(array: ndarray, index: _Index, value: Any, ufunc: np.ufunc | None) -> None:
    source, parts = creation.asarray(value, array.dtype), index.parts
    for each in index.arrays:
        if marks.unwritten(each).any() or marks.unknown(each).any():
            work.steer_by(each)  # no item of the result could stand for a store gone astray
    values = np.broadcast_to(source._items, array._items[parts].shape)

    def stored(_: Call, flaws: Flaws) -> Any:
        return flaws(source) | flaws(array)[parts] if ufunc else flaws(source)

    flawed = work.flaws_of(Call(operator.setitem, (source, *[array] * bool(ufunc)), {}), stored)
    if ufunc:
        with work.silently():
            ufunc.at(updated := array._items.copy(), parts, values)
        values = updated[parts]
    elif source.size > 1 and not np.any(flawed.unwritten | flawed.unknown):
        values = _one_value_each(array, parts, values)
    reads = [(each, None) for each in (source, *index.arrays)]
    with work.queued("CuPy's assignment", reads, [(array, parts)]):
        work.put(array, values, flawed, parts)


def _one_value_each(array: ndarray, parts: Any, values: np.ndarray) -> np.ndarray:
    """A thread stores each value, so of those that go to one item, any may be kept.

    An H100 kept the first.
    """
    (last := np.empty_like(array._items))[parts] = values
    kept = last[parts]
    if (lost := (kept != values) & ((kept == kept) | (values == values))).any():
        at = np.unravel_index(np.argmax(lost), lost.shape)
        offsets = array._view.offsets()[parts]
        item = Item.at(array._view.allocation, int(offsets[at]))
        ambient.session().findings.report(
            "order-dependent",
            "warning",
            ambient.caller_site(),
            f"this assigns both {values[at]!s} and {kept[at]!s} to {item}, and a GPU keeps either",
            "An index is repeated. numpy keeps the last value, and CuPy makes no promise. Remove "
            "the repeats, or combine the values with `cupy.add.at` or `cupy.maximum.at`.",
            item=item,
        )
        _, firsts, places = np.unique(offsets, return_index=True, return_inverse=True)
        return values.ravel()[firsts][places].reshape(values.shape)
    return values


def take(a: Any, indices: Any, axis: int | None = None, out: Any = None) -> Any:
    if not isinstance(a, ndarray):
        return a.take(indices, axis, out)
    if axis is None:
        a, axis = a.ravel(), 0
    axis = np.lib.array_utils.normalize_axis_index(axis, a.ndim)
    taken = getitem(a, (*[slice(None)] * axis, creation.asarray(indices, np.int64)))
    return taken if out is None else creation.assign("cupy.take", out, taken)


def put(a: ndarray, ind: Any, v: Any, mode: str = "wrap") -> None:
    if not isinstance(a, ndarray):
        raise TypeError(f"cupy.put needs CuPy's array, and got {type(a)}")
    flat = np.ravel_multi_index([creation.asnumpy(ind).ravel()], [a.size], mode)  # type: ignore[call-overload]
    values = take(creation.asarray(v), np.arange(len(flat)))
    setitem(a, np.unravel_index(flat, a.shape), values)
