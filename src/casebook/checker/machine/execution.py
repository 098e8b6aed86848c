"""The state of one launch, which all of its waves share."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from casebook.checker.ir.program import Program
from casebook.checker.machine.address_space import AddressSpace
from casebook.checker.machine.budget import Budget
from casebook.checker.machine.clock import Clock
from casebook.checker.machine.code import Code
from casebook.checker.machine.events import Events, RegionReached
from casebook.checker.machine.grid import Grid, Schedule
from casebook.checker.machine.memory import Allocation, Heap, Region
from casebook.checker.machine.sampling import Sampled
from casebook.checker.machine.taint import Origins, Taint
from casebook.checker.stops import Site

Progress = Callable[[str, int, int], None]  # kernel, blocks done, blocks in all


class Device(NamedTuple):
    """What outlasts a launch."""

    events: Events
    heap: Heap
    taints: tuple[Taint, ...]  # the kinds that the checks declare
    origins: Origins  # of the taint that outlasts a launch
    progress: Progress | None = None
    keeps_values: bool = False  # someone wants every access's value
    clock: Clock | None = None


def reachable(program: Program, arguments: Sequence[Any], heap: Heap) -> list[Allocation]:
    """All that a launch might touch, but for its declared arrays."""
    by_pointer = heap.by_range.values() if program.uses_pointers else ()
    return [*dict.fromkeys(a for a in (*arguments, *by_pointer) if isinstance(a, Allocation))]


class Execution:
    def __init__(
        self,
        program: Program,
        code: list[Code],
        grid: Grid,
        arguments: Sequence[Any],
        schedule: Schedule,
        device: Device,
    ) -> None:
        self.program, self.code, self.grid, self.schedule = program, code, grid, schedule
        self.events, self.heap, self.taints = device.events, device.heap, device.taints
        self._progress, self.keeps_values = device.progress, device.keeps_values
        self.clock = device.clock or Clock()
        self._origins = Origins(), device.origins
        self.tainted: dict[Allocation, None] = {}  # global memory that this launch gave taint
        self.template = program.registers[:]
        self.regions: list[Region] = []  # of the arguments, by the number in a register
        self.reached: dict[Allocation, Region] = {}  # those, and any that a pointer has led to
        numbers: dict[Allocation, np.int64] = {}
        for register, value in zip(program.parameters, arguments, strict=True):
            if isinstance(value, Allocation):
                if value not in numbers:
                    numbers[value] = np.int64(len(numbers))
                    self.regions.append(self._add_region(value))
                self.reached[value].may_change |= register in program.changed
                value = numbers[value]
            self.template[register] = value
        for number, register in enumerate(program.declarations, len(numbers)):
            self.template[register] = np.int64(number)
        self.reachable, self.addresses = list(numbers), None
        if program.uses_pointers:
            self.reachable = reachable(program, arguments, self.heap)
            self.addresses = AddressSpace(self.heap, program, numbers)
        partial, tainted = grid.launch.blocks_skipped > 0, False
        for each in self.reachable:
            partial, tainted = partial or each.unknown is not None, tainted or bool(each.taint)
        self.sampled = Sampled() if partial else None
        self.budget = Budget(schedule.steps, self.show_progress)
        self.memory_is_tainted = partial or tainted
        self.dropped = self.raised = 0  # threads
        self.first_raised: tuple[BaseException, Site] | None = None
        self.first_finished: int | None = None  # a thread's id
        self.blocks_done = 0

    def reach(self, allocation: Allocation) -> Region:
        if (region := self.reached.get(allocation)) is None:
            self.events.emit(RegionReached(region := self._add_region(allocation)))
        return region

    def _add_region(self, allocation: Allocation) -> Region:
        may_change = self.program.stores_by_pointer and allocation.space == "global"
        region = self.reached[allocation] = Region(allocation, may_change)
        return region

    def origins_of(self, taint: Taint) -> Origins:
        return self._origins[taint.outlasts_launch]

    def show_progress(self) -> None:
        if self._progress:
            self._progress(self.program.name, self.blocks_done, len(self.grid.blocks))
