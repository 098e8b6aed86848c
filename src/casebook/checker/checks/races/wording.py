"""Reports races: which line is to blame, whether it is an error, and what would mend it."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from casebook.checker.checks.races import agreement, stamps
from casebook.checker.checks.races.arrays import starts_of
from casebook.checker.checks.races.conflicts import Batch, Conflicts
from casebook.checker.checks.races.decisions import Decisions
from casebook.checker.checks.races.shadow import WRITE, Kind, Shadow, Touches
from casebook.checker.checks.races.verdicts import HOPEFUL, REORDERED, UNFENCED, Judge
from casebook.checker.events import Overtaken
from casebook.checker.findings import Findings
from casebook.checker.ir import operations as ops
from casebook.checker.machine.grid import Grid
from casebook.checker.sightings import Item, Sighting, first_of
from casebook.checker.stops import Site

_MOST_RIVALS = 8  # lines in one finding. More are added only if no finding has named them.
_VERBS = {"read": "read", "write": "written", "atomic": "updated atomically"}
_SAME_VALUE = "The threads store the same value, so this is harmless while that holds."
_FIRST_GUESS = "This is harmless if the value read is only a first guess for the swap."
_MIXED_ATOMICS = (
    "The two atomics have different sizes. Each is still one step, but the memory model promises "
    "nothing more of a kernel that has them. Give both one size."
)
_UNFENCED = (
    "An atomic does not stop the reads after it from seeing older data. Put {fence} "
    "between the atomic and this read, as the writer has one before its atomic."
)
_TIMED_OUT = (
    "The wait before this ended well in this run, but it gives up after a time, and the thread "
    "then comes here all the same. Skip this access when the wait has failed."
)
_REORDERED = (
    "Atomics on different items may take effect out of order, so a thread can see the new flag and "
    "then the old data. Put {fence} between the data and the flag, in both threads."
)
_IN_FLIGHT = (
    "An asynchronous copy is complete only once its own thread has waited for it, as with "
    "{copy_wait}. Other threads need {block_barrier} after that wait, and not just before it."
)
_VOLATILE = (
    "Both are volatile, which keeps the compiler from caching the item, but orders nothing. "
)
# What a hand-off lacks, and the advice for it.
_FLAWS = {
    UNFENCED: ("with no fence after the atomic that tells it to read", _UNFENCED),
    HOPEFUL: ("after a wait that may time out", _TIMED_OUT),
    REORDERED: ("with a flag between them that lacks a fence", _REORDERED),
}
_NO_FENCES = (
    "A loop waits on an atomic before this, but an atomic alone orders no other access. If it is a "
    "lock or a flag, put {fence} after the loop, and before the atomic that releases it."
)
_NO_WAIT = (
    "The test of the atomic on line {line} also passes on an earlier value of its item, so it does "
    "not wait for every writer. Check the value that it waits for."
)
_NARROW_SCOPE = (
    "The threads are in different blocks, and one of the accesses has the scope of its own block. "
    "Give both the scope of the device."
)
# Each would not be mended by the advice before it, so the last that a line shows is given.
_CAUSES = (
    "Lanes of a warp need not run in step. If they are meant to share this item, put "
    "{warp_barrier} between the two accesses.",
    "The threads are in one block. If they are meant to share this item, put {block_barrier} "
    "between the two accesses, where every thread reaches it.",
    "This race reaches across blocks, as between PAIR, and {block_barrier} does not order those. "
    "If they are meant to share an item, make the second access in a later launch.",
    "Several threads store to one item on this line. If each is adding its part, use {atomic}. "
    "If each should have an item of its own, check the index.",
)


class Reporter:
    """For one launch."""

    def __init__(
        self, findings: Findings, decisions: Decisions, instructions: stamps.Instructions
    ) -> None:
        self._findings, self._decisions, self._known = findings, decisions, instructions.known
        self._spoilers: dict[Site, Site] = {}
        self._collisions: set[Site] = set()  # lines on which several threads store to one item
        self._rivals: dict[tuple[Site, bool], set[Site]] = defaultdict(set)
        self._named: set[tuple[Site, bool]] = set()  # each line, with whether it was harmless

    def report(self, judge: Judge, shadow: Shadow, batch: Batch, found: list[Conflicts]) -> None:
        self._note_collisions(batch, found)
        agreeing = agreement.harmless(shadow, batch, found, judge.ordering.wave.first)
        for each, flags in zip(found, agreeing, strict=True):
            self._report_all(judge, batch, each, flags)

    def _note_collisions(self, batch: Batch, found: list[Conflicts]) -> None:
        """Where threads agree on a value but for one other line, that line is to blame."""
        pairs = set[tuple[Site, Site]]()
        for each in found:
            if each.kind == each.rival == WRITE:
                later = batch[WRITE].stamps[each.rows]
                rows = np.unique(stamps.pairs_of(each.stamps, later), return_index=True)[1]
                pairs |= {(self._site(each.stamps[row]), self._site(later[row])) for row in rows}
        self._collisions.update(one for one, other in pairs if one == other)
        for pair in pairs:
            for line, other in (pair, pair[::-1]):
                if (
                    line in self._collisions
                    and other not in self._collisions
                    and _stores_one_value(batch, line)
                ):
                    self._spoilers[line] = other

    def _site(self, stamp: int) -> Site:
        return self._known[stamps.instruction_of(stamp)].site

    def _report_all(
        self, judge: Judge, batch: Batch, found: Conflicts, agreeing: np.ndarray
    ) -> None:
        """One report for each pair of instructions, and for whether their threads agree."""
        later, wave = batch[found.kind], judge.ordering.wave
        if found.kind.verb == "write" and found.rival.verb != "write":
            offsets = later.cells[found.rows] * later.grain
            writers = wave.first + later.slots[found.rows]
            self._findings.events.emit(Overtaken(later.accesses[0].region, offsets, writers))
        cases = 2 * stamps.pairs_of(later.stamps[found.rows], found.stamps) + agreeing
        numbers = later.numbers[found.rows]
        order = np.lexsort((numbers, cases))
        # An access counts once, whatever the number of its cells and of its rivals.
        order = order[starts_of(cases[order]) | starts_of(numbers[order])]
        for chosen in np.split(order, np.flatnonzero(starts_of(cases[order])))[1:]:
            rival_rows = None if found.rival_rows is None else found.rival_rows[chosen]
            alike = found._replace(
                rows=found.rows[chosen], stamps=found.stamps[chosen], rival_rows=rival_rows
            )
            self._report(judge, batch, alike, bool(cases[chosen[0]] & 1))

    def _report(self, judge: Judge, batch: Batch, found: Conflicts, agreeing: bool) -> None:
        touches, wave, grid = batch[found.kind], judge.ordering.wave, self._findings.grid
        later = self._known[stamps.instruction_of(touches.stamps[found.rows[0]])]
        rival = self._known[stamps.instruction_of(found.stamps[0])]
        harmless = _SAME_VALUE if agreeing else _why_harmless(found.kind, found.rival, later, rival)
        blamed = _blamed(later, rival)
        blamed = blamed if harmless else self._spoilers.get(blamed, blamed)
        verdict = "and nothing orders the two"
        if beside_copy := None if harmless else _beside_a_copy(touches, found, rival):
            blamed, verdict = beside_copy, "and the copy may be in flight at the time"
        elif found.verdict in _FLAWS:
            blamed, (verdict, harmless) = later.site, _FLAWS[found.verdict]
        is_volatile = not harmless and found.kind.is_plain and found.rival.is_plain
        if not self._adds_a_line(
            blamed, {later.site, rival.site}, is_warning := bool(harmless) or is_volatile
        ):
            return
        access = touches.source(found.rows[0])
        others, threads = stamps.thread_of(found.stamps), wave.first + touches.slots[found.rows]
        item = Item.of(access).from_the_start()
        first, second = f"{item} is {_VERBS[rival.verb]}", _VERBS[later.verb]
        if found.rival_rows is None:
            unplaced = replace(access, operation=rival, axes=(), values=None)
            other = Sighting(others[0], rival.site, None, unplaced)
            if rival.address.name not in (None, later.address.name):
                first += f" through {rival.address.name}"
        else:
            other = first_of(wave, batch[found.rival].source(found.rival_rows[0]))
            assert other.access is not None
            if (theirs := Item.of(other.access).from_the_start()).array != item.array:
                first, second = f"{theirs} is {_VERBS[rival.verb]}", f"{second} as {item}"
        apart = others // grid.slots != threads // grid.slots
        cause = int((others >> 5 != threads >> 5).any()) + int(apart.any())
        if blamed in self._collisions:
            cause = len(_CAUSES) - 1
        advice = harmless or self._advice(judge, found, access.operation, cause)
        advice = _IN_FLIGHT if beside_copy else _VOLATILE * is_volatile + advice
        pair = " and ".join(_named(grid, others[apart.argmax()], threads[apart.argmax()]))
        earlier_name, later_name = _named(grid, others[0], threads[0])
        self._findings.report(
            "race",
            "warning" if is_warning else "error",
            blamed,
            f"{first} by {earlier_name} on line {rival.site.line} "
            f"and {second} by {later_name} on line {later.site.line}, {verdict}",
            self._findings.language.spelt(advice).replace("PAIR", pair),
            first_of(wave, access),
            other,
            others=(later.site, rival.site),
            item=item,
            count=len(found.rows),
            accesses=touches.numbers[found.rows],
            weight=cause,
        )

    def _adds_a_line(self, blamed: Site, lines: set[Site], harmless: bool) -> bool:
        """If hundreds of lines all race, each one's finding need not list all the others."""
        listed, named = self._rivals[blamed, harmless], {(line, harmless) for line in lines}
        if len(listed) >= _MOST_RIVALS and not lines <= listed and named <= self._named:
            return False
        listed |= lines
        self._named |= named
        return True

    def _advice(self, judge: Judge, found: Conflicts, later: ops.Addressing, cause: int) -> str:
        decisions = self._decisions
        if found.kind.safe_within(found.rival) == "block":
            return _NARROW_SCOPE
        # A hand-off needs a fence on each side.
        if (
            len(decisions.fences) < 2
            and not decisions.has_releasing_write
            and decisions.is_awaited(later)
        ):
            return _NO_FENCES
        if read := judge.read_that_did_not_wait(later, found.stamps[:1]):
            return _NO_WAIT.format(line=read.site.line)
        return _CAUSES[cause]


def _named(grid: Grid, first: int, second: int) -> tuple[str, str]:
    one, other = grid.thread(first), grid.thread(second)
    return one.beside(other), other.beside(one)


def _why_harmless(
    kind: Kind, other: Kind, later: ops.Addressing, rival: ops.Addressing
) -> str | None:
    atomics = [one for one in (later, rival) if isinstance(one, ops.Atomic)]
    if len(atomics) == 2:
        return _MIXED_ATOMICS if kind.scope == other.scope == "device" else None
    guesses = atomics and atomics[0].function == "cas" and "read" in (kind.verb, other.verb)
    return _FIRST_GUESS if guesses else None


def _beside_a_copy(touches: Touches, found: Conflicts, rival: ops.Addressing) -> Site | None:
    """The line of an access that races with an asynchronous copy which had already begun."""
    later = touches.source(found.rows[0])
    if isinstance(rival, ops.MemoryAccess) and rival.is_async:
        return later.site
    return rival.site if later.is_landing else None


def _blamed(one: ops.Addressing, other: ops.Addressing) -> Site:
    """A store before an atomic, and that before a read; of two alike, the later in the source."""
    return max((["read", "atomic", "write"].index(each.verb), each.site) for each in (one, other))[
        1
    ]


def _stores_one_value(batch: Batch, line: Site) -> bool:
    """Not if it reads the array too: its threads may agree only by running in step."""
    here = [
        access for touches in batch.values() for access in touches.accesses if access.site == line
    ]
    values = [np.ravel(access.values) for access in here if access.verb == "write"]
    return bool(here) and len(values) == len(here) and len(np.unique(np.concatenate(values))) == 1
