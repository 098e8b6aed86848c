"""A short way through for one thread's accesses, as under a lock.

Whole-array steps cost as much for one thread as for a hundred. This settles only the plainest
case, in which the thread has acquired all that it could race with, and leaves the rest to those.
"""

from casebook.checker.checks.races import clocks, stamps
from casebook.checker.checks.races.handoffs import Handoffs
from casebook.checker.checks.races.ordering import Ordering
from casebook.checker.checks.races.shadow import WRITE, Kind, Shadow
from casebook.checker.machine.access import Access, part
from casebook.checker.machine.grid import WARP

_MOST_ACCESSES = 8


def settle(
    shadow: Shadow,
    by_kind: dict[Kind, list[Access]],
    ordering: Ordering,
    handoffs: Handoffs,
    known: stamps.Instructions,
) -> bool:
    """True if it found the accesses free of races, and has remembered them."""
    made = [(kind, access) for kind, accesses in by_kind.items() for access in accesses]
    slot, decisions = made[0][1].threads.item(0), handoffs.decisions
    if shadow.unfiled or len(made) > _MOST_ACCESSES or len(by_kind.get(WRITE, ())) > 1:
        return False
    thread, size = ordering.wave.first + slot, ordering.synced.slots
    clock, followed = handoffs.of(ordering.wave).acquired.item(slot), {0}

    def follows(stamp: int) -> bool:
        other, time = stamps.thread_of(stamp), stamps.time_of(stamp)
        agents = (clocks.THREAD, other), (clocks.WARP, other // WARP), (clocks.BLOCK, other // size)
        return other == thread or handoffs.clocks.surely_covers(clock, agents, time)

    for kind, access in made:
        operation = access.operation
        is_alone = len(access.threads) == 1 and access.threads.item(0) == slot
        if not (is_alone and access.unit == access.itemsize == shadow.grain):
            return False
        if kind not in shadow.histories or operation in decisions.flags_of:
            return False
        for rival, history in shadow.histories.items():
            if kind.safe_within(rival) == "device":
                continue
            if history.log or history.log.lost is not None or not decisions.is_decided(operation):
                return False
            latest = history.witnesses[0].item(part(access.cells, 0))
            if latest not in followed and not follows(latest):
                return False
            if decisions.may_follow_time_out(operation):
                return False
            followed.add(latest)
    for kind, access in made:
        stamp = ordering.stamps.item(slot) | known.number(access.operation)
        shadow.remember_one(kind, access, stamp, follows)
    return True
