"""What the checks have found: one finding for each line and kind."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from casebook.checker.call_chains import CallChains
from casebook.checker.events import Launching, Reported
from casebook.checker.language import Language
from casebook.checker.listener import Listener
from casebook.checker.machine.events import Events, LaunchBegan
from casebook.checker.machine.grid import Grid
from casebook.checker.machine.taint import Taint
from casebook.checker.sightings import Item, Sighting
from casebook.checker.stops import Remark, Site
from casebook.model.run import Finding, Kind, Severity

Key = tuple[Kind, Site]

# A check's own advice is to change the kernel. For a library's kernel, it is to change the call.
_FOR_A_CALLER: dict[Kind, str] = {
    "out-of-bounds": "Check what the call was given: the number of items, any offsets or indices, "
    "and the size of each array and of the temporary storage.",
    "race": "Check what the call was given. Its input and output may overlap where the library "
    "does not allow that, or several results may go to one item.",
    "order-dependent": "The library may combine the items in any grouping. That changes the "
    "rounding of floats, and the result of an operator that is not associative.",
}


@dataclass
class _Tally:
    first: Finding
    moment: float
    weight: int
    count: int = 0
    sites: set[Site] = field(default_factory=set)
    excused: dict[Site, bool] = field(default_factory=dict)  # by its line, or by a library's lines


class Findings(Listener):
    grid: Grid  # of the latest launch
    _chains: CallChains

    def __init__(self, events: Events, language: Language) -> None:
        self.events, self.language = events, language
        self._tallies: dict[Key, _Tally] = {}
        self._call = Site("", 0)  # of the latest launch

    def for_rerun(self, events: Events) -> "Findings":
        """With none yet, for the latest launch."""
        others = Findings(events, self.language)
        others._call = self._call
        return others

    def on_launching(self, event: Launching) -> None:
        self._call = event.site

    def on_launch_began(self, event: LaunchBegan) -> None:
        self.grid, self._chains = event.grid, CallChains(event.program)

    def report(
        self,
        kind: Kind,
        severity: Severity,
        site: Site,
        message: str,
        advice: str | None,
        *sightings: Sighting,
        others: Iterable[Site] = (),
        item: Item | None = None,
        kernel: str | None = None,
        count: int = 1,
        accesses: Any = (),
        weight: int = 0,
    ) -> None:
        """An error replaces a warning on its line, but the lines that either names are all kept.

        The advice with the most `weight` is kept.
        """
        if isinstance(site, Remark):
            message = f"{message} ({site.remark})"
        made_at, site = site, self._placed(site)
        if site != made_at:
            where = f"{os.path.basename(made_at.file)}:{made_at.line}"
            message += f" (in the library's kernel that this line launches, at {where})"
            advice, others = _FOR_A_CALLER.get(kind, advice), map(self._placed, others)
        details: dict[str, Any] = {"kernel": kernel, **(item._asdict() if item else {})}
        if sightings:
            if sightings[0].unsure and kind != "out-of-bounds":
                return
            thread = self.grid.thread(sightings[0].thread)
            details |= {"block": thread.block_position, "thread": thread.position}
            details["kernel"] = self.grid.launch.kernel
        # Accesses are checked in batches, and so not in the order that they were made.
        moment = accesses[0] if len(accesses) else self.events.accesses - 0.5
        tally = self._tallies.get((kind, site))
        worse = tally is None or (severity, tally.first.severity) == ("error", "warning")
        earlier = tally is not None and severity == tally.first.severity and moment < tally.moment
        if worse or earlier:
            if sightings and site == made_at:
                # Of a race's earlier access, only the line is remembered.
                details["calls"] = self._chains.to(site, sightings if kind != "race" else ())
            first = Finding(kind, severity, *site, (), message, cause=advice, **details)
            if tally is None or worse:
                sites = tally.sites if tally else set()
                tally = self._tallies[kind, site] = _Tally(first, moment, weight, sites=sites)
            tally.first, tally.moment = replace(first, cause=tally.first.cause), moment
        assert tally is not None
        tally.sites.update(others)
        tally.excused.setdefault(made_at, False)
        if severity == tally.first.severity:
            tally.count += count
            if weight > tally.weight:
                tally.first, tally.weight = replace(tally.first, cause=advice), weight
        self.events.emit(Reported(kind, site, accesses, sightings if worse or earlier else ()))

    def adopt(self, others: "Findings", note: str) -> None:
        """Those of a rerun that are new here."""
        for key, tally in others._tallies.items():
            mine = self._tallies.get(key)
            if mine is None or (tally.first.severity, mine.first.severity) == ("error", "warning"):
                first = replace(tally.first, message=tally.first.message + note)
                sites = tally.sites | (mine.sites if mine else set())
                self._tallies[key] = replace(
                    tally, first=first, moment=self.events.accesses, sites=sites
                )

    def has(self, kind: Kind, site: Site) -> bool:
        return (kind, self._placed(site)) in self._tallies

    def excuse(self, kind: Kind, site: Site, is_excused: bool) -> None:
        """What the program did later made a finding harmless, or has made it matter again."""
        for (its_kind, _), tally in self._tallies.items():
            if its_kind == kind and site in tally.excused:
                tally.excused[site] = is_excused

    def has_error(self, kind: Kind, site: Site) -> bool:
        tally = self._tallies.get((kind, self._placed(site)))
        return tally is not None and tally.first.severity == "error"

    def is_librarys(self, site: Site) -> bool:
        return bool(self.language.is_library and self.language.is_library(site))

    def _placed(self, site: Site) -> Site:
        """Where a kernel has no line of the user's, a finding stands on the call to it."""
        return self._call if self._call.line and self.is_librarys(site) else site

    def clear(self) -> None:
        self._tallies = {}

    def in_order(self) -> dict[Key, Finding]:
        tallies = sorted(self._tallies.items(), key=lambda pair: pair[1].moment)
        return {key: _finished(tally) for key, tally in tallies if not all(tally.excused.values())}


def _finished(tally: _Tally) -> Finding:
    first = tally.first
    places = {(file, line) for file, line in tally.sites} | {(first.file, first.line)}
    return replace(
        first,
        count=tally.count,
        lines=tuple(sorted(line for file, line in places if file == first.file)),
        elsewhere=tuple(sorted(place for place in places if place[0] != first.file)),
    )


class Check(Listener):
    """A listener that reports findings. It lasts as long as the program."""

    taints: tuple[Taint, ...] = ()  # the kinds that the machine is to follow for it
    spans_launches = False  # it judges the host's side, so a rerun of one launch leaves it out

    def __init__(self, findings: Findings) -> None:
        self.findings = findings
        self.report = findings.report

    @property
    def language(self) -> Language:
        return self.findings.language
