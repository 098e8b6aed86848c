"""Vector clocks that share their parts, so that thousands of threads can each have one.

An *epoch* is an agent and a time, and covers all that the agent did before that time. An agent is
a thread, a warp, a block, or an item whose time counts its strong writes. A vector clock is a set
of epochs.

Copying such sets would take a time that grows with the square of the threads. So a clock is kept
as a number, which names an entry in one table. An entry adds one epoch and one older clock, its
parent, to the entries before it in its *run*. The clock 0 is empty.
"""

from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from casebook.checker.checks.races.arrays import (
    Full,
    Table,
    ends_of,
    latest_where,
    ranges,
    starts_of,
)

THREAD, WARP, BLOCK, ITEM = range(4)  # the kinds of agent
_TIME_BITS = 26
_MOST_AGENTS = 2 ** (61 - _TIME_BITS)
NO_STEP = np.int64(-1)  # no epoch covers that step
_NEAR_DEPTH, _NEAR_ENTRIES = 5, np.arange(3)  # how far a quick search looks
_NEAR_STEPS = 32  # entries, for one clock
_MOST_FLAT_BYTES = 2**25  # of the clocks that are kept written out
_ENOUGH = 64  # clocks that lack an epoch, for one label


def epoch(kind: Any, agent: Any, time: Any) -> Any:
    least = min if type(time) is int else np.minimum
    return (agent << 2 | kind) << _TIME_BITS | least(time, 2**_TIME_BITS - 1)


def _covers(epochs: np.ndarray, steps: np.ndarray) -> np.ndarray:
    return (epochs > steps) & ((epochs ^ steps) >> _TIME_BITS == 0)


class _Flat(NamedTuple):
    """A clock written out."""

    entries: np.ndarray  # whether it includes each entry, up to its own
    epochs: np.ndarray  # the latest of each agent, sorted

    @property
    def size(self) -> int:
        return self.entries.nbytes + self.epochs.nbytes + 512


class Clocks:
    """Each method takes and gives whole arrays of clocks."""

    def __init__(self) -> None:
        self._table = Table(first=np.int32, parent=np.int32, epoch=np.int64)
        self._flat: dict[int, _Flat] = {}  # the least recently used first
        self._flat_bytes = self._items = 0

    def new_agents(self, count: int) -> int:
        """Of the kind ITEM. Returns the first."""
        self._items += count
        if self._items > _MOST_AGENTS:
            raise Full
        return self._items - count

    def accumulate(self, starts: np.ndarray, parents: Any, epochs: Any = 0) -> np.ndarray:
        """For each row, the union of the rows so far. It begins afresh at each of `starts`."""
        table = self._table
        first = table.length + latest_where(starts)
        return table.extend(len(starts), first=first, parent=parents, epoch=epochs)

    def union(self, *entries: tuple[int, int]) -> int:
        """One clock, of some pairs of a clock and an epoch. Either may be 0."""
        first, clock = self._table.length, 0
        for parent, added in entries:
            if parent or added:
                clock = self._table.append(first=first, parent=parent, epoch=added)
        return clock

    def add(self, clocks: np.ndarray, epochs: np.ndarray) -> np.ndarray:
        return self.accumulate(np.ones(len(clocks), bool), clocks, epochs)

    def join(self, ones: np.ndarray, others: np.ndarray) -> np.ndarray:
        """The union of each pair. Equal pairs give the same clock, which keeps searches few."""
        if len(ones) == 1:
            return np.array([self._join_two(*sorted((ones.item(0), others.item(0))))], np.int64)
        first, joined = self._table["first"], np.maximum(ones, others)
        new = (ones != 0) & (others != 0) & (first[ones] != first[others])
        new &= self._table["parent"][joined] != np.minimum(ones, others)
        if new.any():
            pairs, which = ones[new] << 32 | others[new], np.zeros(1, np.intp)
            if len(pairs) > 1:
                pairs, which = np.unique(pairs, return_inverse=True)
            parents = np.empty(2 * len(pairs), np.int64)
            parents[::2], parents[1::2] = pairs >> 32, pairs & 2**32 - 1
            joined[new] = self.accumulate(np.arange(len(parents)) & 1 == 0, parents)[1::2][which]
        return joined

    def _join_two(self, older: int, newer: int) -> int:
        first, parent = self._table["first"].item, self._table["parent"].item
        if not older or first(older) == first(newer) or parent(newer) == older:
            return newer
        return self.union((older, 0), (newer, 0))

    def pool(self, groups: np.ndarray, clocks: np.ndarray) -> np.ndarray:
        """For each row, the union of all in its group. `groups` is sorted."""
        starts = starts_of(groups)
        if not (changes := ~starts & starts_of(clocks)).any():
            return clocks
        members = np.cumsum(starts) - 1
        pooled = np.maximum.reduceat(clocks, np.flatnonzero(starts))
        mixed = np.zeros(len(pooled), bool)
        mixed[members[(clocks != 0) & (clocks != pooled[members])]] = True
        if len(rows := np.flatnonzero((starts | changes) & mixed[members] & (clocks != 0))):
            unions = self.accumulate(starts_of(members[rows]), clocks[rows])
            pooled[mixed] = unions[ends_of(members[rows])]
        return pooled[members]

    def cover(
        self, clocks: np.ndarray, steps: np.ndarray, labels: np.ndarray | None = None
    ) -> np.ndarray:
        """Whether each clock covers any step in its column of `steps`, which look like epochs.

        Proving that it does not is slow. So after many such proofs for one of the `labels`, the
        other columns with that label pass as covered.
        """
        if _is_one(clocks):
            return self._look_up(int(clocks[0]), steps)
        covered, settled = self._search_nearby(clocks, steps)
        rows = np.flatnonzero(~covered & ~settled)
        rows = rows[np.argsort(clocks[rows], kind="stable")]
        proofs: Counter[int] = Counter()
        for alike in np.split(rows, np.flatnonzero(starts_of(clocks[rows])))[1:]:
            if labels is not None and all(proofs[x] >= _ENOUGH for x in labels[alike].tolist()):
                covered[alike] = True
                continue
            covered[alike] = self._look_up(int(clocks[alike[0]]), steps[:, alike])
            if labels is not None:
                proofs.update(set(labels[alike][~covered[alike]].tolist()))
        return covered

    def surely_cover(self, clocks: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """A quick `cover`, which may say no when the answer is yes."""
        if _is_one(clocks):
            return self._look_up(int(clocks[0]), steps)
        return self._search_nearby(clocks, steps)[0]

    def surely_covers(self, clock: int, agents: Iterable[tuple[int, int]], time: int) -> bool:
        """The same for one clock, and one time of any of these agents, each with its kind."""
        table, waiting = self._table, [clock]
        first, parent, epochs = (table[name].item for name in ("first", "parent", "epoch"))
        wanted = {agent << 2 | kind for kind, agent in agents}
        for _ in range(_NEAR_STEPS):
            if not (entry := max(waiting, default=0)):
                break
            agent, until = divmod(epochs(entry), 1 << _TIME_BITS)
            if agent in wanted and until > time:
                return True
            waiting = [each for each in waiting if each != entry]
            waiting += parent(entry), entry - 1 if entry > first(entry) else 0
        return False

    def _search_nearby(
        self, clocks: np.ndarray, steps: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Looks at the newest entries of every clock at once, which settles most locks and flags.

        Returns which are covered, and which were searched to their ends.
        """
        table = self._table
        covered, settled = np.zeros(len(clocks), bool), np.ones(len(clocks), bool)
        rows = np.flatnonzero(clocks)
        ends = clocks[rows]
        for _ in range(_NEAR_DEPTH):
            if not 0 < len(rows) <= 16 * len(clocks):
                break
            entries, first = ends[:, None] - _NEAR_ENTRIES, table["first"][ends]
            settled[rows[entries[:, -1] > first]] = False
            inside = entries >= first[:, None]
            rows, entries = rows[inside.nonzero()[0]], entries[inside]
            covered[rows[_covers(table["epoch"][entries], steps[:, rows]).any(axis=0)]] = True
            ends = table["parent"][entries]
            going = (ends != 0) & ~covered[rows]
            rows, ends = rows[going], ends[going]
        settled[rows] = False
        return covered, settled

    def _look_up(self, clock: int, steps: np.ndarray) -> np.ndarray:
        if (flat := self._flat.pop(clock, None)) is None:
            flat = self._flatten(clock)
            self._flat_bytes += flat.size
            while self._flat and self._flat_bytes > _MOST_FLAT_BYTES:
                self._flat_bytes -= self._flat.pop(next(iter(self._flat))).size
        self._flat[clock] = flat
        following = flat.epochs.take(flat.epochs.searchsorted(steps, "right"), mode="clip")
        return np.logical_or.reduce(_covers(following, steps))

    def _flatten(self, clock: int) -> _Flat:
        table, reached = self._table, np.zeros(clock + 1, bool)
        reached[0] = True
        found, ends = [np.zeros(1, np.int64)], np.array([clock])
        while True:
            for known in sorted(self._flat.keys() & ends.tolist(), reverse=True):
                if reached[known]:
                    continue
                reached[: known + 1] |= self._flat[known].entries
                found.append(self._flat[known].epochs)
            if not len(ends := np.sort(ends[~reached[ends]])):
                break
            ends = ends[ends_of(table["first"][ends])]
            entries = ranges(table["first"][ends], ends + 1)[1]
            entries = entries[~reached[entries]]
            reached[entries] = True
            found.append(table["epoch"][entries])
            ends = table["parent"][entries]
        epochs = np.sort(np.concatenate(found), kind="stable")
        return _Flat(reached, epochs[ends_of(epochs >> _TIME_BITS)])


def _is_one(clocks: np.ndarray) -> bool:
    return len(clocks) == 1 or bool((clocks == clocks[0]).all())
