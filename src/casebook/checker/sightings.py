"""The thread and the item that a finding names."""

from typing import NamedTuple

import numpy as np

from casebook.checker.ir.operations import Subscript
from casebook.checker.machine.access import Access, part
from casebook.checker.machine.memory import Allocation
from casebook.checker.machine.taint import Origin
from casebook.checker.machine.wave import Wave
from casebook.checker.stops import Site

VERBS = {"read": "read", "write": "write", "atomic": "update"}


class Sighting(NamedTuple):
    """A thread that a finding names."""

    thread: int  # its id
    site: Site
    phase: int | None = None
    access: Access | None = None  # of this thread alone
    unsure: bool = False  # its block lost a thread to data from a skipped one


def sighting(wave: Wave, slot: int, site: Site, access: Access | None = None) -> Sighting:
    block = slot // wave.grid.slots
    return Sighting(
        wave.first + int(slot), site, int(wave.phases[block]), access, wave.unsure[block]
    )


def maker(origin: Origin, position: int) -> Sighting:
    """The thread in which a value's taint arose."""
    thread, phase = int(origin.threads[position]), int(origin.phases[position])
    return Sighting(thread, origin.operation.site, phase)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def line_of(site: Site, seen_from: Site) -> str:
    """For a message that stands on another line."""
    return f"line {site.line}" + f" of {site.file}" * (site.file != seen_from.file)


def first_of(wave: Wave, access: Access, position: int = 0) -> Sighting:
    one = access.take(np.array([position]))
    return sighting(wave, one.threads[0], access.site, one)


def _strays(numbers: list[int]) -> bool:
    """`numbers` has an index, a size and a stride for each axis."""
    return not all(0 <= i < size for i, size in zip(numbers[::3], numbers[1::3], strict=True))


class Item(NamedTuple):
    """What one thread's access names."""

    array: str
    index: tuple[int, ...]  # type: ignore[assignment]
    shape: tuple[int, ...]

    @classmethod
    def of(cls, access: Access) -> "Item":
        subscript, allocation = access.operation.address, access.region.allocation
        numbers = [int(part(each, 0)) for each in access.axes]
        # An item of a view with no name is named by its place in the whole array, if it has one.
        has_place = access.itemsize == allocation.dtype.itemsize and not _strays(numbers)
        if numbers and isinstance(subscript, Subscript) and (subscript.name or not has_place):
            given = [
                i for i, a in zip(numbers[::3], subscript.axes, strict=True) if a.kind != "whole"
            ]
            return cls(
                subscript.name or allocation.name or "array", tuple(given), tuple(numbers[1::3])
            )
        # A record's field has no index of its own, and nor has a pointer.
        offset = int(part(access.cells, 0)) * access.unit
        if access.out_of_bounds and not isinstance(subscript, Subscript):
            return cls(allocation.name or "array", (), allocation.shape)
        offset = offset % access.region.stride if access.region.stride else offset
        if allocation.dtype.itemsize < access.itemsize:  # plain bytes, as from cudaMalloc
            shape = (allocation.size // access.itemsize,)
            return cls(allocation.name or "array", (offset // access.itemsize,), shape)
        return cls.at(allocation, offset)

    @classmethod
    def at(cls, allocation: Allocation, offset: int) -> "Item":
        """The one that holds this byte."""
        position = offset // allocation.dtype.itemsize
        inside = 0 <= position < allocation.size // allocation.dtype.itemsize
        index = tuple(map(int, np.unravel_index(position, allocation.shape))) if inside else ()
        return cls(allocation.name or "array", index, allocation.shape)

    def from_the_start(self) -> "Item":
        return self._replace(
            index=tuple(i % n for i, n in zip(self.index, self.shape, strict=False))
        )

    def __str__(self) -> str:
        return (
            f"{self.array}[{', '.join(map(str, self.index))}]"
            if self.index
            else f"an item of {self.array}"
        )
