"""divergent-barrier: threads that should meet at one barrier, and do not."""

from itertools import zip_longest

import numpy as np

from casebook.checker.findings import Check
from casebook.checker.machine.events import Arrival, BarrierMisused, BlockBarrier, GridBarrier
from casebook.checker.sightings import Sighting, line_of, sighting
from casebook.checker.stops import Site
from casebook.model.run import Kind

_BRANCH = "Every thread must reach the same barrier: move it out of the branch or the uneven loop."


class Barriers(Check):
    def on_block_barrier(self, event: BlockBarrier) -> None:
        wave, slots = event.wave, event.wave.grid.slots
        arrivals = event.arrivals + event.elsewhere
        if wave.program.is_optimised:
            arrivals = _by_source(arrivals)
        if len(arrivals) > 1:
            there = np.array(
                [np.bincount(a.threads // slots, minlength=wave.blocks) > 0 for a in arrivals]
            )
            if len(split := event.blocks[there[:, event.blocks].sum(axis=0) > 1]):
                mine = [
                    a._replace(threads=a.threads[a.threads // slots == split[0]]) for a in arrivals
                ]
                self._report_apart(
                    [arrival for arrival in mine if len(arrival.threads)], len(split)
                )
        if wave.living < wave.blocks * wave.grid.threads:
            self._check_all_came(event)

    def on_grid_barrier(self, event: GridBarrier) -> None:
        first = event.arrivals[0]
        if others := [arrival for arrival in event.arrivals if arrival.sites != first.sites]:
            self._report_apart([first, *others], 1)
        if event.gone is not None:
            self.report(
                "divergent-barrier",
                "error",
                first.sites[-1],
                f"{first.wave.grid.thread(event.gone)} finished without reaching this grid "
                f"barrier, "
                "where the others may wait for ever",
                "Every thread of the grid must call sync(). Guard the work and not the barrier.",
                Sighting(event.gone, first.sites[-1]),
            )

    def on_barrier_misused(self, event: BarrierMisused) -> None:
        wave, slot, site, problem, number, count, other_count, other_site = event
        who, others = wave.thread(slot), [other_site] if other_site else []
        there = line_of(other_site or site, site)
        if problem == "unset":
            message = f"{who} uses a barrier in shared memory that has not been initialised"
            advice = self.language.spelt("Have one thread initialise it, and then {block_barrier}.")
        elif problem == "invalid":
            message = f"{who} names barrier {number}, for {count} threads"
            advice = "A barrier's number is from 0 to 15, and its count is a multiple of 32."
        elif problem == "unequal":
            message = f"barrier {number} is for {count} threads here, and {other_count} on {there}"
            advice = "All that meet at a barrier must give one count. Another group needs its own."
        else:
            message = (
                f"{who} waits for ever at barrier {number}, which is for "
                f"{f'{count} threads' if count else 'the whole block'}, of which {other_count} come"
                + f", while others wait on {there}"
                * bool(others)
            )
            advice = (
                "Its count must be that of the whole warps that wait or arrive there, each time."
            )
        kind: Kind = "uninitialized" if problem == "unset" else "divergent-barrier"
        self.report(kind, "error", site, message, advice, sighting(wave, slot, site), others=others)

    def _check_all_came(self, event: BlockBarrier) -> None:
        wave, slots = event.wave, event.wave.grid.slots
        gone = (wave.exists & ~wave.alive).reshape(wave.blocks, slots)
        short = gone.sum(axis=1) > 0
        for arrival in event.arrivals:
            blocks = np.flatnonzero(
                np.bincount(arrival.threads // slots, minlength=wave.blocks) * short
            )
            if len(blocks):
                short[blocks] = False
                slot, site = blocks[0] * slots + gone[blocks[0]].argmax(), arrival.sites[-1]
                more = int(gone[blocks[0]].sum()) - 1
                self.report(
                    "divergent-barrier",
                    "warning",
                    site,
                    f"{wave.thread(slot)} finished without reaching this barrier"
                    + (f", as did {more} more of its block" if more else ""),
                    "A finished thread counts as arrived, so the others go on, and may read what "
                    "it never wrote. Guard the work and not the barrier.",
                    sighting(wave, slot, site),
                    count=len(blocks),
                )

    def _report_apart(self, arrivals: list[Arrival], count: int) -> None:
        first, other = sorted(arrivals, key=lambda each: each.wave.first + each.threads.min())[:2]
        # Blame the point at which their paths part.
        pairs = zip_longest(first.sites, other.sites)
        here, there = next(
            ((a, b) for a, b in pairs if a and b and a != b), (first.sites[-1], other.sites[-1])
        )
        slots = first.threads.min(), other.threads.min()
        self.report(
            "divergent-barrier",
            "error",
            min(here, there),
            f"{first.wave.thread(slots[0])} waits at line {here.line}, while "
            f"{other.wave.thread(slots[1])} waits at line {there.line}",
            _BRANCH,
            sighting(other.wave, slots[1], there),
            sighting(first.wave, slots[0], here),
            others=(here, there, first.sites[-1], other.sites[-1]),
            count=count,
        )


def _by_source(arrivals: list[Arrival]) -> list[Arrival]:
    """Those that must agree. A compiler may make several barriers of one in the source."""
    found: dict[tuple[Site, ...], Arrival] = {}
    for each in arrivals:
        if each.is_aligned and (first := found.setdefault(each.sites, each)) is not each:
            found[each.sites] = first._replace(threads=np.append(first.threads, each.threads))
    return list(found.values())
