"""Memory that both sides can touch: pinned, managed and registered.

Pinned and managed memory lies in one file that both processes map. Registered memory is the
program's own, so the checker has a copy, which it brings up to date around each use.
"""

import contextlib
import mmap
import os
from dataclasses import dataclass
from typing import Literal

import numpy as np

from casebook.checker.machine.memory import Allocation, Window, rounded_up

PAGE = 4096
# Between what Linux gives a program's heap and its libraries, and clear of AddressSanitizer's.
_LOWEST, _HIGHEST = 2**45, 2**46
_MARGIN = 2**22  # at least, on either side of an allocation, so that an overrun names it
_CHUNK = 2**28


@dataclass(eq=False)
class Shared:
    allocation: Allocation
    kind: Literal["pinned", "managed", "registered"]
    window: Window
    flags: int
    offset: int = 0  # in the file

    @property
    def pages(self) -> range:
        """The addresses of those that hold nothing else."""
        start, size = self.allocation.pointer, self.allocation.size
        if self.kind == "registered":
            return range(rounded_up(start, PAGE), (start + size) // PAGE * PAGE, PAGE)
        return range(start, start + rounded_up(size, PAGE), PAGE)


class Arena:
    """The file, and the addresses. Neither is ever reused, and the file is sparse."""

    def __init__(self) -> None:
        self._file = os.memfd_create("casebook")
        self.path = f"/proc/{os.getpid()}/fd/{self._file}"
        self._address = _LOWEST
        self._chunk: mmap.mmap | None = None  # each takes a descriptor, so they are large
        self._chunk_start = self._offset = self._end = 0

    def take(self, size: int) -> tuple[np.ndarray, int]:
        """Whole pages, and their offset."""
        size = rounded_up(size, PAGE)
        if self._chunk is None or self._offset + size > self._end:
            self._chunk_start = self._offset = self._end
            self._end += max(size, _CHUNK)
            os.ftruncate(self._file, self._end)
            self._chunk = mmap.mmap(self._file, self._end - self._offset, offset=self._offset)
        offset, self._offset = self._offset, self._offset + size
        return np.frombuffer(self._chunk, np.uint8, size, offset - self._chunk_start), offset

    def addresses(self, size: int) -> tuple[int, int, int]:
        """Its own, and the bounds of its window."""
        low, margin = self._address, rounded_up(size, _MARGIN)
        if low + 3 * margin > _HIGHEST:
            raise MemoryError("all the addresses for pinned and managed memory have been used")
        self._address += 3 * margin
        return low + margin, low, self._address

    def is_touched(self, shared: Shared) -> bool:
        """The system makes a page when it is first touched."""
        with contextlib.suppress(OSError):
            first = os.lseek(self._file, shared.offset, os.SEEK_DATA)
            return first < shared.offset + shared.allocation.size
        return False

    def release(self, shared: Shared) -> None:
        size = len(shared.pages) * PAGE
        with contextlib.suppress(OSError), mmap.mmap(self._file, size, offset=shared.offset) as its:
            its.madvise(mmap.MADV_REMOVE)

    def close(self) -> None:
        os.close(self._file)
