"""Loads, stores and atomics by pointer. `address_space.py` says where an address leads."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from casebook.checker.ir import operations as ops
from casebook.checker.machine import accesses, addresses
from casebook.checker.machine.access import Access, part
from casebook.checker.machine.address_space import AddressSpace, Nowhere, Range
from casebook.checker.machine.budget import PART_STEPS, SLOW_ACCESS_STEPS
from casebook.checker.machine.events import InvalidPointer, Misaligned
from casebook.checker.machine.groups import Group
from casebook.checker.machine.memory import Allocation, Freed, Region
from casebook.checker.machine.propagation import Arose
from casebook.checker.machine.running_wave import RunningWave, Step

ARRAY = np.ndarray
_NEVER: tuple[Any, Any, int] = None, None, -1
_LOW_HALF = np.int64(2**32 - 1)


def address_step(operation: ops.AddressOf) -> Step:
    def step(r: list[Any], group: Group, wave: RunningWave) -> None:
        space = _space(wave)
        starts = [region.allocation.pointer for region in wave.execution.regions]
        starts += map(space.of_declared, range(len(wave.program.declarations)))
        dtype = wave.template[operation.result].dtype
        r[operation.result] = np.array(starts, np.int64)[r[operation.region]].astype(dtype)

    return step


def window_step(operation: ops.SharedWindow) -> Step:
    def step(r: list[Any], group: Group, wave: RunningWave) -> None:
        r[operation.result] = wave.template[operation.result].dtype.type(_space(wave).shared_window)

    return step


def in_space_step(operation: ops.InSpace) -> Step:
    def step(r: list[Any], group: Group, wave: RunningWave) -> None:
        generic = group.each(operation.address).astype(np.int64)
        answer = np.zeros(len(generic), bool)
        for where, positions in _parts(_space(wave), generic):
            target = _target(wave, where)
            # On a GPU, whatever lies in no other space's window is global.
            answer[positions] = operation.space == getattr(target, "space", "global")
        r[operation.result] = answer if len(answer) > 1 else answer[0]

    return step


def prepare(operation: ops.Addressing) -> Step:
    pointer, result = operation.address, next(iter(operation.results), None)
    assert isinstance(pointer, ops.Pointer)
    base, offset, is_shared = pointer.base, np.int64(pointer.offset), pointer.space == "shared"
    stored, unit = operation.stored, operation.dtype.itemsize
    shift = unit.bit_length() - 1

    def anywhere(address: Any, group: Group, wave: RunningWave, values: list[Any]) -> Any:
        space, generic = _space(wave), address.astype(np.int64, copy=False) + offset
        if is_shared:
            generic = (generic & _LOW_HALF) + np.int64(space.shared_window)
        # Nearly always, all go where the first does.
        first = space.range_of(int(part(generic, 0)))
        outcome = _plainly(wave, operation, group, first, generic, values)
        if outcome is NotImplemented:
            return _by_parts(wave, operation, group, generic, values)
        start = first.start - pointer.offset - space.shared_window * is_shared
        origin = np.int64(start).astype(address.dtype)
        wave.recent[operation] = _target(wave, first), origin, len(wave.execution.heap.freed)
        return outcome

    def step(r: list[Any], group: Group, wave: RunningWave) -> None:
        address, values, cells = r[base], [r[register] for register in stored], None
        # In a loop, it tends to go where it went the last time.
        region, origin, frees = wave.recent.get(operation, _NEVER)
        if frees == len(wave.execution.heap.freed):
            cells = _cells(address - origin, region.allocation.size - unit, shift)
        if cells is None:
            outcome = anywhere(address, group, wave, values)
        else:
            outcome = _perform(wave, operation, group, region, cells, values)
        if result is not None:
            r[result] = outcome
        if wave.unwritten:
            loads, wave.unwritten = wave.unwritten, []
            raise Arose(operation, (), [], wave.touched or loads)

    return step


def _space(wave: RunningWave) -> AddressSpace:
    assert wave.execution.addresses is not None
    return wave.execution.addresses


def _target(wave: RunningWave, where: Range) -> Region | Freed | Nowhere:
    if isinstance(where.owner, Allocation):
        return wave.execution.reach(where.owner)
    if isinstance(where.owner, int):
        return wave.regions[len(wave.execution.regions) + where.owner]
    return where.owner


def _may_use(operation: Any, region: Region) -> bool:
    writes_constant = region.space == "const" and operation.verb != "read"
    return operation.address.space in (None, region.space) and not writes_constant


def _plainly(
    wave: RunningWave,
    operation: Any,
    group: Group,
    where: Range,
    generic: Any,
    values: list[Any],
) -> Any:
    """NotImplemented, with nothing done, unless every address is of a whole item in that range."""
    region, dtype = _target(wave, where), operation.dtype
    if not isinstance(region, Region) or not _may_use(operation, region):
        return NotImplemented
    cells = addresses.cells_within(generic - np.int64(where.start), region, dtype.itemsize)
    if cells is None:
        return NotImplemented
    return _perform(wave, operation, group, region, cells, values)


def _cells(offsets: Any, last: int, shift: int) -> Any:
    """As `addresses.cells_within`, for an address of any width."""
    if type(offsets) is not ARRAY:
        offset = int(offsets)
        is_plain = 0 <= offset <= last and offset >> shift << shift == offset
        return np.int64(offset >> shift) if is_plain else None
    # Its highest bit shows a negative offset, and its lowest ones a misaligned one.
    bits = int(np.bitwise_or.reduce(offsets))
    if bits < 0 or bits >> shift << shift != bits:
        return None
    if bits > last and offsets.item(offsets.argmax()) > last:
        return None
    return (offsets >> shift).astype(np.int64, copy=False)


def _perform(
    wave: RunningWave, operation: Any, group: Group, region: Region, cells: Any, values: list[Any]
) -> Any:
    dtype = operation.dtype
    if region.stride:
        cells = cells + addresses.owners(group, wave.grid.slots, region, dtype.itemsize)
    access = Access(operation, region, group.threads, cells, dtype.itemsize, ())
    outcome = accesses.PERFORM[type(operation)](wave, access, region.items(dtype), *values)
    wave.log(access)
    if (items := operation.address.alignment // dtype.itemsize) and np.any(cells & items - 1):
        wave.announce(Misaligned(wave, access))
    return outcome


def _by_parts(
    wave: RunningWave, operation: ops.Addressing, group: Group, generic: Any, values: list[Any]
) -> np.ndarray:
    generic = np.broadcast_to(generic, group.threads.shape)
    outcome = np.zeros(len(generic), operation.dtype)
    wave.execution.budget.steps += len(generic) / 8
    for where, positions in _parts(_space(wave), generic):
        wave.execution.budget.steps += PART_STEPS
        some, theirs = Group([], group.threads[positions], []), generic[positions]
        given = [part(value, positions) for value in values]
        found = _plainly(wave, operation, some, where, theirs, given)
        if found is NotImplemented:
            found = _with_faults(wave, operation, some, where, theirs, given)
        if operation.results:
            outcome[positions] = found
    return outcome


def _parts(space: AddressSpace, generic: np.ndarray) -> Iterator[tuple[Range, np.ndarray]]:
    """Each range that these addresses fall in, with their positions."""
    order = np.argsort(generic, kind="stable")
    ascending, start = generic[order], 0
    while start < len(order):
        where = space.range_of(int(ascending[start]))
        end = int(ascending.searchsorted(where.end - 1, "right"))
        yield where, np.sort(order[start:end])
        start = end


def _with_faults(
    wave: RunningWave,
    operation: ops.Addressing,
    group: Group,
    where: Range,
    generic: np.ndarray,
    values: list[Any],
) -> Any:
    region, offsets = _target(wave, where), generic - np.int64(where.start)
    if not isinstance(region, Region) or not _may_use(operation, region):
        wave.announce(InvalidPointer(wave, operation, group.threads, region, int(offsets[0])))
        return 0
    events, count = wave.execution.events, len(offsets)
    wave.execution.budget.steps += SLOW_ACCESS_STEPS
    cells = offsets + (addresses.owners(group, wave.grid.slots, region, 1) if region.stride else 0)
    whole = Access(operation, region, group.threads, cells, 1, (), numbers=events.accesses)
    events.accesses += count
    outside = accesses.past_the_ends(whole, offsets)
    return accesses.carry_out(wave, whole, offsets, outside, np.zeros(count, np.int64), values)
