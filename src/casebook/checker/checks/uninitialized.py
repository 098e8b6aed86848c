"""uninitialized: a read of memory that nothing has written. The checker's read gives 0.

A read that only lost a race with the store meant for it is reported as that race alone. So reads
are held until their memory is gone, or the launch is over. In an optimised program a read counts
only once its value is used; see `undefined.py` and `machine/partly_written.py`.
"""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from casebook.checker.checks.undefined import Copies, Unwritten, first_read
from casebook.checker.events import Overtaken, Reported
from casebook.checker.findings import Check, Findings
from casebook.checker.ir import operations as ops
from casebook.checker.ir.program import Program
from casebook.checker.machine.access import Access
from casebook.checker.machine.events import (
    Accesses,
    LaunchBegan,
    LaunchEnded,
    RegionReached,
    TaintUsed,
    WaveEnded,
)
from casebook.checker.machine.memory import WRITTEN, Region
from casebook.checker.machine.taint import Origin, Source, Taint
from casebook.checker.machine.wave import Wave
from casebook.checker.machine.written import COPIED, mark_copied
from casebook.checker.sightings import Item, Sighting, first_of, line_of, maker, sighting
from casebook.checker.stops import Site

_CAUSES = {
    "global": "{allocate} does not clear memory.",
    "shared": "Shared memory starts with whatever was there.",
    "local": "A local array starts with whatever was there.",
}
_PARTLY = (
    "Look for a memset or a copy that counts items where it should count bytes, or a store "
    "through a pointer to a narrower type."
)
_COPIED = (
    "A kernel copied a struct or a word here, and some of it was unset. Set all of the original."
)
_MOST_HELD = 2**20  # reads, or 256 times as many as their instructions; then they are reported
_WIDEST_MARK = 8


class _Unset(Taint):
    """From a variable that nothing set. A reduction may park one in memory, and never look."""

    uses = frozenset({"index", "condition", "print", "store"})
    spaces = frozenset({"shared", "local"})
    is_made_up = True

    def source(self, program: Program, operation: ops.Value | ops.Atomic) -> Source | None:
        is_unset = isinstance(operation, ops.Undefined) and not program.is_optimised
        return (lambda _: True) if is_unset else None


class _Held(NamedTuple):
    access: Access
    first: int  # the id of its wave's slot 0
    sighting: Sighting  # of its first thread


class Uninitialized(Check):
    taints = (_Unset(), Unwritten())

    def __init__(self, findings: Findings) -> None:
        super().__init__(findings)
        self._held: dict[Region, list[_Held]] = defaultdict(list)
        self._overtaken: dict[Region, list[Overtaken]] = defaultdict(list)
        self._stored: dict[Region, int] = defaultdict(int)  # bytes, since it was last looked over
        self._count = 0
        self._copies, self._is_by_use = Copies(), False
        self._uses: dict[Site, set[Site]] = defaultdict(set)  # of what each line read
        self._counted: dict[int, tuple[Origin, np.ndarray]] = {}  # which of its reads are held

    def on_launch_began(self, event: LaunchBegan) -> None:
        self._is_by_use = event.program.is_optimised

    def on_region_reached(self, event: RegionReached) -> None:
        event.region.watched |= event.region.allocation.written is not None

    def on_accesses(self, event: Accesses) -> None:
        for access in event.batch:
            if access.region.allocation.written is not None and not access.out_of_bounds:
                self._follow(event.wave, access, access.region.allocation.written)
        if self._count > _MOST_HELD:
            self._settle(list(self._held))

    def on_taint_used(self, event: TaintUsed) -> None:
        if event.origin.taint not in self.taints or self._is_a_librarys_affair(event):
            return
        if isinstance(event.origin.taint, Unwritten) and self._copies.is_harmless(event):
            assert event.store is not None
            return mark_copied(
                event.store, np.isin(event.store.threads, event.users.threads)[:, None]
            )
        if event.use == "print" and event.origin.operation is event.operation:
            marks = event.origin.access.marks[event.positions[0]]
            if 1 in marks:
                # Bytes that were never stored mean a wrong format, which is another kind's.
                return self._report_printed(event) if COPIED in marks else None
        if not isinstance(event.origin.operation, ops.Undefined):
            return self._hold_used(event)
        wave, unset = event.wave, event.origin.operation
        site, threads, name = event.operation.site, event.users.threads, unset.variable
        message = f"this uses {name}, which nothing has set on this thread's path"
        read = site if name else first_read(wave.program, unset) or site
        if not name:
            where = "" if read == site else f", read on {line_of(read, site)},"
            message = (
                f"this depends on a variable{where} that nothing has set on this thread's path"
            )
        self.report(
            "uninitialized",
            "error",
            site,
            message,
            f"{self.language.unset_variable} Give {name or 'it'} a value before the branch or "
            "the loop.",
            sighting(wave, threads[0], site),
            others=[read],
            count=len(threads),
        )

    def on_overtaken(self, event: Overtaken) -> None:
        if event.region in self._held or self._is_by_use:
            self._overtaken[event.region].append(event)

    def on_wave_ended(self, event: WaveEnded) -> None:
        self._settle([region for region in event.wave.regions if region.stride])

    def on_launch_ended(self, _: LaunchEnded) -> None:
        self._settle([*self._held, *self._stored])
        self._copies.clear()
        self._counted.clear()
        self._overtaken.clear()

    def _is_a_librarys_affair(self, event: TaintUsed) -> bool:
        """Thrust's set operations compare what lies past a tile's end, and mask the outcome."""
        origin = event.origin
        is_its_own = origin.access is None or origin.access.region.space != "global"
        only_steers = event.use in ("index", "condition")
        return is_its_own and only_steers and self.findings.is_librarys(origin.operation.site)

    def _report_printed(self, event: TaintUsed) -> None:
        """The read is of printf's own copy of the value, which the source does not show."""
        site, threads = event.operation.site, event.users.threads
        self.report(
            "uninitialized",
            "error",
            site,
            "this prints a value, but nothing has written some of its bytes",
            _PARTLY,
            sighting(event.wave, threads[0], site),
            count=len(threads),
        )

    def _hold_used(self, event: TaintUsed) -> None:
        origin = event.origin
        self._uses[origin.operation.site].add(event.operation.site)
        _, counted = self._counted.setdefault(
            id(origin), (origin, np.zeros(len(origin.threads), bool))
        )
        if len(new := np.unique(event.positions[~counted[event.positions]])):
            counted[new], reads = True, origin.access.take(new)
            first = int(origin.threads[new[0]] - reads.threads[0])
            self._held[reads.region].append(_Held(reads, first, maker(origin, new[0])))
            self._count += len(new) + 256

    def _follow(self, wave: Wave, access: Access, written: np.ndarray) -> None:
        if self._is_by_use:  # the machine has kept the marks
            if access.verb == "atomic" and access.unwritten is not None:
                self._hold(wave, access, access.unwritten)
            return self._note_stored(access) if access.verb != "read" else None
        grain = min(access.unit, _WIDEST_MARK)
        full = WRITTEN[grain]
        marks, cells = written.view(full.dtype), access.covered(grain)
        if access.depends_on_old_value:
            unwritten = marks[cells] != full
            if unwritten.any():
                self._hold(wave, access, unwritten)
        if access.verb != "read":
            marks[cells] = full
            self._note_stored(access)

    def _hold(self, wave: Wave, access: Access, unwritten: Any) -> None:
        early = np.flatnonzero(access.each(unwritten).reshape(len(access.threads), -1).any(axis=1))
        if access.verb == "atomic":  # those after the first find what it left
            early = early[
                np.sort(np.unique(access.each(access.cells)[early], return_index=True)[1])
            ]
        reads = access.take(early)
        self._held[access.region].append(_Held(reads, wave.first, first_of(wave, reads)))
        self._count += len(early) + 256

    def _note_stored(self, access: Access) -> None:
        """Once all of it is written, a region's reads cost nothing here."""
        region, allocation = access.region, access.region.allocation
        self._stored[region] += len(access.threads) * access.itemsize
        parts = len(allocation.data) // region.stride if region.stride else 1
        if self._stored[region] >= parts * allocation.size and allocation.written is not None:
            self._stored[region] = 0
            marks = allocation.written.reshape(parts, -1)[:, : allocation.size]
            if marks.all() and marks.max(initial=1) == 1:
                allocation.written = None

    def _settle(self, regions: list[Region]) -> None:
        for region in regions:
            self._stored.pop(region, None)
            held = self._held.pop(region, [])
            excused = _lost_races(held, self._overtaken.pop(region, []))
            for access, first, seen in held:
                self._count -= len(access.threads) + 256
                lost = np.isin(access.each(access.cells) * access.unit, excused)
                self.findings.events.emit(Reported("race", access.site, access.numbered()[lost]))
                if len(left := np.flatnonzero(~lost)):
                    one = access.take(left[:1])
                    self._report(
                        access.take(left), seen._replace(thread=first + one.threads[0], access=one)
                    )

    def _report(self, reads: Access, seen: Sighting) -> None:
        item, space = Item.of(reads).from_the_start(), reads.region.space
        cause = reads.region.allocation.why_unwritten or self.language.spelt(_CAUSES[space])
        fault = f"nothing has written this {space} memory"
        advice = f"{cause} Find what should have written this item, and why it did not."
        marks = [0] if reads.marks is None else reads.marks[0].tolist()
        if COPIED in marks:
            fault = f"{'part of it' if 1 in marks else 'it'} is a copy of what nothing has written"
            advice = _COPIED
        elif count := marks.count(1):
            fault = f"nothing has written {len(marks) - count} of its {len(marks)} bytes"
            advice = f"{cause} {_PARTLY}"
        self.report(
            "uninitialized",
            "error",
            reads.site,
            f"{item} is read, but {fault}",
            advice,
            seen,
            others=self._uses.get(reads.site, ()),
            item=item,
            count=len(reads.threads),
            accesses=reads.numbered(),
        )


def _lost_races(held: list[_Held], overtaken: list[Overtaken]) -> np.ndarray:
    """The bytes that a racing store reached, from a thread that did not read them too soon."""
    if not overtaken:
        return np.zeros(0, np.int64)
    readers = {
        pair
        for access, first, _ in held
        for pair in zip(
            (access.each(access.cells) * access.unit).tolist(),
            (first + access.threads).tolist(),
            strict=True,
        )
    }
    stores = [
        p
        for each in overtaken
        for p in zip(each.offsets.tolist(), each.writers.tolist(), strict=True)
    ]
    return np.array([store[0] for store in stores if store not in readers], np.int64)
