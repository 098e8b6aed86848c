"""What a run's launches did, for a lab's demands to judge. Unlike a Trace, it is never full.

activity = Activity()
cpu.run(..., listeners=[activity])
activity.launches[0].busiest("thread")
"""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from casebook.checker.events import FoundBusy, KernelQueued, Queue
from casebook.checker.ir import dataflow
from casebook.checker.ir import operations as ops
from casebook.checker.ir.program import Program
from casebook.checker.listener import Listener
from casebook.checker.machine import events
from casebook.checker.machine.grid import WARP, Grid
from casebook.checker.machine.memory import Allocation

Unit = Literal["thread", "warp", "block"]

_ITEM_BITS = 32  # a touch is a thread's id, and then so many bits that number the item
_MOST_REPEATS = 2**20  # touches that are kept before the repeated ones are dropped


class Share(NamedTuple):
    """How many different items of one array a thread, a warp or a block touched."""

    items: int
    array: str


@dataclass
class Touches:
    """Of one array in one launch, either the reads or the stores and atomics."""

    array: str
    is_global: bool
    is_input: bool  # it held values from the start, and not one filler such as 0
    writes: bool
    _parts: list[np.ndarray] = field(default_factory=list)
    _unsorted: int = 0

    def add(self, threads: np.ndarray, items: np.ndarray) -> None:
        self._parts.append(threads.astype(np.int64) << _ITEM_BITS | items % 2**_ITEM_BITS)
        self._unsorted += len(threads)
        if self._unsorted > _MOST_REPEATS:
            self.pairs()

    def pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """A thread's id and an item, once for each pair that met."""
        if self._unsorted:
            self._parts, self._unsorted = [_distinct(np.concatenate(self._parts))], 0
        return np.divmod(self._parts[0], 2**_ITEM_BITS)


@dataclass
class Launched:
    grid: Grid
    stream: Queue
    arrays: list[
        tuple[str, np.ndarray]
    ]  # those that it was given, by name, as they were at the start
    is_optimised: bool  # as C++ is, so its casts are not those that were written
    touches: dict[Hashable, Touches] = field(default_factory=dict)
    barriers: int = 0  # the most that one thread waited at, a warp's included
    unsure_masks: set[int] = field(default_factory=set)  # lines whose mask came from activemask
    # By line and type: the largest integer that was cast there to fewer bits.
    narrowed: dict[tuple[int, np.dtype], int] = field(default_factory=dict)

    @property
    def kernel(self) -> str:
        return self.grid.launch.kernel

    def busiest(self, unit: Unit, *, results: bool = False, inputs: bool = False) -> Share:
        """`results` counts only writes to global memory, and `inputs` only the inputs."""
        size = {"thread": 1, "warp": WARP, "block": self.grid.slots}[unit]
        shares = [Share(0, "")]
        for each in self.touches.values():
            if (results and not (each.writes and each.is_global)) or (inputs and not each.is_input):
                continue
            threads, items = each.pairs()
            owners = _distinct(threads // size << _ITEM_BITS | items) >> _ITEM_BITS
            shares.append(Share(int(np.bincount(owners.astype(np.intp)).max()), each.array))
        return max(shares)


class Activity(Listener):
    _stream: Queue
    _program: Program

    def __init__(self) -> None:
        self.launches: list[Launched] = []
        self.accesses = 0
        self.found_busy = False  # a query did, and it might have had the other answer
        self._inputs: set[Hashable] = set()
        self._warp_barriers: Counter[int] = Counter()  # by thread

    def on_kernel_queued(self, event: KernelQueued) -> None:
        assert event.work.queue is not None
        self._stream = event.work.queue

    def on_found_busy(self, _: FoundBusy) -> None:
        self.found_busy = True

    def on_launch_began(self, event: events.LaunchBegan) -> None:
        given = (*event.values, *event.arguments.values())  # C++ has pointers among its values
        arrays = {each: each.items() for each in given if isinstance(each, Allocation)}
        named = [(str(each.name), items) for each, items in arrays.items()]
        self.launches.append(Launched(event.grid, self._stream, named, event.program.is_optimised))
        self._inputs = {each.identity for each, items in arrays.items() if _varies(items)}
        self._program, self._warp_barriers = event.program, Counter()

    def on_region_reached(self, event: events.RegionReached) -> None:
        event.region.watched, allocation = True, event.region.allocation
        # A pointer may lead to an array that is no argument, such as a __device__ variable.
        is_lasting = allocation.space in ("global", "const")
        if self._program.is_optimised and is_lasting and _varies(allocation.items()):
            self._inputs.add(allocation.identity)

    def on_accesses(self, event: events.Accesses) -> None:
        touches = self.launches[-1].touches
        for access in event.batch:
            self.accesses += len(access.threads)
            allocation, writes = access.region.allocation, access.verb != "read"
            if allocation.space == "local":
                continue
            if (key := (allocation.identity, writes)) not in touches:
                name = access.operation.address.name or allocation.name or "an array"
                is_input = allocation.identity in self._inputs
                touches[key] = Touches(name, allocation.space == "global", is_input, writes)
            cells = np.asarray(access.cells, np.int64)
            touches[key].add(access.threads + event.wave.first, cells)

    def on_warp_call(self, event: events.WarpCall) -> None:
        if event.name == "syncwarp":
            self._warp_barriers.update((event.threads + event.wave.first).tolist())
        elif event.name == "activemask" and not self.launches[-1].unsure_masks:
            self.launches[-1].unsure_masks = _calls_fed_by_activemask(self._program)

    def on_narrowed(self, event: events.Narrowed) -> None:
        narrowed, key = self.launches[-1].narrowed, (event.site.line, event.dtype)
        narrowed[key] = max(narrowed.get(key, 0), int(event.values.max()))

    def on_wave_ended(self, event: events.WaveEnded) -> None:
        waits = int(event.wave.phases.max()) + max(self._warp_barriers.values(), default=0)
        self.launches[-1].barriers = max(self.launches[-1].barriers, waits)
        self._warp_barriers.clear()


def _varies(items: np.ndarray) -> bool:
    """Whether they are more than one filler. Memory of no known type has bytes for its items."""
    data, step = items.tobytes(), 8 if items.dtype == np.uint8 else items.itemsize
    return data[step:] != data[:-step]


def _distinct(numbers: np.ndarray) -> np.ndarray:
    """As `np.unique`, which is many times slower on these, since it hashes."""
    numbers = np.sort(numbers)
    return numbers[np.append(True, numbers[1:] != numbers[:-1])]


def _calls_fed_by_activemask(program: Program) -> set[int]:
    """Their lines. A mask that was loaded from memory may have been stored there by any thread."""
    flow = dataflow.of(program)

    def is_unsure(mask: int) -> bool:
        sources = dataflow.reach([mask], flow.sources.__getitem__)
        makers = [maker for source in sources for maker in flow.makers.get(source, ())]
        return any(
            isinstance(one, ops.MemoryAccess)
            or (isinstance(one, ops.WarpCall) and one.function == "activemask")
            for one in makers
        )

    calls = [one for one in flow.operations if isinstance(one, ops.WarpCall)]
    return {one.site.line for one in calls if is_unsure(one.mask)}
