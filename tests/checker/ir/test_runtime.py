"""The runtime, driven as a host in any language would drive it, with no front end."""

import random
import subprocess
import sys
import threading

import numpy as np
import pytest

from casebook.checker import card
from casebook.checker.checks.footprints import Footprint
from casebook.checker.clocks import START
from casebook.checker.ir import operations as ops
from casebook.checker.runtime import launch, memory, streams
from casebook.checker.runtime.copies import Copy
from casebook.checker.runtime.host_memory import HostMemory
from casebook.checker.runtime.session import Options, Session
from casebook.checker.stops import Site
from casebook.model.run import Launch

INT = np.dtype(np.int32)


class Host:
    """Each call stands on a line of its own, counted from 1."""

    def __init__(self, k):
        self.session, self.line = Session(Options()), 0
        self.timeline = self.session.timeline
        # Each thread stores its number, through a pointer.
        thread = k.value(np.int64, ops.Special, "threadIdx", 0)
        offset = k.value(np.int64, ops.Compute, "mul", (thread, k.constant(4)))
        address = k.value(np.int64, ops.Compute, "add", (k.parameter(), offset))
        value = k.value(INT, ops.Cast, thread, np.dtype(np.int64), INT)
        k.add(ops.Store, address=ops.Pointer(address), dtype=INT, value=value)
        k.add(ops.Exit)
        self.program = k.program()

    @property
    def site(self):
        self.line += 1
        return Site("host.cu", self.line)

    def stream(self, blocking=True):
        return self.timeline.queue(self.timeline.create(blocking))

    def allocate(self):
        return memory.allocate(self.session, (8,), INT)

    def fill(self, view, queue, threads=8):
        pointer = np.int64(self.session.heap.pointer_to(view.allocation) + view.start)
        request, given = Launch("k", (1, 1, 1), (threads, 1, 1)), launch.Arguments([pointer], {})
        return launch.launch(self.session, self.site, queue, request, self.program, given)

    def copy(self, queue):
        return Copy(self.session, self.site, queue, is_async=True)

    def found(self):
        return [(each.kind, each.line) for each in self.session.as_run("host.cu").findings]


@pytest.fixture
def host(k):
    return Host(k)


def test_the_runtime_imports_no_front_end():
    code = "import sys, casebook.checker.runtime.{0}; assert 'frontends' not in str(sys.modules)"
    code = "; ".join(code.format(name) for name in ("launch", "copies", "streams"))
    subprocess.run([sys.executable, "-c", code], check=True)


def test_there_and_back(host):
    a, b, s, result = host.allocate(), host.allocate(), host.stream(), np.zeros(8, INT)
    host.copy(s).to_device(a, np.full(8, 9, INT))
    assert host.fill(a, s, threads=4)
    host.copy(s).on_device(b, a)
    host.copy(s).to_host(result, b)
    assert result.tolist() == [0, 1, 2, 3, 9, 9, 9, 9] and host.found() == []


@pytest.mark.parametrize("waits", [False, True])
def test_what_a_launch_touched_by_pointer_is_learnt_as_it_runs(host, waits):
    a, s, t, event = host.allocate(), host.stream(), host.stream(), streams.Event(host.timeline)
    host.fill(a, s)
    event.record(host.site, s)
    if waits:
        event.hold_up(host.site, t)
    host.fill(a, t)
    assert host.found() == ([] if waits else [("stream-race", 3)])


def test_a_store_to_pinned_memory_that_was_not_seen_is_noticed(host):
    a, s = host.allocate(), host.stream()
    HostMemory.lock(host.session, a.allocation)
    host.fill(a, s)
    a.items[2] = 7
    host.timeline.wait(host.site, s)
    assert host.found() == [("stream-race", 2)]


@pytest.mark.parametrize("told", [False, True])
def test_one_threads_wait_is_not_anothers(host, told):
    a, s, other = host.allocate(), host.stream(), host.timeline.new_thread()
    pinned = HostMemory.lock(host.session, a.allocation)
    host.fill(a, s)

    def wait():
        with host.timeline.running(other):
            host.timeline.wait(host.site, s)

    (thread := threading.Thread(target=wait)).start()
    thread.join()
    if told:
        host.timeline.learn(other.clock)
    pinned.touch(host.site, "read", a.items)
    assert host.found() == ([] if told else [("stream-race", 3)])


def test_freeing_waits_and_leaves_a_stale_pointer(host):
    a, b, s, t = host.allocate(), host.allocate(), host.stream(), host.stream()
    host.fill(b, s)
    memory.free(host.session, host.site, a.allocation)
    host.fill(b, t)
    assert host.found() == []
    assert [memory.is_freed(host.session, each.allocation) for each in (a, b)] == [True, False]
    host.fill(a, t)
    assert [kind for kind, _ in host.found()] == ["use-after-free"]


def test_a_refused_launch_is_skipped(host):
    assert not host.fill(host.allocate(), host.timeline.legacy, threads=1025)
    assert host.found() == [("invalid-launch", 1)]


# What `max_cooperative_grid_blocks` gave on an H200, by threads and then by dynamic shared bytes.
@pytest.mark.parametrize(
    ("threads", "blocks"),
    [
        *((threads, [4224, 3300, 1452, 528]) for threads in (1, 32, 33, 64)),
        (96, [2772, 2772, 1452, 528]),
        (100, [2112, 2112, 1452, 528]),
        (256, [1056, 1056, 1056, 528]),
        *((threads, [264] * 4) for threads in (768, 1024)),
    ],
)
def test_the_card_holds_as_many_blocks_as_an_h200(threads, blocks):
    assert [card.resident_blocks(threads, size) for size in (0, 8192, 20000, 49152)] == blocks


def test_clocks_agree_with_dictionaries():
    rng, clocks = random.Random(1), [(START, {})]
    for _ in range(400):
        (one, mine), (other, theirs) = rng.choice(clocks), rng.choice(clocks)
        assert one.covers(other) == all(mine.get(key, 0) >= n for key, n in theirs.items())
        joined = {key: max(mine.get(key, 0), theirs.get(key, 0)) for key in mine | theirs}
        count = mine.get(stream := rng.randrange(90), 0) + 1
        clocks += [(one | other, joined), (one.advanced(stream, count), mine | {stream: count})]
    for clock, counts in clocks:
        assert [clock.of(n) for n in range(90)] == [counts.get(n, 0) for n in range(90)]


def test_footprints_agree_with_sets():
    rng = np.random.default_rng(1)
    for _ in range(300):
        made = [(rng.integers(0, 90, rng.integers(1, 9)), rng.integers(1, 5)) for _ in range(3)]
        a, b, c = ({at + n for at in starts for n in range(width)} for starts, width in made)
        one, two, three = (Footprint.of(*each) for each in made)
        assert (one | two).first_shared(three) == min((a | b) & c, default=None)


@pytest.mark.parametrize("seed", range(20))
def test_stream_races_agree_with_a_search_of_all_pairs(host, seed):
    rng, array = random.Random(seed), memory.allocate(host.session, (400,), INT)
    queues, sink = [host.stream() for _ in range(6)], np.zeros(400, INT)
    array.mark(1, 0)
    past, expected, before = [], [], {queue: set() for queue in [*queues, None]}
    for _ in range(150):
        queue, choice = rng.choice(queues), rng.random()
        before[queue] |= before[None]
        if choice < 0.3:
            other, event = rng.choice(queues), streams.Event(host.timeline)
            event.record(host.site, queue)
            event.hold_up(host.site, other)
            before[other] |= before[queue]
            continue
        part = slice(start := rng.randrange(380), start + rng.randint(1, 20), rng.randint(1, 3))
        view, items, writes = (
            array._replace(items=array.items[part]),
            set(range(400)[part]),
            choice > 0.33,
        )
        if writes:
            host.copy(queue).to_device(view, sink[part])
        else:
            host.copy(queue).to_host(sink[part], view)
        if any(n not in before[queue] and items & old and (writes or w) for n, old, w in past):
            expected.append(("stream-race", host.line))
        past.append((host.line, items, writes))
        before[queue].add(host.line)
        if not writes:  # a copy to ordinary memory blocks the host
            before[None] |= before[queue]
    assert expected and host.found() == expected
