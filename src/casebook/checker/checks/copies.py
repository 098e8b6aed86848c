"""Faults of copies.

lost-write: a kernel writes to a copy that was made for its launch, and that never goes back.
race: a copy's source and target overlap.
"""

import weakref
from dataclasses import dataclass, field

import numpy as np

from casebook.checker.events import CopiedOneWay, Overlapped
from casebook.checker.findings import Check, Findings
from casebook.checker.ir import dataflow
from casebook.checker.machine.access import Access
from casebook.checker.machine.events import Accesses, LaunchEnded, RegionReached
from casebook.checker.machine.memory import Allocation
from casebook.checker.machine.wave import Wave
from casebook.checker.sightings import Item


@dataclass
class _Followed:
    copy: CopiedOneWay
    before: np.ndarray
    writers: np.ndarray  # for each byte, the last store to it, numbered from 1
    stores: dict[object, int] = field(default_factory=dict)
    accesses: list[Access] = field(default_factory=list)  # the first of each of those stores
    scratch: set[int] = field(default_factory=set)  # stores of which some value was read again


class Copies(Check):
    spans_launches = True

    def __init__(self, findings: Findings) -> None:
        super().__init__(findings)
        self._one_way: weakref.WeakKeyDictionary[Allocation, str] = weakref.WeakKeyDictionary()
        self._followed: dict[Allocation, _Followed] = {}
        self._used: set[int] | None = None

    def on_copied_one_way(self, event: CopiedOneWay) -> None:
        self._one_way[event.allocation] = event.advice

    def on_region_reached(self, event: RegionReached) -> None:
        allocation = event.region.allocation
        if event.region.may_change and allocation in self._one_way:
            event.region.watched = True
            copy, data = CopiedOneWay(allocation, self._one_way[allocation]), allocation.data
            self._followed[allocation] = _Followed(copy, data.copy(), np.zeros(len(data), np.int32))

    def on_accesses(self, event: Accesses) -> None:
        for access in event.batch if self._followed else ():
            followed = self._followed.get(access.region.allocation)
            if followed is None or access.out_of_bounds:
                continue
            if self._is_read(event.wave, access):
                # A sort in place for a median reads back only some of what each line stores.
                followed.scratch.update(np.unique(followed.writers[access.covered(1)]).tolist())
            elif access.verb != "read":
                if access.operation not in followed.stores:
                    followed.accesses.append(access)
                    followed.stores[access.operation] = len(followed.accesses)
                followed.writers[access.covered(1)] = followed.stores[access.operation]

    def on_launch_ended(self, _: LaunchEnded) -> None:
        ended, self._followed, self._used = self._followed, {}, None
        for allocation, followed in ended.items():
            lost = np.flatnonzero((allocation.data != followed.before) & (followed.writers != 0))
            for number, store in enumerate(followed.accesses, 1):
                offsets = lost[followed.writers[lost] == number]
                if len(offsets) and number not in followed.scratch:
                    item = Item.at(allocation, int(offsets[0]))
                    self.report(
                        "lost-write",
                        "warning",
                        store.site,
                        f"this changes {item}, but only in a copy that never goes back to the host",
                        followed.copy.advice,
                        item=item,
                        kernel=self.findings.grid.launch.kernel,
                        count=len(np.unique(offsets // allocation.dtype.itemsize)),
                    )

    def on_overlapped(self, event: Overlapped) -> None:
        self.report(
            "race",
            "error",
            event.site,
            f"this copy both reads and writes {event.item}, and nothing orders the two",
            "A GPU copies many items at once, and makes no temporary copy when the source and the "
            "target overlap. Copy the source to another array first.",
            item=event.item,
        )

    def _is_read(self, wave: Wave, access: Access) -> bool:
        """A load, or an atomic whose result is used, as when threads draw tickets."""
        if access.verb != "atomic":
            return access.verb == "read"
        if self._used is None:
            self._used = {r for one in dataflow.of(wave.program).operations for r in one.operands}
        return not self._used.isdisjoint(access.operation.results)
