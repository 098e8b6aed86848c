"""Runs a block for a group that has taint, and moves the marks along with the values.

Until taint arises, the machine runs plain steps and none of this. A step at which it does arise
raises `Arose`, and the rest of the block is run here.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from casebook.checker.ir import arithmetic
from casebook.checker.ir import operations as ops
from casebook.checker.machine import lanes, partly_written, tainted_memory
from casebook.checker.machine.access import Access
from casebook.checker.machine.code import Code
from casebook.checker.machine.groups import Group
from casebook.checker.machine.marking import announce, arise, greatest, put
from casebook.checker.machine.running_wave import RunningWave, Step
from casebook.checker.machine.sampling import UNKNOWN
from casebook.checker.machine.taint import Marks, Sources, Taint, Use


class Arose(Exception):
    """From a step that has done its work, and whose result is tainted, or for an atomic may be."""

    def __init__(
        self,
        operation: ops.Operation,
        operands: Sequence[Any],
        sources: Sources,
        touched: Sequence[Access] = (),
    ) -> None:
        self.operation, self.operands = operation, operands
        self.sources, self.touched = sources, touched


def watching(operation: ops.Value | ops.Atomic, step: Step, sources: Sources) -> Step:
    """The same step, which also looks for the taint that may arise at it."""
    if isinstance(operation, ops.Atomic):
        return _watching_atomic(operation, step, sources)
    result, registers, (_, only) = operation.result, operation.operands, sources[0]

    def any_step(r: list[Any], group: Group, wave: RunningWave) -> None:
        operands = [r[register] for register in registers]
        step(r, group, wave)
        for _, source in sources:
            if (where := source(r[result], *operands)) is not None and np.any(where):
                raise Arose(operation, operands, sources)

    if len(registers) not in (1, 2) or len(sources) != 1:
        return any_step
    first, second = registers[0], registers[-1]

    def unary(r: list[Any], group: Group, wave: RunningWave) -> None:
        one = r[first]
        step(r, group, wave)
        if (where := only(r[result], one)) is not None and np.any(where):
            raise Arose(operation, (one,), sources)

    def binary(r: list[Any], group: Group, wave: RunningWave) -> None:
        one, other = r[first], r[second]
        step(r, group, wave)
        if (where := only(r[result], one, other)) is not None and np.any(where):
            raise Arose(operation, (one, other), sources)

    return unary if len(registers) == 1 else binary


def _watching_atomic(atomic: ops.Atomic, step: Step, sources: Sources) -> Step:
    def watched(r: list[Any], group: Group, wave: RunningWave) -> None:
        values = [group.each(register) for register in atomic.values]
        outer = wave.touched
        wave.touched = touched = [] if outer is None else outer
        step(r, group, wave)
        wave.touched = outer
        for access in touched:
            if access.before is not None and any(
                taint.may_arise(atomic, access.each(access.before), *values) for taint, _ in sources
            ):
                raise Arose(atomic, values, sources, touched)

    return watched


def run(wave: RunningWave, code: Code, group: Group, arose: Arose | None = None) -> Group | None:
    """Run a block's operations, or those after one where taint arose. Returns who is left."""
    start = 0
    if arose:
        start = 1 + code.operations.index(arose.operation)
        _resume(wave, group, arose)
    for operation, step, registers in code.spelt_out[start:]:
        if isinstance(operation, ops.Value):
            if group.taint.keys().isdisjoint(registers):  # as most are
                try:
                    step(group.registers, group, wave)
                except Arose as raised:
                    _resume(wave, group, raised)
                continue
            _compute(wave, group, operation, step)
        elif isinstance(operation, ops.Addressing):
            group = _act_on(wave, group, "index", operation, operation.address.registers)
            if not len(group.threads):
                return None
            _access(wave, group, operation, step)
        else:
            _other(wave, group, operation, step)
    end = code.end
    used = () if isinstance(end, ops.Loop) else end.operands
    if isinstance(end, ops.WarpCall) and end.function not in lanes.VOTES and end.answers:
        is_match = end.function.startswith("match")  # what the others send keeps its taint
        used = (
            used if is_match else (end.mask, *(r for r in (end.lane, end.limits) if r is not None))
        )
    group = _act_on(wave, group, "condition", end, used)
    if group.taint:
        needed = set(end.operands).union(*(target.live for target in code.targets))
        group.taint = {register: group.taint[register] for register in needed & group.taint.keys()}
    return group if len(group.threads) else None


def _resume(wave: RunningWave, group: Group, arose: Arose) -> None:
    """After a plain step, whose operands had no taint."""
    operation = arose.operation
    if isinstance(operation, ops.Value):
        put(group, operation.result, _with_new(wave, group, operation, arose, {}, {}))
    else:
        assert isinstance(operation, ops.Atomic | ops.Load)
        tainted_memory.follow(wave, group, operation, arose.touched, arose.operands, arose.sources)


def _compute(wave: RunningWave, group: Group, operation: ops.Value, step: Step) -> None:
    r, arose = group.registers, None
    given = greatest(group, operation.operands)
    operands = [r[register] for register in operation.operands] if given else []
    try:
        step(r, group, wave)
    except Arose as raised:
        arose = raised
    marks = {
        taint: _passed_on(wave, group, operation, taint, operands, given[taint])
        for taint in given
        if taint not in partly_written.KINDS
    }
    if partly_written.ORIGIN in given:
        marks |= partly_written.passed_on(wave.program, group, operation, operands)
    if arose:
        marks = _with_new(wave, group, operation, arose, given, marks)
    put(group, operation.result, marks)


def _passed_on(
    wave: RunningWave,
    group: Group,
    operation: ops.Value,
    taint: Taint,
    operands: list[Any],
    marks: np.ndarray,
) -> np.ndarray:
    each = [group.taint.get(register, {}).get(taint, 0) for register in operation.operands]
    if isinstance(operation, ops.Compute) and operation.function in ("select", "pick"):
        # What is not chosen does no harm.
        chosen = arithmetic.FUNCTIONS[operation.function](operands[0], *each[1:])
        return np.broadcast_to(np.maximum(each[0], chosen), marks.shape)
    result, tainted = group.registers[operation.result], [one != 0 for one in each]
    return marks * taint.survives(wave.program, operation, result, operands, tainted)


def _with_new(
    wave: RunningWave, group: Group, operation: ops.Value, arose: Arose, given: Marks, marks: Marks
) -> Marks:
    """Adds what arose. A value that had that kind of taint already keeps its earlier origin."""
    result = group.registers[operation.result]
    for taint, source in arose.sources:
        if (where := source(result, *arose.operands)) is None:
            continue
        for other in given:
            if other.prevents(taint):
                where = where & (given[other] == 0)
        new = arise(wave, taint, operation, group.threads, where, result, arose.operands)
        marks[taint] = new + marks.get(taint, 0)
    return marks


def _access(wave: RunningWave, group: Group, operation: ops.Addressing, step: Step) -> None:
    values, sources = [group.each(register) for register in operation.stored], Sources()
    followed = wave.execution.memory_is_tainted or greatest(group, operation.stored)
    touched: list[Access] = []
    wave.touched = touched if followed else None
    try:
        step(group.registers, group, wave)
    except Arose as arose:
        touched, sources = list(arose.touched), arose.sources
    wave.touched = None
    tainted_memory.follow(wave, group, operation, touched, values, sources)


def load_to_print(wave: RunningWave, group: Group, load: ops.Load, step: Step) -> None:
    _access(wave, group, load, step)
    _announce(wave, group, "print", load, load.results)


def _other(wave: RunningWave, group: Group, operation: ops.Operation, step: Step) -> None:
    moved = [group.taint.get(register, {}) for register in operation.operands]
    if isinstance(operation, ops.Print):
        _announce(wave, group, "print", operation, operation.operands)
    elif isinstance(operation, ops.Call | ops.SplitBarrier):
        _announce(wave, group, "index", operation, operation.operands)
        moved = [{}]
    elif isinstance(operation, ops.Push):
        _save(wave, group, moved)
    step(group.registers, group, wave)
    if isinstance(operation, ops.Pop):
        moved = _restored(wave, group, len(operation.results))
    for result, marks in zip(operation.results, moved, strict=False):
        put(group, result, marks)


def _save(wave: RunningWave, group: Group, moved: list[Marks]) -> None:
    """Round a recursive call. A thread's frame is known by its depth."""
    for at, marks in enumerate(moved):
        for taint, each in marks.items():
            wave.execution.memory_is_tainted = True  # so that the Pop comes here too
            for position in np.flatnonzero(each):
                thread = int(group.threads[position])
                frame = wave.saved_taint.setdefault((thread, len(wave.stacks[thread])), [])
                frame.append((at, taint, each[position]))


def _restored(wave: RunningWave, group: Group, count: int) -> list[Marks]:
    moved: list[Marks] = [{} for _ in range(count)]
    for position, thread in enumerate(group.threads.tolist() if wave.saved_taint else ()):
        for at, taint, mark in wave.saved_taint.pop((thread, len(wave.stacks[thread])), ()):
            moved[at].setdefault(taint, np.zeros(len(group.threads), np.int64))[position] = mark
    return moved


def _act_on(
    wave: RunningWave, group: Group, use: Use, operation: ops.Operation, registers: Iterable[int]
) -> Group:
    """Announces the use, and drops the threads that would act on what is not known."""
    if not group.taint:
        return group
    unknown = _announce(wave, group, use, operation, tuple(registers)).get(UNKNOWN)
    if unknown is None:
        return group
    wave.drop(group.threads[unknown != 0])
    return group.take(np.flatnonzero(unknown == 0), range(len(group.registers)))


def _announce(
    wave: RunningWave, group: Group, use: Use, operation: ops.Operation, registers: Sequence[int]
) -> Marks:
    given = greatest(group, registers)
    for taint, marks in given.items():
        announce(wave, group, use, operation, taint, marks)
    return given
