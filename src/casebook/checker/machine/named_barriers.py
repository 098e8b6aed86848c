"""Barriers that have a number, and may be for only some of a block's warps. See PTX's `barrier`.

A warp arrives once all of its living lanes have come, and counts as 32 threads.
"""

import numpy as np

from casebook.checker.ir import operations as ops
from casebook.checker.machine import barriers
from casebook.checker.machine.code import Waiting
from casebook.checker.machine.events import Awaited, BarrierMisused, Signalled
from casebook.checker.machine.grid import WARP
from casebook.checker.machine.pending import Gathering
from casebook.checker.machine.running_wave import RunningWave

NUMBERS = 16


class _Waiters:
    """By slot, what each thread at a barrier asks for."""

    def __init__(self, wave: RunningWave) -> None:
        self.ends: list[ops.Barrier] = []
        self.which = np.full(len(wave.alive), -1)  # of `ends`
        self.numbers, self.counts = np.zeros((2, len(wave.alive)), np.int64)
        for code, group in wave.at_barrier:
            end = code.end
            assert isinstance(end, ops.Barrier)
            self.which[group.threads] = len(self.ends)
            self.ends.append(end)
            for by_slot, register in ((self.numbers, end.number), (self.counts, end.count)):
                if register is not None:
                    by_slot[group.threads] = group.registers[register]
        self.there = self.which >= 0
        self.waits = self.there & np.array([end.waits for end in self.ends])[self.which]


def release(wave: RunningWave, force: bool = False) -> bool:
    """For a program that has any. With `force`, nothing else can happen, so some are stuck."""
    if not wave.at_barrier:
        return False
    waiters, pending = _Waiters(wave), wave.pending
    arrived = _arrive(wave, waiters)
    living = np.asarray(wave.alive.reshape(wave.blocks, -1, WARP).any(axis=2))
    for (block, number), each in list(pending.gatherings.items()):
        warps = block * living.shape[1] + np.flatnonzero(living[block])
        if not each.count and set(each.warps).issuperset(warps.tolist()):
            del pending.gatherings[block, number]
    open_signals = [0, *(each.signal for each in pending.gatherings.values())]
    pending.awaited[arrived & ~waiters.waits] = 0
    done = ~np.isin(pending.awaited, open_signals)
    if force and not (done | arrived).any():
        done = _give_up(wave, waiters)
    # The whole of a block meets as it does at a plain barrier, which is far quicker to check.
    signals = (pending.awaited * done).reshape(wave.blocks, -1)
    alike = (signals == signals.max(axis=1, keepdims=True)) & (signals != 0)
    for_all = (alike & (waiters.counts == 0).reshape(alike.shape)).any(axis=1, keepdims=True)
    needed = np.where(for_all, wave.alive.reshape(alike.shape), wave.exists.reshape(alike.shape))
    whole = (alike | ~needed).all(axis=1)
    going = _go_on(wave, done | arrived & ~waiters.waits)
    if len(threads := np.flatnonzero(done & ~whole.repeat(wave.grid.slots))):
        wave.announce(Awaited(wave, threads, pending.awaited[threads], going[0][0].end.site))
    if whole.any():
        in_whole = [whole[group.threads // wave.grid.slots] for _, group in going]
        barriers.announce(wave, whole, barriers.divided(going, in_whole)[0])
    barriers.count_votes(wave, going, pending.awaited)
    pending.awaited[done] = 0
    for code, group in going:
        wave.turns.wake(code.targets[0], group)
    return bool(going)


def _go_on(wave: RunningWave, chosen: np.ndarray) -> Waiting:
    waiting = wave.at_barrier
    going, wave.at_barrier = barriers.divided(waiting, [chosen[g.threads] for _, g in waiting])
    return going


def _arrive(wave: RunningWave, waiters: _Waiters) -> np.ndarray:
    """Counts in each warp that has now come. Returns which slots those are."""
    pending, alive = wave.pending, wave.alive.reshape(-1, WARP)
    firsts = np.arange(len(alive)) * WARP + alive.argmax(axis=1)
    new = (
        waiters.there
        & (pending.awaited == 0)
        & (waiters.numbers == waiters.numbers[firsts].repeat(WARP))
    )
    ready = (new.reshape(-1, WARP) == alive).all(axis=1) & alive.any(axis=1)
    signals, end = np.zeros(len(alive), np.int64), waiters.ends[0]
    for slot in firsts[ready].tolist():
        number, count = int(waiters.numbers[slot]), int(waiters.counts[slot])
        end, key = waiters.ends[waiters.which[slot]], (slot // wave.grid.slots, number)
        if (gathering := pending.gatherings.get(key)) is None:
            gathering = pending.gatherings[key] = Gathering(pending.new_signal(), count, end.site)
        if not 0 <= number < NUMBERS or count < 0 or count % WARP or not (count or end.waits):
            wave.announce(BarrierMisused(wave, slot, end.site, "invalid", number, count))
        elif (count or wave.grid.slots) != (first := gathering.count or wave.grid.slots):
            details = number, count or wave.grid.slots, first, gathering.site
            wave.announce(BarrierMisused(wave, slot, end.site, "unequal", *details))
        gathering.warps.append(slot // WARP)
        signals[slot // WARP] = gathering.signal
        if 0 < gathering.count <= WARP * len(gathering.warps):
            del pending.gatherings[key]
    arrived = ready.repeat(WARP) & wave.alive
    if len(threads := np.flatnonzero(arrived)):
        pending.awaited[threads] = signals[threads // WARP]
        wave.announce(Signalled(wave, threads, pending.awaited[threads], end.site))
    return arrived


def _give_up(wave: RunningWave, waiters: _Waiters) -> np.ndarray:
    """Announces a barrier that can never be complete. Returns the slots that go on from it."""
    pending, slots = wave.pending, wave.grid.slots
    # Those at a barrier of the whole block are likely only to be waiting for the others.
    suspects = waiters.there & (waiters.counts != 0)
    slot = int((suspects if suspects.any() else waiters.there).argmax())
    number, count = int(waiters.numbers[slot]), int(waiters.counts[slot])
    stuck = waiters.there & (waiters.numbers == number)
    in_block = np.arange(len(stuck)) // slots == slot // slots
    gathering = pending.gatherings.get((slot // slots, number))
    come = WARP * len(gathering.warps) if gathering else 0
    others = waiters.which[waiters.there & in_block & ~stuck]
    elsewhere = waiters.ends[others[0]].site if len(others) else None
    site = waiters.ends[waiters.which[slot]].site
    wave.announce(BarrierMisused(wave, slot, site, "stuck", number, count, come, elsewhere))
    stuck &= np.isin(waiters.which, waiters.which[stuck & in_block])
    for block in np.unique(np.flatnonzero(stuck) // slots).tolist():
        pending.gatherings.pop((block, number), None)
    pending.awaited[stuck & (pending.awaited == 0)] = pending.new_signal()
    return stuck
