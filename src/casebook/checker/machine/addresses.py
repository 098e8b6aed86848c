"""From an access's operands to its addresses."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from casebook.checker.ir.operations import AxisKind
from casebook.checker.machine.groups import Group
from casebook.checker.machine.memory import Region

ARRAY = np.ndarray
_UNSIGNED = np.dtype(np.uint64)


def _largest(numbers: np.ndarray) -> int:
    """Taken as unsigned, so that a negative one is too large. numpy's max is slower to start."""
    unsigned = numbers.view(_UNSIGNED)
    return unsigned.item(unsigned.argmax())


def plain_cells(start: Any, axes: Sequence[Any], unit: int) -> Any:
    """Addresses in units of an item, or None unless every index is in bounds and aligned.

    `axes` has an index, a size and a stride for each. This is the hottest code in the machine.
    """
    varying = None
    for at in range(0, len(axes), 3):
        index, size, stride = axes[at], axes[at + 1], axes[at + 2]
        if type(size) is ARRAY or type(stride) is ARRAY:
            return None
        if type(index) is ARRAY:
            if _largest(index) >= int(size) or stride % unit:
                return None
            term = index if stride == unit else index * (stride // unit)
            varying = term if varying is None else varying + term
        elif 0 <= index < size:
            start = start + index * stride
        else:
            return None
    if type(start) is ARRAY:
        if np.bitwise_or.reduce(start) % unit:
            return None
    elif start % unit:
        return None
    elif varying is not None and not start:
        return varying
    return start // unit if varying is None else varying + start // unit


def cells_within(offsets: Any, region: Region, unit: int) -> Any:
    """The same for offsets in bytes, which have no axis to stay within but the whole region."""
    last = region.allocation.size - unit
    if type(offsets) is not ARRAY:
        return offsets // unit if 0 <= offsets <= last and not offsets % unit else None
    if last < 0 or _largest(offsets) > last or np.bitwise_or.reduce(offsets) % unit:
        return None
    return offsets // unit


class Located(NamedTuple):
    offsets: np.ndarray  # in bytes from the start of the owner's part
    outside: np.ndarray
    wrapped: np.ndarray


def locate(start: Any, axes: Sequence[Any], kinds: Sequence[AxisKind], count: int) -> Located:
    offsets = start + np.zeros(count, np.int64)
    outside, wrapped = np.zeros((2, count), bool)
    for at, kind in enumerate(kinds):
        if kind == "whole":
            continue
        index, size, stride = axes[3 * at : 3 * at + 3]
        if kind != "unsigned":
            wrapped |= (index < 0) & (kind == "signed")
            index = index + size * (index < 0)
        outside |= (index < 0) | (index >= size)
        offsets = offsets + index * stride
    return Located(offsets, outside, wrapped & ~outside)


def owners(group: Group, block_slots: int, region: Region, unit: int) -> Any:
    """Where each thread's part of a shared or local region starts."""
    key = region.space, region.stride // unit
    if key not in group.owners:
        threads = group.threads
        owner: Any = threads if len(threads) > 1 else threads[0]
        if region.space == "shared":
            first, last = threads[0] // block_slots, threads[-1] // block_slots
            owner = first if first == last else threads // block_slots
        group.owners[key] = owner * key[1]
    return group.owners[key]
