"""Loads, stores and atomics by subscript. One that is out of bounds is made anyway, as on a GPU."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from operator import itemgetter
from typing import Any

import numpy as np

from casebook.checker.ir import operations as ops
from casebook.checker.machine import addresses, atomics, memory
from casebook.checker.machine.access import Access, part
from casebook.checker.machine.budget import SLOW_ACCESS_STEPS
from casebook.checker.machine.events import Misaligned, NegativeIndex, OutOfBounds
from casebook.checker.machine.groups import Group
from casebook.checker.machine.running_wave import RunningWave, Step

ARRAY = np.ndarray
_ZERO = np.int64(0)


def prepare(operation: ops.Addressing) -> Step:
    subscript, dtype = _subscript(operation), operation.dtype
    region_at, start_at, bad_row_at = subscript.region, subscript.start, subscript.bad_row
    axes_of, values_of = _getter(subscript.registers[3:]), _getter(operation.stored)
    unit, result = dtype.itemsize, next(iter(operation.results), None)
    perform, plain_cells = PERFORM.get(type(operation)), addresses.plain_cells
    if perform is None:
        checked_of = _getter(_registers_of(axis for axis in subscript.axes if axis.kind != "whole"))

    def row(r: list[Any], group: Group, wave: RunningWave) -> None:
        start = plain_cells(r[start_at], checked_of(r), 1)
        if start is None:
            _locate_slowly(wave, operation, r, group, axes_of(r))
        else:
            r[operation.results[0]], r[operation.results[1]] = start, r[bad_row_at]

    def item(r: list[Any], group: Group, wave: RunningWave) -> None:
        assert perform is not None
        number, bad_row, axes = r[region_at], r[bad_row_at], axes_of(r)
        irregular = type(number) is ARRAY or type(bad_row) is ARRAY or bad_row
        if irregular:
            cells = None
        elif axes:
            cells = plain_cells(r[start_at], axes, unit)
        else:
            cells = addresses.cells_within(r[start_at], wave.regions[number], unit)
        if cells is None:
            outcome = _slowly(wave, operation, r, group, axes, values_of(r))
        else:
            region = wave.regions[number]
            if region.stride:
                cells = cells + addresses.owners(group, wave.grid.slots, region, unit)
            access = Access(operation, region, group.threads, cells, unit, axes)
            outcome = perform(wave, access, region.items(dtype), *values_of(r))
            if region.watched or wave.touched is not None:
                wave.log(access)
        if result is not None:
            r[result] = outcome

    return item if perform else row


def _subscript(operation: ops.Addressing) -> ops.Subscript:
    assert isinstance(operation.address, ops.Subscript)
    return operation.address


def _registers_of(axes: Iterable[ops.Axis]) -> tuple[int, ...]:
    return tuple(register for axis in axes for register in (axis.index, axis.size, axis.stride))


def _getter(registers: tuple[int, ...]) -> Callable[[list[Any]], tuple[Any, ...]]:
    if len(registers) > 1:
        return itemgetter(*registers)
    return (lambda r: (r[registers[0]],)) if registers else lambda r: ()


def _load(wave: RunningWave, access: Access, items: np.ndarray) -> Any:
    access.values = items[access.cells]
    if access.operation.order != "weak":  # type: ignore[attr-defined]
        atomics.note_poll(wave, access, True)
    return access.values


def _store(wave: RunningWave, access: Access, items: np.ndarray, values: Any) -> None:
    cells, access.values = access.cells, values
    if access.region.watched or wave.touched is not None:
        access.before = items[cells]
    if type(values) is not ARRAY:
        items[cells] = values
        return
    order = wave.store_order(access.threads)
    items[part(cells, order)] = values[order] if type(cells) is ARRAY else values[order][-1]


PERFORM: dict[type, Callable[..., Any]] = {
    ops.Load: _load,
    ops.Store: _store,
    ops.Atomic: atomics.perform,
}


def _parts(
    wave: RunningWave, operation: ops.Addressing, r: list[Any], group: Group, axes: tuple[Any, ...]
) -> Iterator[tuple[np.ndarray, Access, addresses.Located]]:
    """For each region that the threads name: their positions, and their access, in bytes."""
    subscript = _subscript(operation)
    region_at, start_at, kinds = subscript.region, subscript.start, [a.kind for a in subscript.axes]
    count, numbers = len(group.threads), group.each(region_at)
    located = addresses.locate(r[start_at], axes, kinds, count)
    wave.execution.budget.steps += SLOW_ACCESS_STEPS + count / 8
    first = wave.execution.events.accesses
    wave.execution.events.accesses += count * isinstance(operation, ops.MemoryAccess)
    for number in np.unique(numbers) if type(r[region_at]) is ARRAY else numbers[:1]:
        region, positions = wave.regions[number], np.flatnonzero(numbers == number)
        cells = located.offsets + (
            addresses.owners(group, wave.grid.slots, region, 1) if region.stride else 0
        )
        access = Access(operation, region, group.threads, cells, 1, axes, numbers=first).take(
            positions
        )
        yield positions, access, addresses.Located(*(each[positions] for each in located))


def _locate_slowly(
    wave: RunningWave, operation: ops.Addressing, r: list[Any], group: Group, axes: tuple[Any, ...]
) -> None:
    """A thread with a bad index gets a token, by which an access to the row can find it."""
    starts, tokens = (
        np.zeros(len(group.threads), np.int64),
        group.each(_subscript(operation).bad_row).copy(),
    )
    for positions, access, located in _parts(wave, operation, r, group, axes):
        starts[positions] = located.offsets
        _announce_wraps(wave, access, located)
        if len(bad := np.flatnonzero(located.outside & (tokens[positions] == 0))):
            first = wave.bad_rows[-1][0] + len(wave.bad_rows[-1][1].threads) if wave.bad_rows else 1
            wave.bad_rows.append((first, access.take(bad)))
            tokens[positions[bad]] = first + np.arange(len(bad))
    r[operation.results[0]] = starts
    r[operation.results[1]] = tokens if tokens.any() else _ZERO


def _slowly(
    wave: RunningWave,
    operation: ops.Addressing,
    r: list[Any],
    group: Group,
    axes: tuple[Any, ...],
    values: tuple[Any, ...],
) -> np.ndarray:
    tokens = group.each(_subscript(operation).bad_row)
    outcome = np.zeros(len(group.threads), operation.dtype)
    for positions, whole, located in _parts(wave, operation, r, group, axes):
        are_outside = located.outside | (tokens[positions] != 0)
        if not axes:  # so only the allocation's own ends can be checked
            are_outside |= past_the_ends(whole, located.offsets)
        given = [part(value, positions) for value in values]
        outcome[positions] = carry_out(
            wave, whole, located.offsets, are_outside, tokens[positions], given
        )
        _announce_wraps(wave, whole, located)
    return outcome


def past_the_ends(access: Access, offsets: np.ndarray) -> np.ndarray:
    return (offsets < 0) | (offsets > access.region.allocation.size - access.itemsize)


def carry_out(
    wave: RunningWave,
    whole: Access,
    offsets: np.ndarray,
    are_outside: np.ndarray,
    bad_rows: np.ndarray,
    values: list[Any],
) -> np.ndarray:
    """An access in bytes, of which any part may be misaligned or out of bounds."""
    outcome = np.zeros(len(offsets), whole.operation.dtype)
    for outside in (False, True):
        if not len(chosen := np.flatnonzero(are_outside == outside)):
            continue
        access = replace(whole.take(chosen), out_of_bounds=outside)
        given = [part(value, chosen) for value in values]
        if outside:
            found = _anywhere(wave, access, offsets[chosen], given)
        else:
            found = _within(wave, access, access.region.allocation.data, given)
        if whole.operation.results:
            outcome[chosen] = found
        wave.log(access)
        if outside:
            _announce_out_of_bounds(wave, access, bad_rows[chosen])
        elif access.unit != access.itemsize:
            wave.announce(Misaligned(wave, access))
    return outcome


def _within(wave: RunningWave, access: Access, data: np.ndarray, values: list[Any]) -> Any:
    """Carry out an access whose cells are bytes of `data`."""
    dtype, perform = access.operation.dtype, PERFORM[type(access.operation)]
    if not (access.cells % dtype.itemsize).any():
        access.cells, access.unit = access.cells // dtype.itemsize, dtype.itemsize
        return perform(wave, access, memory.items_of(data, dtype), *values)
    # Misaligned items are copied out, and back.
    offsets, access.cells = np.unique(bytes_at := access.cells, return_inverse=True)
    items = np.ascontiguousarray(memory.gather(data, offsets, dtype))
    outcome = perform(wave, access, items, *values)
    access.cells = bytes_at
    if values:
        memory.scatter(data, offsets, items)
    return outcome


def _anywhere(
    wave: RunningWave, access: Access, offsets: np.ndarray, values: list[Any]
) -> np.ndarray:
    """Go to whatever lies at each address. Where nothing does, a read gives 0."""
    region, size = access.region, access.itemsize
    own = region.allocation
    found = np.zeros(len(offsets), access.operation.dtype)
    access.values = access.each(values[-1]).copy() if values else found
    for target in wave.execution.heap if region.space == "global" else [own]:
        shift = own.address - target.address
        room = own.size if region.stride else len(target.data)
        if len(inside := np.flatnonzero((offsets >= -shift) & (offsets <= room - size - shift))):
            landed = access.take(inside)
            landed.cells = landed.cells + shift
            outcome = _within(wave, landed, target.data, [part(value, inside) for value in values])
            found[inside] = 0 if outcome is None else outcome
            if values and target.written is not None:
                target.written[landed.covered(1)] = 1
    return found


def _announce_wraps(wave: RunningWave, access: Access, located: addresses.Located) -> None:
    if located.wrapped.any():
        wave.announce(NegativeIndex(wave, access.take(np.flatnonzero(located.wrapped))))


def _announce_out_of_bounds(wave: RunningWave, access: Access, tokens: np.ndarray) -> None:
    if len(own := np.flatnonzero(tokens == 0)):
        wave.announce(OutOfBounds(wave, access.take(own), access.take(own)))
    while tokens.any():
        first, rows = wave.bad_rows[
            bisect_right(wave.bad_rows, tokens.max(), key=itemgetter(0)) - 1
        ]
        theirs = np.flatnonzero(tokens >= first)
        wave.announce(OutOfBounds(wave, access.take(theirs), rows.take(tokens[theirs] - first)))
        tokens = tokens * (tokens < first)
