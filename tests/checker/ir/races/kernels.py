"""Kernels built by hand from accesses, barriers, votes, locks and flags, and seeded mixes."""

import operator
import random
from contextlib import contextmanager, nullcontext

import numpy as np

from casebook.checker.ir import operations as ops

THREADS = 36  # in a block: a whole warp, and a part of another
BYTES = 256  # in each array


class Writer:
    """Threads are named by their places in the grid."""

    def __init__(self, k):
        self.k, self.tests, self.votes, self.waits = k, {}, {}, set()
        self.data, self.flags = k.parameter(), k.parameter()
        self.shared = k.declare("shared", "shared", BYTES // 4)
        self.me = k.value(np.int64, ops.Special, "grid")

    def run(self, blocks, **options):
        self.k.add(ops.Exit)
        arrays = np.zeros(BYTES // 4, np.int32), np.zeros(BYTES // 4, np.int32)
        return self.k.run(*arrays, blocks=blocks, threads=THREADS, trace=False, **options)

    @contextmanager
    def when(self, condition):
        k = self.k
        inside, after = k.new_block(), k.new_block()
        k.add(ops.Branch, condition, targets=[inside, after])
        k.block = inside
        yield
        k.add(ops.Jump, targets=[after])
        k.blocks.remove(after)
        k.blocks.append(after)
        k.block = after

    @contextmanager
    def twice(self):
        k = self.k
        turn, top = k.register(), k.new_block()
        k.add(ops.Move, (turn,), (k.constant(0),))
        k.add(ops.Jump, targets=[top])
        k.block = top
        yield
        again, after = k.new_block(), k.new_block()
        k.add(ops.Branch, k.compute("eq", turn, k.constant(0), dtype=bool), targets=[again, after])
        k.block = again
        k.add(ops.Move, (turn,), (k.constant(1),))
        k.add(ops.Loop, targets=[top])
        k.block = after

    def only(self, *threads):
        k, chosen = self.k, self.k.constant(False, bool)
        for thread in threads:
            is_it = k.compute("eq", self.me, k.constant(thread), dtype=bool)
            chosen = k.compute("or_", chosen, is_it, dtype=bool)
        return self.when(chosen)

    def access(self, verb, region, index, *values, dtype=np.int32, **strength):
        """`verb` is "read", "write" or an atomic's function. Returns the operation."""
        k = self.k
        item = k.item(region, k.constant(index), BYTES // np.dtype(dtype).itemsize, dtype)
        given = tuple(k.constant(value, dtype) for value in values)
        if verb == "read":
            return k.add(ops.Load, item, np.dtype(dtype), k.register(dtype), **strength)
        if verb == "write":
            return k.add(ops.Store, item, np.dtype(dtype), *given, **strength)
        return k.add(ops.Atomic, item, np.dtype(dtype), verb, given, k.register(dtype), **strength)

    def test(self, read, comparison, value):
        self.tests[read.site.line] = lambda found: getattr(operator, comparison)(found, value)
        return self.k.compute(comparison, read.result, self.k.constant(value, np.int32), dtype=bool)

    def wait(self, comparison, value, verb, flag, *values, **strength):
        """Repeats a strong read of a flag until its result compares so with the value."""
        k = self.k
        top, again, after = k.new_block(), k.new_block(), k.new_block()
        k.add(ops.Jump, targets=[top])
        k.block = top
        read = self.access(verb, self.flags, flag, *values, **strength)
        self.waits.add(read.site.line)
        k.add(ops.Branch, self.test(read, comparison, value), targets=[after, again])
        k.block = again
        k.add(ops.Loop, targets=[top])
        k.block = after

    def fence(self, scope="device"):
        self.k.add(ops.Fence, scope)

    def end_block(self, kind, *fields):
        after = self.k.new_block()
        operation = self.k.add(kind, *fields, targets=[] if kind is ops.Exit else [after])
        self.k.block = after
        return operation

    def warp_call(self, threads, name, *fields):
        mask = sum(1 << thread % THREADS % 32 for thread in threads)
        return self.end_block(ops.WarpCall, name, self.k.constant(mask, np.uint32), *fields)


FAMILIES = ("warp", "vote", "lock", "flag", "ticket", "exit", "widths", "scopes")


class Generator(Writer):
    """Each step touches a few items on both sides of something that may order them, or may not.

    A step waits only for earlier steps, so every program ends.
    """

    def __init__(self, k, seed):
        super().__init__(k)
        self.random = rng = random.Random(seed)
        self.blocks, self.has_scopes = rng.choice((1, 2, 3)), rng.random() < 0.5
        self.cast = [b * THREADS + t for b in range(self.blocks) for t in (0, 1, 2, 32, 33)]
        self.families = {}  # by line
        self._items = self._flags = 0
        self.data_lines = set()  # whose accesses are not of a flag or a lock
        steps = [family for family in FAMILIES if family != "ticket"]
        for family in [*rng.choices(steps, k=rng.randint(2, 6)), "ticket"]:
            self._new_item()
            start = k.line
            self._repeats = family not in ("flag", "ticket", "exit") and self._chance(0.25)
            with self.twice() if self._repeats else nullcontext():
                getattr(self, f"_{family}")()
            self.families |= dict.fromkeys(range(start + 1, k.line + 1), family)

    def _chance(self, share):
        return self.random.random() < share

    def _some(self, most, among=None):
        among = self.cast if among is None else among
        return self.random.sample(among, self.random.randint(1, min(most, len(among))))

    def _near(self, thread, size):
        """Those in its warp, or its block."""
        block, place = divmod(thread, THREADS)
        return [
            t for t in self.cast if (t // THREADS, t % THREADS // size) == (block, place // size)
        ]

    def _new_item(self):
        """Often one of its own, and else one that an earlier step has used."""
        self._items += 1
        self._item = self.random.randint(1, self._items) if self._chance(0.4) else self._items
        self._region = self.shared if self._item % 4 == 0 else self.data

    def _scope(self):
        return "block" if self.has_scopes and self._chance(0.3) else "device"

    def _touch(self, *verbs, dtype=np.int32, **strength):
        verb, size = self.random.choice(verbs or ("read", "write", "add")), np.dtype(dtype).itemsize
        index = (8 * self._item + (0 if size == 4 else self.random.randrange(8))) // size
        values = () if verb == "read" else (self.random.randint(1, 3),)
        self.data_lines.add(self.k.line + 1)
        return self.access(verb, self._region, index, *values, dtype=dtype, **strength)

    def _touch_by(self, threads, *verbs, **options):
        with self.only(*threads):
            self._touch(*verbs, **options)

    def _maybe_fence(self):
        if self._chance(0.85):
            self.fence(self._scope())

    def _meeting(self, thread):
        """A barrier of some kind. Returns the threads that this one meets there."""
        if self._chance(0.3):
            self.end_block(ops.Barrier)
            return self._near(thread, THREADS)
        if self._chance(0.3):
            self.end_block(ops.WarpCall, "syncwarp", self.k.constant(2**32 - 1, np.uint32))
            return self._near(thread, 32)
        lanes = sorted({thread, *self._some(2, self._near(thread, 32))})
        with self.only(*lanes):
            self.warp_call(lanes, "syncwarp")
        return lanes

    def _relay(self, thread):
        """This thread, or one that it meets."""
        return self.random.choice(self._meeting(thread)) if self._chance(0.35) else thread

    def _warp(self):
        first = self.random.choice(self.cast)
        if self._chance(0.5):
            self._touch_by(self._some(4, self._near(first, 32)), "read", "add")
        else:
            self._touch_by([first])
        for _ in range(self.random.randint(1, 3)):
            first = self.random.choice(self._meeting(first))
        self._touch_by([self.random.choice(self._near(first, self.random.choice((1, 32, 99))))])

    def _vote(self):
        warp = self._near(self.random.choice(self.cast), 32)
        lanes, k = self._some(3, warp), self.k
        with self.only(*lanes):
            reads = [self._touch("read") for _ in range(self.random.randint(1, 2))]
            sent = self.random.choice([*reads, *reads, None])
            value = sent.result if sent else k.constant(1, np.int32)
            vote = k.compute("gt", value, k.constant(0, np.int32), dtype=bool)
            call = self.warp_call(lanes, "any_sync", vote, None, (k.register(bool),))
            self.votes[call.site.line] = sent and sent.site.line
        heirs = [self.random.choice(lanes if self._chance(0.8) else warp)]
        if self._chance(0.5) and not self._repeats:
            heirs = self._hand_over(heirs)
        self._touch_by([self._relay(heirs[0])], "write", "add")

    def _lock(self):
        if self._chance(0.3):
            self._touch_by(self._some(1), "read")
        lock, has_orders = self.random.randrange(2), self.has_scopes and self._chance(0.5)
        with self.only(*self._some(6)):
            order = self.random.choice(("acquire", "acq_rel")) if has_orders else "relaxed"
            self.wait("eq", 0, "cas", lock, 0, 1, order=order, scope=self._scope())
            if not has_orders:
                self._maybe_fence()
            self._touch("read")
            with self.only(*self._some(len(self.cast))):
                self._touch()
            if not has_orders:
                self._maybe_fence()
            verb = self.random.choice(("exch", "write")) if self.has_scopes else "exch"
            order = "release" if has_orders and self._chance(0.9) else "relaxed"
            self.access(verb, self.flags, lock, 0, order=order, scope=self._scope())

    def _new_flag(self):
        self._flags += 1
        return 1 + self._flags

    def _flag(self):
        holders = self._some(3)
        self._touch_by(holders, *(("read", "add") if len(holders) > 1 else ()))
        for _ in range(self.random.randint(1, 2)):
            holders = self._hand_over(holders)
        self._touch_by(holders)

    def _hand_over(self, givers):
        flag, has_orders = self._new_flag(), self.has_scopes and self._chance(0.5)
        if self._chance(0.5):
            givers = sorted({*map(self._relay, givers)})
        if not has_orders:
            with self.only(*givers):
                self._maybe_fence()
        givers = sorted({*map(self._relay, givers)})
        stores = self.has_scopes and len(givers) == 1 and self._chance(0.6)
        with self.only(*givers):
            strength = {"order": "release" if has_orders else "relaxed", "scope": self._scope()}
            self.access("write" if stores else "add", self.flags, flag, 1, **strength)
            if overwrites := stores and self._chance(0.3):
                self.access("write", self.flags, flag, 2, order="relaxed")
        takers = self._some(2)
        with self.only(*takers):
            poll = ("read", flag) if self.has_scopes and self._chance(0.6) else ("add", flag, 0)
            order = "acquire" if self.has_scopes and self._chance(0.4) else "relaxed"
            count = len(givers) + overwrites - self._chance(0.15)  # now and then one too few
            self.wait("ge", count, *poll, order=order, scope=self._scope())
        takers = sorted({*map(self._relay, takers)})
        if order == "relaxed":
            with self.only(*takers):
                self._maybe_fence()
        return sorted({*map(self._relay, takers)})

    def _ticket(self):
        """It comes last, since a ticket orders only the accesses that it decides."""
        counted, flag = self._some(7), self._new_flag()
        self._touch_by({*counted, *self._some(1, None if self._chance(0.3) else counted)}, "read")
        with self.only(*counted):
            self._maybe_fence()
            ticket = self.access("add", self.flags, flag, 1)
            with self.when(self.test(ticket, "eq", len(counted) - 1 - self._chance(0.15))):
                self._maybe_fence()
                self._touch("write", "add")
                if self._chance(0.4):
                    self.access("write", self.flags, flag, 0)

    def _exit(self):
        leaver = self.random.choice(self.cast)
        if len(self._near(leaver, 32)) == 1:
            return
        with self.only(leaver):
            self._touch()
            self.end_block(ops.Exit)
        self.cast.remove(leaver)
        other = self.random.choice(self._near(leaver, 32))
        self._touch_by([self.random.choice(self._meeting(other))])

    def _widths(self):
        for _ in range(self.random.randint(2, 3)):
            dtype = self.random.choice((np.uint8, np.int16, np.int32, np.int64))
            self._touch_by(threads := self._some(2), dtype=dtype)
            if self._chance(0.4):
                self._meeting(threads[0])

    def _scopes(self):
        for _ in range(self.random.randint(2, 3)):
            order = "relaxed" if self._chance(0.9) else "weak"
            verbs = ("read", "write") if order == "weak" else ()
            scope = self.random.choice(("block", "device", "system"))
            self._touch_by(self._some(3), *verbs, order=order, scope=scope)
