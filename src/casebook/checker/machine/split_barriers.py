"""Barriers in shared memory, at which a thread arrives and later waits. See PTX's `mbarrier`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from casebook.checker.ir import operations as ops
from casebook.checker.machine import async_copies
from casebook.checker.machine.events import Awaited, BarrierMisused, Signalled
from casebook.checker.machine.groups import Group
from casebook.checker.machine.pending import Phases
from casebook.checker.machine.running_wave import RunningWave, Step


def prepare(operation: ops.SplitBarrier) -> Step:
    action, site = operation.action, operation.site

    def step(r: list[Any], group: Group, wave: RunningWave) -> None:
        threads, given, pending = group.threads, group.each(operation.value), wave.pending
        blocks = threads.astype(np.int64) // wave.grid.slots
        keys = blocks << 32 | group.each(operation.address).astype(np.int64) & 2**32 - 1
        answers, signals = np.zeros((2, len(threads)), np.int64)
        order = np.argsort(keys, kind="stable")
        for at in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1):
            key = int(keys[at[0]])
            if action == "init":
                count = int(given[at[0]])
                pending.split_barriers[key] = Phases(count, count, pending.new_signal())
            elif (phases := pending.split_barriers.get(key)) is None:
                wave.announce(BarrierMisused(wave, int(threads[at[0]]), site, "unset"))
                answers[at] = 1
            elif action == "invalidate":
                del pending.split_barriers[key]
            elif action == "test":
                answers[at] = given[at] & 1 != phases.number & 1
                signals[at] = phases.last_signal * answers[at]
            else:
                counts, drops = given[at].astype(np.int64), action == "drop"
                answers[at], signals[at] = _arrive(phases, counts, drops, pending.new_signal)
        if operation.result is not None:
            answers = answers.astype(wave.template[operation.result].dtype)
            r[operation.result] = answers if len(threads) > 1 else answers[0]
        if action == "test":
            wave.turns.note_poll(threads, keys, answers == 0)
        if not len(at := np.flatnonzero(signals)):
            return
        if action == "test":
            wave.announce(Awaited(wave, threads[at], signals[at], site))
            async_copies.complete(wave, signals[at])
            return
        if action == "track":
            async_copies.track(wave, threads[at], signals[at])
        wave.announce(Signalled(wave, threads[at], signals[at], site))

    return step


def _arrive(
    phases: Phases, counts: np.ndarray, drops: bool, new_signal: Callable[[], int]
) -> tuple[np.ndarray, np.ndarray]:
    """For each in turn, the barrier's state before it, and the signal of that phase."""
    states, signals = np.zeros((2, len(counts)), np.int64)
    start = 0
    while start < len(counts):
        totals = counts[start:].cumsum()
        end = start + min(int(totals.searchsorted(phases.pending)) + 1, len(totals))
        before = phases.pending - totals[: end - start] + counts[start:end]
        states[start:end], signals[start:end] = phases.number << 32 | before, phases.signal
        total, start = int(totals[end - start - 1]), end
        phases.pending, phases.expected = phases.pending - total, phases.expected - total * drops
        if phases.pending <= 0 < total:
            phases.pending, phases.number = max(phases.expected, 0), phases.number + 1
            phases.last_signal, phases.signal = phases.signal, new_signal()
    return states, signals
