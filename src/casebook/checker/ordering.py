"""Which accesses are certain to come before which, whatever order the threads really run in.

An access carries a stamp: its thread, and the clock at that thread's last barrier or fence.
A thread holds facts, each of the form "all that X did before time T comes before me". X is a
thread's id, the complement of a block's ordinal, or a Channel, which stands for the facts that
had been published to it by then.
"""

from bisect import bisect_right
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from casebook.checker.state import now

if TYPE_CHECKING:
    from casebook.checker.threads import Block, Thread

BLOCK_SHIFT = 10
TIME_SHIFT = 40
THREAD_MASK = (1 << TIME_SHIFT) - 1

Facts = Mapping[Any, int]  # never changed in place, since threads share them
NOTHING: Facts = {}


class Channel:
    """Facts passed on through a lock or a counter. It keeps their history, so nobody copies it."""

    __slots__ = ("history", "links")

    def __init__(self) -> None:
        self.history: dict[Any, tuple[list[int], list[int]]] = {}
        self.links: list[Channel] = []

    def publish(self, facts: Facts) -> None:
        for about, time in facts.items():
            if about is self:
                continue
            if about not in self.history:
                self.history[about] = ([], [])
                if isinstance(about, Channel):
                    self.links.append(about)
            moments, times = self.history[about]
            if not times or time > times[-1]:
                moments.append(now.clock)
                times.append(time)

    def time(self, about: object, moment: int) -> int:
        moments, times = self.history.get(about, ((), ()))
        count = bisect_right(moments, moment)
        return times[count - 1] if count else 0


def comes_before(stamp: int, thread: "Thread") -> bool:
    """Whether the stamped access is ordered before what `thread` does now."""
    who, time = stamp & THREAD_MASK, stamp >> TIME_SHIFT
    block, ordinal = thread.block, who >> BLOCK_SHIFT
    if who == thread.id or (ordinal == block.ordinal and time < block.synced):
        return True
    if time < thread.known.get(who, 0):
        return True
    sources = deque(fact for fact in reversed([*thread.known.items()]) if type(fact[0]) is Channel)
    sources.append((block.heard, now.clock))
    asked: dict[Channel, int] = {}
    while sources:
        channel, moment = sources.popleft()
        if moment > asked.get(channel, 0):
            asked[channel] = moment
            if time < channel.time(who, moment) or time < channel.time(~ordinal, moment):
                return True
            sources += [(link, channel.time(link, moment)) for link in channel.links]
    return False


def read_was_used(stamp: int, thread: "Thread") -> bool:
    """Whether a lane of this warp made the read before the two met in a shuffle or a vote."""
    who = stamp & THREAD_MASK
    time, mask = thread.shuffled
    return who >> 5 == thread.id >> 5 and stamp >> TIME_SHIFT < time and bool(mask >> who % 32 & 1)


def advance(threads: Iterable["Thread"]) -> None:
    now.clock += 1
    time = now.clock << TIME_SHIFT
    for thread in threads:
        thread.stamp = time | thread.id


def block_barrier(block: "Block", threads: Sequence["Thread"]) -> None:
    advance(threads)
    block.synced = now.clock
    for thread in threads:
        if thread.known is not NOTHING:
            block.heard.publish({k: t for k, t in thread.known.items() if type(k) is Channel})
            thread.known = NOTHING
        if thread.released is not NOTHING:
            block.fenced.publish(thread.released)
    for allocation in block.shared.values():
        assert allocation.shadow is not None
        allocation.shadow.forget()


def warp_barrier(threads: Sequence["Thread"]) -> None:
    advance(threads)
    known = {**_merged(t.known for t in threads), **{t.id: now.clock for t in threads}}
    released = _merged(thread.released for thread in threads) or NOTHING
    for thread in threads:
        thread.known, thread.released = known, released


def fence(thread: "Thread", whole_device: bool) -> None:
    """All that comes before `thread` now will be passed on by its next atomic."""
    advance([thread])
    block = thread.block
    facts = {**thread.known, thread.id: now.clock, ~block.ordinal: block.synced}
    if block.heard.history:
        facts[block.heard] = block.synced
    thread.released_in_block = facts
    if whole_device:
        thread.released = facts


def exchange(channels: dict[Any, Channel], at: int, thread: "Thread") -> None:
    """An atomic on byte `at` passes on what its thread has fenced, and learns what others did."""
    block = thread.block
    released = thread.released
    if block.fenced.history:
        released = {**released, block.fenced: block.synced}
    in_block = NOTHING if thread.released_in_block is thread.released else thread.released_in_block
    now.clock += 1
    for key, facts in ((at, released), ((at, block.ordinal), in_block)):
        if facts:
            channels.setdefault(key, Channel()).publish(facts)
        if key in channels:
            known = {about: t for about, t in thread.known.items() if about is not channels[key]}
            thread.known = known | {channels[key]: now.clock}  # the newest is asked first


def has_heard(channel: Channel | None, stamp: int, thread: "Thread") -> bool:
    """Whether `thread` knows of an atomic on this cell that came after the stamped one."""
    heard = max(thread.known.get(channel, 0), thread.block.heard.time(channel, now.clock))
    return stamp >> TIME_SHIFT < heard


def _merged(many: Iterable[Facts]) -> Facts:
    merged: dict[Any, int] = {}
    for facts in {id(facts): facts for facts in many}.values():
        merged |= {about: time for about, time in facts.items() if time > merged.get(about, 0)}
    return merged
