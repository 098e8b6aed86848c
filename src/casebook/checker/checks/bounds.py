"""out-of-bounds: an index outside its own axis, or a pointer outside its own allocation.

Where in memory the access lands makes no difference.
"""

from dataclasses import replace

import numpy as np

from casebook.checker.findings import Check
from casebook.checker.ir.operations import Pointer
from casebook.checker.machine.access import Access
from casebook.checker.machine.events import NegativeIndex, OutOfBounds
from casebook.checker.machine.wave import Wave
from casebook.checker.sightings import VERBS, Item, counted, first_of

_BELOW_ZERO = "A calculation went below zero."
_COUNTS_BACK = " Only a signed index counts back from the end, and only as far as the first item."
_NEVER_BACK = " With this compiler, an atomic's index does not count back from the end."
_NOT_FINITE = (
    "This index is at the very end of its type's range, which is what a NaN or an infinity becomes "
    "as an integer. If it comes from a float, look for a division by zero."
)
_UNSEEN = "It lands on another item of the same allocation, where memcheck cannot see it."


class Bounds(Check):
    def on_out_of_bounds(self, event: OutOfBounds) -> None:
        wave, access, indexed = event
        item, space = Item.of(indexed), access.region.space
        if indexed.axes:
            shape = item.shape
            what, extent = (
                str(item),
                counted(shape[0], "item") if len(shape) == 1 else f"shape {shape}",
            )
        else:
            offset = int(np.ravel(wave.offsets(access))[0])
            what = f"{counted(access.itemsize, 'byte')} at byte {offset:,} of {item.array}"
            size, unit = access.region.allocation.size, access.itemsize
            extent = counted(size, "byte")
            if wave.program.is_optimised and not (offset % unit or size % unit):
                item = Item(item.array, (offset // unit,), (size // unit,))
                what = str(item)
                extent = f"{counted(size // unit, 'item')} of {counted(unit, 'byte')}"
        advice = _advice(wave, access, indexed)
        is_dynamic = access.region is wave.dynamic_shared
        if is_dynamic and not (advice or "").startswith((_BELOW_ZERO, _NOT_FINITE, _UNSEEN)):
            advice = (
                f"This array's size is {self.language.dynamic_shared_size}, which is "
                f"{wave.grid.launch.shared_bytes:,}. That counts bytes, and not items."
            )
        self.report(
            "out-of-bounds",
            "error",
            indexed.site,
            f"{VERBS[access.verb]} of {what}, but this {space} array has {extent}",
            advice,
            first_of(wave, access),
            others=filter(None, [access.region.allocation.made_at]),
            item=item,
            count=len(access.threads),
            accesses=access.numbered(),
            weight=advice is None,  # one access that does not fit the advice withdraws it
        )

    def on_negative_index(self, event: NegativeIndex) -> None:
        wave, access = event
        item, touches = Item.of(access), access.verb != "locate"
        self.report(
            "out-of-bounds",
            "warning",
            access.site,
            f"{item} has a negative index, which wraps round to the end",
            f"{self.language.negative_index} If that was not meant, the lower edge needs a guard.",
            first_of(wave, access) if touches else first_of(wave, access)._replace(access=None),
            item=item,
            count=len(access.threads),
            accesses=access.numbered() if touches else (),
        )


def _is_near(index: np.ndarray, end: int) -> np.ndarray:
    return np.asarray((index >= max(end - 1024, -(2**63))) & (index <= min(end + 1024, 2**63 - 1)))


def _advice(wave: Wave, access: Access, indexed: Access) -> str | None:
    """What the first of these accesses shows, if each shows something. Most show nothing."""
    threads, region, launch = access.threads, access.region, wave.grid.launch
    if by_pointer := isinstance(
        access.operation.address, Pointer
    ):  # take its allocation as one row of items
        size = access.itemsize
        whole = wave.offsets(access) // size, region.allocation.size // size, size
        indexed = replace(indexed, axes=whole)
    if not indexed.axes:
        return None
    index = length = np.zeros(len(threads), np.int64)  # on the first axis that is at fault
    for at in reversed(range(0, len(indexed.axes), 3)):
        given, size = indexed.axes[at : at + 2]
        bad = (given < 0) | (given >= size)
        index, length = np.where(bad, given, index), np.where(bad, size, length)
    most, below_zero = (2**31, _BELOW_ZERO) if by_pointer else (2**63, _BELOW_ZERO + _COUNTS_BACK)
    if access.verb == "atomic" and not by_pointer and ((index < 0) & (index >= -length)).all():
        below_zero = _BELOW_ZERO + _NEVER_BACK  # or it would have wrapped
    signs = [
        (_is_near(index, -most) | _is_near(index, most - 1), _NOT_FINITE),
        ((index < 0) | ((index >= 2**32 - 1024) & (index < 2**32)), below_zero),
    ]
    for axis in range(3):
        if region.space == "global":
            signs.append(
                (
                    index == wave.places.of(threads, "grid", axis),
                    f"The index is the thread's place in the grid, which has "
                    f"{launch.grid[axis] * launch.block[axis]:,} threads for {length[0]:,} items. "
                    "Unless the array is too short, the spare threads need a guard.",
                )
            )
        elif region.space == "shared":
            signs.append(
                (
                    index == wave.places.of(threads, "threadIdx", axis),
                    f"The index is the thread's place in its block, which has "
                    f"{launch.block[axis]:,} "
                    f"threads for {length[0]:,} items. Is the array meant to have an item for each "
                    "thread, or for each warp?",
                )
            )
    offsets = wave.offsets(access)
    signs.append(((offsets >= 0) & (offsets < region.allocation.size), _UNSEEN))
    if not np.logical_or.reduce([shown for shown, _ in signs]).all():
        return None
    return next(advice for shown, advice in signs if shown[0])
