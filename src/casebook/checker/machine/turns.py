"""Which of a wave's groups runs next.

The lowest place in the code goes first, which brings threads that have branched apart together
again. A loop gives way now and then, and at once if it only polls, or a lock's holder would starve.
"""

import heapq
import random
from collections import deque
from typing import Any

import numpy as np

from casebook.checker.machine.access import Access
from casebook.checker.machine.code import Code, Waiting
from casebook.checker.machine.grid import Schedule
from casebook.checker.machine.groups import Group, merged

# A slot, shifted by this, gives its unit: the threads that run in step. Units run in order.
_UNIT_SHIFTS = {"none": 0, "lanes": 5, "warps": 30, "blocks": 30}
_MOST_RANDOM_UNITS = 64


def _unit_shift(schedule: Schedule, slots: int) -> int:
    """An odd seed runs a wave in step. With an even one, parts of it run ahead of the rest."""
    if schedule.seed is None:
        return _UNIT_SHIFTS[schedule.interleave]
    if schedule.seed % 2:
        return _UNIT_SHIFTS["blocks"]
    shift = ((slots - 1) // _MOST_RANDOM_UNITS).bit_length()
    return shift and max(shift, _UNIT_SHIFTS["lanes"])


class Turns:
    def __init__(self, code: list[Code], schedule: Schedule, block_slots: int, slots: int) -> None:
        self._code, self._block_slots, self._slots = code, block_slots, slots
        self.shift = _unit_shift(schedule, slots)
        self.taken = 0  # of loops that may wait
        self.places = len(code)
        self.queue: list[int] = []  # a heap of unit * places + place
        self._ready: dict[int, list[Group]] = {}
        self.looping: Waiting = []
        self.polling: deque[tuple[Code, Group]] = deque()
        self.pollers = 0  # threads in `polling`
        self.may_poll = False  # since the last jump back, a strong read has changed nothing
        self.in_vain = 0  # pollers woken since one last got anywhere
        self._last_polled: np.ndarray | None = None  # by thread: the cell, or -1
        self._polled_again: np.ndarray | None = None
        self._to_wake, self._woken, self._left = 1, 0, 0
        # A compare-and-swap that lost may win at its next try, while the winner is still at work.
        # Odd seeds sometimes let it try, where the usual order would set it aside as a poller.
        self._retries = random.Random(schedule.seed) if (schedule.seed or 0) % 2 else None

    @property
    def may_be_waiting(self) -> bool:
        """Some are still in a loop, and a strong read has changed nothing."""
        return self._last_polled is not None and bool(self.looping or self.polling)

    def push(self, code: Code, group: Group) -> None:
        """For a group that lies within one unit."""
        key = (group.threads.item(0) >> self.shift) * self.places + code.place
        if key in self._ready:
            self._ready[key].append(group)
        else:
            self._ready[key] = [group]
            heapq.heappush(self.queue, key)

    def wake(self, code: Code, group: Group) -> None:
        threads = group.threads
        if threads.item(0) >> self.shift == threads.item(-1) >> self.shift:
            return self.push(code, group)
        ends = [*(np.flatnonzero(np.diff(threads >> self.shift)) + 1).tolist(), len(threads)]
        for start, end in zip([0, *ends], ends, strict=False):
            self.push(code, group.take(slice(start, end), code.live))
        return None

    def pop(self) -> tuple[int, Code, Group]:
        """The key of the unit's first place, and who runs where."""
        key = heapq.heappop(self.queue)
        code = self._code[key % self.places]
        return key - code.place, code, merged(self._ready.pop(key), code.live)

    def note_strong_read(self, access: Access, unchanged: Any) -> None:
        self.note_poll(access.threads, access.cells, unchanged)

    def are_polling(self, threads: np.ndarray) -> bool:
        return self._last_polled is not None and bool((self._last_polled[threads] >= 0).any())

    def note_poll(self, threads: np.ndarray, cells: Any, unchanged: Any) -> None:
        """A thread polls if it changes nothing twice running at one address."""
        if self._last_polled is None or self._polled_again is None:
            if not np.any(unchanged):
                return
            self._last_polled = np.full(self._slots, -1, np.int64)
            self._polled_again = np.zeros(self._slots, bool)
        self._polled_again[threads] = unchanged & (self._last_polled[threads] == cells)
        self._last_polled[threads] = (cells + 1) * unchanged - 1
        self.may_poll = True

    def without_pollers(self, code: Code, group: Group) -> Group | None:
        """At a jump back to `code`: set the pollers aside, and return the rest."""
        assert self._polled_again is not None
        self.may_poll = bool(self.queue)  # a group that is yet to run may have polled
        polls = self._polled_again[group.threads]
        if not (count := int(np.count_nonzero(polls))):
            return group
        self._polled_again[group.threads] = False
        if self._retries and self._retries.random() < 0.5:
            return group
        self.pollers += count
        if count == len(polls):
            self.polling.append((code, group))
            return None
        self.polling.append((code, group.take(np.flatnonzero(polls), code.live)))
        return group.take(np.flatnonzero(~polls), code.live)

    def resume_loops(self, block: int | None) -> None:
        """Of every block, or only of this one."""
        looping, self.looping = self.looping, []
        for code, group in looping:
            chosen = (
                np.ones(1, bool) if block is None else group.threads // self._block_slots == block
            )
            if chosen.all():
                self.wake(code, group)
            elif not chosen.any():
                self.looping.append((code, group))
            else:
                self.wake(code, group.take(np.flatnonzero(chosen), code.live))
                self.looping.append((code, group.take(np.flatnonzero(~chosen), code.live)))

    def resume_pollers(self) -> None:
        """Few if a lock lets one through at a time, and more if most got through, or none did."""
        back = self.pollers - self._left
        self.in_vain = self.in_vain + self._woken if back >= self._woken else 0
        if 2 * back <= self._woken or self.in_vain:
            self._to_wake = min(2 * self._to_wake, self._slots)
        else:
            self._to_wake = max(1, self._to_wake // 4)
        self._woken = wanted = min(self._to_wake, self.pollers)
        self._left = self.pollers = self.pollers - wanted
        while wanted:
            code, group = self.polling.popleft()
            if len(group.threads) > wanted:
                self.polling.appendleft((code, group.take(slice(wanted, None), code.live)))
                group = group.take(slice(wanted), code.live)
            wanted -= len(group.threads)
            self.wake(code, group)
