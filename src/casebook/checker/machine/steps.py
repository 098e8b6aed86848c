"""A program's operations as Python functions of a group and its registers."""

import weakref
from collections.abc import Callable, Iterator
from operator import itemgetter
from typing import Any

import numpy as np

from casebook.checker.ir import arithmetic
from casebook.checker.ir import operations as ops
from casebook.checker.ir.program import Block, Program
from casebook.checker.machine import (
    accesses,
    async_copies,
    calls,
    pointers,
    propagation,
    split_barriers,
)
from casebook.checker.machine.code import Code, nest_loops
from casebook.checker.machine.events import Fence, Narrowed
from casebook.checker.machine.groups import Group
from casebook.checker.machine.running_wave import RunningWave, Step
from casebook.checker.machine.taint import Taint
from casebook.checker.stops import LimitReached

MOST_FRAMES = 2**21  # of recursive calls, over all of a wave's threads
# What an operation costs one thread, in the steps that `--steps` counts. Others cost a quarter.
_COSTS = {
    ops.Locate: 2,
    ops.Load: 4,
    ops.Store: 5,
    ops.Atomic: 8,
    ops.Print: 8,
    ops.Call: 8,
    ops.SplitBarrier: 40,
    ops.AwaitCopies: 20,
    ops.Push: 8,
    ops.Pop: 8,
}
_FORGET_EVERY = 32  # operations
_MEETINGS, _MEETING_COST = (ops.Barrier, ops.GridBarrier, ops.WarpCall), 20

Taints = tuple[Taint, ...]
_prepared: weakref.WeakKeyDictionary[Program, dict[Taints, list[Code]]] = (
    weakref.WeakKeyDictionary()
)


def prepared(program: Program, taints: Taints) -> list[Code]:
    known = _prepared.setdefault(program, {})
    if taints not in known:
        codes = {
            block: _code(program, block, place, taints)
            for place, block in enumerate(program.blocks)
        }
        for block, code in codes.items():
            code.targets = [codes[target] for target in block.targets]
        known[taints] = list(codes.values())
        nest_loops(known[taints])
    return known[taints]


def _code(program: Program, block: Block, place: int, taints: Taints) -> Code:
    cost = sum(_COSTS.get(type(operation), 0.25) for operation in block.operations)
    cost += _MEETING_COST if isinstance(block.end, _MEETINGS) else 1
    steps = [_noting_group(one, _watched(program, one, taints)) for one in block.operations]
    for at, dead in _dead_registers(block):
        steps[at] = _forgetting(dead, steps[at])
    return Code(block, place, steps, cost)


def _dead_registers(block: Block) -> Iterator[tuple[int, list[int]]]:
    """Now and then in a long block, those whose last use has passed. They hold much memory."""
    assert block.end is not None
    if len(block.operations) < _FORGET_EVERY:
        return
    live = set(block.end.operands).union(*(target.live for target in block.targets))
    last = {r: at for at, one in enumerate(block.operations) for r in one.operands + one.results}
    made = {result for one in block.operations for result in one.results}
    batches: dict[int, list[int]] = {}
    for register in made.union(block.live).intersection(last) - live:
        batches.setdefault((last[register] // _FORGET_EVERY + 1) * _FORGET_EVERY, []).append(
            register
        )
    yield from ((at, dead) for at, dead in batches.items() if at < len(block.operations))


def _forgetting(dead: list[int], step: Step) -> Step:
    def forgetting(r: list[Any], group: Group, wave: RunningWave) -> None:
        template = group.template
        for register in dead:
            r[register] = template[register]
        step(r, group, wave)

    return forgetting


def _noting_group(operation: ops.Operation, step: Step) -> Step:
    """A listener may want the registers of those who make a strong read."""
    if not (isinstance(operation, ops.MemoryAccess) and operation.is_strong and operation.results):
        return step

    def noting(r: list[Any], group: Group, wave: RunningWave) -> None:
        wave.running = group
        step(r, group, wave)

    return noting


def _watched(program: Program, operation: ops.Operation, taints: Taints) -> Step:
    step = _step(operation)
    if not isinstance(operation, ops.Value | ops.Atomic):
        return step
    sources = [(taint, source) for taint in taints if (source := taint.source(program, operation))]
    return propagation.watching(operation, step, sources) if sources else step


def _step(operation: ops.Operation) -> Step:
    match operation:
        case ops.Compute(function=name):
            function = arithmetic.FUNCTIONS[name]
        case ops.Cast():
            function = arithmetic.converter(operation.source, operation.target)
            if _is_narrowing(operation):
                return _narrowing(operation, function)
        case ops.Bitcast():
            function = arithmetic.bitcaster(operation.target)
        case _:
            return _SPECIAL[type(operation)](operation)
    result, operands = operation.result, operation.operands
    first, last = operands[0], operands[-1]

    def unary(r: list[Any], group: Group, wave: RunningWave) -> None:
        r[result] = function(r[first])

    def binary(r: list[Any], group: Group, wave: RunningWave) -> None:
        r[result] = function(r[first], r[last])

    def general(r: list[Any], group: Group, wave: RunningWave) -> None:
        r[result] = function(*[r[operand] for operand in operands])

    return {1: unary, 2: binary}.get(len(operands), general)


def _access(operation: ops.Addressing) -> Step:
    if isinstance(operation, ops.MemoryAccess) and operation.is_async:
        return async_copies.beginning(pointers.prepare(operation))
    by_pointer = isinstance(operation.address, ops.Pointer)
    return pointers.prepare(operation) if by_pointer else accesses.prepare(operation)


def _is_narrowing(cast: ops.Cast) -> bool:
    source, target = cast.source, cast.target
    return bool(
        source.kind in "iu"
        and (target.kind in "iu" or target == np.float32)
        and target.itemsize < source.itemsize
    )


def _narrowing(cast: ops.Cast, convert: arithmetic.Function) -> Step:
    result, operand, site, target = cast.result, cast.value, cast.site, cast.target

    def step(r: list[Any], group: Group, wave: RunningWave) -> None:
        wave.execution.events.emit(Narrowed(site, target, r[operand]))
        r[result] = convert(r[operand])

    return step


def _undefined(operation: ops.Undefined) -> Step:
    def step(r: list[Any], group: Group, wave: RunningWave) -> None:
        r[operation.result] = wave.template[operation.result]

    return step


def _move(operation: ops.Move) -> Step:
    results, read = operation.targets, itemgetter(*operation.sources, 0)

    def step(r: list[Any], group: Group, wave: RunningWave) -> None:
        for result, value in zip(results, read(r)):  # noqa: B905 (the extra item makes a tuple)
            r[result] = value

    return step


def _special(operation: ops.Special) -> Step:
    result, name, axis = operation.result, operation.name, operation.axis

    def step(r: list[Any], group: Group, wave: RunningWave) -> None:
        r[result] = wave.places.of(group.threads, name, axis)

    def clock(r: list[Any], group: Group, wave: RunningWave) -> None:
        polls = wave.turns.are_polling(group.threads)
        r[result] = wave.execution.clock.read(wave.pending.clock_reads, group.threads, polls)

    return clock if name == "clock" else step


def _fence(operation: ops.Fence) -> Step:
    def step(r: list[Any], group: Group, wave: RunningWave) -> None:
        wave.announce(Fence(wave, group.threads, operation.scope, operation.site))

    return step


def _rows(operation: ops.Operation, group: Group) -> list[tuple[Any, ...]]:
    columns = [group.each(operand).tolist() for operand in operation.operands]
    return list(zip(*columns, strict=True)) if columns else [()] * len(group.threads)


def _print(operation: ops.Print) -> Step:
    def step(r: list[Any], group: Group, wave: RunningWave) -> None:
        print(*(operation.template.format(*row) for row in _rows(operation, group)), sep="\n")

    return step


def _push(operation: ops.Push) -> Step:
    def step(r: list[Any], group: Group, wave: RunningWave) -> None:
        wave.frames += len(group.threads)
        if wave.frames > MOST_FRAMES:
            who = wave.thread(group.threads[0])
            raise LimitReached(
                f"{who} is still calling itself, with {MOST_FRAMES:,} calls in progress among the "
                "threads that run together. If it does end, use --interleave warps",
                operation.site,
            )
        for thread, row in zip(group.threads.tolist(), _rows(operation, group), strict=True):
            wave.stacks[thread].append(row)

    return step


def _pop(operation: ops.Pop) -> Step:
    def step(r: list[Any], group: Group, wave: RunningWave) -> None:
        wave.frames -= len(group.threads)
        rows = [wave.stacks[thread].pop() for thread in group.threads.tolist()]
        for result, column in zip(operation.results, zip(*rows, strict=True), strict=True):
            values = np.array(column, wave.template[result].dtype)
            r[result] = values if len(rows) > 1 else values[0]

    return step


_SPECIAL: dict[type, Callable[[Any], Step]] = {
    **dict.fromkeys((ops.Locate, ops.Load, ops.Store, ops.Atomic), _access),
    ops.AddressOf: pointers.address_step,
    ops.SharedWindow: pointers.window_step,
    ops.InSpace: pointers.in_space_step,
    ops.Move: _move,
    ops.Special: _special,
    ops.Undefined: _undefined,
    ops.Fence: _fence,
    ops.SplitBarrier: split_barriers.prepare,
    ops.CommitCopies: async_copies.commit_step,
    ops.AwaitCopies: async_copies.wait_step,
    ops.Print: _print,
    ops.Call: calls.prepare,
    ops.Push: _push,
    ops.Pop: _pop,
}
