"""Writes the machine's events into a Trace."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace
from itertools import repeat
from typing import Any

import numpy as np

from casebook.checker.events import Reported
from casebook.checker.findings import Key
from casebook.checker.ir.operations import Pointer
from casebook.checker.listener import Listener
from casebook.checker.machine import events
from casebook.checker.machine.access import Access as Accessed
from casebook.checker.machine.access import part
from casebook.checker.machine.grid import Grid
from casebook.checker.machine.memory import Allocation
from casebook.checker.machine.wave import Wave
from casebook.checker.sightings import Item, Sighting
from casebook.model.trace import Access, Barrier, Buffer, Trace, Witness, as_access

MOST_ACCESSES = 200_000


class Tracer(Listener):
    """An access's number is its position in the trace, until that is full."""

    _grid: Grid

    def __init__(self) -> None:
        self._trace = Trace()
        self._launch = 0
        self._buffers: dict[Hashable, Buffer] = {}
        self._in_use: set[int] = set()  # the ids of buffers that have been accessed
        self._witnesses: dict[Key, tuple[Witness, ...]] = {}
        self._late: dict[Key, Access] = {}  # findings' first accesses, after the trace was full

    def finished(self, findings: Iterable[Key]) -> Trace:
        trace = self._trace
        trace.witnesses = [self._witnesses.get(key, ()) for key in findings]
        trace.accesses += self._late.values()
        trace.dropped -= len(self._late)
        return trace

    def on_launch_began(self, event: events.LaunchBegan) -> None:
        self._launch, self._grid = event.number, event.grid
        self._trace.arguments[event.number] = {
            name: self._buffer(allocation).id for name, allocation in event.arguments.items()
        }

    def on_region_reached(self, event: events.RegionReached) -> None:
        event.region.watched = True

    def on_accesses(self, event: events.Accesses) -> None:
        accesses, start = self._trace.accesses, len(self._trace.accesses)
        if start < MOST_ACCESSES:
            for access in event.batch:
                accesses += self._rows(event.wave, access)
            if any(type(access.numbers) is np.ndarray for access in event.batch):
                order = np.argsort(np.concatenate([access.numbered() for access in event.batch]))
                accesses[start:] = [accesses[start + at] for at in order]
            del accesses[MOST_ACCESSES:]
        self._trace.dropped += sum(len(each.threads) for each in event.batch) - (
            len(accesses) - start
        )

    def on_block_barrier(self, event: events.BlockBarrier) -> None:
        self._barriers(event.arrivals)

    def on_grid_barrier(self, event: events.GridBarrier) -> None:
        self._barriers(event.arrivals)

    def on_reported(self, event: Reported) -> None:
        accesses, key = self._trace.accesses, (event.kind, event.site)
        numbers = np.asarray(event.accesses, np.int64)
        for number in numbers[numbers < len(accesses)].tolist():
            accesses[number] = accesses[number]._replace(fault=event.kind)
        if event.sightings:
            self._witnesses[key] = found = tuple(
                self._witness(each, event) for each in event.sightings
            )
            if found[0].access and (numbers[:1] >= MOST_ACCESSES).any():
                self._late[key] = found[0].access

    def _barriers(self, arrivals: list[events.Arrival]) -> None:
        if len(self._trace.accesses) >= MOST_ACCESSES:
            return
        sites = {
            (wave, block): sites[-1]
            for wave, threads, sites, _ in reversed(arrivals)
            for block in np.unique(threads // self._grid.slots).tolist()
        }
        self._trace.barriers += sorted(
            Barrier(
                self._launch,
                self._grid.blocks[wave.ordinal + block],
                int(wave.phases[block]),
                *site,
            )
            for (wave, block), site in sites.items()
        )

    def _rows(self, wave: Wave, access: Accessed) -> Iterable[Access]:
        grid, subscript = self._grid, access.operation.address
        buffer = self._accessed(access)
        blocks, slots = np.divmod(access.threads, grid.slots)
        columns = (
            repeat(self._launch),
            [grid.blocks[ordinal] for ordinal in (blocks + wave.ordinal).tolist()],
            grid.index[slots].tolist(),
            wave.phases[blocks].tolist(),
            *(repeat(access.verb), repeat(buffer.id)),
            (wave.offsets(access) // buffer.itemsize).tolist(),
            _each(_as_declared(access)),
            *(repeat(access.site.file), repeat(access.site.line), repeat(None)),
            repeat(subscript.name or ""),
            zip(*map(_each, access.axes[::3]), strict=False) if access.axes else repeat(()),
        )
        return map(as_access, zip(*columns, strict=False))

    def _witness(self, seen: Sighting, event: Reported) -> Witness:
        thread, access, row = self._grid.thread(seen.thread), seen.access, None
        who = self._launch, thread.block, thread.index
        if access is not None:
            buffer, item = self._accessed(access), Item.of(access)
            owner = access.threads[0] // (
                self._grid.slots if access.region.space == "shared" else 1
            )
            offset = int(part(access.cells, 0)) * access.unit - int(owner) * access.region.stride
            value = 0 if access.values is None else next(iter(_each(_as_declared(access))))
            what = access.verb, buffer.id, offset // buffer.itemsize, value
            row = Access._make(
                (*who, seen.phase or 0, *what, *seen.site, event.kind, item.array, item.index)
            )
        return Witness(*who, seen.phase, *seen.site, row)

    def _accessed(self, access: Accessed) -> Buffer:
        """C++ has plain bytes for most memory, so the first access says how large an item is."""
        allocation, size = access.region.allocation, access.itemsize
        buffer = self._buffer(allocation)
        if buffer.id not in self._in_use:
            self._in_use.add(buffer.id)
            is_plain = buffer.dtype == "uint8" and isinstance(access.operation.address, Pointer)
            if is_plain and size > 1:
                count, kind = -(-buffer.size // size), f"items of {size} bytes"
                buffer = replace(buffer, dtype=kind, shape=(count,), size=count, itemsize=size)
                self._buffers[allocation.identity] = self._trace.buffers[buffer.id] = buffer
        return buffer

    def _buffer(self, allocation: Allocation) -> Buffer:
        buffer = self._buffers.get(allocation.identity)
        if buffer is None:
            itemsize = allocation.dtype.itemsize
            buffer = Buffer(
                id=len(self._buffers),
                name=allocation.name or f"{allocation.space} array",
                space=allocation.space,
                dtype="records" if allocation.dtype.names else str(allocation.dtype),
                shape=allocation.shape,
                size=allocation.size // itemsize,
                itemsize=itemsize,
                address=allocation.address,
                reserved=len(allocation.data) if allocation.space == "global" else allocation.size,
            )
            self._buffers[allocation.identity] = self._trace.buffers[buffer.id] = buffer
        return buffer


def _as_declared(access: Accessed) -> Any:
    """PTX may move a float as an integer's bits, and its integers have no sign."""
    values, dtype = access.values, access.region.allocation.dtype
    is_same_size = dtype.kind in "iuf" and values.itemsize == dtype.itemsize
    is_bits = isinstance(access.operation.address, Pointer) and values.dtype.kind in "iu"
    return values.view(dtype) if is_same_size and is_bits else values


def _each(value: Any) -> list[Any] | Iterator[Any]:
    """As Python's numbers, for each thread."""
    return value.tolist() if type(value) is np.ndarray else repeat(value.item())
