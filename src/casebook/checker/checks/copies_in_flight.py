"""race: a kernel touches what an asynchronous copy is using, before anyone has waited for it.

No barrier orders such a copy, and it races even with its own thread. What happens before it begins
or after it is complete is for the usual check of races, which sees it as an access at both times.
"""

from collections import defaultdict

import numpy as np

from casebook.checker.findings import Check, Findings
from casebook.checker.ir import operations as ops
from casebook.checker.machine import events
from casebook.checker.machine.access import Access
from casebook.checker.machine.memory import Region
from casebook.checker.machine.wave import Wave
from casebook.checker.sightings import Item, Sighting, first_of, line_of
from casebook.checker.stops import Site

_VERBS = {"read": "read", "write": "written", "atomic": "updated atomically"}
_ADVICE = {
    "read": "This may see the old contents.",
    "write": "The copy may land afterwards, over this value, even if nothing needs its data.",
    "source": "The copy may take the old value or the new one.",
}
_WAIT = (
    " A barrier waits for threads, and not for their copies. The thread that began the copy must "
    "first wait for it, as with {copy_wait}. Other threads need a barrier after that wait."
)


class _Flights:
    """By byte of a shared region: the copy that is on its way there."""

    def __init__(self, size: int) -> None:
        self.copies = np.zeros(size, np.int32)  # its number, or 0
        self.threads = np.zeros(size, np.int32)
        self.values = np.zeros(size, np.uint8)


class CopiesInFlight(Check):
    def __init__(self, findings: Findings) -> None:
        super().__init__(findings)
        self._numbers: dict[ops.Operation, int] = {}
        self._targets: dict[Region, _Flights] = {}
        # By region and wave: each load that has begun, and each that is complete.
        self._sources: dict[Region, dict[Wave, list[tuple[Access, int]]]] = {}

    def on_launch_began(self, event: events.LaunchBegan) -> None:
        self._numbers = {one: at for at, one in enumerate(event.program.async_accesses, 1)}

    def on_launch_ended(self, _: events.LaunchEnded) -> None:
        self._targets, self._sources = {}, {}

    def on_region_reached(self, event: events.RegionReached) -> None:
        if self._numbers and event.region.may_change and event.region.space != "local":
            event.region.watched = True

    def on_wave_ended(self, event: events.WaveEnded) -> None:
        for region in event.wave.regions if self._numbers else ():
            self._targets.pop(region, None)
        for by_wave in self._sources.values():
            by_wave.pop(event.wave, None)

    def on_accesses(self, event: events.Accesses) -> None:
        for access in event.batch if self._numbers else ():
            if access.out_of_bounds or access.is_landing:
                continue
            if access.region in self._targets:
                self._check_target(event.wave, access)
            if access.region in self._sources and access.verb != "read":
                self._check_source(event.wave, access)
            if access.operation in self._numbers and access.unit == access.itemsize:
                self._begin(event.wave, access)

    def on_copies_completed(self, event: events.CopiesCompleted) -> None:
        for access in event.accesses:
            if access.verb == "write":
                self._targets[access.region].copies[_bytes(access)] = 0
            else:
                self._note_source(event.wave, access, -1)

    def _begin(self, wave: Wave, access: Access) -> None:
        if access.verb == "read":
            return self._note_source(wave, access, 1) if access.region.may_change else None
        if access.region not in self._targets:
            self._targets[access.region] = _Flights(len(access.region.allocation.data))
        flights, spans = self._targets[access.region], _bytes(access)
        flights.copies[spans] = self._numbers[access.operation]
        flights.threads[spans], flights.values[spans] = access.threads[:, None], _values(access)
        return None

    def _note_source(self, wave: Wave, access: Access, change: int) -> None:
        """A source is seldom written, so all the work is left until it is."""
        loads = self._sources.setdefault(access.region, defaultdict(list))[wave]
        if change < 0 and (same := [at for at, each in enumerate(loads) if each[0] is access]):
            del loads[same[0]]
            return
        loads.append((access, change))
        if not sum(len(each.threads) * sign for each, sign in loads[-256:]) and len(loads) <= 256:
            loads.clear()

    def _check_target(self, wave: Wave, access: Access) -> None:
        flights, spans = self._targets[access.region], _bytes(access)
        hit = flights.copies[spans] != 0
        if access.operation in self._numbers:  # two copies of the same bytes do no harm
            hit &= flights.values[spans] != _values(access)
        if hit.any():
            byte = spans[hit][0]
            copy = wave.program.async_accesses[flights.copies[byte] - 1]
            thread = wave.first + int(flights.threads[byte])
            self._report(wave, access, hit.any(axis=1), "to", thread, copy.site)

    def _check_source(self, wave: Wave, access: Access) -> None:
        spans = _bytes(access)
        for owner, loads in self._sources[access.region].items():
            balance: dict[tuple[int, int, Site], int] = defaultdict(int)
            for load, change in loads:
                theirs = _bytes(load)
                for row, column in np.argwhere(np.isin(theirs, spans)).tolist():
                    balance[theirs[row, column], load.threads[row], load.site] += change
            if flying := [key for key, count in balance.items() if count > 0]:
                hit = np.isin(spans, [byte for byte, _, _ in flying])
                _, slot, site = next(key for key in flying if key[0] == spans[hit][0])
                hitting = np.asarray(hit.any(axis=1))
                self._report(wave, access, hitting, "from", owner.first + slot, site)

    def _report(
        self, wave: Wave, access: Access, hit: np.ndarray, way: str, thread: int, begun: Site
    ) -> None:
        early = access.take(np.flatnonzero(hit))
        item, site = Item.of(early).from_the_start(), access.site
        case = "source" if way == "from" else "read" if access.verb == "read" else "write"
        self.report(
            "race",
            "error",
            site,
            f"{item} is {_VERBS[access.verb]} by {wave.thread(early.threads[0])} while a copy "
            f"{way} it is in flight, which {wave.grid.thread(thread)} began on "
            f"{line_of(begun, site)}",
            self.language.spelt(_ADVICE[case] + _WAIT),
            first_of(wave, early),
            Sighting(int(thread), begun),
            others=[begun],
            item=item,
            count=len(early.threads),
            accesses=early.numbered(),
            weight=8,  # above any advice of a barrier alone
        )


def _bytes(access: Access) -> np.ndarray:
    """A row of offsets for each thread."""
    return (access.each(access.cells) * access.unit)[:, None] + np.arange(access.itemsize)


def _values(access: Access) -> np.ndarray:
    values = np.ascontiguousarray(access.each(access.values))
    return values.view(np.uint8).reshape(len(values), -1)
