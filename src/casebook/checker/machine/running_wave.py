"""A wave as the machine runs it: who waits where, and the accesses not yet announced."""

from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from casebook.checker.machine.access import Access
from casebook.checker.machine.budget import BATCH_STEPS, EVENT_STEPS
from casebook.checker.machine.code import Waiting
from casebook.checker.machine.events import Accesses, RegionReached, WaveBegan
from casebook.checker.machine.execution import Execution
from casebook.checker.machine.grid import WARP
from casebook.checker.machine.groups import Group
from casebook.checker.machine.memory import WRITTEN
from casebook.checker.machine.pending import Pending
from casebook.checker.machine.taint import Taint
from casebook.checker.machine.turns import Turns
from casebook.checker.machine.wave import Wave
from casebook.checker.machine.written import note_gaps

_LOG_ITEMS, _LOG_ENTRIES = 2**18, 2**12  # a batch of accesses ends at either


class RunningWave(Wave):
    def __init__(self, execution: Execution, ordinal: int, blocks: int) -> None:
        super().__init__(execution.program, execution.grid, execution.regions, ordinal, blocks)
        self.execution, self.template = execution, execution.template
        self.turns = Turns(execution.code, execution.schedule, self.grid.slots, len(self.alive))
        self.at_barrier: Waiting = []
        self.at_warp_call: Waiting = []
        self.at_grid_barrier: Waiting = []
        self.bad_rows: list[tuple[int, Access]] = []  # each with its first token
        self.stacks: dict[int, list[tuple[Any, ...]]] = defaultdict(list)
        self.frames = 0
        # By thread and depth: for each tainted value in that frame, its place, kind and mark.
        self.saved_taint: dict[tuple[int, int], list[tuple[int, Taint, int]]] = {}
        self.touched: list[Access] | None = None  # by the operation in hand, when that is asked
        # By operation: the region that its pointer last led to, its base, and the frees by then.
        self.recent: dict[Any, tuple[Any, Any, int]] = {}
        self.unwritten: list[Access] = []  # its loads that found unwritten memory
        self._log: list[Access] = []
        self._logged = 0
        execution.events.emit(WaveBegan(self))
        for region in dict.fromkeys(self.regions[len(execution.regions) :]):
            execution.events.emit(RegionReached(region))
        threads = self.places.threads
        self.turns.wake(execution.code[0], Group(self.template, threads, self.template[:]))

    @cached_property
    def pending(self) -> Pending:
        return Pending(len(self.alive))

    def log(self, access: Access) -> None:
        execution, count = self.execution, len(access.threads)
        if type(access.numbers) is int and access.region.watched:
            access.numbers = execution.events.accesses
            execution.events.accesses += count
        if self.touched is not None:
            self.touched.append(access)
        if self.program.is_optimised and (written := access.region.allocation.written) is not None:
            self._mark_at_once(access, written)
        if not access.region.watched:
            return
        alone = self.singles_out_strong and access.is_strong
        if alone:
            self.flush()
        self._log.append(access)
        self._logged += count
        if alone or self._logged > _LOG_ITEMS or len(self._log) > _LOG_ENTRIES:
            self.flush()

    def _mark_at_once(self, access: Access, written: np.ndarray) -> None:
        """What a load finds becomes taint, so the marks cannot wait for the end of a batch."""
        if access.out_of_bounds:
            return
        full = WRITTEN[access.unit]
        marks, cells = written.view(full.dtype), access.covered(access.unit)
        if access.depends_on_old_value and np.count_nonzero((found := marks[cells]) != full):
            note_gaps(self.program, access, found)
            self.unwritten += [access] * (access.verb == "read")
        if access.verb != "read":
            marks[cells] = full

    def flush(self) -> None:
        if self._log:
            self.execution.budget.steps += BATCH_STEPS + 2 * len(self._log) + self._logged / 16
            batch, self._log, self._logged = self._log, [], 0
            self.execution.events.emit(Accesses(self, batch))

    def announce(self, event: object) -> None:
        self.flush()
        self.execution.budget.steps += EVENT_STEPS
        self.execution.events.emit(event)

    def finish(self, threads: np.ndarray) -> None:
        self.alive[threads] = False
        self.living -= len(threads)
        self.execution.budget.note_finished()
        if self.execution.first_finished is None:
            self.execution.first_finished = self.first + threads.item(0)

    def drop(self, threads: np.ndarray) -> None:
        """They would act on what a skipped block might have written."""
        self.flush()
        self.unsure[threads // self.grid.slots] = True
        self.execution.dropped += len(threads)
        self.finish(threads)

    def store_order(self, threads: np.ndarray) -> Any:
        """Of lanes that store to one item the lowest wins, as on an H200. So it goes last."""
        if self.grid.random:
            return self.grid.random.permutation(len(threads))
        if self.execution.schedule.interleave == "warps":
            return np.argsort(threads ^ (WARP - 1))
        return slice(None, None, -1)


Step = Callable[[list[Any], Group, RunningWave], None]  # one operation, given the group's registers
