"""A program's instructions as Python functions of a group and its registers."""

import weakref
from collections.abc import Callable
from operator import itemgetter
from typing import Any

import numpy as np

from casebook.checker import arithmetic
from casebook.checker.instructions import Block, Instruction, Program
from casebook.checker.machine import accesses, doubts, narrowing
from casebook.checker.machine.events import Fence
from casebook.checker.machine.groups import Group
from casebook.checker.stops import LimitReached

Step = Callable[[list[Any], Group], None]

MOST_FRAMES = 2**21  # of recursive calls, over all of a wave's threads
# What an instruction costs one thread, in the steps that `--steps` counts. Others cost a quarter.
_COSTS = {"locate": 2, "load": 4, "store": 5, "atomic": 8, "print": 8, "push": 8, "pop": 8}
_MEETING_COSTS = {"barrier": 20, "grid_barrier": 20, "warp": 20}


class Code:
    """A block, ready to run. Groups at the lowest `place` go first."""

    __slots__ = ("cost", "end", "instructions", "live", "op", "place", "steps", "targets")

    def __init__(self, block: Block, place: int, registers: list[Any]) -> None:
        assert block.end is not None
        self.place, self.live, self.instructions = place, block.live, block.instructions
        self.end, self.op = block.end, block.end.op
        self.steps = [_step(instruction, registers) for instruction in block.instructions]
        self.targets: list[Code] = []
        self.cost = _MEETING_COSTS.get(self.op, 1) + sum(
            _COSTS.get(instruction.op, 0.25) for instruction in block.instructions
        )


_prepared: weakref.WeakKeyDictionary[Program, list[Code]] = weakref.WeakKeyDictionary()


def prepared(program: Program) -> list[Code]:
    if program not in _prepared:
        codes = {
            block: Code(block, place, program.registers)
            for place, block in enumerate(program.blocks)
        }
        for block, code in codes.items():
            code.targets = [codes[target] for target in block.targets]
        _prepared[program] = list(codes.values())
    return _prepared[program]


def _step(instruction: Instruction, registers: list[Any]) -> Step:
    if instruction.op in _SPECIAL:
        return _SPECIAL[instruction.op](instruction)
    function = arithmetic.operation(instruction.op, instruction.detail)
    (result,), operands = instruction.results, instruction.operands
    if narrowing.is_narrowing(instruction):
        return narrowing.integer_step(instruction, function)
    if instruction.op == "cast" and instruction.detail in narrowing.TO_FLOAT32:
        return narrowing.float_step(instruction, function)
    if registers[result].dtype == np.float16 and instruction.op not in ("view", "select", "pick"):
        return narrowing.half_step(instruction, function)
    first, last = operands[0], operands[-1]

    def unary(r: list[Any], _: Group) -> None:
        r[result] = function(r[first])

    def binary(r: list[Any], _: Group) -> None:
        r[result] = function(r[first], r[last])

    def general(r: list[Any], _: Group) -> None:
        r[result] = function(*[r[operand] for operand in operands])

    return {1: unary, 2: binary}.get(len(operands), general)


def _move(instruction: Instruction) -> Step:
    results, read = instruction.results, itemgetter(*instruction.operands, 0)

    def step(r: list[Any], _: Group) -> None:
        for result, value in zip(results, read(r)):  # noqa: B905 (the extra item makes a tuple)
            r[result] = value

    return step


def _index(instruction: Instruction) -> Step:
    (result,), detail = instruction.results, instruction.detail

    def step(r: list[Any], group: Group) -> None:
        r[result] = group.wave.places.of(group.threads, *detail)

    return step


def _fence(instruction: Instruction) -> Step:
    def step(_: list[Any], group: Group) -> None:
        group.wave.machine.fenced = True
        group.wave.announce(Fence(group.wave, group.threads, instruction.detail, instruction.site))

    return step


def _rows(instruction: Instruction, group: Group) -> list[tuple[Any, ...]]:
    columns = [group.each(operand).tolist() for operand in instruction.operands]
    return list(zip(*columns, strict=True)) if columns else [()] * len(group.threads)


def _print(instruction: Instruction) -> Step:
    def step(_: list[Any], group: Group) -> None:
        print(*(instruction.detail.format(*row) for row in _rows(instruction, group)), sep="\n")

    return step


def _push(instruction: Instruction) -> Step:
    def step(_: list[Any], group: Group) -> None:
        wave = group.wave
        wave.frames += len(group.threads)
        if wave.frames > MOST_FRAMES:
            who = wave.thread(group.threads[0])
            raise LimitReached(
                f"{who} is still calling itself, and may never end", instruction.site
            )
        for thread, row in zip(group.threads.tolist(), _rows(instruction, group), strict=True):
            wave.stacks[thread].append(row)

    return step


def _pop(instruction: Instruction) -> Step:
    def step(r: list[Any], group: Group) -> None:
        wave = group.wave
        wave.frames -= len(group.threads)
        rows = [wave.stacks[thread].pop() for thread in group.threads.tolist()]
        for result, column in zip(instruction.results, zip(*rows, strict=True), strict=True):
            values = np.array(column, wave.template[result].dtype)
            r[result] = values if len(rows) > 1 else values[0]

    return step


_SPECIAL: dict[str, Callable[[Instruction], Step]] = {
    **dict.fromkeys(("locate", "load", "store", "atomic"), accesses.prepare),
    **{"move": _move, "index": _index, "fence": _fence, "print": _print},
    **{"push": _push, "pop": _pop, "unset": doubts.unset_step},
}
