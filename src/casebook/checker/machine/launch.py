"""One launch. Waves run one after another, unless one waits for blocks that are yet to start."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from casebook.checker.ir.program import Program
from casebook.checker.machine import barriers, running, tainted_memory
from casebook.checker.machine.events import GridBarrier, RegionReached, WaveEnded
from casebook.checker.machine.execution import Device, Execution
from casebook.checker.machine.grid import WAVE, Grid, Schedule
from casebook.checker.machine.running_wave import RunningWave
from casebook.checker.machine.steps import prepared
from casebook.checker.stops import LimitReached

MOST_RESIDENT = 2**20  # threads alive at once
_MOST_LOCAL_BYTES = 2**26  # in one wave
_STALL_STEPS = 50_000  # by each wave with no thread finishing, before more are let in

# glibc gives freed memory back to the system, and the next wave would fault every page in again.
# Once it has seen so large a block freed, it keeps twice as much. The block is never touched.
np.empty(2**24, np.uint8)


class Machine(Execution):
    def __init__(
        self,
        program: Program,
        grid: Grid,
        arguments: Sequence[Any],
        schedule: Schedule,
        device: Device,
    ) -> None:
        """`arguments` has a numpy scalar or an Allocation for each of the program's parameters."""
        super().__init__(
            program, prepared(program, device.taints), grid, arguments, schedule, device
        )
        self._waves: list[RunningWave] = []
        self._admitted = 0  # blocks

    def run(self) -> None:
        for region in self.regions:
            self.events.emit(RegionReached(region))
        try:
            with np.errstate(all="ignore"):
                while self._waves or self._admit():
                    self._round()
            tainted_memory.announce_what_is_left(self)
        finally:
            tainted_memory.forget(self)
            for wave in self._waves:
                wave.flush()
        self._mark_what_was_not_run()

    @property
    def unchecked(self) -> str | None:
        """After the launch: why its lack of findings would mean nothing."""
        name, threads = self.program.name, len(self.grid.blocks) * self.grid.threads
        if self.first_raised:
            error, site = self.first_raised
            return (
                f"{site.file}:{site.line}: {error!r} ended {self.raised:,} of {name}'s threads "
                "early"
            )
        if self.sampled and self.dropped and (self.dropped == threads or not self.sampled.stored):
            return (
                f"{name} has no thread left to check: {self.dropped:,} were dropped, since they "
                "depend on what a skipped launch or block would have written"
            )
        return None

    def _round(self) -> None:
        for wave in list(self._waves):
            running.advance(wave)
            if not wave.living:
                self._waves.remove(wave)
                self.events.emit(WaveEnded(wave))
                self.blocks_done += wave.blocks
                self.show_progress()
        if self._waves:
            self._resume()

    def _resume(self) -> None:
        """Each wave has run as far as it could. Choose who goes on, or let more waves in."""
        looping = [wave for wave in self._waves if wave.turns.looping]
        polling = [wave for wave in self._waves if wave.turns.polling]
        # A wait on several items, or one with a barrier in it, does not show as polling.
        stalled = self.budget.steps > _STALL_STEPS * len(self._waves) and any(
            wave.turns.may_be_waiting for wave in self._waves
        )
        alone = self.budget.alone
        if alone and all(wave.ordinal != alone.wave for wave in looping):
            alone = None
        for wave in looping:
            if alone is None:
                wave.turns.resume_loops(None)
            elif alone.wave == wave.ordinal:
                wave.turns.resume_loops(alone.block)
                if not wave.turns.queue:  # that block waits for the others
                    wave.turns.resume_loops(None)
        stuck = not looping and all(wave.turns.in_vain >= wave.turns.pollers for wave in polling)
        for wave in polling:
            wave.turns.resume_pollers()
        if stalled or (stuck and polling):  # they may all be waiting for a later block
            for _ in range(len(self._waves)):
                self._admit()
        elif stuck:
            self._at_grid_barrier()

    def _admit(self) -> bool:
        left, slots = len(self.grid.blocks) - self._admitted, self.grid.slots
        if not left or (self._admitted - self.blocks_done) * self.grid.threads >= MOST_RESIDENT:
            return False
        threads = min(WAVE, MOST_RESIDENT, _MOST_LOCAL_BYTES // max(self.program.local_bytes, 1))
        together = self.schedule.interleave == "blocks" or self.grid.random
        blocks = min(left, max(1, threads // slots)) if together else 1
        self._waves.append(RunningWave(self, self._admitted, blocks))
        self._admitted += blocks
        return True

    def _at_grid_barrier(self) -> None:
        if self._admitted < len(self.grid.blocks):
            if not self._admit():
                site = self._waves[0].at_grid_barrier[0][0].end.site
                raise LimitReached(
                    f"{self.program.name} needs over {MOST_RESIDENT:,} threads at once", site
                )
            while self._admit():
                pass
            return
        arrivals = [
            each for wave in self._waves for each in barriers.arrivals(wave, wave.at_grid_barrier)
        ]
        self.events.emit(GridBarrier(arrivals, self.first_finished))
        self._mark_what_was_not_run()
        for wave in self._waves:
            waiting, wave.at_grid_barrier = wave.at_grid_barrier, []
            wave.phases = wave.phases + 1
            for code, group in waiting:
                wave.turns.wake(code.targets[0], group)

    def _mark_what_was_not_run(self) -> None:
        if not (self.dropped or self.sampled):
            return
        arguments = [each for each in self.reachable if each.space == "global"]
        if self.dropped:
            for allocation in arguments:
                allocation.mark_all_unknown()
        elif self.sampled and self.grid.launch.blocks_skipped:
            self.sampled.mark_skipped_blocks(arguments)
