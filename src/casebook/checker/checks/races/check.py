"""Listens to the machine, and looks for races in each batch of accesses."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np

from casebook.checker.checks.races import arrays, conflicts, lone, stamps, verdicts
from casebook.checker.checks.races.decisions import Decisions
from casebook.checker.checks.races.handoffs import Handoffs
from casebook.checker.checks.races.ordering import Ordering
from casebook.checker.checks.races.shadow import READ, WRITE, Kind, Shadow, Touches
from casebook.checker.checks.races.signals import Signals
from casebook.checker.checks.races.verdicts import Judge, MessageJudge
from casebook.checker.checks.races.wording import Reporter
from casebook.checker.findings import Check, Findings
from casebook.checker.ir.program import Program
from casebook.checker.machine import events
from casebook.checker.machine.access import Access
from casebook.checker.machine.memory import Allocation, Region
from casebook.checker.machine.wave import Wave
from casebook.checker.stops import LimitReached, Site

_MOST_UNFILED = 2**21  # reads of one region; an instruction counts for 512 more


class _Orderings(dict[Wave, Ordering]):
    """Each is made when it is first needed, which for many a small launch is never."""

    def __missing__(self, wave: Wave) -> Ordering:
        return self.setdefault(wave, Ordering(wave))


class Races(Check):
    def __init__(self, findings: Findings) -> None:
        super().__init__(findings)
        self._known: dict[Program, Decisions] = {}
        self._shadows: dict[Region, Shadow] = {}
        self._handoffs: Handoffs | None = None

    def on_launch_began(self, event: events.LaunchBegan) -> None:
        if event.program not in self._known:
            self._known[event.program] = Decisions(event.program)
        self._grid, self._decisions = event.grid, self._known[event.program]
        self._orderings, self._blocks_left = _Orderings(), len(event.grid.blocks)
        self._handoffs = None
        self._instructions = stamps.Instructions(self._decisions.sent_at)
        self._reporter = Reporter(self.findings, self._decisions, self._instructions)
        self._has_aliases = self._decisions.has_handoffs and _has_aliases(event)
        self._forget_accesses()

    def on_launch_ended(self, _: events.LaunchEnded) -> None:
        self._orderings, self._shadows, self._handoffs = _Orderings(), {}, None

    def on_wave_began(self, event: events.WaveBegan) -> None:
        event.wave.singles_out_strong |= self._handoffs is not None

    def on_region_reached(self, event: events.RegionReached) -> None:
        event.region.watched |= self._may_race(event.region)

    def on_wave_ended(self, event: events.WaveEnded) -> None:
        self._orderings.pop(event.wave, None)
        self._blocks_left -= event.wave.blocks
        if self._handoffs:
            self._handoffs.forget(event.wave)
            self._signals.forget(event.wave)
        self._forget_shared(event.wave)

    def on_block_barrier(self, event: events.BlockBarrier) -> None:
        wave, site = event.wave, event.arrivals[0].sites[-1]
        threads = np.concatenate([arrival.threads for arrival in event.arrivals])
        self._orderings[wave].block_barrier(event.blocks, threads, site)
        if self._handoffs:
            with _room_for_clocks(site):
                self._handoffs.block_barrier(wave, event.blocks)
        if len(threads) == wave.living:
            self._forget_shared(wave)

    def on_signalled(self, event: events.Signalled) -> None:
        with _room_for_clocks(event.site):
            self._signals.give(event, self._orderings[event.wave])

    def on_awaited(self, event: events.Awaited) -> None:
        with _room_for_clocks(event.site):
            self._signals.take(event)

    def on_grid_barrier(self, _: events.GridBarrier) -> None:
        self._forget_accesses()

    def on_warp_call(self, event: events.WarpCall) -> None:
        if event.name == "syncwarp":
            self._orderings[event.wave].warp_barrier(event)
            if self._handoffs:
                with _room_for_clocks(event.site):
                    self._handoffs.warp_barrier(event)
        elif event.name != "activemask" and self._has_reads():
            self._orderings[event.wave].exchange(event)

    def on_fence(self, event: events.Fence) -> None:
        if self._handoffs:
            self._orderings[event.wave].tick(event.threads, event.site)
            with _room_for_clocks(event.site):
                self._handoffs.fence(event, self._orderings[event.wave])

    def on_accesses(self, event: events.Accesses) -> None:
        by_region: dict[Region, list[Access]] = defaultdict(list)
        for access in event.batch:
            is_exempt = access.region.allocation.is_reserved and not access.is_strong
            if not (access.out_of_bounds or is_exempt):
                by_region[access.region].append(access)
        is_last = not event.wave.living and event.wave.blocks == self._blocks_left
        for region, accesses in by_region.items():
            are_all = is_last and region not in self._shadows  # that this launch makes there
            if self._may_race(region) and not (are_all and _are_private(accesses)):
                self._judge(event.wave, region, accesses)

    def _may_race(self, region: Region) -> bool:
        several = self._grid.threads > 1 or (
            len(self._grid.blocks) > 1 and region.space == "global"
        )
        return several and region.may_change and region.space != "local"

    def _has_reads(self) -> bool:
        """Whether any read is remembered, of memory that may change."""
        return any(
            shadow.unfiled or any(kind.verb == "read" for kind in shadow.histories)
            for shadow in self._shadows.values()
        )

    def _forget_accesses(self) -> None:
        self._shadows = {}
        if self._decisions.has_handoffs:
            sources = partial(verdicts.sources, self._decisions, self._instructions)
            self._handoffs = Handoffs(self._decisions, self._has_aliases, sources)
            self._signals = Signals(self._handoffs)

    def _forget_shared(self, wave: Wave) -> None:
        for region in wave.regions:
            if region.space == "shared":
                self._shadows.pop(region, None)

    def _judge(self, wave: Wave, region: Region, accesses: list[Access]) -> None:
        ordering, handoffs = self._orderings[wave], self._handoffs
        if region not in self._shadows:
            needs_log = handoffs is not None or self._decisions.has_warp_calls
            self._shadows[region] = Shadow(region, self._grid.slots, needs_log)
        shadow, by_kind = self._shadows[region], defaultdict(list)
        for access in accesses:
            by_kind[self._decisions.kind_of(access.operation, region.space)].append(access)
        shadow.refine(min(access.unit for access in accesses))
        if handoffs:
            self._hand_off(handoffs, ordering, by_kind)
            is_lone = len(accesses[0].threads) == 1
            if is_lone and lone.settle(shadow, by_kind, ordering, handoffs, self._instructions):
                return
        reads = by_kind.get(READ)
        only_reads = reads is not None and len(by_kind) == 1
        if not only_reads or shadow.unfiled_count > _MOST_UNFILED:
            self._file_reads(shadow)
        if not only_reads or shadow.has_changed:
            judge = Judge(ordering, handoffs, self._decisions, self._instructions)
            batch = {
                kind: self._touches(shadow, each, ordering.stamps) for kind, each in by_kind.items()
            }
            found = list(conflicts.with_history(shadow, batch, judge))
            if handoffs and accesses[0].operation in self._decisions.flags_of:
                lenient = MessageJudge(ordering, handoffs, self._decisions, self._instructions)
                found += conflicts.in_messages(shadow, batch, lenient)
            if handoffs and not shadow.unfiled:  # only now is it known what these reads follow
                reads = None
            for kind, touches in batch.items():
                if kind != READ or reads is None:
                    retires = handoffs is not None and not kind.scope
                    follows = partial(judge.surely_follows, touches) if retires else None
                    shadow.remember(kind, touches, follows)
            if found := found + list(conflicts.within(shadow, batch, self._grid.slots)):
                self._reporter.report(judge, shadow, batch, found)
        if reads:
            shadow.unfiled.append((reads, ordering.stamps))
            shadow.unfiled_count += len(ordering.stamps) + sum(
                len(read.threads) + 512 for read in reads
            )

    def _hand_off(
        self, handoffs: Handoffs, ordering: Ordering, by_kind: dict[Kind, list[Access]]
    ) -> None:
        """An acquire counts for its own access, since a lock may be set up by a weak store."""
        for kind, accesses in by_kind.items():
            for access in accesses if kind != READ else ():
                if kind == WRITE:
                    handoffs.weak_store(access)
                else:
                    with _room_for_clocks(access.site):
                        handoffs.strong_access(access, ordering)

    def _touches(self, shadow: Shadow, accesses: list[Access], by_slot: np.ndarray) -> Touches:
        return Touches(accesses, shadow.grain, by_slot, self._instructions)

    def _file_reads(self, shadow: Shadow) -> None:
        for reads, by_slot in shadow.unfiled:
            shadow.remember(READ, self._touches(shadow, reads, by_slot))
        shadow.unfiled, shadow.unfiled_count = [], 0


def _are_private(accesses: list[Access]) -> bool:
    """A quick test that each thread keeps to an item of its own. False proves nothing."""
    first = accesses[0]
    threads, cells, size = first.threads, first.cells, first.unit
    for access in accesses:
        if access.threads is not threads or not size == access.unit == access.itemsize:
            return False
        if access.cells is not cells and not np.array_equal(access.cells, cells):
            return False
    if type(cells) is not np.ndarray:
        return len(threads) == 1
    return not np.count_nonzero(cells[1:] <= cells[:-1])


def _has_aliases(launch: events.LaunchBegan) -> bool:
    given = [value for value in launch.values if isinstance(value, Allocation)]
    dynamic = sum(each.is_dynamic for each in launch.program.declarations.values())
    return len(set(given)) < len(given) or dynamic > 1


@contextmanager
def _room_for_clocks(site: Site) -> Iterator[None]:
    try:
        yield
    except arrays.Full:
        raise LimitReached(
            f"the checker can follow about {arrays.MOST_ROWS // 4:,} fences and hand-offs in "
            "one launch. Try a smaller input",
            site,
        ) from None
