"""Block barriers. A finished thread counts as having arrived."""

import numpy as np

from casebook.checker.ir import operations as ops
from casebook.checker.machine.code import Code, Waiting
from casebook.checker.machine.events import Arrival, BlockBarrier
from casebook.checker.machine.running_wave import RunningWave


def arrivals(wave: RunningWave, waiting: Waiting) -> list[Arrival]:
    """One for each barrier in the code."""
    by_code: dict[Code, list[np.ndarray]] = {}
    for code, group in waiting:
        by_code.setdefault(code, []).append(group.threads)
    return [
        Arrival(
            wave,
            np.concatenate(threads),
            (*code.end.calls, code.end.site),
            not isinstance(code.end, ops.Barrier) or code.end.is_aligned,
        )
        for code, threads in by_code.items()
    ]


def release(wave: RunningWave, force: bool = False) -> bool:
    """Let each block whose threads are all there go on. With `force`, each that has any there."""
    waiting = wave.at_barrier
    if not waiting:
        return False
    ready = wave.alive.reshape(wave.blocks, -1).any(axis=1)
    if sum(len(group.threads) for _, group in waiting) == wave.living:
        going, wave.at_barrier = waiting, []
    else:
        there = _by_block(wave, np.concatenate([group.threads for _, group in waiting]))
        ready = (
            there > 0 if force else ready & (there == _by_block(wave, np.flatnonzero(wave.alive)))
        )
        going, wave.at_barrier = divided(
            waiting, [ready[g.threads // wave.grid.slots] for _, g in waiting]
        )
        if not going:
            return False
    announce(wave, np.asarray(ready), going, force)
    count_votes(wave, going)
    for code, group in going:
        wave.turns.wake(code.targets[0], group)
    return True


def announce(wave: RunningWave, ready: np.ndarray, going: Waiting, force: bool = False) -> None:
    """That the blocks which are `ready` pass a barrier."""
    blocks, elsewhere = np.flatnonzero(ready), arrivals(wave, wave.at_grid_barrier if force else [])
    wave.announce(BlockBarrier(wave, blocks, arrivals(wave, going), elsewhere))
    wave.phases = wave.phases + ready


def divided(waiting: Waiting, chosen: list[np.ndarray]) -> tuple[Waiting, Waiting]:
    """Those that go on, and those that stay."""
    sides: tuple[Waiting, Waiting] = [], []
    for (code, group), going in zip(waiting, chosen, strict=True):
        if (count := np.count_nonzero(going)) in (0, len(going)):
            sides[0 if count else 1].append((code, group))
            continue
        live = code.targets[0].live.union(code.end.operands)
        for side, mask in zip(sides, (going, ~going), strict=True):
            side.append((code, group.take(np.flatnonzero(mask), live)))
    return sides


def _by_block(wave: RunningWave, threads: np.ndarray) -> np.ndarray:
    return np.bincount(threads // wave.grid.slots, minlength=wave.blocks)


def count_votes(wave: RunningWave, going: Waiting, meetings: np.ndarray | None = None) -> None:
    """`meetings` has, by slot, a number that those who vote together share. A block does."""
    ends = [(code.end, group) for code, group in going]
    voters = [(end.vote, g) for end, g in ends if isinstance(end, ops.Barrier) and end.vote]
    if not voters:
        return
    threads = np.concatenate([group.threads for _, group in voters])
    votes = np.concatenate([group.each(vote.predicate) for vote, group in voters])
    polls = threads // wave.grid.slots if meetings is None else meetings[threads]
    polls = polls - polls.min()
    yes, start = np.bincount(polls, votes)[polls], 0
    answers = {"count": yes, "or": yes > 0, "and": yes == np.bincount(polls)[polls]}
    for vote, group in voters:
        mine = slice(start, start := start + len(group.threads))
        group.registers[vote.result] = answers[vote.function][mine].astype(np.int32)
        group.taint.pop(vote.result, None)
