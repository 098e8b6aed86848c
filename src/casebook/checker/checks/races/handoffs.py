"""Ordering by release and acquire, as in a lock or a flag. See section 8.8 of the PTX ISA.

A release is a strong write that follows a fence, or that has the order `release` itself. An acquire
is a strong read that a fence follows, or that has the order `acquire`. All that came before the
release then comes before all that follows the acquire. Threads pool their clocks at a barrier, so
the fence and the strong access may be made by different threads.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import repeat

import numpy as np

from casebook.checker.checks.races import clocks, stamps
from casebook.checker.checks.races.arrays import latest_where, starts_of
from casebook.checker.checks.races.awaited import Awaited
from casebook.checker.checks.races.clocks import epoch
from casebook.checker.checks.races.decisions import Decisions
from casebook.checker.checks.races.exchanges import Sources
from casebook.checker.checks.races.ordering import Ordering, meetings_of
from casebook.checker.checks.races.pasts import Pasts
from casebook.checker.checks.races.releases import Releases, Turns, turns_of
from casebook.checker.ir import operations as ops
from casebook.checker.machine.access import Access
from casebook.checker.machine.events import Fence, WarpCall
from casebook.checker.machine.memory import Region
from casebook.checker.machine.wave import Wave


class Threads:
    """The vector clocks of a wave's threads, by slot."""

    def __init__(self, count: int, scopes: tuple[str, ...]) -> None:
        def empty() -> np.ndarray:
            return np.zeros(count, np.int64)

        self.acquired = empty()
        # What a fence of each scope would make `acquired`, given the strong reads so far.
        self.seen = {scope: empty() for scope in scopes}
        # What a strong write would release to each scope, given the fences so far.
        self.fenced = {scope: empty() for scope in scopes}
        # Strong writes that its strong reads followed. These are ordered with no fence.
        self.observed = empty()
        # By strong read: what its latest value would have given, with a fence on each side.
        self.told: dict[ops.Addressing, np.ndarray] = defaultdict(empty)

    def __iter__(self) -> Iterator[np.ndarray]:
        by_key = (*self.seen.values(), *self.fenced.values(), *self.told.values())
        return iter([self.acquired, self.observed, *by_key])


class Handoffs:
    def __init__(self, decisions: Decisions, has_aliases: bool, sources: Sources) -> None:
        """`has_aliases` says that two of the kernel's arrays may be the same memory."""
        self._has_aliases = has_aliases
        self.decisions, self.clocks = decisions, clocks.Clocks()
        self.pasts = Pasts(self.clocks, sources)
        self._scopes = ("block", "device") if decisions.has_block_scope else ("device",)
        self._threads: dict[Wave, Threads] = {}
        self._releases: dict[Region, Releases] = {}
        # For each region: the agent for its byte 0, and by byte the strong writes so far.
        self._writes: dict[Region, tuple[int, np.ndarray]] = {}
        # By strong read: the bytes at which the items start that it has taken for flags.
        self._flags: dict[tuple[ops.Addressing, Region], np.ndarray] = {}
        # By region and scope, then by byte and thread: what a write of order `release` released.
        self._own: dict[tuple[Region, str], dict[int, int]] = {}
        # For advice: the latest clock that a read found, and that its test did not wait for.
        self.not_waited_for: dict[ops.Addressing, int] = {}

    def of(self, wave: Wave) -> Threads:
        if wave not in self._threads:
            self._threads[wave] = Threads(len(wave.alive), self._scopes)
        return self._threads[wave]

    def forget(self, wave: Wave) -> None:
        self._threads.pop(wave, None)
        for region in wave.regions:
            if region.space == "shared":
                self._releases.pop(region, None)
                self._writes.pop(region, None)

    def fence(self, event: Fence, ordering: Ordering) -> None:
        threads, slots = self.of(event.wave), event.threads
        scopes = self._within(event.scope)
        threads.acquired[slots] = seen = threads.seen[scopes[-1]][slots]
        past = self.past(ordering, slots)
        for scope in scopes:
            threads.seen[scope][slots], threads.fenced[scope][slots] = seen, past

    def block_barrier(self, wave: Wave, blocks: np.ndarray) -> None:
        """A thread that has finished counts as having arrived."""
        if wave in self._threads:
            size = wave.grid.slots
            slots = (blocks[:, None] * size + np.arange(size)).ravel()
            self._pool(wave, slots // size, slots)

    def warp_barrier(self, call: WarpCall) -> None:
        if call.wave in self._threads:
            meetings = meetings_of(call.threads, call.present)
            order = np.argsort(meetings, kind="stable")
            self._pool(call.wave, meetings[order], call.threads[order])

    def weak_store(self, access: Access) -> None:
        """It ends the item's release sequence."""
        if releases := self._releases.get(access.region):
            releases.latest[access.covered(1)] = 0

    def strong_access(self, access: Access, ordering: Ordering) -> None:
        operation, region, wave = access.operation, access.region, ordering.wave
        assert isinstance(operation, ops.MemoryAccess)
        if not (self._has_aliases or self.decisions.may_be_awaited(operation)):
            return
        slots, turns = turns_of(wave, access)
        acquires = self.decisions.decides(operation)
        if self._has_aliases or self.decisions.shares_memory_with_weak(operation):
            self._observe(wave, access, slots, turns.offsets, acquires)
        has_release = self.decisions.has_release or self.decisions.flags_of
        writes = turns.writes.any()
        if not has_release or not (acquires or writes):
            return
        if region not in self._releases:
            size, is_shared = len(region.allocation.data), region.space == "shared"
            self._releases[region] = Releases(self.clocks, size, is_shared)
        releases, released = self._releases[region], {}
        if writes:
            released = self._released(ordering, operation, region, slots, turns.offsets)
            if self.decisions.may_raise_flag(operation):
                released["unfenced"] = self._unfenced(ordering, operation, slots, turns.writes)
            elif self.decisions.flags_of:
                released["unfenced"] = np.zeros(len(slots), np.int64)
        versions = releases.write(turns, released, access.verb == "write")
        if acquires:
            self._read(wave, access, slots, turns, versions)

    def is_flag(self, read: ops.Addressing, region: Region, offsets: np.ndarray) -> np.ndarray:
        """Whether that read has been of each of these items."""
        flags = self._flags.get((read, region))
        return np.zeros(len(offsets), bool) if flags is None else flags[offsets]

    def last_write(self, region: Region, offsets: np.ndarray) -> np.ndarray | None:
        """The latest strong write of each item, as a step for a clock to cover."""
        if region not in self._writes:
            return None
        first, counts = self._writes[region]
        return epoch(clocks.ITEM, first + offsets, np.maximum(counts[offsets] - 1, 0))

    def _within(self, scope: ops.Scope) -> tuple[str, ...]:
        """The scopes that this one includes, the widest last. There is only one device."""
        return ("block",) if scope == "block" else self._scopes

    def _pool(self, wave: Wave, groups: np.ndarray, slots: np.ndarray) -> None:
        for by_slot in self._threads[wave]:
            by_slot[slots] = self.clocks.pool(groups, by_slot[slots])

    def past(self, ordering: Ordering, slots: np.ndarray) -> np.ndarray:
        """A clock for each of these threads, of all that comes before its next step."""
        threads = self.of(ordering.wave)
        return self.pasts.of(ordering, slots, threads.acquired[slots], threads.observed[slots])

    def _released(
        self,
        ordering: Ordering,
        write: ops.MemoryAccess,
        region: Region,
        slots: np.ndarray,
        offsets: np.ndarray,
    ) -> dict[str, np.ndarray]:
        """What each of these threads' writes releases, by scope."""
        threads, scopes = self.of(ordering.wave), self._within(write.scope)
        released = {
            scope: threads.fenced[scope][slots] * (scope in scopes) for scope in self._scopes
        }
        is_release = write.order in ("release", "acq_rel")
        if not is_release and not self._own:
            return released
        keys = (offsets << stamps.THREAD_BITS | ordering.wave.first + slots).tolist()
        if is_release:
            ordering.tick(slots, write.site)
            released |= dict.fromkeys(scopes, self.past(ordering, slots))
        for scope in scopes:
            # A release also holds for the thread's later strong writes of the same item.
            own = self._own.setdefault((region, scope), {})
            if is_release:
                own.update(zip(keys, released[scope].tolist(), strict=True))
            else:
                earlier = np.fromiter(map(own.get, keys, repeat(0)), np.int64)
                released[scope] = self.clocks.join(released[scope], earlier)
        return released

    def _unfenced(
        self, ordering: Ordering, write: ops.MemoryAccess, slots: np.ndarray, chosen: np.ndarray
    ) -> np.ndarray:
        """What the chosen threads' writes would release, if each followed a fence."""
        ordering.tick(slots[chosen], write.site)
        released = np.zeros(len(slots), np.int64)
        released[chosen] = self.past(ordering, slots[chosen])
        return released

    def _read(
        self, wave: Wave, access: Access, slots: np.ndarray, turns: Turns, found: np.ndarray
    ) -> None:
        read, releases, versions = access.operation, self._releases[access.region], found
        assert isinstance(read, ops.MemoryAccess)
        test = self.decisions.test_of(read)
        awaited = test and Awaited(test, wave, releases, slots, turns)
        if awaited:
            versions, early = awaited.earliest(found)
            if len(early):
                self.not_waited_for[read] = int(releases.versions["device"][found[early]].max())
        if versions.any():
            self._acquire(self.of(wave), read, releases, slots, turns, versions)
        if read in self.decisions.flags:
            if awaited:
                versions = versions * awaited.made_a_difference(versions)
            self.of(wave).told[read][slots] = releases.versions["unfenced"][versions]
            if (key := (read, access.region)) not in self._flags:
                self._flags[key] = np.zeros(len(releases.latest), bool)
            self._flags[key][turns.offsets] = True

    def _acquire(
        self,
        threads: Threads,
        read: ops.MemoryAccess,
        releases: Releases,
        slots: np.ndarray,
        turns: Turns,
        versions: np.ndarray,
    ) -> None:
        join = self.clocks.join
        found = releases.versions["device"][versions] * np.int64(read.scope != "block")
        if "block" in self._scopes:
            near = releases.released_in_block(turns, versions)
            found = join(found, near)
            near = found if read.order in ("acquire", "acq_rel") else near
            threads.seen["block"][slots] = join(threads.seen["block"][slots], near)
        threads.seen["device"][slots] = join(threads.seen["device"][slots], found)
        if read.order in ("acquire", "acq_rel"):
            threads.acquired[slots] = join(threads.acquired[slots], found)

    def _observe(
        self, wave: Wave, access: Access, slots: np.ndarray, offsets: np.ndarray, reads: bool
    ) -> None:
        """A strong read comes after the strong writes of its item: PTX's observation order."""
        if access.region not in self._writes:
            size = len(access.region.allocation.data)
            self._writes[access.region] = self.clocks.new_agents(size), np.zeros(size, np.int64)
        first, counts = self._writes[access.region]
        times = counts[offsets]
        if access.verb != "read":
            times += 1 + np.arange(len(offsets)) - latest_where(starts_of(offsets))
            counts[offsets] = times
        if reads:
            observed = self.of(wave).observed
            epochs = epoch(clocks.ITEM, first + offsets, times)
            observed[slots] = self.clocks.add(observed[slots], epochs)
