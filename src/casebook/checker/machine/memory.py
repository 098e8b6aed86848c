"""Allocations, and how a launch sees them."""

import bisect
import copy
import mmap
import weakref
from collections.abc import Hashable, Iterable, Iterator
from functools import partial
from math import prod
from typing import NamedTuple

import numpy as np

from casebook.checker import card
from casebook.checker.machine.taint import Shadow, Taint
from casebook.checker.stops import Site
from casebook.model.trace import Space

ALIGNMENT = 512  # how far apart the driver's small allocations lie
WIDEST_ITEM = 16
_PAGE = 4096
# A range of addresses is so wide that no 32-bit index leads from its middle into the next.
RANGE_BITS = 38
_MOST_RANGES = 2 ** (63 - RANGE_BITS)
HOST_ADDRESSES = 2**48  # all that a process has are below this

# By size: the marks of an item that is written, as one number.
WRITTEN = {size: np.ones(size, np.uint8).view(f"u{size}")[0] for size in (1, 2, 4, 8)}


def rounded_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple


def _sparse_zeros(size: int) -> np.ndarray:
    """numpy asks for pages of 2 MB, so a few bytes from each thread would fill all of its zeros."""
    try:
        return np.frombuffer(mmap.mmap(-1, size, access=mmap.ACCESS_COPY), np.uint8)
    except OSError as error:
        raise MemoryError(str(error)) from None


class Allocation:
    """Bytes. The system gives a page of them, or of their marks, only when it is touched."""

    def __init__(
        self, space: Space, shape: tuple[int, ...], dtype: np.dtype, reserved: int, address: int = 0
    ) -> None:
        self.space, self.shape, self.dtype, self.address = space, shape, dtype, address
        self.size = prod(shape) * dtype.itemsize  # without the slack
        self.name: str | None = None
        self.made_at: Site | None = None  # the line that allocated it, if the front end knows
        self.views: dict[np.dtype, np.ndarray] = {}  # of `data`, as `Region.items` has made them
        self.why_unwritten: str | None = None  # a sentence for advice, if the cause is unusual
        self.is_the_hosts = False  # the host can read it with no copy
        self.is_a_kernels = False  # a kernel allocated it, and only a kernel can free it
        self.is_reserved = False  # for a library, whose races there are its own affair
        self.followed = False  # someone listens for the copies that read it
        self.pointer = 0  # its address as a program sees it, once `Heap.pointer_to` has given one
        self.identity: Hashable = object()  # every wave's copy of one shared array has the same
        is_sparse = space == "local" and self.size > _PAGE
        zeros = _sparse_zeros if is_sparse else partial(np.zeros, dtype=np.uint8)
        self.data = zeros(reserved)
        # A mark for each byte. None stands for all written, and for none unknown.
        self.written: np.ndarray | None = zeros(reserved)
        self.unknown: np.ndarray | None = None  # a block that was not run might have written it
        self.taint: dict[tuple[Taint, int], Shadow] = {}  # by its kind, and the size of an item

    def copy(self) -> "Allocation":
        twin = copy.copy(self)
        twin.data, twin.views = self.data.copy(), {}
        twin.written, twin.unknown = copy.deepcopy((self.written, self.unknown))
        twin.taint = {key: shadow.copy() for key, shadow in self.taint.items()}
        return twin

    def items(self) -> np.ndarray:
        """A copy of them all, in a row."""
        return self.data[: self.size].copy().view(self.dtype)

    def unknown_marks(self) -> np.ndarray:
        if self.unknown is None:
            self.unknown = np.zeros(len(self.data), np.uint8)
        return self.unknown

    def mark_unwritten_unknown(self) -> None:
        if self.written is not None:
            self.unknown_marks()[: self.size] |= self.written[: self.size] == 0
            self.written = None

    def mark_all_unknown(self) -> None:
        self.unknown_marks()[: self.size] = 1
        self.written = None


def constant_copy(host: np.ndarray) -> Allocation:
    allocation = Allocation("const", host.shape, host.dtype, rounded_up(host.nbytes, WIDEST_ITEM))
    allocation.data[: host.nbytes] = np.frombuffer(host.tobytes(), np.uint8)
    allocation.written = None
    return allocation


class Freed(NamedTuple):
    """What is remembered of an allocation that the program has freed."""

    name: str | None
    site: Site


class Window(NamedTuple):
    """Addresses of the host's that stand for a range, since host and device share that memory."""

    low: int
    high: int
    pointer: int
    number: int


def middle_of(range_number: int) -> int:
    return (2 * range_number + 1) << RANGE_BITS - 1


class Heap:
    """The memory that outlasts a launch. An allocation has two addresses.

    `address` is in a packed layout like a GPU's, and decides where an access lands when it is out
    of bounds. `pointer` is what a program sees. It is the middle of a range that nothing else ever
    has, so an address names its allocation even past the end, or after a free.
    """

    def __init__(self) -> None:
        self._next = 0
        self._live: weakref.WeakValueDictionary[int, Allocation] = weakref.WeakValueDictionary()
        self.ranges = 1  # given out so far; the first is the null pointer's
        self.by_range: weakref.WeakValueDictionary[int, Allocation] = weakref.WeakValueDictionary()
        self.freed: dict[int, Freed] = {}  # by range
        self.lowest = 0  # an address below this is the host's, or null
        self.windows: list[Window] = []  # in the order of their addresses
        self.room_for_kernels = card.USUAL_HEAP_BYTES  # in all
        self._kernels: set[Allocation] = set()  # which nothing else keeps alive
        self._kernels_bytes = 0

    def avoid_the_host(self) -> None:
        """For a program with real pointers, so that none of those is taken for a device's."""
        self.lowest = HOST_ADDRESSES
        self.ranges = max(self.ranges, HOST_ADDRESSES >> RANGE_BITS)

    def place(self, allocation: Allocation, pointer: int, low: int, high: int) -> Window:
        """Give it an address of the host's. All from `low` up to `high` then belong to it."""
        window = Window(low, high, pointer, self.take_ranges(1))
        allocation.pointer, self.by_range[window.number] = pointer, allocation
        bisect.insort(self.windows, window)
        return window

    def window_at(self, address: int) -> Window | None:
        at = bisect.bisect(self.windows, (address + 1,))
        return self.windows[at - 1] if at and address < self.windows[at - 1].high else None

    def range_at(self, address: int) -> int:
        """Its number, which is 0 for an address of the host's own."""
        if address >= self.lowest:
            return address >> RANGE_BITS
        return window.number if (window := self.window_at(address)) else 0

    def allocate(self, shape: tuple[int, ...], dtype: np.dtype) -> Allocation:
        """Global memory. It lasts until it is freed, or until nothing refers to it."""
        reserved = rounded_up(prod(shape) * dtype.itemsize, ALIGNMENT)
        allocation = self._live[self._next] = Allocation(
            "global", shape, dtype, reserved, self._next
        )
        self._next += reserved
        return allocation

    def allocate_in_kernel(self, size: int, name: str, site: Site) -> int:
        """Returns its pointer, or 0 if there is no room."""
        if self._kernels_bytes + rounded_up(size, WIDEST_ITEM) > self.room_for_kernels:
            return 0
        allocation = self.allocate((size,), np.dtype(np.uint8))
        allocation.name, allocation.made_at, allocation.is_a_kernels = name, site, True
        allocation.why_unwritten = "An allocation in a kernel does not clear memory."
        self._keep(allocation)
        return self.pointer_to(allocation)

    def _keep(self, allocation: Allocation) -> None:
        self._kernels.add(allocation)
        self._kernels_bytes += rounded_up(allocation.size, WIDEST_ITEM)

    def free(self, allocation: Allocation, site: Site) -> None:
        if allocation in self._kernels:
            self._kernels.remove(allocation)
            self._kernels_bytes -= rounded_up(allocation.size, WIDEST_ITEM)
        number = self.range_at(self.pointer_to(allocation))
        self.freed[number] = Freed(allocation.name, site)
        del self.by_range[number]
        if self._live.get(allocation.address) is allocation:
            del self._live[allocation.address]

    def revive(self, allocation: Allocation) -> None:
        """Freed memory is allocated again at the same address, as a graph does with its own."""
        number = self.range_at(allocation.pointer)
        del self.freed[number]
        self.by_range[number] = self._live[allocation.address] = allocation
        allocation.written, allocation.unknown = np.zeros(len(allocation.data), np.uint8), None
        allocation.taint = {}

    def pointer_to(self, allocation: Allocation) -> int:
        """Also for what was not allocated here: a module's constants, or a kernel's parameters."""
        if not allocation.pointer:
            number = self.take_ranges(1)
            allocation.pointer, self.by_range[number] = middle_of(number), allocation
        return allocation.pointer

    def take_ranges(self, count: int) -> int:
        """Returns the number of the first."""
        if self.ranges + count > _MOST_RANGES:
            raise MemoryError(f"all {_MOST_RANGES:,} ranges of addresses have been used")
        self.ranges += count
        return self.ranges - count

    def holding(self, allocations: Iterable[Allocation]) -> "Heap":
        """A heap with this one's past, and these copies in place of its allocations."""
        twin = Heap()
        twin._next, twin.ranges, twin.freed = self._next, self.ranges, dict(self.freed)
        twin.room_for_kernels = self.room_for_kernels
        twin.lowest, twin.windows = self.lowest, self.windows
        for each in allocations:
            if each.space == "global":
                twin._live[id(each)] = each  # another library's memory has no packed address
            if each.pointer and (number := self.range_at(each.pointer)) not in self.freed:
                twin.by_range[number] = each
                if each.is_a_kernels:
                    twin._keep(each)
        return twin

    def __iter__(self) -> Iterator[Allocation]:
        return iter(list(self._live.values()))


class Region:
    """An allocation during a launch. A wave's shared or local array has a part for each owner."""

    def __init__(self, allocation: Allocation, may_change: bool, stride: int = 0) -> None:
        self.allocation, self.space = allocation, allocation.space
        self.may_change = may_change
        self.stride = stride  # bytes from one block's part, or one thread's, to the next
        self.watched = False  # someone listens for its accesses
        self._items = allocation.views

    def items(self, dtype: np.dtype) -> np.ndarray:
        try:
            return self._items[dtype]
        except KeyError:
            return self._items.setdefault(dtype, items_of(self.allocation.data, dtype))


def items_of(data: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Another library's memory has no slack, so it may end with part of an item."""
    return data[: len(data) - len(data) % dtype.itemsize].view(dtype)


def gather(data: np.ndarray, offsets: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """The items at these bytes, aligned or not."""
    return data[offsets[:, None] + np.arange(dtype.itemsize)].view(dtype)[:, 0]


def scatter(data: np.ndarray, offsets: np.ndarray, values: np.ndarray) -> None:
    spans = offsets[:, None] + np.arange(values.itemsize)
    data[spans] = np.ascontiguousarray(values).view(np.uint8).reshape(spans.shape)
