"""`--orders`: run a launch again from the same memory, in seeded orders of its threads."""

import contextlib
import io
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from casebook.checker.checks import CHECKS
from casebook.checker.findings import Findings
from casebook.checker.ir import operations as ops
from casebook.checker.ir.program import Program
from casebook.checker.listener import Listener
from casebook.checker.machine.events import (
    Accesses,
    Events,
    LaunchBegan,
    LaunchEnded,
    RegionReached,
)
from casebook.checker.machine.execution import Device, reachable
from casebook.checker.machine.grid import Grid, Schedule
from casebook.checker.machine.launch import Machine
from casebook.checker.machine.memory import Allocation, Heap
from casebook.checker.sightings import Item
from casebook.checker.stops import Site, Stop


class Reruns:
    """Make it before the launch, and call `compare` after."""

    def __init__(self, program: Program, grid: Grid, arguments: Sequence[Any], heap: Heap) -> None:
        self._program, self._grid, self._arguments = program, grid, arguments
        self._before = {each: each.copy() for each in reachable(program, arguments, heap)}
        self._heap = heap.holding(())  # so that each run is given the same addresses
        self._messages: dict[Site, str] = {}

    def compare(self, schedule: Schedule, count: int, device: Device, findings: Findings) -> None:
        for seed in range(1, count + 1):
            replay = f"--order {seed}"
            memory, seeded = self._memory(), replace(schedule, seed=seed)
            events, writers = Events(), _Writers()
            found = findings.for_rerun(events)
            checks = [check(found) for check in CHECKS if not check.spans_launches]
            for listener in (found, writers, *checks):
                listener.listen_to(events)
            try:
                self._run(seeded, memory, device._replace(events=events))
            except Stop as stop:
                stop.args = (f"{stop} (with {replay})",)
                raise
            except MemoryError:
                raise
            except Exception as error:
                error.add_note(f"(with {replay})")
                raise
            finally:
                findings.adopt(found, f"; seen with {replay}")
            for original, again in memory.items():
                name = partial(self._named, seeded, device, original)
                self._report_differences(original, again, writers, replay, findings, name)

    def _memory(self) -> dict[Allocation, Allocation]:
        return {original: before.copy() for original, before in self._before.items()}

    def _named(
        self, schedule: Schedule, device: Device, original: Allocation, byte: int
    ) -> "_LastWriter":
        """How its last writer named it, which may be through a view. That takes one more run."""
        memory = self._memory()
        watcher = _LastWriter(memory[original], byte)
        watcher.listen_to(events := Events())
        self._run(schedule, memory, device._replace(events=events))
        return watcher

    def _run(
        self, schedule: Schedule, memory: dict[Allocation, Allocation], device: Device
    ) -> None:
        grid = Grid(self._grid.launch, sorted(self._grid.blocks), schedule)
        values = [
            memory[each] if isinstance(each, Allocation) else each for each in self._arguments
        ]
        device = device._replace(heap=self._heap.holding(memory.values()), keeps_values=False)
        device.events.emit(LaunchBegan(0, grid, {}, self._program, values))
        with contextlib.redirect_stdout(io.StringIO()):
            Machine(self._program, grid, values, schedule, device).run()
        device.events.emit(LaunchEnded())

    def _report_differences(
        self,
        first: Allocation,
        again: Allocation,
        writers: "_Writers",
        replay: str,
        findings: Findings,
        name: Callable[[int], "_LastWriter"],
    ) -> None:
        differs = first.data != again.data
        if first.unknown is not None:
            differs &= first.unknown == 0
        if again not in writers.latest or not differs.any():
            return
        if writers.is_a_librarys_scratch(again, findings):
            return
        offsets = np.flatnonzero(differs)
        sources = writers.latest[again][offsets]
        # An item that this order left alone is blamed on a line that changed others.
        sources[sources == 0] = sources.max() or writers.latest[again].max()
        for source in np.unique(sources):
            store, bytes_at = writers.operations[source - 1], offsets[sources == source]
            if findings.has_error("race", store.site):
                continue
            dtype = store.dtype
            items = np.unique(bytes_at // dtype.itemsize)
            if store.site not in self._messages:
                writer = name(bytes_at[0])
                # A field of a packed record need not start at a multiple of its size.
                start = items[0] * dtype.itemsize if writer.start is None else writer.start
                one, other = (
                    np.frombuffer(each.data[start:], dtype, 1)[0] for each in (first, again)
                )
                self._messages[store.site] = (
                    f"{writer.item} ends as {one!s} in the usual order of threads, "
                    f"and as {other!s} with {replay}"
                )
            floats = isinstance(store, ops.Atomic) and dtype.kind == "f"
            findings.report(
                "order-dependent",
                "warning",
                store.site,
                self._messages[store.site],
                _FLOATS if floats else _TWO_STEPS,
                kernel=self._program.name,
                count=len(items),
            )


_FLOATS = (
    "No add is lost, but their order changes the rounding. For the same bits on every run, add "
    "integers, or add in a fixed order."
)
_TWO_STEPS = (
    "Each atomic is one step, but others may come between two. If they must act together, make "
    "them one. If any order of the results will do, this is harmless."
)


class _Writers(Listener):
    """The operation that last changed each byte of global memory, numbered from 1."""

    def __init__(self) -> None:
        self.operations: list[ops.Addressing] = []
        self.latest: dict[Allocation, np.ndarray] = {}
        self._numbers: dict[ops.Addressing, int] = {}

    def is_a_librarys_scratch(self, allocation: Allocation, findings: Findings) -> bool:
        """CUB keeps its queues and flags in the temporary storage, beside each block's partial
        results. Those may well differ, and no caller reads them."""
        numbers = np.unique(self.latest[allocation])
        stores = [self.operations[number - 1] for number in numbers[numbers != 0]]
        return all(findings.is_librarys(one.site) for one in stores) and any(
            isinstance(one, ops.MemoryAccess) and one.is_strong and one.dtype.kind != "f"
            for one in stores
        )

    def on_region_reached(self, event: RegionReached) -> None:
        event.region.watched |= event.region.may_change and event.region.space == "global"

    def on_accesses(self, event: Accesses) -> None:
        for access in event.batch:
            allocation, key = access.region.allocation, access.operation
            if access.verb == "read" or access.out_of_bounds or allocation.space != "global":
                continue
            if key not in self._numbers:
                self.operations.append(access.operation)
                self._numbers[key] = len(self.operations)
            if allocation not in self.latest:
                self.latest[allocation] = np.zeros(len(allocation.data), np.int16)
            self.latest[allocation][access.covered(1)] = self._numbers[key]


class _LastWriter(Listener):
    def __init__(self, allocation: Allocation, byte: int) -> None:
        self._allocation, self._byte = allocation, byte
        self.item = Item.at(allocation, byte)
        self.start: int | None = None  # the item's first byte

    def on_region_reached(self, event: RegionReached) -> None:
        event.region.watched |= event.region.allocation is self._allocation

    def on_accesses(self, event: Accesses) -> None:
        for access in event.batch:
            if access.region.allocation is self._allocation and access.verb != "read":
                into = self._byte - access.each(access.cells) * access.unit
                if len(writers := np.flatnonzero((into >= 0) & (into < access.itemsize))):
                    self.item = Item.of(access.take(writers[:1])).from_the_start()
                    self.start = self._byte - int(into[writers[0]])
