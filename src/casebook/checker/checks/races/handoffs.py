"""Ordering by a fence and then an atomic that another thread's atomic follows, as in a lock.

An atomic *gives* to its cell's channel all that its thread has fenced, and *takes* what others have
given. What a thread has taken, its block shares at the next barrier. An agent is a thread's id, or
the complement of a block's number. Moments count these steps across the whole launch.
"""

import math
from bisect import bisect_right
from collections import defaultdict, deque
from collections.abc import Hashable, Iterator
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from casebook.checker.checks.races.decisions import Decisions
from casebook.checker.checks.races.ordering import Ordering, Synced
from casebook.checker.ir import operations as ops
from casebook.checker.machine.access import Access
from casebook.checker.machine.events import Fence, WarpCall
from casebook.checker.machine.grid import WARP
from casebook.checker.machine.memory import Region
from casebook.checker.machine.wave import Wave


class _Fence(NamedTuple):
    time: int
    moment: int
    synced: Synced


class _Shown(NamedTuple):
    """By slot, the time of the latest fence that its block, or its warp, has met it after."""

    to_block: np.ndarray
    to_warp: np.ndarray


class _Gift(NamedTuple):
    moment: int
    first: int  # the id of its wave's slot 0
    slot: int
    fence: _Fence | None  # the giver's own
    shown: _Shown | None

    def covers(self, thread: int, time: int) -> bool:
        """For a thread of the giver's block."""
        slot, fence = thread - self.first, self.fence
        if fence and (
            time < fence.time if slot == self.slot else fence.synced.precedes(slot, time, self.slot)
        ):
            return True
        return self.shown is not None and bool(
            time < self.shown.to_block[slot]
            or (slot >> 5 == self.slot >> 5 and time < self.shown.to_warp[slot])
        )


class _Bound(NamedTuple):
    learnt: float  # by the agent
    taken: float  # by whoever made the atomic


_EVER = _Bound(math.inf, math.inf)


class _Channel:
    def __init__(self) -> None:
        self.gifts: list[_Gift] = []
        self.latest = 0  # the moment of its latest atomic


class _WaveFences:
    def __init__(self, wave: Wave) -> None:
        count = len(wave.alive)
        self.showing = np.zeros(wave.blocks, bool)  # whether a block has anything in `shown`
        self.latest = {scope: np.full(count, None) for scope in ("device", "block")}
        # The moment of the latest fence by each thread, or by one that it has met since.
        self.behind = {scope: np.zeros(count, np.int64) for scope in self.latest}
        self.times = np.zeros(count, np.int64)  # of each thread's latest fence for the device
        self.shown = _Shown(self.times.copy(), self.times.copy())


Taken = dict[_Channel, list[tuple[int, int]]]  # since which moment, and what it held at which


class Handoffs:
    def __init__(self, slots: int) -> None:
        self._slots, self._moment = slots, 0
        self._decisions: Decisions | None = None
        self._channels: dict[Region, dict[Hashable, _Channel]] = defaultdict(dict)
        self._fences: dict[Wave, _WaveFences] = {}
        self._given: dict[int, dict[_Channel, list[_Gift]]] = defaultdict(dict)
        self._taken: dict[int, Taken] = defaultdict(dict)
        self._news: dict[int, dict[_Channel, int]] = defaultdict(dict)  # taken, and not yet shared

    def __bool__(self) -> bool:
        return bool(self._taken)

    def fence(self, event: Fence, ordering: Ordering) -> None:
        if event.wave not in self._fences:
            self._fences[event.wave] = _WaveFences(event.wave)
        fences, synced = self._fences[event.wave], ordering.synced
        if synced.lanes is not None:
            synced = synced._replace(lanes=synced.lanes.copy())
        self._moment += 1
        boxed = np.full(1, None)
        boxed[0] = _Fence(ordering.clock, self._moment, synced)
        for scope in {"block", event.scope}:
            fences.latest[scope][event.threads] = boxed
            fences.behind[scope][event.threads] = self._moment
        if event.scope == "device":
            fences.times[event.threads] = ordering.clock

    def block_barrier(self, wave: Wave, blocks: np.ndarray, threads: np.ndarray) -> None:
        self._show(wave, threads, "to_block")
        for block in (blocks + wave.ordinal).tolist() if self._news else ():
            self._learn(~block, self._news.pop(~block, {}))

    def warp_barrier(self, call: WarpCall) -> None:
        self._show(call.wave, call.threads, "to_warp")
        ids = (call.threads + call.wave.first).tolist() if self._news else []
        told = [
            (at, self._news.pop(thread)) for at, thread in enumerate(ids) if thread in self._news
        ]
        for at, news in told:
            for lane in range(WARP):
                if call.present[at] >> lane & 1:
                    other = ids[at] - ids[at] % WARP + lane
                    if (learnt := self._learn(other, news)) and call.present[at] != 2**WARP - 1:
                        self._news[other] |= learnt

    def forget(self, wave: Wave) -> None:
        self._fences.pop(wave, None)

    def exchange(self, wave: Wave, access: Access) -> None:
        """An atomic whose result decides nothing takes nothing."""
        fences, channels = self._fences.get(wave), self._channels[access.region]
        if not fences and not channels:
            return
        if self._decisions is None:
            self._decisions = Decisions(wave.program)
        order = slice(None) if access.order is None else access.order
        offsets = (access.each(access.cells) * access.unit)[order].tolist()
        for slot, offset in zip(access.threads[order].tolist(), offsets, strict=True):
            self._moment += 1
            thread = wave.first + slot
            block = thread // self._slots
            for scope, key in (("device", offset), ("block", (offset, block))):
                if fences and (gift := self._gift(fences, scope, wave.first, slot)):
                    self._give(channels.get(key) or channels.setdefault(key, _Channel()), gift)
                if channel := channels.get(key):
                    channel.latest = self._moment
                    if self._decisions.decides(access.operation):
                        news = self._learn(thread, {channel: self._moment})
                        self._news[thread] |= news
                        self._news[~block] |= news

    def may_order(self, access: ops.Addressing) -> bool:
        return self._decisions is not None and self._decisions.is_decided(access)

    def last_fence(self, wave: Wave, slot: int, other: int) -> int:
        """The moment of the latest fence that this thread is behind, wide enough for `other`."""
        if (fences := self._fences.get(wave)) is None:
            return 0
        near = other // self._slots == (wave.first + slot) // self._slots
        return int(fences.behind["block" if near else "device"][slot])

    def precedes(self, other: int, time: int, thread: int, taken_by: float = math.inf) -> bool:
        """Whether what `other` did at `time` was handed to `thread`, through any chain of gifts.

        The chain's last atomic must have come by the moment `taken_by`.
        """
        opened: dict[_Channel, int] = defaultdict(int)
        own = _Bound(math.inf, taken_by)
        waiting = deque([iter([(thread, own), (~(thread // self._slots), own)])])
        while waiting:
            for agent, bound in waiting.popleft():
                if taken := self._taken.get(agent):
                    if self._holds(taken, bound, other, time):
                        return True
                    waiting.append(self._givers(taken, bound, opened))
        return False

    def came_last(self, region: Region, offset: int, thread: int) -> bool:
        """Whether the latest atomic on this item was the thread's, or one that it has heard of."""
        channel = self._channels[region].get(offset)
        return channel is not None and any(
            _held_at(self._taken.get(agent, {}), channel, _EVER) >= channel.latest
            for agent in (thread, ~(thread // self._slots))
        )

    def _show(self, wave: Wave, threads: np.ndarray, audience: str) -> None:
        if fences := self._fences.get(wave):
            size = self._slots if audience == "to_block" else WARP
            for behind in fences.behind.values():
                behind[threads] = behind.reshape(-1, size).max(axis=1)[threads // size]
            times = getattr(fences.shown, audience)
            if (times[threads] != fences.times[threads]).any():
                times = times.copy()
                times[threads] = fences.times[threads]
                fences.shown = fences.shown._replace(**{audience: times})
                fences.showing[threads[times[threads] > 0] // self._slots] = True

    def _gift(self, fences: _WaveFences, scope: str, first: int, slot: int) -> _Gift | None:
        fence = fences.latest[scope][slot]
        if scope == "block":
            narrower = fence is not fences.latest["device"][slot]
            return _Gift(self._moment, first, slot, fence, None) if narrower else None
        shown = fences.shown if fences.showing[slot // self._slots] else None
        return _Gift(self._moment, first, slot, fence, shown) if fence or shown else None

    def _give(self, channel: _Channel, gift: _Gift) -> None:
        thread = gift.first + gift.slot
        earlier = self._given[thread].get(channel)
        if earlier and earlier[-1].fence is gift.fence and earlier[-1].shown is gift.shown:
            return
        channel.gifts.append(gift)
        for agent in (thread, ~(thread // self._slots)):
            self._given[agent].setdefault(channel, []).append(gift)

    def _learn(self, agent: int, news: dict[_Channel, int]) -> dict[_Channel, int]:
        """Returns what was new to it."""
        if not news:
            return news
        self._moment += 1
        taken = self._taken[agent]
        fresh = {c: moment for c, moment in news.items() if moment > _held_at(taken, c, _EVER)}
        for channel, moment in fresh.items():
            taken.setdefault(channel, []).append((self._moment, moment))
        return fresh

    def _holds(self, taken: Taken, bound: _Bound, other: int, time: int) -> bool:
        for agent in (other, ~(other // self._slots)):
            given = self._given.get(agent, {})
            for channel in reversed(given if len(given) < len(taken) else taken):
                held = _held_at(taken, channel, bound)
                gifts = reversed(given.get(channel, ()))
                if held and any(gift.moment < held and gift.covers(other, time) for gift in gifts):
                    return True
        return False

    def _givers(
        self, taken: Taken, bound: _Bound, opened: dict[_Channel, int]
    ) -> Iterator[tuple[int, _Bound]]:
        """Who gave what was taken by then, and up to when they passed things on."""
        for channel in reversed(taken):
            start, held = opened[channel], _held_at(taken, channel, bound)
            opened[channel] = end = max(start, bisect_right(channel.gifts, held, key=itemgetter(0)))
            for at in reversed(range(start, end)):
                gift = channel.gifts[at]
                fenced = gift.moment if gift.shown or not gift.fence else gift.fence.moment
                yield gift.first + gift.slot, _Bound(fenced, math.inf)
                yield ~((gift.first + gift.slot) // self._slots), _Bound(fenced, math.inf)


def _held_at(taken: Taken, channel: _Channel, bound: _Bound) -> int:
    history = taken.get(channel, ())
    count = min(bisect_right(history, bound[at], key=itemgetter(at)) for at in (0, 1))
    return history[count - 1][1] if count else 0
