"""Loads, stores and atomics: each is checked, and then carried out even if it is at fault."""

import struct
from collections.abc import Callable
from typing import Any

from casebook.checker.checks import bounds, races, uninitialized
from casebook.checker.language.doubt import Doubt
from casebook.checker.language.scalars import UInt64, wrap
from casebook.checker.memory import UNKNOWN, WRITTEN
from casebook.checker.state import NotModelled, Site, caller_site, now
from casebook.checker.view import View


def load(array: Any, index: Any, site: Site) -> Any:
    if type(array) is not View:
        return _load_from_other(array, index, site)
    # The usual indices are worked out in line: a call here would cost a fifth of a check's time.
    if type(index) is int and 0 <= index < array.length:
        at = array.start + index * array.step
    elif (
        type(index) is tuple
        and len(index) == 2
        and type(row := index[0]) is int is type(column := index[1])
        and 0 <= row < array.rows
        and 0 <= column < array.columns
    ):
        at = array.start + row * array.step + column * array.column_step
    elif (at := _locate(array, index, site)).__class__ is not int:
        return _load_view(at, site)
    shadow, unpack, typed = array.shadow, array.unpack, array.typed
    if shadow is not None and at in shadow.settled:
        known_site, known_unpack, value, readers = shadow.settled[at]
        if known_site is site and known_unpack is unpack and len(readers) < races.MOST_READERS:
            readers.append(now.thread.stamp)
            return value
    (value,) = unpack(array.data, at)
    if typed:
        value = typed(value)
    if shadow is not None and (conflicts := shadow.read(at, site, now.thread)):
        races.report(conflicts, "read", array, at, site, False)
    if array.marks[at] != WRITTEN:
        value = _unwritten(value, array, at, site)
    elif shadow is not None and not (shadow.writes or shadow.atomics or now.observer):
        readers = shadow.reads[site][at]
        if type(readers) is list:
            shadow.settled[at] = (site, unpack, value, readers)
    if now.observer:
        now.observer("read", array, at, value, site)
    return value


def store(value: Any, array: Any, index: Any, site: Site) -> None:
    if type(array) is not View:
        return _store_to_other(value, array, index, site)
    if type(index) is int and 0 <= index < array.length:
        at = array.start + index * array.step
    elif (at := _locate(array, index, site)).__class__ is not int:
        return _store_view(value, at, site)
    marks = array.written
    if value.__class__ is Doubt:
        value, marks = _to_store(value, array, site)
    if array.shadow:
        if conflicts := array.shadow.write(at, site, now.thread):
            if array.marks[at] != WRITTEN:
                uninitialized.excuse(array, at)
            old, new = array.unpack(array.data, at)[0], array.convert(value)
            races.report(
                conflicts, "write", array, at, site, old == new or (old != old and new != new)
            )
    elif array.allocation.space == "const":
        raise TypeError(f"{site.name} is in constant memory, which a kernel cannot change")
    try:
        array.pack(array.data, at, value)
    except (struct.error, OverflowError):
        array.pack(array.data, at, array.convert(value))
    array.marks[at : at + array.itemsize] = marks
    if now.observer:
        now.observer("write", array, at, array.convert(value), site)
    return None


def update(array: Any, index: Any, change: Callable[[Any], Any], operation: str) -> Any:
    """An atomic: replace the item with `change(item)`, and return what it was."""
    site = caller_site()
    if not isinstance(array, View) or array.shadow is None:
        raise TypeError("an atomic needs an array in global or shared memory")
    at = _locate(array, index, site)
    if isinstance(at, View):
        if at.ndim or not at.stray:
            raise TypeError(f"an atomic needs one index for each of the array's {array.ndim} axes")
        return _stray("atomic", at, change)
    thread = now.thread
    old = array.convert(array.unpack(array.data, at)[0])
    if conflicts := array.shadow.atomic(at, site, thread, operation == "cas"):
        races.report(conflicts, "atomic", array, at, site, False)
    result = (
        old
        if array.marks[at] == WRITTEN or operation == "exch"
        else _unwritten(old, array, at, site)
    )
    new, marks = change(result), array.written
    if isinstance(new, Doubt):
        new, marks = _to_store(new, array, site)
    new = array.convert(new)
    array.pack(array.data, at, new)
    array.marks[at : at + array.itemsize] = marks
    thread.polling = new == old
    if now.observer:
        now.observer("atomic", array, at, new, site)
    return result


class Target:
    """The left side of an assignment that has several, such as `a[i], a[j] = a[j], a[i]`."""

    def __init__(self, array: Any, site: Site) -> None:
        self.array, self.site = array, site

    def __setitem__(self, index: Any, value: Any) -> None:
        store(value, self.array, index, self.site)


class Record:
    """One item of a structured array. Nothing is read until a field is."""

    def __init__(self, view: View) -> None:
        object.__setattr__(self, "_view", view)

    def __getattr__(self, name: str) -> Any:
        return load(self, name, caller_site())

    def __setattr__(self, name: str, value: Any) -> None:
        store(value, self, name, caller_site())


def _to_store(doubt: Doubt, array: View, site: Site) -> tuple[Any, bytes]:
    """The value and its marks. An absent lane's is reported; a skipped block's stays unknown."""
    if doubt.on_use:
        return doubt.use(site), array.written
    return doubt.value, bytes([UNKNOWN]) * array.itemsize


def _unwritten(value: Any, array: View, at: int, site: Site) -> Any:
    if array.marks[at] == UNKNOWN:
        return Doubt(value)
    uninitialized.report(array, at, site)
    return value


def _locate(array: View, index: Any, site: Site) -> Any:
    """The byte offset of an item that is in bounds. Anything else is a View."""
    if isinstance(index, int) and 0 <= index < array.length:
        return array.start + int(index) * array.step
    if isinstance(index, tuple) and len(index) == 2:
        row, column = index
        whole = isinstance(row, int) and isinstance(column, int)
        if whole and 0 <= row < array.rows and 0 <= column < array.columns:
            return array.start + int(row) * array.step + int(column) * array.column_step
    if isinstance(index, str):
        return array.field(index)
    return _subscript(array, index if isinstance(index, tuple) else (index,), site)


def _subscript(array: View, items: tuple[Any, ...], site: Site) -> int | View:
    for axis, item in enumerate(items):
        if item is Ellipsis:
            rest = (slice(None),) * (array.ndim - len(items) + 1)
            return _subscript(array, items[:axis] + rest + items[axis + 1 :], site)
        if item is None or isinstance(item, View):
            raise NotModelled("indexing with an array or with None in a kernel", site)
    if len(items) > array.ndim:
        raise TypeError(f"{site.name} has {array.ndim} axes, but is given {len(items)} indices")
    at, shape, strides, given = array.start, [], [], []
    outside = wrapped = False
    for axis, (item, size, stride) in enumerate(
        zip(items, array.shape, array.strides, strict=False)
    ):
        if isinstance(item, slice):
            chosen = range(size)[item]
            shape.append(len(chosen))
            strides.append(stride * chosen.step)
            given.append(chosen.start)
            at += chosen.start * stride
            continue
        number = item.use(site) if isinstance(item, Doubt) else item
        if not isinstance(number, int):
            raise TypeError(
                f"{site.name} is indexed with a {type(number).__name__}, not an integer"
            )
        # An unsigned index is added to the address as in C. Only a signed one counts from the end.
        position = wrap(number)
        given.append(position)
        if position < 0 and not isinstance(number, UInt64):
            position += size
            wrapped |= axis not in site.constant_axes
        outside |= not 0 <= position < size
        at += position * stride
    if wrapped and not outside:
        bounds.report_wrap(array, tuple(given), site)
    stray = array.stray or ((array, tuple(given), site) if outside else None)
    shape += array.shape[len(items) :]
    strides += array.strides[len(items) :]
    if shape or stray or array.item.names:
        return View(array.allocation, array.item, tuple(shape), tuple(strides), at, stray)
    return at


def _load_view(view: View, site: Site) -> Any:
    if view.ndim:
        return view
    if view.item.names:
        return Record(view)
    return _stray("read", view, None, site) if view.stray else load(view, (), site)


def _store_view(value: Any, view: View, site: Site) -> None:
    if view.ndim:
        sized = isinstance(value, View | tuple)
        if sized and len(value) != len(view):
            raise ValueError(f"{len(value)} items cannot be assigned to a slice of {len(view)}")
        for index in range(len(view)):
            store(load(value, index, site) if sized else value, view, index, site)
    elif view.item.names:
        for name in view.item.names:
            store(load(value, name, site), view, name, site)
    elif view.stray:
        _stray("write", view, lambda _: value, site)
    else:
        store(value, view, (), site)


def _load_from_other(holder: Any, index: Any, site: Site) -> Any:
    if isinstance(holder, View):  # of records
        return _load_view(_locate(holder, index, site), site)
    if isinstance(holder, Record):
        names = holder._view.item.names
        return load(holder._view, index if isinstance(index, str) else names[index], site)
    return holder[index]


def _store_to_other(value: Any, holder: Any, index: Any, site: Site) -> None:
    if isinstance(holder, View):
        _store_view(value, _locate(holder, index, site), site)
    elif isinstance(holder, Record):
        store(value, holder._view, index, site)
    else:
        holder[index] = value


def _stray(
    operation: Any, view: View, change: Callable[[Any], Any] | None, site: Site | None = None
) -> Any:
    """Go to whatever lies at that address, as a GPU would, with no further checks."""
    assert view.stray is not None
    array, index, indexed_at = view.stray
    allocation, at = view.allocation, view.start
    bounds.report("update" if operation == "atomic" else operation, array, index, indexed_at, at)
    target = allocation if 0 <= at <= len(allocation.data) - view.itemsize else None
    if target is None and allocation.space == "global":
        target = now.session.heap.find(allocation.address + at, view.itemsize)
    offset = allocation.address + at - target.address if target else 0
    seen = old = view.convert(view.unpack(target.data, offset)[0] if target else 0)
    if change:
        new = change(old)
        seen = view.convert(new.value if isinstance(new, Doubt) else new)
        if target:
            view.pack(target.data, offset, seen)
            if target.shadow:
                target.shadow.settled.clear()
            target.marks[offset : offset + view.itemsize] = view.written
    if now.observer:
        now.observer(operation, view, at, seen, site or indexed_at)
    return old
