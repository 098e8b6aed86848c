"""Runs a wave: each group goes from block to block for as long as it is the one to run."""

import numpy as np

from casebook.checker.ir import operations as ops
from casebook.checker.machine import barriers, named_barriers, propagation, warps
from casebook.checker.machine.budget import ROUND_STEPS, Alone, Endless, progress
from casebook.checker.machine.code import Code
from casebook.checker.machine.grid import WARP
from casebook.checker.machine.groups import Group
from casebook.checker.machine.running_wave import RunningWave
from casebook.checker.stops import LimitReached, NotModelled

_TURNS_AT_A_TIME = 128  # of loops, before others get a turn


def advance(wave: RunningWave) -> None:
    """Run until every thread has finished, or waits for something outside the wave."""
    turns = wave.turns
    wave.execution.budget.steps += ROUND_STEPS
    while turns.queue or _unblock(wave):
        base, code, group = turns.pop()
        if _run(wave, base, code, group) and wave.at_warp_call:
            # One thread at a time, the rest of the warp is yet to come.
            warp = base // turns.places // WARP
            if turns.shift or not turns.queue or turns.queue[0] // turns.places // WARP != warp:
                warps.settle(wave)
    wave.flush()


def _unblock(wave: RunningWave) -> bool:
    release = named_barriers.release if wave.program.has_named_barriers else barriers.release
    if (wave.at_warp_call and warps.settle(wave)) or release(wave):
        return True
    if wave.turns.looping or wave.turns.polling:
        return False
    return warps.break_deadlock(wave) or release(wave, force=True)


def _run(wave: RunningWave, base: int, code: Code, group: Group | None) -> bool:
    """`base` is the key of its unit's first place. True if it now waits, or has finished."""
    execution, turns, queue = wave.execution, wave.turns, wave.turns.queue
    while group is not None:
        try:
            if group.taint or execution.memory_is_tainted:
                group = propagation.run(wave, code, group)
            else:
                registers = group.registers
                for step in code.steps:
                    step(registers, group, wave)
        except propagation.Arose as arose:
            assert group is not None
            group = propagation.run(wave, code, group, arose)
        if group is None:
            break
        count, end, targets = len(group.threads), code.end, code.targets
        execution.budget.steps += code.cost if count == 1 else code.cost * (4 + count / 256)
        if type(end) is ops.Branch:
            taken = group.registers[end.condition]
            if type(taken) is np.ndarray:
                if 0 < (takers := np.count_nonzero(taken)) < count:
                    for target, chosen in zip(targets, (taken, ~taken), strict=True):
                        turns.push(target, group.take(chosen.nonzero()[0], target.live))
                    return False
                taken = takers
            code = targets[0] if taken else targets[1]
        elif type(end) is ops.Jump:
            code = targets[0]
        elif type(end) is ops.Loop:
            if (group := _going_round(wave, code, end, group)) is None:
                return False
            code = targets[0]
        else:
            _stop(wave, code, group)
            break
        if queue and queue[0] <= base + code.place:
            turns.push(code, group)
            return False
    return True


def _going_round(wave: RunningWave, code: Code, loop: ops.Loop, group: Group) -> Group | None:
    """Those that go straight on from a jump back."""
    budget, turns = wave.execution.budget, wave.turns
    going: Group | None = group
    if code.nest:
        budget.counting = code.nest, group
    gives_way = budget.steps > budget.limit and _runs_out(wave, code, group)
    if loop.may_wait:
        turns.taken += 1
        gives_way |= turns.taken % _TURNS_AT_A_TIME == 0
        if turns.may_poll:
            going = turns.without_pollers(code.targets[0], group)
    if going is None or not gives_way:
        return going
    turns.looping.append((code.targets[0], going))
    return None


def _runs_out(wave: RunningWave, code: Code, group: Group) -> bool:
    block = Alone(wave.ordinal, int(group.threads[0]) // wave.grid.slots, wave.blocks)
    try:
        return wave.execution.budget.runs_out(block)
    except Endless:
        doing, launch = "in this loop", wave.grid.launch
        advice = "If the loop does end, raise --steps"
        if wave.turns.may_poll or wave.turns.polling:
            skipped = ", perhaps for a block that --blocks skipped" if launch.blocks_skipped else ""
            doing = f"waiting {doing}{skipped}"
        elif code.is_counted and len(progress(code.nest, group)) == len(code.nest):
            advice = "Its count is fixed, so it will end. Use a smaller input, or raise --steps"
            if len(wave.grid.blocks) > 2:
                advice += " and save time by checking a sample with --blocks 2"
        raise LimitReached(
            f"{wave.thread(group.threads[0])} of {launch.kernel} is still {doing}, and no thread "
            f"has finished in {wave.execution.schedule.steps:,} steps. {advice}",
            code.end.site,
        ) from None


def _stop(wave: RunningWave, code: Code, group: Group) -> None:
    end, execution = code.end, wave.execution
    match end:
        case ops.Raise(error=error, site=site):
            raised = type(error)(*error.args)
            who = wave.thread(group.threads[0])
            raised.add_note(f"at {site.file}:{site.line} in {wave.program.name}, {who}")
            raise raised
        case ops.Unmodelled():
            raise NotModelled(end.feature, end.site)
        case ops.Exit():
            if end.error is not None:
                execution.raised += len(group.threads)
                execution.first_raised = execution.first_raised or (end.error, end.site)
            wave.finish(group.threads)
        case ops.Barrier():
            wave.at_barrier.append((code, group))
        case ops.WarpCall():
            wave.at_warp_call.append((code, group))
        case ops.GridBarrier():
            wave.at_grid_barrier.append((code, group))
