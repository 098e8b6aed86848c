"""What each address means during one launch.

The heap has a range of addresses for each allocation. The launch takes some more: one for each
local array, and a window of 32 bits that its shared arrays divide among them. As on a GPU, every
thread has the same address for its own part of such an array.
"""

import bisect
from collections.abc import Iterable
from typing import Literal, NamedTuple

from casebook.checker.ir.program import Program
from casebook.checker.machine.memory import RANGE_BITS, Allocation, Freed, Heap, middle_of

# "expired" is the shared, local or parameter memory of a launch that is over, or an allocation that
# its owner let go of. "wild" was never given out.
Nowhere = Literal["null", "expired", "wild"]
NEAR_NULL = 2**22  # the lowest address at which Linux loads a program


class Range(NamedTuple):
    """Addresses that all belong to one thing."""

    owner: Allocation | int | Freed | Nowhere  # a number is a place among the declarations
    start: int  # the address of the owner's first byte
    end: int  # the first address of the next range


class AddressSpace:
    def __init__(self, heap: Heap, program: Program, arguments: Iterable[Allocation]) -> None:
        self._heap, self._declared = heap, list(program.declarations.values())
        for allocation in arguments:  # now, so that no address depends on the order of threads
            heap.pointer_to(allocation)
        self._first = heap.take_ranges(1 + len(self._declared))
        self.shared_window = middle_of(self._first)
        # The window's first and last ranges stay empty, for addresses on either side of null.
        self._shared_bits = 32 - (len(self._declared) + 1).bit_length()

    def of_declared(self, number: int) -> int:
        declared = self._declared[number]
        if declared.space == "local":
            return middle_of(self._first + 1 + number)
        if declared.is_dynamic:  # they all start at one address
            number = next(at for at, each in enumerate(self._declared) if each.is_dynamic)
        return (2 * number + 3) << self._shared_bits - 1

    def range_of(self, address: int) -> Range:
        if address >> RANGE_BITS == self._first:
            # An index that wrapped may lead out of the window. Its low bits still name the array.
            windows, low = divmod(address - self.shared_window, 2**32)
            owner, start, end = self._shared_range(low)
            return Range(owner, start, end + (windows << 32))
        if 0 <= address < self._heap.lowest:
            return self._host_range(address)
        number = address >> RANGE_BITS
        start, end = middle_of(number), number + 1 << RANGE_BITS
        if (known := self._heap.by_range.get(number) or self._heap.freed.get(number)) is not None:
            return Range(known, start, end)
        if number in (-1, 0):
            return Range("null", 0, end)
        if self._is_declared(place := number - self._first - 1, "local"):
            return Range(place, start, end)
        return Range("expired" if 0 < number < self._first else "wild", 0, end)

    def _host_range(self, address: int) -> Range:
        heap = self._heap
        if window := heap.window_at(address):
            owner = heap.by_range.get(window.number) or heap.freed.get(window.number)
            return Range(owner or "expired", window.pointer, window.high)
        at = bisect.bisect(heap.windows, (address,))
        end = heap.windows[at].low if at < len(heap.windows) else heap.lowest
        if address < NEAR_NULL:
            return Range("null", 0, min(end, NEAR_NULL))
        return Range("wild", 0, end)

    def _shared_range(self, address: int) -> Range:
        window, number = self.shared_window, address >> self._shared_bits
        end = window + (number + 1 << self._shared_bits)
        if self._is_declared(number - 1, "shared"):
            return Range(number - 1, window + self.of_declared(number - 1), end)
        if end == window + 2**32:
            return Range("null", end, end)
        return Range("wild" if number else "null", window, end)

    def _is_declared(self, number: int, space: str) -> bool:
        return 0 <= number < len(self._declared) and self._declared[number].space == space
