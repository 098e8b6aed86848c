from collections import Counter
from collections.abc import Iterator
from typing import cast

import numpy as np

from casebook.cases.freed_while_queued.lab_cpp import CPP
from casebook.checker.events import KernelQueued, Waited, Work
from casebook.checker.listener import Listener
from casebook.checker.machine import events
from casebook.checker.machine.memory import Allocation, Heap
from casebook.checker.machine.running_wave import RunningWave
from casebook.lab import demands
from casebook.lab.description import (
    Description,
    Expose,
    Fix,
    Predict,
    Reproduce,
    Trial,
    random_values,
)
from casebook.lab.outgrowing import past_the_launch
from casebook.report.markup import plural

_STARTER = """\
import numpy as np
from numba import cuda


def event_in(stream):
    event = cuda.event()
    event.record(stream)
    return event


class Tensor:
    def __init__(self, count, stream, pool):
        self.pool, self.other_streams = pool, []
        self.block, events = pool.pop() if pool else (cuda.device_array(count), [])
        for event in events:
            event.wait(stream)

    def record_stream(self, stream):
        self.other_streams.append(stream)

    def __del__(self):
        self.pool.append((self.block, [event_in(stream) for stream in self.other_streams]))


@cuda.jit
def raise_to(values, power, term):
    i = cuda.grid(1)
    if i < len(values):
        term[i] = values[i] ** power


@cuda.jit
def add(term, out):
    i = cuda.grid(1)
    if i < len(out):
        out[i] += term[i]


def add_power(values, power, out, producer, consumer, pool):
    blocks = -(-len(values) // 64)
    term = Tensor(len(values), producer, pool)
    raise_to[blocks, 64, producer](values, power, term.block)
    event_in(producer).wait(consumer)
    add[blocks, 64, consumer](term.block, out)


def main(values):
    values, out = cuda.to_device(values), cuda.to_device(np.zeros(len(values)))
    producer, consumer = cuda.stream(), cuda.stream()
    pool = []  # the producer's freed blocks
    for power in (2, 3):
        add_power(values, power, out, producer, consumer, pool)
    cuda.synchronize()
    return {"out": out.copy_to_host()}


if __name__ == "__main__":
    print(main(np.arange(4.0))["out"])
"""

_SOLUTION = """\
@@
     event_in(producer).wait(consumer)
+    term.record_stream(consumer)
"""

_NEAR_MISS = """\
@@
     event_in(producer).wait(consumer)
+    term.record_stream(producer)
"""


def _sized_trials(random: np.random.Generator, count: int) -> Iterator[Trial]:
    values = random_values(random, count)
    yield Trial(f"{count:,} values", {"values": values}, values**2 + values**3)


def _trials(random: np.random.Generator) -> Iterator[Trial]:
    for count in (4, 65, 300):
        yield from _sized_trials(random, count)


def _not_two_streams(seen: demands.Launches, _: demands.Arguments) -> str | None:
    if len(seen) != 4:
        return f"the program made {plural(len(seen), 'launch', 'launches')}"
    for stream, count in Counter(launch.stream for launch in seen).items():
        if count != 2 or stream.name == "the default stream":
            return f"{plural(count, 'launch was', 'launches were')} on {stream.name}"
    return None


class _HostWaits(Listener):
    """Notes a launch that is made after the host has waited for an earlier one."""

    def __init__(self) -> None:
        self.seen: str | None = None
        self._launches: list[Work] = []
        self._has_waited = False

    def on_waited(self, event: Waited) -> None:
        self._has_waited |= any(
            work.is_over_by(clock) for work in self._launches for clock in event.threads
        )

    def on_kernel_queued(self, event: KernelQueued) -> None:
        if self._has_waited and not self.seen:
            self.seen = f"the host waited for the GPU before it launched “{event.work.what}”"
        self._launches.append(event.work)


def _host_waits(rerun: demands.Rerun, _: demands.Arguments) -> str | None:
    rerun(waits := _HostWaits())
    return waits.seen


class _Leaks(Listener):
    """Of C++, since numba frees an array as soon as nothing refers to it."""

    def __init__(self) -> None:
        self._written: dict[Allocation, tuple[Heap, int]] = {}  # with its range of addresses

    def on_region_reached(self, event: events.RegionReached) -> None:
        event.region.watched = True

    def on_accesses(self, event: events.Accesses) -> None:
        execution = cast(RunningWave, event.wave).execution
        for access in event.batch:
            allocation, heap = access.region.allocation, execution.heap
            if execution.program.is_optimised and access.verb != "read" and allocation.made_at:
                self._written[allocation] = heap, heap.range_at(allocation.pointer)

    def first(self) -> Allocation | None:
        kept = (each for each, (heap, at) in self._written.items() if at not in heap.freed)
        return next(kept, None)


def _leaks(rerun: demands.Rerun, _: demands.Arguments) -> str | None:
    rerun(leaks := _Leaks())
    if (leaked := leaks.first()) is None or leaked.made_at is None:
        return None
    return f"the memory that line {leaked.made_at.line} allocates was never freed"


_TWO_STREAMS = demands.Demand(
    "There must still be four launches, two on each of two streams that the program makes.",
    _not_two_streams,
)
_RUNS_AHEAD = demands.Demand(
    "The host must run ahead: it may not wait for any launch until it has made all four.",
    lambda *_: None,
    probe=_host_waits,
)
_NO_LEAK = demands.Demand(
    "Memory that a kernel writes may be kept for longer, but may not leak.",
    lambda *_: None,
    probe=_leaks,
)

LAB = Description(
    Reproduce(
        text=(
            "A *stream* is a queue of launches that run in order. Here four indices are made on "
            "the default stream, and freed while a kernel on the forward stream has yet to read "
            "them. Their memory goes back to a *pool*, which keeps it for later tensors. The next "
            "tensor holds `count` copies of `value`. The checker runs launches one after another, "
            "so its answer is right even when it finds a race."
        ),
        parameters={"value": 1000, "count": 4},
    ),
    Predict(
        question=(
            "Suppose that the next tensor is made on the forward stream, and not on the default "
            "stream. How many blocks of memory do the two tensors take from CUDA in all: 1 or 2?"
        ),
        hint="Each stream has a pool of its own. Which pool did the indices go back to?",
        answer=2,
        explanation=(
            "The indices' block went back to the default stream's pool. The forward stream's pool "
            "is empty, so it asks CUDA for another block, and nothing overwrites the indices."
        ),
        measure=lambda bench: bench.check(trace=False, stream="forward").outputs["blocks"].item(),
    ),
    Fix(
        task=(
            "This program adds each value's square to its cube. One stream, the producer, writes "
            "each of those terms into a temporary tensor. Another, the consumer, adds it to the "
            "result. Keep the cubes from overwriting squares that the consumer has yet to read. "
            "`Tensor` is simpler than the chapter's, and needs no change: it always reuses a freed "
            "block, and has its own stream wait for any that `record_stream` named."
        ),
        starter=_STARTER,
        hint=(
            "`term` is freed when `add_power` returns, and its block goes back to the producer's "
            "pool. Tell the tensor which other stream uses it, or make the producer wait."
        ),
        solution=_SOLUTION,
        near_miss=_NEAR_MISS,
        why_it_misses=(
            "`record_stream` needs the stream that *uses* the tensor. The producer may have "
            "finished with it long before the consumer starts:"
        ),
        data="values",
        trials=_trials,
        further=past_the_launch(_sized_trials),
        demands=(_TWO_STREAMS, _RUNS_AHEAD, _NO_LEAK, demands.share(64)),
        cpp=CPP,
    ),
    Expose(
        task=(
            "Go back to the reproducer. The next tensor need not have the same length as the four "
            "indices to be given their memory. Find the largest `count` with which our pool does "
            "that."
        ),
        hint=(
            "Like PyTorch's, the pool rounds each request up to a multiple of 512 bytes. An item "
            "has 8 bytes."
        ),
        explanation=(
            "Any tensor of up to 512 bytes fits the indices' block. PyTorch can also join a block "
            "to free neighbours, so there even a larger tensor may land on it."
        ),
        answer={"count": 64},
        allowed={"count": range(1, 201)},
        sought="a write by fill while gather may still be reading",
        extreme="largest",
    ),
)
