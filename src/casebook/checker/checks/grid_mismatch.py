"""grid-mismatch: a guard turns threads away along one axis, while another axis has too few.

Rounding a grid up wastes threads too, and a launch may cover a part of an array on purpose. So the
grid must also have the look of a slip: it is flat, or would fit with its axes swapped, or has
enough threads in all and whole blocks with nothing to do.
"""

from math import prod
from typing import NamedTuple

import numpy as np

from casebook.checker.checks import guards
from casebook.checker.events import Launching
from casebook.checker.findings import Check, Findings
from casebook.checker.machine.events import Accesses, LaunchBegan, LaunchEnded, RegionReached
from casebook.checker.machine.memory import Allocation
from casebook.checker.sightings import line_of
from casebook.checker.stops import Site

_FLAT = (
    "The kernel takes an index from each of several axes, but the launch has only one. Give the "
    "grid and the block a size for each axis, or work the indices out from a flat one."
)
_SWAPPED = (
    "The grid would fit with those two axes swapped. Its first size is along x, so that must be "
    "worked out from the limit with which the kernel compares its x index."
)
_RESHAPE = "Work out the grid's size along each axis from the limit that guards that axis."


class _Axis(NamedTuple):
    name: str
    threads: int
    block: int
    least: int  # threads that its strictest guard would let in
    most: int  # and its loosest
    site: Site


class _Mismatch(NamedTuple):
    spare: _Axis
    short: _Axis
    advice: str


class GridMismatch(Check):
    spans_launches = True

    def __init__(self, findings: Findings) -> None:
        super().__init__(findings)
        self._suspect: _Mismatch | None = None
        self._stored: dict[Allocation, tuple[np.ndarray, int]] = {}  # a mark a byte; an item's size

    def on_launching(self, event: Launching) -> None:
        self._site = event.site

    def on_launch_began(self, event: LaunchBegan) -> None:
        self._suspect = _mismatch(_axes(event)) if guards.of(event.program).all else None

    def on_region_reached(self, event: RegionReached) -> None:
        if self._suspect and event.region.may_change and event.region.space == "global":
            event.region.watched = True

    def on_accesses(self, event: Accesses) -> None:
        for access in event.batch if self._suspect else ():
            allocation = access.region.allocation
            if access.verb == "write" and allocation.space == "global" and not access.out_of_bounds:
                if allocation not in self._stored:
                    self._stored[allocation] = np.zeros(len(allocation.data), bool), access.itemsize
                self._stored[allocation][0][access.covered(1)] = True

    def on_launch_ended(self, _: LaunchEnded) -> None:
        if not self._suspect:
            return
        (spare, short, advice), stored = self._suspect, self._stored
        self._suspect, self._stored = None, {}
        # A thread may do several items in ways that the guards do not show.
        share = (1 + short.threads / short.least) / 2
        for allocation, (marks, itemsize) in stored.items():
            if allocation.size > spare.most * itemsize and marks.sum() >= share * allocation.size:
                return
        kernel, site = self.findings.grid.launch.kernel, self._site
        self.report(
            "grid-mismatch",
            "warning",
            site,
            f"{kernel} is launched with {spare.threads:,} threads along {spare.name}, of which "
            f"the guard on {line_of(spare.site, site)} lets in {spare.most:,}, and with only "
            f"{short.threads:,} along {short.name}, where it has work for {short.least:,}",
            advice,
            kernel=kernel,
        )


def _axes(event: LaunchBegan) -> list[_Axis]:
    found, launch = guards.of(event.program), event.grid.launch
    given, axes = dict(zip(event.program.parameters, event.values, strict=True)), []
    for axis, name in enumerate("xyz"):
        own = [guard for guard in found.all if guard.axis == axis]
        rooms = [(n, g.site) for g in own if (n := found.room(g, launch, given)) is not None]
        if rooms:
            threads, (most, site) = launch.grid[axis] * launch.block[axis], max(rooms)
            least = min(rooms)[0]
            least = min(least, threads) if axis in found.strided else least
            axes.append(_Axis(name, threads, launch.block[axis], least, most, site))
    return axes


def _mismatch(axes: list[_Axis]) -> _Mismatch | None:
    spares = [axis for axis in axes if 0 < axis.most < axis.threads]
    shorts = [axis for axis in axes if axis.threads < axis.least]
    is_enough = prod(axis.threads for axis in axes) >= prod(axis.least for axis in axes)
    for spare, short in ((one, other) for one in spares for other in shorts):
        if spare.name == "x" and all(axis.threads == 1 for axis in axes if axis is not spare):
            return _Mismatch(spare, short, _FLAT)
        if spare.threads >= short.least and short.threads >= spare.most:
            return _Mismatch(spare, short, _SWAPPED)
        if is_enough and spare.threads - spare.most >= spare.block:
            return _Mismatch(spare, short, _RESHAPE)
    return None
