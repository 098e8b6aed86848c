"""The calls that led to a finding's line. They are all inlined, so the program has them."""

from collections.abc import Sequence
from functools import cached_property
from itertools import takewhile

from casebook.checker.ir.program import Program
from casebook.checker.sightings import Sighting
from casebook.checker.stops import Site


class CallChains:
    def __init__(self, program: Program) -> None:
        self._program = program

    @cached_property
    def _by_site(self) -> dict[Site, set[tuple[Site, ...]]]:
        chains: dict[Site, set[tuple[Site, ...]]] = {}
        for operation in self._program.operations():
            chains.setdefault(operation.site, set()).add(operation.calls[::-1])
        return chains

    def to(self, site: Site, sightings: Sequence[Sighting]) -> tuple[tuple[str, int], ...]:
        """Innermost first. With no access to say which copy ran, those that all copies share."""
        seen = [one.access.operation for one in sightings if one.access and one.site == site]
        chains = {operation.calls[::-1] for operation in seen} or self._by_site.get(site, set())
        shared = takewhile(lambda calls: len(set(calls)) == 1, zip(*chains, strict=False))
        return tuple((calls[0].file, calls[0].line) for calls in shared)
