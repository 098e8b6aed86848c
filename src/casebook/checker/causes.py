"""Which findings have one likely cause. Each keeps its own line and message.

Findings are grouped only if they are of one kind and severity, and share a clue. A name or a
kernel in common is no clue.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from casebook.checker.events import Reported
from casebook.checker.findings import Key
from casebook.checker.listener import Listener
from casebook.checker.machine.events import LaunchBegan, OutOfBounds
from casebook.model.run import Finding

_MOST_CLUES = 256  # for one finding


class Causes(Listener):
    def __init__(self) -> None:
        self._launch = 0
        # Its launch, the array involved, and the barriers that its thread had passed.
        self._first: dict[Key, tuple[int, Hashable, int | None]] = {}
        self._missing: dict[Key, set[Hashable]] = defaultdict(set)

    def on_launch_began(self, event: LaunchBegan) -> None:
        self._launch = event.number

    def on_reported(self, event: Reported) -> None:
        if event.sightings:
            access = event.sightings[0].access
            array = access.region.allocation.identity if access else None
            self._first[event.kind, event.site] = self._launch, array, event.sightings[0].phase

    def on_out_of_bounds(self, event: OutOfBounds) -> None:
        access = event.indexed
        missing = self._missing["out-of-bounds", access.site]
        for axis in range(0, len(access.axes) if len(missing) < _MOST_CLUES else 0, 3):
            index, size = map(access.each, access.axes[axis : axis + 2])
            for item in np.unique(index[(index < -size) | (index >= size)])[:_MOST_CLUES].tolist():
                missing.add((access.region.allocation.identity, axis, item))

    def clear(self) -> None:
        self._first.clear()
        self._missing.clear()

    def grouped(self, findings: Mapping[Key, Finding]) -> tuple[Finding, ...]:
        """In the same order. A finding joins the group of the first with which it shares a clue."""
        groups: list[int] = []
        known: dict[Hashable, int] = {}
        for number, (key, finding) in enumerate(findings.items(), 1):
            clues = [(finding.kind, finding.severity, clue) for clue in self._clues(key, finding)]
            groups.append(min((known[clue] for clue in clues if clue in known), default=number))
            known = dict.fromkeys(clues, groups[-1]) | known
        return tuple(
            replace(finding, group=group) if groups.count(group) > 1 else finding
            for finding, group in zip(findings.values(), groups, strict=True)
        )

    def _clues(self, key: Key, finding: Finding) -> Iterator[Hashable]:
        if key not in self._first:
            return
        launch, array, phase = self._first[key]
        thread = launch, finding.block, finding.thread
        if finding.kind == "out-of-bounds":
            yield from self._missing.get(
                key, ()
            )  # an array is too short: the same items are absent
            yield thread, finding.index, finding.shape  # a guard is missing, for several arrays
        elif finding.kind == "uninitialized" and array:
            yield array, finding.block, finding.index  # a store is missing
        elif finding.kind == "race" and array:
            # A barrier is missing between one line and several, with no other barrier among them.
            yield from ((launch, array, phase, finding.file, line) for line in finding.lines)
        elif finding.kind == "divergent-barrier" and finding.severity == "warning":
            yield thread  # it left early, and so misses every barrier
        elif finding.kind == "misaligned" and array:
            yield array, finding.array  # one view starts at a bad byte
        elif finding.kind == "warp-misuse":
            yield thread, finding.message  # one wrong mask, in an unrolled loop
