"""A race detector that is slow and plain, to hold the real one to. It shares no code with that.

Every thread has its own vector clocks, as Counters from threads to the number of their accesses.
Every access is kept, and is compared with every earlier access of its bytes.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from casebook.checker.listener import Listener


@dataclass(eq=False)
class Step:
    """One thread's access."""

    thread: int
    block: int
    time: int
    number: int
    line: int
    verb: str
    scope: str | None  # None if it is weak
    places: frozenset  # its bytes


def _by_scope():
    return {"block": Counter(), "device": Counter()}


@dataclass
class Thread:
    acquired: Counter = field(default_factory=Counter)  # all that comes before its next step
    seen: dict = field(default_factory=_by_scope)  # what a fence of that scope would acquire
    fenced: dict = field(default_factory=_by_scope)  # what a strong write would release
    released: dict = field(default_factory=lambda: defaultdict(_by_scope))  # by item
    observed: Counter = field(default_factory=Counter)  # strong writes and sent reads before it

    def clocks(self):
        return [self.acquired, *self.seen.values(), *self.fenced.values(), self.observed]


@dataclass
class Version:
    """A value of an item, with what its release sequence has released."""

    value: int
    to_device: Counter = field(default_factory=Counter)
    to_block: dict = field(default_factory=dict)


class Oracle(Listener):
    def __init__(self, tests, votes, waits):
        """By line: the test of each strong read that decides anything, and the read in a vote.

        `waits` has the lines of the reads that are repeated until their tests pass.
        """
        self.tests, self.votes, self.waits = tests, votes, waits
        self.threads = defaultdict(Thread)
        self.steps = []
        self.versions = {}  # by item
        self.conflicting = []  # steps that could have raced with an earlier one
        self.races = []  # pairs of steps, the earlier first
        self.reported = set()  # the numbers of the accesses that the real detector reports
        self._by_byte, self._strong_writes = defaultdict(list), defaultdict(list)

    def on_reported(self, event):
        if event.kind == "race":
            self.reported.update(map(int, event.accesses))

    def on_region_reached(self, event):
        event.region.watched = True

    def on_wave_began(self, event):
        event.wave.singles_out_strong = True

    def on_block_barrier(self, event):
        size = event.wave.grid.slots
        for block in event.blocks.tolist():  # with those that have finished
            first = event.wave.first + block * size
            self._meet(range(first, first + size))

    def on_warp_call(self, event):
        meetings = defaultdict(list)
        for slot, lanes in zip(event.threads.tolist(), event.present.tolist(), strict=True):
            meetings[slot // 32, lanes].append(event.wave.first + slot)
        for members in meetings.values():
            if event.name == "syncwarp":
                self._meet(members)
            else:
                lines = {self.votes[call.site.line] for call in event.operations}
                sent = [one for one in self.steps if one.thread in members and one.line in lines]
                for member in members:
                    self.threads[member].observed |= Counter(sent)

    def on_fence(self, event):
        for slot in event.threads.tolist():
            thread = self.threads[event.wave.first + slot]
            for scope in _within(event.scope):
                thread.acquired |= thread.seen[scope]
            for scope in _within(event.scope):
                thread.fenced[scope] = thread.acquired | thread.observed

    def on_accesses(self, event):
        for access in event.batch:
            steps = [self._step(event.wave, access, at) for at in range(len(access.threads))]
            for at in range(len(steps)) if access.order is None else access.order:
                self._synchronise(steps[at], access, at)
            for step in steps:
                self._compare(step)

    def _meet(self, members):
        clocks = [self.threads[member].clocks() for member in members]
        for alike in zip(*clocks, strict=True):
            pooled = Counter()
            for clock in filter(None, alike):
                pooled |= clock
            for clock in alike:
                dict.update(clock, pooled)

    def _step(self, wave, access, at):
        thread, operation = wave.first + int(access.threads[at]), access.operation
        start = int(access.each(access.cells)[at]) * access.unit
        return Step(
            thread,
            thread // wave.grid.slots,
            self.threads[thread].acquired[thread] + 1,
            int(access.numbered()[at]),
            operation.site.line,
            operation.verb,
            operation.scope if operation.is_strong else None,
            frozenset((access.region, start + byte) for byte in range(access.itemsize)),
        )

    def _synchronise(self, step, access, at):
        thread, item, order = self.threads[step.thread], step.places, access.operation.order
        if order in ("release", "acq_rel"):
            for scope in _within(step.scope):
                thread.released[item][scope] = thread.acquired | thread.observed
        thread.acquired[step.thread] = step.time
        if step.scope is None:
            if step.verb == "write":  # which ends any release sequence
                self.versions = {k: v for k, v in self.versions.items() if k.isdisjoint(item)}
            return
        after = int(access.each(access.values)[at])
        found = {"read": access.values, "write": access.before, "atomic": access.found}[step.verb]
        before = int(access.each(found)[at])
        versions = self.versions.setdefault(item, [Version(before)])
        writes = step.verb == "write" or after != before
        if step.verb != "read":
            self._strong_writes[item].append(step)
        if test := self.tests.get(step.line):
            thread.observed |= Counter(self._strong_writes[item])
            found = versions[-1] if writes else _waited_for(versions, test)
            if test(before) or step.line not in self.waits:  # no thread is sure to fail a test
                self._acquire(thread, step, found, order in ("acquire", "acq_rel"))
        if writes:
            version = Version(after)
            if step.verb == "atomic":
                version = Version(after, versions[-1].to_device, {**versions[-1].to_block})
            given = {s: thread.fenced[s] | thread.released[item][s] for s in ("block", "device")}
            version.to_block[step.block] = given["block"] | version.to_block.get(
                step.block, Counter()
            )
            if step.scope != "block":
                version.to_device = version.to_device | given["device"]
            versions.append(version)

    def _acquire(self, thread, step, version, at_once):
        found = {"block": version.to_block.get(step.block, Counter()), "device": version.to_device}
        for scope in _within(step.scope):
            thread.seen[scope] |= found[scope]
            if at_once:
                thread.acquired |= found[scope]

    def _compare(self, step):
        earlier = {one for place in step.places for one in self._by_byte[place]}
        rivals = [one for one in earlier if _conflict(one, step)]
        self.conflicting += [step] * bool(rivals)
        self.races += [(one, step) for one in rivals if self._race(one, step)]
        self.steps.append(step)
        for place in step.places:
            self._by_byte[place].append(step)

    def _race(self, one, later):
        if _morally_strong(one, later):
            return False
        thread = self.threads[later.thread]
        known = [thread.acquired]
        if later.verb != "read":  # a store cannot be made before the read that decides it
            known += thread.seen.values()
        if any(clock[one.thread] >= one.time for clock in known):
            return False
        counts = later.scope is None or one.verb == "read"
        return not (counts and any(clock[one] for clock in (*known, thread.observed)))


def _within(scope):
    return ["block"] if scope == "block" else ["block", "device"]


def _conflict(one, other):
    return one.thread != other.thread and {one.verb, other.verb} != {"read"}


def _morally_strong(one, other):
    if not (one.scope and other.scope and one.places == other.places):
        return False
    return one.block == other.block or "block" not in (one.scope, other.scope)


def _waited_for(versions, test):
    """The earliest from which the test has gone as it does now, and the item has moved one way."""
    values, at = [version.value for version in versions], len(versions) - 1
    while at and test(values[at - 1]) == test(values[-1]):
        if values[at - 1 :] not in (sorted(values[at - 1 :]), sorted(values[at - 1 :])[::-1]):
            break
        at -= 1
    return versions[at]
