"""out-of-bounds: an index outside its own axis, wherever in memory it lands."""

import numpy as np

from casebook.checker.findings import Check
from casebook.checker.machine.access import Access
from casebook.checker.machine.events import NegativeIndex, OutOfBounds
from casebook.checker.machine.wave import Wave
from casebook.checker.sightings import Item, first_of

_BELOW_ZERO = (
    "A calculation went below zero. Only a signed index counts back from the end, "
    "and only as far as the first item."
)
_UNSEEN = "It lands on another item of the same allocation, where memcheck cannot see it."


class Bounds(Check):
    def on_out_of_bounds(self, event: OutOfBounds) -> None:
        wave, access, indexed = event
        item, space = Item.of(indexed), access.region.space
        verb = "update" if access.verb == "atomic" else access.verb
        extent = f"{item.shape[0]} items" if len(item.shape) == 1 else f"shape {item.shape}"
        advice = _advice(wave, access, indexed)
        self.report(
            "out-of-bounds",
            "error",
            indexed.site,
            f"{verb} of {item}, but this {space} array has {extent}",
            advice,
            first_of(wave, access),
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


def _advice(wave: Wave, access: Access, indexed: Access) -> str | None:
    """What the first of these accesses shows, if each shows something. Most show nothing."""
    threads, region, launch = access.threads, access.region, wave.grid.launch
    index = length = np.zeros(len(threads), np.int64)  # on the first axis that is at fault
    for at in reversed(range(0, len(indexed.axes), 3)):
        given, size = indexed.axes[at : at + 2]
        bad = (given < 0) | (given >= size)
        index, length = np.where(bad, given, index), np.where(bad, size, length)
    signs = [((index < 0) | ((index >= 2**32 - 1024) & (index < 2**32)), _BELOW_ZERO)]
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
