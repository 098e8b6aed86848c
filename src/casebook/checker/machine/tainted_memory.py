"""Follows taint into memory and out again, after a load, a store or an atomic has been made."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from casebook.checker.ir import operations as ops
from casebook.checker.machine import atomics, partly_written
from casebook.checker.machine.access import Access
from casebook.checker.machine.events import TaintLeft
from casebook.checker.machine.execution import Execution
from casebook.checker.machine.groups import Group
from casebook.checker.machine.marking import announce, arise, greatest, put
from casebook.checker.machine.memory import gather
from casebook.checker.machine.running_wave import RunningWave
from casebook.checker.machine.sampling import UNKNOWN
from casebook.checker.machine.taint import Marks, Shadow, Source, Sources, Taint, bits
from casebook.checker.machine.written import mark_copied

# Each of these leaves either what it found or what it was given. The others combine the two.
_CHOOSING = ("exch", "cas", "max", "min", "nanmax", "nanmin")


def follow(
    wave: RunningWave,
    group: Group,
    operation: ops.Addressing,
    touched: Sequence[Access],
    values: Sequence[np.ndarray],
    sources: Sources,
) -> None:
    """`values` are those that the threads took to memory. Sets the marks of what they got back."""
    given, sampled = greatest(group, operation.stored), wave.execution.sampled
    found: Marks = {}
    for access in touched:
        if access.out_of_bounds:
            continue
        at = np.searchsorted(group.threads, access.threads)
        theirs = {taint: marks[at] for taint, marks in given.items()}
        if partly_written.ORIGIN in theirs:
            spoilt = partly_written.stored(access, theirs)
            for taint in _from_unwritten(wave):
                theirs[taint] = np.maximum(spoilt, theirs.get(taint, 0))
        for taint, marks in theirs.items():
            if access.region.space not in taint.spaces and "store" in taint.uses:
                users = group.take(at, operation.operands)
                announce(wave, users, "store", operation, taint, marks, access)
            elif taint.from_unwritten and access.verb == "write":
                mark_copied(access, marks[:, None] != 0)  # for a load of another width
        got = _through(wave, access, theirs, [value[at] for value in values], dict(sources))
        if access.marks is not None and access.verb == "read":
            for taint in _from_unwritten(wave):
                got |= partly_written.loaded(wave, access, taint)
                if access.unwritten is not None:
                    earlier = got.get(taint, 0)  # the read that a copy came from
                    made = access.threads, access.unwritten & (earlier == 0), access.values, ()
                    got[taint] = earlier + arise(wave, taint, operation, *made, access)
        if sampled is not None:
            got[UNKNOWN] = sampled.touch(access, theirs.get(UNKNOWN, 0) != 0)
        for taint, marks in got.items():
            found.setdefault(taint, np.zeros(len(group.threads), np.int64))[at] = marks
    for result in operation.results:
        put(group, result, found)


def _from_unwritten(wave: RunningWave) -> list[Taint]:
    return [taint for taint in wave.execution.taints if taint.from_unwritten]


def announce_what_is_left(execution: Execution) -> None:
    """At the end of a launch."""
    for allocation in execution.tainted:
        for (taint, size), shadow in allocation.taint.items():
            for store, offsets in shadow.marked() if "left" in taint.uses else ():
                values = gather(allocation.data, offsets, np.dtype(f"V{size}"))
                marks = shadow.read(offsets, values)
                for origin, at, positions in execution.origins_of(taint).explain(marks):
                    left = TaintLeft(store, origin, positions, allocation, offsets[at])
                    execution.events.emit(left)


def forget(execution: Execution) -> None:
    """The taint that does not outlast its launch."""
    for allocation in execution.tainted:
        allocation.taint = {
            key: shadow for key, shadow in allocation.taint.items() if key[0].outlasts_launch
        }


def _through(
    wave: RunningWave,
    access: Access,
    given: Marks,
    values: list[np.ndarray],
    sources: dict[Taint, Source],
) -> Marks:
    """Updates the marks in memory, and returns those of what each thread found."""
    region, size = access.region, access.itemsize
    held = [taint for taint, itemsize in region.allocation.taint if itemsize == size]
    if access.verb != "read" and len(held) < len(region.allocation.taint):
        offsets = access.each(access.cells).astype(np.int64) * access.unit
        for (_, itemsize), shadow in region.allocation.taint.items():
            if itemsize != size:
                shadow.clear(offsets, size)
    taints = [one for one in dict.fromkeys([*held, *given, *sources]) if region.space in one.spaces]
    if not taints:
        return {}
    cells, dtype = access.each(access.cells), access.operation.dtype
    offsets, is_aligned = cells.astype(np.int64) * access.unit, access.unit == size
    now = region.items(dtype)[cells] if is_aligned else gather(region.allocation.data, cells, dtype)
    if access.verb == "read":
        return {taint: region.allocation.taint[taint, size].read(offsets, now) for taint in taints}
    none = np.zeros(len(cells), np.int64)
    if access.verb == "write":
        won = bits(values[0]) == bits(now)  # several threads may have stored to one item
        for taint in taints:
            _keep(wave, access, taint, offsets[won], now[won], given.get(taint, none)[won])
        return {}
    turns = _Turns(wave, access, values, now)
    made_up = sum(marks for taint, marks in given.items() if taint.is_made_up) != 0
    return {
        taint: turns.follow(taint, given.get(taint, none), sources.get(taint), made_up)
        for taint in taints
    }


def _keep(
    wave: RunningWave,
    access: Access,
    taint: Taint,
    offsets: np.ndarray,
    values: np.ndarray,
    marks: np.ndarray,
) -> None:
    allocation, size = access.region.allocation, access.itemsize
    if (taint, size) not in allocation.taint:
        if not marks.any():
            return
        allocation.taint[taint, size] = Shadow(len(allocation.data), size)
        wave.execution.memory_is_tainted = True
        if allocation.space == "global":
            wave.execution.tainted[allocation] = None
    allocation.taint[taint, size].write(offsets, values, marks, access.operation)


class _Turns:
    """An atomic's threads, sorted into a queue for each item, and what each found and left."""

    def __init__(
        self, wave: RunningWave, access: Access, values: list[np.ndarray], now: np.ndarray
    ) -> None:
        assert isinstance(access.operation, ops.Atomic)
        self._wave, self._access, self._atomic = wave, access, access.operation
        offsets = access.each(access.cells).astype(np.int64) * access.unit
        order = np.arange(len(offsets)) if access.order is None else access.order
        self._order = order = order[np.argsort(offsets[order], kind="stable")]
        self._offsets, self._values = offsets[order], [value[order] for value in values]
        self._is_head = np.append(True, self._offsets[1:] != self._offsets[:-1])
        before = access.each(access.before)[order]
        self._old, self._new = atomics.replay(self._atomic, self._offsets, before, self._values)
        self._now = now[order]  # in memory, where a NaN has the bits that a GPU gives it

    def follow(
        self, taint: Taint, given: np.ndarray, source: Source | None, made_up: Any
    ) -> np.ndarray:
        """Marks what the last of each queue leaves, and returns the marks of what each found."""
        wave, access, order = self._wave, self._access, self._order
        operands, given = [self._old, *self._values], given[order]
        shadow = access.region.allocation.taint.get((taint, access.itemsize))
        first = shadow.read(self._offsets, self._old) * self._is_head if shadow else 0 * given
        if self._atomic.function in _CHOOSING:
            sets = (bits(self._new) != bits(self._old)) | (self._atomic.function == "exch")
        else:
            tainted = [self._latest(first + given, (first + given) != 0) != 0]
            tainted += [given != 0] * len(self._values)
            survives = taint.survives(wave.program, self._atomic, self._new, operands, tainted)
            given = given * survives
            sets = (given != 0) | np.logical_not(survives)
        if source and (where := source(self._new, *operands)) is not None:
            where = where & (given == 0) & ~np.broadcast_to(made_up, given.shape)[order]
            threads = access.threads[order]
            given = given + arise(wave, taint, self._atomic, threads, where, self._new, operands)
            sets = sets | where
        left = self._latest(np.where(sets, given, first), sets)
        is_last = np.roll(self._is_head, -1)
        _keep(wave, access, taint, self._offsets[is_last], self._now[is_last], left[is_last])
        return np.where(self._is_head, first, np.roll(left, 1))[np.argsort(order)]

    def _latest(self, marks: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """For each turn, the mark of the latest in its queue that counts, or else of the head."""
        return marks[np.maximum.accumulate(np.arange(len(marks)) * (counts | self._is_head))]
