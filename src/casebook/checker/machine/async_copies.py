"""Copies that go on while their thread does. See PTX's `cp.async`.

One may take effect at any time until it is waited for. So its load and its store are announced
twice, as it begins and as it lands. Memory changes only then, which is the latest that it could.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from casebook.checker.ir import operations as ops
from casebook.checker.machine.access import Access
from casebook.checker.machine.events import CopiesCompleted
from casebook.checker.machine.groups import Group
from casebook.checker.machine.pending import Copy
from casebook.checker.machine.running_wave import RunningWave, Step


def beginning(step: Step) -> Step:
    """From the step of an ordinary load or store."""

    def begin(r: list[Any], group: Group, wave: RunningWave) -> None:
        outer = wave.touched
        wave.touched = touched = [] if outer is None else outer
        try:
            step(r, group, wave)
        finally:  # taint may have arisen
            wave.touched = outer
            for access in touched:
                if not access.out_of_bounds and access.unit == access.itemsize:
                    _hold_back(wave, access)

    return begin


def _hold_back(wave: RunningWave, access: Access) -> None:
    if access.verb == "write":
        access.region.items(access.operation.dtype)[access.cells] = access.before
    elif not access.region.may_change:
        return
    groups = wave.pending.committed[access.threads]
    wave.pending.copies.append(Copy(access, groups, np.zeros_like(groups)))


def commit_step(_: ops.CommitCopies) -> Step:
    def step(r: list[Any], group: Group, wave: RunningWave) -> None:
        wave.pending.committed[group.threads] += 1

    return step


def wait_step(operation: ops.AwaitCopies) -> Step:
    def step(r: list[Any], group: Group, wave: RunningWave) -> None:
        limits = np.zeros(len(wave.alive), np.int64)
        limits[group.threads] = wave.pending.committed[group.threads] - operation.most_left
        _finish(wave, lambda copy: copy.groups < limits[copy.access.threads])

    return step


def track(wave: RunningWave, threads: np.ndarray, signals: np.ndarray) -> None:
    """These threads' copies land now, but are complete only once that signal has been awaited."""
    by_slot = np.zeros(len(wave.alive), np.int64)
    by_slot[threads] = signals
    for copy in wave.pending.copies:
        theirs = by_slot[copy.access.threads] * (copy.signals == 0)
        if theirs.any():
            _land(wave, copy.take(theirs != 0).access)
            copy.signals = copy.signals + theirs


def complete(wave: RunningWave, signals: np.ndarray) -> None:
    awaited = np.unique(signals)
    _finish(wave, lambda copy: np.isin(copy.signals, awaited))


def _finish(wave: RunningWave, choose: Callable[[Copy], np.ndarray]) -> None:
    done, left = [], []
    for copy in wave.pending.copies:
        if not (chosen := choose(copy)).all():
            left.append(copy.take(~chosen))
        if chosen.any():
            done.append(copy.take(chosen).access)
        if (landing := chosen & (copy.signals == 0)).any():
            _land(wave, copy.take(landing).access)
    wave.pending.copies = left
    if done:
        wave.announce(CopiesCompleted(wave, done))


def _land(wave: RunningWave, begun: Access) -> None:
    access = replace(begun, numbers=0, is_landing=True)
    if access.verb == "write":
        items = access.region.items(access.operation.dtype)
        access.before = items[access.cells]
        items[access.each(access.cells)] = access.values
    wave.log(access)
    wave.unwritten.clear()  # its load has been judged already
