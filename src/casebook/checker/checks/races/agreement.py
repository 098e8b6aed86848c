"""Threads that store the same value race harmlessly, and each may read that value back."""

import numpy as np

from casebook.checker.checks.races import stamps
from casebook.checker.checks.races.conflicts import Batch, Conflicts
from casebook.checker.checks.races.shadow import READ, WRITE, Shadow


def harmless(shadow: Shadow, batch: Batch, found: list[Conflicts], first: int) -> list[np.ndarray]:
    """For each conflict of `found`, a flag. `first` is the id of the wave's slot 0."""
    flags = [np.zeros(len(each.rows), bool) for each in found]
    stored: dict[tuple[int, int], int] = {}  # the number of each agreeing thread's first store
    if stores := [at for at, each in enumerate(found) if each.kind == each.rival == WRITE]:
        writes = batch[WRITE]
        values, cells = writes.bits("values"), writes.cells
        distinct, inverse = np.unique(cells, return_inverse=True)
        sample = np.zeros(len(distinct), values.dtype)
        sample[inverse] = values
        mixed = np.isin(cells, cells[values != sample[inverse]])
        for at in stores:
            if found[at].rival_rows is None:  # what was there before is what the rival left
                rows = found[at].rows
                differs = (values[rows] != writes.bits("before")[rows]) | found[at].superseded
                mixed |= np.isin(cells, cells[rows][differs])
        for at in stores:
            flags[at] = ~mixed[found[at].rows]
            rivals = stamps.thread_of(found[at].stamps)[flags[at]]
            stored |= (
                dict.fromkeys(_pairs(shadow, cells[found[at].rows][flags[at]], rivals), -1)
                if found[at].rival_rows is None
                else {}
            )
        agreed = np.isin(cells, np.concatenate([cells[found[at].rows][flags[at]] for at in stores]))
        rows = np.flatnonzero(agreed)[::-1]
        pairs = _pairs(shadow, cells[rows], writes.slots[rows] + first)
        stored = dict(zip(pairs, writes.numbers[rows].tolist(), strict=True)) | stored
        if shadow.agreed and mixed.any():
            spoilt = set((cells[mixed] * shadow.grain).tolist())
            shadow.agreed = {pair for pair in shadow.agreed if pair[0] not in spoilt}
    for at, each in enumerate(found):
        if {each.kind, each.rival} == {READ, WRITE} and (stored or shadow.agreed):
            flags[at] = _reads_its_own(shadow, batch, each, first, stored)
    shadow.agreed.update(stored)
    return flags


def _pairs(shadow: Shadow, cells: np.ndarray, threads: np.ndarray) -> list[tuple[int, int]]:
    return list(zip((cells * shadow.grain).tolist(), threads.tolist(), strict=True))


def _reads_its_own(
    shadow: Shadow,
    batch: Batch,
    each: Conflicts,
    first: int,
    stored: dict[tuple[int, int], int],
) -> np.ndarray:
    """Whether both threads have stored the agreed value, the reader before it read."""
    later = batch[each.kind]
    cells = later.cells[each.rows]
    readers, writers = later.slots[each.rows] + first, stamps.thread_of(each.stamps)
    read_at = later.numbers[each.rows]
    if each.kind == WRITE:
        readers, writers = writers, readers
        read_at = 0 * read_at if each.rival_rows is None else batch[READ].numbers[each.rival_rows]
    sides = zip(
        _pairs(shadow, cells, readers),
        _pairs(shadow, cells, writers),
        read_at.tolist(),
        strict=True,
    )
    return np.array(
        [
            (writer in stored or writer in shadow.agreed)
            and (reader in shadow.agreed or stored.get(reader, number) < number)
            for reader, writer, number in sides
        ]
    )
