"""Instructions that may lose what does not fit: casts to fewer bits, and float16 arithmetic."""

from typing import Any

import numpy as np

from casebook.checker import dataflow
from casebook.checker.arithmetic import Function
from casebook.checker.instructions import Instruction, Program
from casebook.checker.machine import doubts
from casebook.checker.machine.events import HalfOverflowed, Narrowed, part
from casebook.checker.machine.groups import Group

_ARITHMETIC = ("add", "sub", "mul", "lshift")
_BITWISE = ("and_", "or_", "xor", "rshift", "invert")
_LEAST_MIXER = 2**16  # an odd factor this large is there to mix bits
TO_FLOAT32 = [(np.dtype(whole), np.dtype(np.float32)) for whole in (np.int64, np.uint64)]


def is_narrowing(instruction: Instruction) -> bool:
    if instruction.op != "cast":
        return False
    source, target = instruction.detail
    return bool(source.kind in "iu" and target.kind in "iu" and target.itemsize < source.itemsize)


def integer_step(instruction: Instruction, convert: Function) -> Any:
    (result,), (operand,), target = instruction.results, instruction.operands, instruction.detail[1]
    # A negative number in an unsigned type keeps its bits, and shows itself as an index anyway.
    lowest, highest = -(2 ** (8 * target.itemsize - 1)), np.iinfo(target).max
    on_purpose: list[bool] = []

    def step(r: list[Any], group: Group) -> None:
        r[result] = narrow = convert(wide := r[operand])
        group.wave.machine.events.emit(Narrowed(instruction.site, target, wide))
        changed = narrow != wide
        if not (changed.any() if type(changed) is np.ndarray else changed):
            return
        if not on_purpose:
            on_purpose.append(_is_on_purpose(group.wave.machine.program, instruction))
        lost = np.broadcast_to((wide < lowest) | (wide > highest), group.threads.shape)
        if not on_purpose[0] and lost.any():
            example = (int(part(each, lost.argmax())) for each in (wide, narrow))
            cause = doubts.Wrap(instruction.site, target, *example)
            raise doubts.Arose(instruction, lost * group.wave.machine.tokens.token(cause))

    return step


def float_step(instruction: Instruction, convert: Function) -> Any:
    (result,), (operand,), target = instruction.results, instruction.operands, instruction.detail[1]

    def step(r: list[Any], group: Group) -> None:
        group.wave.machine.events.emit(Narrowed(instruction.site, target, r[operand]))
        r[result] = convert(r[operand])

    return step


def half_step(instruction: Instruction, function: Function) -> Any:
    (result,) = instruction.results
    widely = np.float64 if instruction.op == "cast" else function

    def step(r: list[Any], group: Group) -> None:
        operands = [r[operand] for operand in instruction.operands]
        r[result] = function(*operands)
        if (infinite := np.isinf(r[result])).any():
            exact = widely(*map(np.float64, operands))
            lost = np.broadcast_to(infinite & np.isfinite(exact), group.threads.shape)
            if lost.any():
                value = float(part(exact, lost.argmax()))
                group.wave.announce(
                    HalfOverflowed(group.wave, instruction.site, group.threads[lost], value)
                )

    return step


def _is_on_purpose(program: Program, cast: Instruction) -> bool:
    """Whether it takes some bits of a word, or is part of a hash or a random generator."""
    flow, target = dataflow.of(program), cast.detail[1]

    def makers(registers: set[int]) -> list[Instruction]:
        return [maker for register in registers for maker in flow.makers.get(register, ())]

    def uncast(register: int) -> list[int]:
        return flow.sources[register] if any(m.op == "cast" for m in makers({register})) else []

    nearest = {maker.op for maker in makers(dataflow.reach(cast.operands, uncast))}
    is_byte = target.kind == "u" and target.itemsize < 4 and nearest.isdisjoint(_ARITHMETIC)
    if is_byte or not nearest.isdisjoint(_BITWISE):
        return True
    if nearest.isdisjoint(_ARITHMETIC) and _has_its_high_part_taken(program, cast):
        return True
    for maker in makers(dataflow.reach(cast.operands, flow.sources.__getitem__)):
        factors = [program.registers[each] for each in maker.operands if each not in flow.makers]
        if maker.op == "xor" or (
            maker.op == "mul" and any(f % 2 and abs(f) > _LEAST_MIXER for f in factors)
        ):
            return True
        # As in h = h * 31 + c. A running total is not, since it has no factor.
        fed_back = maker.op in ("mul", "lshift") and dataflow.reach(
            maker.operands, flow.sources.__getitem__
        )
        if fed_back and maker.results[0] in fed_back:
            return True
    return False


def _has_its_high_part_taken(program: Program, cast: Instruction) -> bool:
    """As in `uint32(key), key >> 32`, of a number or of the items of one array."""
    flow = dataflow.of(program)

    def origin(register: int) -> set[int]:
        for maker in flow.makers.get(register, ()):
            if maker.op in ("cast", "load"):
                return origin(maker.operands[0]) if maker.op == "cast" else flow.regions(maker)
        return {register}

    return any(
        one.op == "rshift"
        and one.operands[1] not in flow.makers
        and program.registers[one.operands[1]] == 8 * cast.detail[1].itemsize
        and origin(one.operands[0]) & origin(cast.operands[0])
        for one in flow.instructions
    )
