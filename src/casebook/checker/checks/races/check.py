"""Listens to the machine, and reports the races."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from casebook.checker.checks.races import agreement, conflicts, stamps
from casebook.checker.checks.races.conflicts import Conflicts
from casebook.checker.checks.races.decisions import Decisions
from casebook.checker.checks.races.handoffs import Handoffs
from casebook.checker.checks.races.ordering import Ordering
from casebook.checker.checks.races.shadow import Shadow, Touches
from casebook.checker.events import Overtaken
from casebook.checker.findings import Check
from casebook.checker.ir import operations as ops
from casebook.checker.machine import events
from casebook.checker.machine.access import Access
from casebook.checker.machine.memory import Region
from casebook.checker.machine.wave import Wave
from casebook.checker.sightings import Item, Sighting, first_of
from casebook.checker.stops import Site

_MOST_UNFILED = 2**21  # reads of one region; an instruction counts for 512 more
_VERBS = {"read": "read", "write": "written", "atomic": "updated atomically"}
_SAME_VALUE = "The threads store the same value, so this is harmless while that holds."
_FIRST_GUESS = "This is harmless if the value read is only a first guess for the swap."
_UNFENCED = (
    "An atomic does not stop the reads after it from seeing older data. Put {fence} "
    "between the atomic and this read, as the writer has one before its atomic."
)
_NO_FENCES = (
    "A loop waits on an atomic before this, but an atomic alone orders no other access. If it is a "
    "lock or a flag, put {fence} after the loop, and before the atomic that releases it."
)
# Each would not be mended by the advice before it, so the last that a line shows is given.
_CAUSES = (
    "Lanes of a warp need not run in step. If they are meant to share this item, put "
    "{warp_barrier} between the two accesses.",
    "The threads are in one block. If they are meant to share this item, put {block_barrier} "
    "between the two accesses, where every thread reaches it.",
    "The threads are in different blocks, which {block_barrier} does not order. If they are "
    "meant to share this item, make the second access in a later launch.",
    "Several threads store to one item on this line. If each is adding its part, use {atomic}. "
    "If each should have an item of its own, check the index.",
)


class Races(Check):
    def on_launch_began(self, event: events.LaunchBegan) -> None:
        self._grid = event.grid
        self._orderings: dict[Wave, Ordering] = {}
        self._instructions = stamps.Instructions()
        self._spoilers: dict[Site, Site] = {}
        self._collisions: set[Site] = set()  # lines on which several threads store to one item
        self._unfenced: Callable[[ops.Addressing], bool] | None = None
        self._forget_accesses()

    def on_launch_ended(self, _: events.LaunchEnded) -> None:
        self._orderings = {}
        self._forget_accesses()

    def on_wave_began(self, event: events.WaveBegan) -> None:
        self._orderings[event.wave] = Ordering(event.wave)

    def on_region_reached(self, event: events.RegionReached) -> None:
        event.region.watched |= self._may_race(event.region)

    def on_wave_ended(self, event: events.WaveEnded) -> None:
        del self._orderings[event.wave]
        self._handoffs.forget(event.wave)
        self._forget_shared(event.wave)

    def on_block_barrier(self, event: events.BlockBarrier) -> None:
        wave, arrivals = event.wave, event.arrivals
        threads = np.concatenate([arrival.threads for arrival in arrivals])
        self._orderings[wave].block_barrier(event.blocks, threads, arrivals[0].sites[-1])
        self._handoffs.block_barrier(wave, event.blocks, threads)
        if len(threads) == wave.living:
            self._forget_shared(wave)

    def on_grid_barrier(self, _: events.GridBarrier) -> None:
        self._forget_accesses()

    def on_warp_call(self, event: events.WarpCall) -> None:
        if event.name == "syncwarp":
            self._orderings[event.wave].warp_barrier(event)
            self._handoffs.warp_barrier(event)
        elif event.name != "activemask":
            self._orderings[event.wave].shuffle(event)

    def on_fence(self, event: events.Fence) -> None:
        self._orderings[event.wave].tick(event.threads, event.site)
        self._handoffs.fence(event, self._orderings[event.wave])

    def on_accesses(self, event: events.Accesses) -> None:
        by_region: dict[Region, list[Access]] = defaultdict(list)
        for access in event.batch:
            if not access.out_of_bounds:
                by_region[access.region].append(access)
        for region, accesses in by_region.items():
            if self._may_race(region):
                self._judge(event.wave, region, accesses)

    def _may_race(self, region: Region) -> bool:
        several = self._grid.threads > 1 or (
            len(self._grid.blocks) > 1 and region.space == "global"
        )
        return several and region.may_change and region.space != "local"

    def _forget_accesses(self) -> None:
        self._shadows: dict[Region, Shadow] = {}
        self._handoffs = Handoffs(self._grid.slots)

    def _forget_shared(self, wave: Wave) -> None:
        for region in wave.regions:
            if region.space == "shared":
                self._shadows.pop(region, None)

    def _judge(self, wave: Wave, region: Region, accesses: list[Access]) -> None:
        ordering = self._orderings[wave]
        if region not in self._shadows:
            self._shadows[region] = Shadow(region, self._grid.slots)
        shadow, by_operation = self._shadows[region], defaultdict(list)
        for access in accesses:
            by_operation[access.verb].append(access)
        shadow.refine(min(access.unit for access in accesses))
        # Taking comes first: the thread that set up a lock may have stored to it plainly.
        for access in by_operation.get("atomic", ()):
            self._handoffs.exchange(wave, access)
        changes = [operation for operation in by_operation if operation != "read"]
        if changes or shadow.unfiled_count > _MOST_UNFILED:
            self._file_reads(shadow)
        if changes or shadow.latest["write"] or shadow.latest["atomic"]:
            batch = {
                op: self._touches(shadow, each, ordering.stamps)
                for op, each in by_operation.items()
            }
            found = list(conflicts.with_history(shadow, batch, ordering, self._handoffs))
            for operation in changes:
                shadow.remember(operation, batch[operation])
            if found := found + list(conflicts.within(shadow, batch)):
                self._note_collisions(batch, found)
                agreeing = agreement.harmless(shadow, batch, found, wave.first)
                for each, flags in zip(found, agreeing, strict=True):
                    self._report_all(wave, batch, each, flags)
        if reads := by_operation.get("read"):
            shadow.unfiled.append((reads, ordering.stamps))
            shadow.unfiled_count += len(ordering.stamps) + sum(
                len(read.threads) + 512 for read in reads
            )

    def _touches(self, shadow: Shadow, accesses: list[Access], by_slot: np.ndarray) -> Touches:
        return Touches(accesses, shadow.grain, by_slot, self._instructions)

    def _file_reads(self, shadow: Shadow) -> None:
        for reads, by_slot in shadow.unfiled:
            shadow.remember("read", self._touches(shadow, reads, by_slot))
        shadow.unfiled, shadow.unfiled_count = [], 0

    def _note_collisions(self, batch: dict[str, Touches], found: list[Conflicts]) -> None:
        """Where threads agree on a value but for one other line, that line is to blame."""
        known, pairs = self._instructions.known, set[tuple[Site, Site]]()
        for each in found:
            if each.operation == each.rival:
                both = stamps.instruction_of(
                    np.array([each.stamps, batch["write"].stamps[each.rows]])
                )
                pairs |= {
                    (known[one].site, known[other].site) for one, other in np.unique(both, axis=1).T
                }
        self._collisions.update(one for one, other in pairs if one == other)
        for pair in pairs:
            for line, other in (pair, pair[::-1]):
                if (
                    line in self._collisions
                    and other not in self._collisions
                    and _stores_one_value(batch, line)
                ):
                    self._spoilers[line] = other

    def _report_all(
        self, wave: Wave, batch: dict[str, Touches], found: Conflicts, agreeing: np.ndarray
    ) -> None:
        """One report for each pair of instructions, and for whether their threads agree."""
        later = batch[found.operation]
        if found.operation == "write" and found.rival != "write":
            offsets, writers = (
                later.cells[found.rows] * later.grain,
                wave.first + later.slots[found.rows],
            )
            self.findings.events.emit(Overtaken(later.accesses[0].region, offsets, writers))
        count = len(self._instructions.known)
        pairs = stamps.instruction_of(later.stamps[found.rows]) * count + stamps.instruction_of(
            found.stamps
        )
        kinds = 2 * pairs + agreeing
        for kind in np.unique(kinds):
            chosen = np.flatnonzero(kinds == kind)
            # An item of several cells is one access.
            chosen = chosen[np.unique(later.numbers[found.rows[chosen]], return_index=True)[1]]
            rival_rows = None if found.rival_rows is None else found.rival_rows[chosen]
            alike = found._replace(
                rows=found.rows[chosen], stamps=found.stamps[chosen], rival_rows=rival_rows
            )
            self._report(wave, batch, alike, bool(kind & 1))

    def _report(
        self, wave: Wave, batch: dict[str, Touches], found: Conflicts, agreeing: bool
    ) -> None:
        touches, grid = batch[found.operation], self._grid
        access = touches.source(found.rows[0])
        rival = self._instructions.known[stamps.instruction_of(found.stamps[0])]
        others, threads = stamps.thread_of(found.stamps), wave.first + touches.slots[found.rows]
        if found.rival_rows is None:
            other = Sighting(
                others[0],
                rival.site,
                None,
                replace(access, operation=rival, axes=(), values=None),
            )
        else:
            other = first_of(wave, batch[found.rival].source(found.rival_rows[0]))
        sides = {found.operation: access.operation, found.rival: rival}
        harmless = _SAME_VALUE if agreeing else _FIRST_GUESS if _guesses_for_a_swap(sides) else None
        cause = int((others >> 5 != threads >> 5).any()) + int(
            (others // grid.slots != threads // grid.slots).any()
        )
        blamed = _blamed(sides, access.site, rival.site)
        blamed = blamed if harmless else self._spoilers.get(blamed, blamed)
        if blamed in self._collisions:
            cause = len(_CAUSES) - 1
        item, verdict = Item.of(access).from_the_start(), "and nothing orders the two"
        if found.unfenced:
            blamed, harmless, verdict = (
                access.site,
                _UNFENCED,
                "with no fence after the atomic that tells it to read",
            )
        self.report(
            "race",
            "warning" if harmless else "error",
            blamed,
            f"{item} is {_VERBS[found.rival]} by {grid.thread(others[0])} on line "
            f"{rival.site.line} "
            f"and {_VERBS[found.operation]} by {grid.thread(threads[0])} on line "
            f"{access.site.line}, " + verdict,
            self.language.spelt(harmless or self._advice(wave, access.operation, cause)),
            first_of(wave, access),
            other,
            others=(access.site, rival.site),
            item=item,
            count=len(found.rows),
            accesses=touches.numbers[found.rows],
            weight=cause,
        )

    def _advice(self, wave: Wave, later: ops.Addressing, cause: int) -> str:
        if self._unfenced is None:
            program = wave.program
            kinds = list(map(type, program.operations()))
            # A hand-off needs a fence on each side.
            waits = ops.Atomic in kinds and kinds.count(ops.Fence) < 2
            self._unfenced = Decisions(program).is_awaited if waits else lambda _: False
        return _NO_FENCES if self._unfenced(later) else _CAUSES[cause]


def _guesses_for_a_swap(sides: dict[str, ops.Addressing]) -> bool:
    atomic = sides.get("atomic")
    return "read" in sides and isinstance(atomic, ops.Atomic) and atomic.function == "cas"


def _blamed(sides: dict[str, ops.Addressing], *sites: Site) -> Site:
    """The write; of two, the later in the source."""
    return max(sites) if len(sides) == 1 else (sides.get("write") or sides["atomic"]).site


def _stores_one_value(batch: dict[str, Touches], line: Site) -> bool:
    """Not if it reads the array too: its threads may agree only by running in step."""
    here = [
        access for touches in batch.values() for access in touches.accesses if access.site == line
    ]
    values = [np.ravel(access.values) for access in here if access.verb == "write"]
    return bool(here) and len(values) == len(here) and len(np.unique(np.concatenate(values))) == 1
