"""What has been released on each item of a region, for a strong read of it to acquire.

Each strong write that changes an item adds a *version*. An atomic carries on the release sequence
of the version before it, and so its clock includes that one's. A store begins a new sequence.
"""

from itertools import repeat
from typing import NamedTuple

import numpy as np

from casebook.checker.checks.races.arrays import Table, ends_of, latest_where, starts_of
from casebook.checker.checks.races.clocks import Clocks
from casebook.checker.checks.races.stamps import THREAD_BITS
from casebook.checker.machine.access import Access
from casebook.checker.machine.wave import Wave

_ROSE, _FELL = 1, 2


class Turns(NamedTuple):
    """One operation's accesses, sorted by item, and for each item in the order they were made."""

    offsets: np.ndarray  # in bytes
    blocks: np.ndarray
    before: np.ndarray  # the item's values
    after: np.ndarray
    writes: np.ndarray  # whether it makes a version


def turns_of(wave: Wave, access: Access) -> tuple[np.ndarray, Turns]:
    """The threads' slots, and their turns.

    An atomic that changes nothing releases nothing, since no reader can tell that it was made.
    """
    offsets = access.each(access.cells) * np.int64(access.unit)
    order = slice(None) if access.order is None else access.order
    if type(access.cells) is np.ndarray:
        order = np.arange(len(offsets))[order]
        order = order[np.argsort(offsets[order], kind="stable")]
    slots, offsets, after = access.threads[order], offsets[order], access.each(access.values)[order]
    replaced = {"read": access.values, "write": access.before, "atomic": access.found}[access.verb]
    before = access.each(replaced)[order]
    if access.verb == "write":  # of several stores to one item, one is left
        left = access.region.items(after.dtype)[offsets // after.itemsize]
        stayed = np.flatnonzero((after == left) | (after != after))
        writes = np.zeros(len(offsets), bool)
        writes[stayed[ends_of(offsets[stayed])]] = True
    else:
        writes = (after != before) & (access.verb == "atomic")
    blocks = (wave.first + slots.astype(np.int64)) // wave.grid.slots
    return slots, Turns(offsets, blocks, before, after, writes)


class Releases:
    def __init__(self, clocks: Clocks, size: int, is_shared: bool) -> None:
        """Only one block reaches an item of shared memory, so its versions are all that block's."""
        self._clocks, self._is_shared = clocks, is_shared
        self.latest = np.zeros(size, np.int32)  # by byte: the version of the item that starts there
        self.versions = Table(
            previous=np.int32,
            replaced=np.uint64,  # the bits of the value before it
            trend=np.uint8,  # whether it rose from that, or fell
            oldest=np.int32,  # of its item
            first=np.int32,  # of its release sequence
            device=np.int32,  # what that sequence has released to every thread
            unfenced=np.int32,  # what it would have released, had each write followed a fence
            # These two are only for kernels that have an operation of block scope.
            block=np.int32,  # what it has released to the writer's own block
            previous_in_block=np.int32,
        )
        self._latest_by_block: dict[int, int] = {}

    def write(self, turns: Turns, released: dict[str, np.ndarray], is_store: bool) -> np.ndarray:
        """Takes what each turn releases, by scope. Returns the version that each one found."""
        table, offsets = self.versions, turns.offsets
        oldest = self.latest[offsets].astype(np.int64)
        if not len(rows := np.flatnonzero(turns.writes)):
            return oldest
        by_block = {"block"} if "block" in released and not self._is_shared else set()
        if len(rows) == 1 and not by_block:
            row = rows.item(0)
            version = self._write_one(turns, row, released, is_store)
            oldest[row + 1 :][offsets[row + 1 :] == offsets[row]] = version
            return oldest
        new = table.extend(len(rows), replaced=_bits(turns.before[rows]))
        made = np.zeros(len(offsets), np.int64)
        made[rows] = new
        found = _found(offsets, made, oldest)
        oldest, starts = oldest[rows], starts_of(offsets[rows])
        table["previous"][new] = found[rows]
        after, before = turns.after[rows], turns.before[rows]
        table["trend"][new] = _ROSE * (after > before) + _FELL * (after < before)
        firsts = new[latest_where(starts)]
        table["oldest"][new] = np.where(oldest, table["oldest"][oldest], firsts)
        carried = oldest * (not is_store)
        table["first"][new] = np.where(carried, table["first"][carried], firsts)
        for name in released.keys() - by_block:
            table[name][new] = self._carry_on(starts, table[name][carried], released[name][rows])
        if by_block:
            keys = offsets[rows] << THREAD_BITS | turns.blocks[rows]
            order = np.argsort(keys, kind="stable")
            self._write_for_blocks(keys[order], new[order], released["block"][rows[order]])
        last = ends_of(offsets[rows])
        self.latest[offsets[rows[last]]] = new[last]
        return found

    def released_in_block(self, turns: Turns, versions: np.ndarray) -> np.ndarray:
        """What each reader's own block has released to it, by the version that it read."""
        table = self.versions
        if self._is_shared:
            return table["block"][versions].astype(np.int64)
        own = self._by_block(turns.offsets << THREAD_BITS | turns.blocks)
        while (later := own > versions).any():
            own[later] = table["previous_in_block"][own[later]]
        return table["block"][own * (own >= table["first"][versions])].astype(np.int64)

    def replaced(self, versions: np.ndarray, dtype: np.dtype) -> np.ndarray:
        """The value before each."""
        return self.versions["replaced"][versions].astype(f"u{dtype.itemsize}").view(dtype)

    def recent(self, versions: np.ndarray, most: int) -> np.ndarray:
        """Rows of versions, from these back. An item's value before its first version is 0."""
        rows = [versions]
        while len(rows) <= most and rows[-1].any():
            rows.append(self.versions["previous"][rows[-1]])
        return np.array(rows)

    def history(self, version: int, most: int) -> np.ndarray:
        """Like a column of `recent`, and quick however long it is."""
        oldest = self.versions["oldest"]
        first = oldest[version]
        found = first + np.flatnonzero(oldest[first : version + 1] == first)
        return np.append(found[::-1], 0)[: most + 1]

    def moves_one_way(self, history: np.ndarray) -> np.ndarray:
        """Whether the item has only risen or only fallen, from before each version on.

        A count that has turned since, as a semaphore's does, no longer means what it did then.
        """
        trends = np.bitwise_or.accumulate(self.versions["trend"][history])
        return (history != 0) & (trends != _ROSE | _FELL)

    def _write_one(
        self, turns: Turns, row: int, released: dict[str, np.ndarray], is_store: bool
    ) -> int:
        """A lock has one holder at a time, for whom whole-array steps would be slow."""
        table, offset = self.versions, turns.offsets.item(row)
        previous, before, after = self.latest.item(offset), turns.before[row], turns.after[row]
        carried, clocks = 0 if is_store else previous, {}
        for name, each in released.items():
            held, added = table[name].item(carried), each.item(row)
            clocks[name] = self._clocks.union((held, 0), (added, 0)) if added else held
        self.latest[offset] = version = table.append(
            previous=previous,
            replaced=_bits(turns.before).item(row),
            trend=_ROSE if after > before else _FELL if after < before else 0,
            oldest=table["oldest"].item(previous) or table.length,
            first=table["first"].item(carried) or table.length,
            **clocks,
        )
        return version

    def _write_for_blocks(self, keys: np.ndarray, new: np.ndarray, clocks: np.ndarray) -> None:
        table, oldest = self.versions, self._by_block(keys)
        table["previous_in_block"][new] = _found(keys, new, oldest)
        carried = oldest * (oldest >= table["first"][new])
        table["block"][new] = self._carry_on(starts_of(keys), table["block"][carried], clocks)
        self._latest_by_block.update(zip(keys.tolist(), new.tolist(), strict=True))

    def _by_block(self, keys: np.ndarray) -> np.ndarray:
        return np.fromiter(map(self._latest_by_block.get, keys.tolist(), repeat(0)), np.int64)

    def _carry_on(self, starts: np.ndarray, held: np.ndarray, added: np.ndarray) -> np.ndarray:
        """For each row, the union of what its item `held` and of what the rows so far `added`."""
        if not added.any():
            return held
        places = np.arange(len(starts)) + starts.cumsum()  # with a gap before each item's rows
        gaps = places[starts] - 1
        parents, begins = np.zeros(places[-1] + 1, np.int64), np.zeros(places[-1] + 1, bool)
        parents[places], parents[gaps], begins[gaps] = added, held[starts], True
        return self._clocks.accumulate(begins, parents)[places]


def _found(keys: np.ndarray, made: np.ndarray, oldest: np.ndarray) -> np.ndarray:
    """For each row, the latest version that an earlier row with its key made, or else `oldest`."""
    starts, found = starts_of(keys), oldest.copy()
    found[1:] = np.where(starts[1:], oldest[1:], made[:-1])
    return found[latest_where(starts | (found != 0))]


def _bits(values: np.ndarray) -> np.ndarray:
    return values.view(f"u{values.itemsize}")
