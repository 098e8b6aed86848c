"""What a load would give just now, for a listener that looks ahead. Nothing hears of it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from casebook.checker.ir import operations as ops
from casebook.checker.machine import addresses
from casebook.checker.machine.access import part
from casebook.checker.machine.memory import Allocation, Region
from casebook.checker.machine.running_wave import RunningWave
from casebook.checker.machine.wave import Wave


class Unknown(Exception):
    """The addresses are not all of whole items in one array."""


def address_of(wave: Wave, operation: ops.AddressOf, region: Any) -> Any:
    assert isinstance(wave, RunningWave) and wave.execution.addresses is not None
    starts = [each.allocation.pointer for each in wave.execution.regions]
    starts += map(wave.execution.addresses.of_declared, range(len(wave.program.declarations)))
    return np.array(starts, np.int64)[region].astype(wave.template[operation.result].dtype)


def value_at(
    wave: Wave, access: ops.MemoryAccess, threads: np.ndarray, value: Callable[[int], Any]
) -> Any:
    """`value` gives these threads' registers."""
    address, unit = access.address, access.dtype.itemsize
    if isinstance(address, ops.Pointer):
        region, offsets = _pointed_to(wave, address, value(address.base))
        cells = addresses.cells_within(offsets, region, unit)
    else:
        number, start, bad_row, *axes = map(value, address.registers)
        if np.any(bad_row) or np.any(number != part(number, 0)):
            raise Unknown
        region = wave.regions[part(number, 0)]
        if axes:
            cells = addresses.plain_cells(start, axes, unit)
        else:
            cells = addresses.cells_within(start, region, unit)
    if cells is None:
        raise Unknown
    owners = threads // wave.grid.slots if region.space == "shared" else threads
    return region.items(access.dtype)[cells + owners * np.int64(region.stride // unit)]


def _pointed_to(wave: Wave, pointer: ops.Pointer, base: Any) -> tuple[Region, Any]:
    assert isinstance(wave, RunningWave) and wave.execution.addresses is not None
    space = wave.execution.addresses
    generic = base.astype(np.int64) + np.int64(pointer.offset)
    if pointer.space == "shared":
        generic = (generic & np.int64(2**32 - 1)) + np.int64(space.shared_window)
    owner, start, _ = space.range_of(int(part(generic, 0)))
    if isinstance(owner, Allocation):
        return Region(owner, False), generic - np.int64(start)
    if isinstance(owner, int):
        return wave.regions[len(wave.execution.regions) + owner], generic - np.int64(start)
    raise Unknown
