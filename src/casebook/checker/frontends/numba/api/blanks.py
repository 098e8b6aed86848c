"""Tells which items of another library's new array are still unwritten.

The library's own stores are not seen. So the array starts full of an unlikely pattern, and what
still holds the pattern is unwritten.
"""

import ctypes
import weakref

import numpy as np

from casebook.checker.frontends.python import ambient
from casebook.checker.machine.memory import Allocation
from casebook.checker.runtime.session import Session

_PATTERN = np.uint32(0x0DB9D3C1)
_WHY = "torch.empty and its like do not clear memory."

_starts: weakref.WeakKeyDictionary[Session, set[int]] = weakref.WeakKeyDictionary()


def fill(address: int, size: int) -> None:
    if ambient.sessions and (words := size // _PATTERN.itemsize):
        np.asarray((ctypes.c_uint32 * words).from_address(address))[:] = _PATTERN
        _starts.setdefault(ambient.session(), set()).add(address)


def refresh(allocation: Allocation) -> None:
    """Before a launch or a copy uses it."""
    starts, data = _starts.get(ambient.session()), allocation.data
    if not starts or data.base is None or data.ctypes.data not in starts:
        return
    blank = data[: len(data) - len(data) % _PATTERN.itemsize].view(np.uint32) == _PATTERN
    if allocation.unknown is None and blank.any():
        allocation.written, allocation.why_unwritten = np.ones(len(data), np.uint8), _WHY
        allocation.written[: 4 * len(blank)] = np.repeat(~blank, 4)
    else:
        allocation.written = None
        starts.discard(data.ctypes.data)
