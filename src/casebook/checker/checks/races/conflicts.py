"""The pairs of accesses that race, in a batch or between a batch and what came before it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from casebook.checker.checks.races import stamps
from casebook.checker.checks.races.handoffs import Handoffs
from casebook.checker.checks.races.ordering import Ordering
from casebook.checker.checks.races.shadow import Shadow, Touches

RIVALS = {
    "read": ("write", "atomic"),
    "write": ("write", "read", "atomic"),
    "atomic": ("write", "read"),
}
_ENOUGH = 64  # races in a batch, after which no more chains of hand-offs are searched


class Conflicts(NamedTuple):
    """Accesses of one operation, each with an earlier one of another, or of the same."""

    operation: str
    rows: np.ndarray  # of the batch's Touches for that operation
    rival: str
    stamps: np.ndarray  # of the earlier accesses
    rival_rows: np.ndarray | None  # None if they are from before the batch
    superseded: bool = False  # for a rival write: another value has been stored there since
    unfenced: bool = False


def with_history(
    shadow: Shadow, batch: dict[str, Touches], ordering: Ordering, handoffs: Handoffs
) -> Iterator[Conflicts]:
    for operation, touches in batch.items():
        for rival in RIVALS[operation]:
            for level, table in enumerate(shadow.latest[rival]):
                earlier = table[touches.cells]
                if not earlier.any():
                    break
                rows = ordering.unordered(earlier, touches.slots, rival == "read")
                found = Conflicts(operation, rows, rival, earlier[rows], None, superseded=level > 0)
                parts = (
                    _not_handed_over(found, touches, ordering, handoffs) if handoffs else [found]
                )
                yield from (part for part in parts if len(part.rows))


def _not_handed_over(
    found: Conflicts, touches: Touches, ordering: Ordering, handoffs: Handoffs
) -> list[Conflicts]:
    """Those that race, and the reads that a hand-off would order if the reader had a fence."""
    if not len(found.rows):
        return []
    wave, region = ordering.wave, touches.accesses[0].region
    decided = touches.repeated([handoffs.may_order(each.operation) for each in touches.accesses])
    resets = (found.operation, found.rival) == ("write", "atomic")
    racing: list[int] = []
    unfenced: list[int] = []
    for at, (row, stamp) in enumerate(zip(found.rows.tolist(), found.stamps.tolist(), strict=True)):
        slot, other, time = int(touches.slots[row]), stamps.thread_of(stamp), stamps.time_of(stamp)
        thread, offset = wave.first + slot, int(touches.cells[row]) * touches.grain
        # The last block to count itself in may reset the counter.
        if decided[row] and resets and handoffs.came_last(region, offset, thread):
            continue
        if not decided[row] or not handoffs.precedes(other, time, thread):
            racing.append(at)
            if len(racing) == _ENOUGH:
                break
        elif found.operation == "read":
            fence = handoffs.last_fence(wave, slot, other)
            unfenced += [] if handoffs.precedes(other, time, thread, fence) else [at]
    return [
        found._replace(
            rows=found.rows[chosen], stamps=found.stamps[chosen], unfenced=chosen is unfenced
        )
        for chosen in (racing, unfenced)
    ]


def within(shadow: Shadow, batch: dict[str, Touches]) -> Iterator[Conflicts]:
    """Call it once the shadow has the batch's writes and atomics. Nothing in a batch is ordered."""
    contested = _contested(shadow, batch)
    if contested is None:
        return
    chosen = {
        op: np.flatnonzero(np.isin(touches.cells, contested)) for op, touches in batch.items()
    }
    for rival, earlier in batch.items():
        sources = stamps.instruction_of(earlier.stamps[chosen[rival]])
        for source in np.unique(sources):
            candidates = chosen[rival][sources == source]
            for operation, touches in batch.items():
                if rival in RIVALS[operation]:
                    rows, rival_rows = _latest_by_another(
                        touches, chosen[operation], earlier, candidates
                    )
                    if len(rows):
                        yield Conflicts(
                            operation, rows, rival, earlier.stamps[rival_rows], rival_rows
                        )


def _contested(shadow: Shadow, batch: dict[str, Touches]) -> np.ndarray | None:
    """Cells that the batch may race on: one thread's access meets another's recent change."""
    cells = []
    for operation, touches in batch.items():
        for rival in ("write", "atomic"):
            if rival not in batch or rival not in RIVALS[operation]:
                continue
            since = stamps.time_of(batch[rival].stamps.min()) << stamps.TIME_SHIFT
            for table in shadow.latest[rival][:2]:
                found = table[touches.cells]
                if not (different := (found ^ touches.stamps) >> stamps.THREAD_SHIFT).any():
                    continue
                theirs = (found >= since) & (different & (1 << stamps.THREAD_BITS) - 1 != 0)
                if theirs.any():
                    cells.append(touches.cells[theirs])
    return np.unique(np.concatenate(cells)) if cells else None


def _latest_by_another(
    touches: Touches, rows: np.ndarray, earlier: Touches, candidates: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Those rows that follow a candidate of another thread's on their cell, and the latest such."""
    if not len(rows):
        return rows, rows
    origin = min(touches.numbers.min(), earlier.numbers.min())
    span = max(touches.numbers.max(), earlier.numbers.max()) - origin + 1

    def keys(of: Touches, chosen: np.ndarray) -> np.ndarray:
        return of.cells[chosen] * span + (of.numbers[chosen] - origin)

    candidates = candidates[np.argsort(keys(earlier, candidates))]
    slots = earlier.slots[candidates]
    latest = np.searchsorted(keys(earlier, candidates), keys(touches, rows)) - 1
    # Step back over the run of the thread's own accesses.
    runs = np.maximum.accumulate(np.arange(len(slots)) * (np.diff(slots, prepend=-1) != 0))
    latest = np.where(
        (latest >= 0) & (slots[latest] == touches.slots[rows]), runs[latest] - 1, latest
    )
    found = (latest >= 0) & (earlier.cells[candidates[latest]] == touches.cells[rows])
    return rows[found], candidates[latest[found]]
