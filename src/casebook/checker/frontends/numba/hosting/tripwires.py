"""Learns that a loaded library has called a function that it imports, and lets the call go on.

The library's own table of imported addresses is changed, so no other library is touched.
"""

import contextlib
import ctypes
import mmap
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from casebook.checker.frontends import shared_objects

# Wide enough to pass on any call of CUDA's runtime. None of them takes a float.
_ANY_CALL = ctypes.CFUNCTYPE(ctypes.c_void_p, *[ctypes.c_void_p] * 16)
_kept: list[Any] = []  # a thread may be inside a callback when its wire is taken up

Heard = Callable[[list[Any]], None]  # takes the call's arguments as words, and may change them


@contextlib.contextmanager
def laid(slots: Sequence[int], heard: Heard) -> Iterator[None]:
    """`slots` are the addresses at which the library keeps those of the functions."""

    def wire(real: int) -> int:
        def call(*given: int | None) -> int | None:
            heard(words := list(given))
            return _ANY_CALL(real)(*words)

        _kept.append(_ANY_CALL(call))
        return ctypes.cast(_kept[-1], ctypes.c_void_p).value or 0

    before = {slot: real for slot in slots if (real := target(slot))}
    wires = {slot: wire(real) for slot, real in before.items()}
    _write(wires, expected=before)
    try:
        yield
    finally:
        _write(before, expected=wires)


def target(slot: int) -> int:
    return ctypes.c_size_t.from_address(slot).value


def _write(values: dict[int, int], expected: dict[int, int]) -> None:
    """The table may be read-only, and the library may have been unloaded."""
    protect = ctypes.pythonapi["mprotect"]
    for mapping in shared_objects.mappings() if values else ():
        for slot, value in values.items():
            here = mapping.start <= slot < mapping.end and mapping.permissions[0] == "r"
            if here and target(slot) == expected[slot]:
                page = ctypes.c_void_p(slot - slot % mmap.PAGESIZE)
                protect(page, 1, mmap.PROT_READ | mmap.PROT_WRITE)
                ctypes.c_size_t.from_address(slot).value = value
                if "w" not in mapping.permissions:
                    protect(page, 1, mmap.PROT_READ)
