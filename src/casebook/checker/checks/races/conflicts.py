"""The pairs of accesses that race, in a batch or between a batch and what came before it."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from casebook.checker.checks.races import log, stamps
from casebook.checker.checks.races.arrays import ranges
from casebook.checker.checks.races.shadow import WRITE, History, Kind, Shadow, Touches
from casebook.checker.checks.races.verdicts import (
    HOPEFUL,
    ORDERED,
    RACE,
    REORDERED,
    UNFENCED,
    Judge,
    MessageJudge,
)
from casebook.checker.stops import LimitReached

Batch = dict[Kind, Touches]
_MOST_PAIRS = 2**18  # judged in one step
_MANY_PAIRS = 256  # for one access


class Conflicts(NamedTuple):
    """Accesses of one kind, each with an earlier one of another kind, or of the same."""

    kind: Kind
    rows: np.ndarray  # of the batch's Touches for that kind
    rival: Kind
    stamps: np.ndarray  # of the earlier accesses
    rival_rows: np.ndarray | None  # None if they are from before the batch
    superseded: np.ndarray | bool = False  # of a rival store: its value has been replaced since
    verdict: int = RACE


def with_history(shadow: Shadow, batch: Batch, judge: Judge) -> Iterator[Conflicts]:
    """For each access, at least one rival from each instruction that has any."""
    for kind, touches in batch.items():
        for rival, history in shadow.histories.items():
            if kind.safe_within(rival) == "device":
                continue
            suspects = _suspects(history, touches, judge)
            if suspects is not None:
                yield from _judged(shadow, kind, touches, rival, suspects, judge)


def in_messages(shadow: Shadow, batch: Batch, judge: MessageJudge) -> Iterator[Conflicts]:
    """The same for a strong access that a flag decides, and the writes that cannot race with it."""
    ((kind, touches),) = batch.items()
    for rival, history in shadow.histories.items():
        if rival.verb == "read" or kind.safe_within(rival) == "thread":
            continue
        if (suspects := _suspects(history, touches, judge)) is not None:
            for found in _judged(shadow, kind, touches, rival, suspects, judge):
                yield found._replace(verdict=REORDERED)


def _suspects(history: History, touches: Touches, judge: Judge) -> np.ndarray | None:
    """The rows that have a witness which no barrier of a whole warp or block orders."""
    found = []
    for table in history.witnesses:
        earlier = table[touches.cells]
        if not earlier.any():
            break
        if len(rows := judge.ordering.unordered(earlier, touches.slots, by_lanes=False)):
            if len(rows) == len(earlier):
                return rows
            found.append(rows)
    return np.unique(np.concatenate(found)) if found else None


def _judged(
    shadow: Shadow, kind: Kind, touches: Touches, rival: Kind, suspects: np.ndarray, judge: Judge
) -> Iterator[Conflicts]:
    history, cells = shadow.histories[rival], touches.cells[suspects]
    found: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []

    def verdicts_on(rows: np.ndarray, earlier: np.ndarray) -> np.ndarray:
        verdicts = judge.verdicts(kind, touches, rows, earlier, rival)
        if len(bad := verdicts.nonzero()[0]):
            found.append((rows[bad], earlier[bad], verdicts[bad]))
        return verdicts

    verdicts_on(suspects, history.witnesses[0][cells])
    for part, positions, groups in history.log.groups(cells):
        rows, starts, stops = suspects[positions], part.bounds[groups], part.bounds[groups + 1]
        if (stops - starts).sum() > _MANY_PAIRS * len(rows):
            # Threads of a block that have the same clocks are judged together first.
            alike = np.vstack([groups, judge.standing(touches, rows)])
            _, ones, which = np.unique(alike, axis=1, return_index=True, return_inverse=True)
            for_all = partial(judge.verdicts, kind, touches, rival=rival, for_its_block=True)
            worst = _worst(for_all, rows[ones], part.stamps, starts[ones], stops[ones])
            rows, starts, stops = (
                x[worst[which.ravel()] != ORDERED] for x in (rows, starts, stops)
            )
        _worst(verdicts_on, rows, part.stamps, starts, stops)
    if history.log.lost is not None and len(history.witnesses) > 1:
        lost = history.log.lost[cells] & (history.witnesses[1][cells] != 0)
        for table in history.witnesses[1:]:
            verdicts_on(suspects[lost], table[cells[lost]])
        racing = [rows[verdicts == RACE] for rows, _, verdicts in found]
        if len(unsure := np.setdiff1d(suspects[lost], np.concatenate([cells[:0], *racing]))):
            raise LimitReached(
                f"to tell whether this access races, the checker needs earlier accesses of its "
                f"array, and it keeps only {log.MOST_ACCESSES:,}. Try a smaller input",
                touches.source(unsure[0]).site,
            )
    if not found:
        return
    count = sum(len(rows) for rows, _, _ in found)
    if kind == rival == WRITE and shadow.superseded is not None:
        verdicts_on(suspects, shadow.superseded[cells])
    rows, earlier, verdicts = (np.concatenate(column) for column in zip(*found, strict=True))
    superseded = np.arange(len(rows)) >= count
    for verdict in (RACE, UNFENCED, HOPEFUL):
        if (chosen := verdicts == verdict).any():
            yield Conflicts(
                kind, rows[chosen], rival, earlier[chosen], None, superseded[chosen], verdict
            )


def _worst(
    verdicts_on: Callable[[np.ndarray, np.ndarray], np.ndarray],
    rows: np.ndarray,
    logged: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
) -> np.ndarray:
    """Judges each row against ever more of its range of logged accesses, until one races."""
    worst, going, width = np.zeros(len(rows), np.int8), np.arange(len(rows)), 4
    while len(going):
        width = min(width, 1 + _MOST_PAIRS // len(going))
        stops, ends = np.maximum(starts, stops - width), stops
        owners, entries = ranges(stops, ends)
        verdicts = verdicts_on(rows[going[owners]], logged[entries])
        for verdict in (HOPEFUL, UNFENCED, RACE):
            worst[going[owners[verdicts == verdict]]] = verdict
        more = (stops > starts) & (worst[going] != RACE)
        going, starts, stops, width = going[more], starts[more], stops[more], 16 * width
    return worst


def within(shadow: Shadow, batch: Batch, block_slots: int) -> Iterator[Conflicts]:
    """Call it once the shadow has the batch's changes. Nothing in a batch is ordered."""
    contested = _contested(shadow, batch)
    if contested is None:
        return
    chosen = {
        kind: np.flatnonzero(np.isin(touches.cells, contested)) for kind, touches in batch.items()
    }
    for rival, earlier in batch.items():
        sources = stamps.instruction_of(earlier.stamps[chosen[rival]])
        for source in np.unique(sources):
            candidates = chosen[rival][sources == source]
            for kind, touches in batch.items():
                if (safe := kind.safe_within(rival)) != "device":
                    size = block_slots if safe == "block" else 1
                    rows, rival_rows = _latest_by_another(
                        touches, chosen[kind], earlier, candidates, size
                    )
                    if len(rows):
                        yield Conflicts(kind, rows, rival, earlier.stamps[rival_rows], rival_rows)


def _contested(shadow: Shadow, batch: Batch) -> np.ndarray | None:
    """Cells that the batch may race on: one thread's access meets another's recent change."""
    cells = []
    for rival, changes in batch.items():
        if rival.verb == "read" or len(shadow.histories[rival].witnesses) == len(batch) == 1:
            continue
        for kind, touches in batch.items():
            if kind.safe_within(rival) == "device":
                continue
            for table in shadow.histories[rival].witnesses[:2]:
                found = table[touches.cells]
                if not (different := stamps.thread_of(found ^ touches.stamps)).any():
                    continue
                since = stamps.time_of(changes.stamps.min()) << stamps.TIME_SHIFT
                if (theirs := (found >= since) & (different != 0)).any():
                    cells.append(touches.cells[theirs])
    return np.unique(np.concatenate(cells)) if cells else None


def _latest_by_another(
    touches: Touches, rows: np.ndarray, earlier: Touches, candidates: np.ndarray, size: int
) -> tuple[np.ndarray, np.ndarray]:
    """Those rows that follow another's candidate on their cell, and the latest such.

    Another is a thread outside the row's own group of `size` slots.
    """
    if not len(rows):
        return rows, rows
    origin = min(touches.numbers.min(), earlier.numbers.min())
    span = max(touches.numbers.max(), earlier.numbers.max()) - origin + 1

    def keys(of: Touches, chosen: np.ndarray) -> np.ndarray:
        return of.cells[chosen] * span + (of.numbers[chosen] - origin)

    candidates = candidates[np.argsort(keys(earlier, candidates))]
    slots = earlier.slots[candidates] // size
    latest = np.searchsorted(keys(earlier, candidates), keys(touches, rows)) - 1
    # Step back over the run of its own group's accesses.
    runs = np.maximum.accumulate(np.arange(len(slots)) * (np.diff(slots, prepend=-1) != 0))
    latest = np.where(
        (latest >= 0) & (slots[latest] == touches.slots[rows] // size), runs[latest] - 1, latest
    )
    found = (latest >= 0) & (earlier.cells[candidates[latest]] == touches.cells[rows])
    return rows[found], candidates[latest[found]]
