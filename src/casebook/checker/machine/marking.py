"""Gives values their marks of taint, and reads them back."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from casebook.checker.ir import operations as ops
from casebook.checker.machine.access import Access
from casebook.checker.machine.events import TaintUsed
from casebook.checker.machine.groups import Group
from casebook.checker.machine.running_wave import RunningWave
from casebook.checker.machine.taint import Marks, Origin, Taint, Use


def arise(
    wave: RunningWave,
    taint: Taint,
    operation: ops.Operation,
    threads: np.ndarray,
    where: Any,
    result: Any,
    operands: Sequence[Any],
    access: Access | None = None,
) -> np.ndarray:
    """New marks for the threads where taint has arisen, and 0 for the others."""
    marks, origins = np.zeros(len(threads), np.int64), wave.execution.origins_of(taint)
    if "made" not in taint.uses and (example := origins.example(taint, operation)):
        return marks + example * where
    if not len(at := np.flatnonzero(np.broadcast_to(where, threads.shape))):
        return marks
    result, *operands = (np.broadcast_to(each, threads.shape)[at] for each in (result, *operands))
    slots = threads[at]
    phases = wave.phases[slots // wave.grid.slots]
    ids, theirs = slots.astype(np.int64) + wave.first, access and access.take(at)
    origin = Origin(taint, operation, ids, phases, result, (*operands,), theirs)
    if "made" in taint.uses:
        makers = Group(wave.template, slots, wave.template)
        wave.announce(TaintUsed(wave, "made", operation, makers, origin, np.arange(len(at))))
    if taint.uses != {"made"}:
        marks[at] = origins.example(taint, operation) or origins.marks(origin)
    return marks


def announce(
    wave: RunningWave,
    group: Group,
    use: Use,
    operation: ops.Operation,
    taint: Taint,
    marks: np.ndarray,
    store: Access | None = None,
) -> None:
    """That the threads with marks make this use of them, if the taint asked to hear of it."""
    if use in taint.uses:
        for origin, at, positions in wave.execution.origins_of(taint).explain(marks):
            users = group.take(at, operation.operands)
            wave.announce(TaintUsed(wave, use, operation, users, origin, positions, store))


def greatest(group: Group, registers: Iterable[int]) -> Marks:
    """What these registers have between them. Of two marks of one kind, the later is taken."""
    found: Marks = {}
    for register in registers:
        if register in group.taint:
            for taint, marks in group.taint[register].items():
                found[taint] = np.maximum(found[taint], marks) if taint in found else marks
    return found


def put(group: Group, register: int, marks: Marks) -> None:
    if marks and (marks := {taint: each for taint, each in marks.items() if each.any()}):
        group.taint[register] = marks
    else:
        group.taint.pop(register, None)
