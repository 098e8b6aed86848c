"""Operations that may lose what does not fit: casts to fewer bits, and float16 arithmetic."""

from typing import Any

import numpy as np

from casebook.checker.ir import dataflow
from casebook.checker.ir import operations as ops
from casebook.checker.ir.arithmetic import Function
from casebook.checker.ir.program import Program
from casebook.checker.machine import taint
from casebook.checker.machine.access import part
from casebook.checker.machine.events import HalfOverflowed, Narrowed
from casebook.checker.machine.groups import Group
from casebook.checker.machine.running_wave import RunningWave, Step
from casebook.checker.machine.tokens import Wrap

_ARITHMETIC = ("add", "sub", "mul", "lshift")
_BITWISE = ("and_", "or_", "xor", "rshift", "invert")
_LEAST_MIXER = 2**16  # an odd factor this large is there to mix bits
TO_FLOAT32 = [(np.dtype(whole), np.dtype(np.float32)) for whole in (np.int64, np.uint64)]


def is_narrowing(cast: ops.Cast) -> bool:
    source, target = cast.source, cast.target
    return bool(source.kind in "iu" and target.kind in "iu" and target.itemsize < source.itemsize)


def integer_step(operation: ops.Cast, convert: Function) -> Step:
    result, operand, target = operation.result, operation.value, operation.target
    # A negative number in an unsigned type keeps its bits, and shows itself as an index anyway.
    lowest, highest = -(2 ** (8 * target.itemsize - 1)), np.iinfo(target).max
    on_purpose: list[bool] = []

    def step(r: list[Any], group: Group, wave: RunningWave) -> None:
        r[result] = narrow = convert(wide := r[operand])
        wave.execution.events.emit(Narrowed(operation.site, target, wide))
        changed = narrow != wide
        if not (changed.any() if type(changed) is np.ndarray else changed):
            return
        if not on_purpose:
            on_purpose.append(_is_on_purpose(wave.program, operation))
        lost = np.broadcast_to((wide < lowest) | (wide > highest), group.threads.shape)
        if not on_purpose[0] and lost.any():
            example = (int(part(each, lost.argmax())) for each in (wide, narrow))
            cause = Wrap(operation.site, target, *example)
            raise taint.Arose(operation, lost * wave.execution.tokens.token(cause))

    return step


def float_step(cast: ops.Cast, convert: Function) -> Step:
    def step(r: list[Any], group: Group, wave: RunningWave) -> None:
        wave.execution.events.emit(Narrowed(cast.site, cast.target, r[cast.value]))
        r[cast.result] = convert(r[cast.value])

    return step


def half_step(operation: ops.Value, function: Function) -> Step:
    result = operation.result
    widely = np.float64 if isinstance(operation, ops.Cast) else function

    def step(r: list[Any], group: Group, wave: RunningWave) -> None:
        operands = [r[operand] for operand in operation.operands]
        r[result] = function(*operands)
        if (infinite := np.isinf(r[result])).any():
            exact = widely(*map(np.float64, operands))
            lost = np.broadcast_to(infinite & np.isfinite(exact), group.threads.shape)
            if lost.any():
                value = float(part(exact, lost.argmax()))
                wave.announce(HalfOverflowed(wave, operation.site, group.threads[lost], value))

    return step


def _is_on_purpose(program: Program, cast: ops.Cast) -> bool:
    """Whether it takes some bits of a word, or is part of a hash or a random generator."""
    flow, target = dataflow.of(program), cast.target

    def makers(registers: set[int]) -> list[ops.Operation]:
        return [maker for register in registers for maker in flow.makers.get(register, ())]

    def uncast(register: int) -> list[int]:
        return (
            flow.sources[register]
            if any(isinstance(m, ops.Cast) for m in makers({register}))
            else []
        )

    nearest = {_function(maker) for maker in makers(dataflow.reach(cast.operands, uncast))}
    is_byte = target.kind == "u" and target.itemsize < 4 and nearest.isdisjoint(_ARITHMETIC)
    if is_byte or not nearest.isdisjoint(_BITWISE):
        return True
    if nearest.isdisjoint(_ARITHMETIC) and _has_its_high_part_taken(program, cast):
        return True
    for maker in makers(dataflow.reach(cast.operands, flow.sources.__getitem__)):
        factors = [program.registers[each] for each in maker.operands if each not in flow.makers]
        if _function(maker) == "xor" or (
            _function(maker) == "mul" and any(f % 2 and abs(f) > _LEAST_MIXER for f in factors)
        ):
            return True
        # As in h = h * 31 + c. A running total is not, since it has no factor.
        fed_back = _function(maker) in ("mul", "lshift") and dataflow.reach(
            maker.operands, flow.sources.__getitem__
        )
        if fed_back and maker.results[0] in fed_back:
            return True
    return False


def _has_its_high_part_taken(program: Program, cast: ops.Cast) -> bool:
    """As in `uint32(key), key >> 32`, of a number or of the items of one array."""
    flow = dataflow.of(program)

    def origin(register: int) -> set[int]:
        for maker in flow.makers.get(register, ()):
            if isinstance(maker, ops.Cast | ops.Load):
                return origin(maker.value) if isinstance(maker, ops.Cast) else flow.regions(maker)
        return {register}

    return any(
        _function(one) == "rshift"
        and one.operands[1] not in flow.makers
        and program.registers[one.operands[1]] == 8 * cast.target.itemsize
        and origin(one.operands[0]) & origin(cast.operands[0])
        for one in flow.operations
    )


def _function(operation: ops.Operation) -> str:
    return operation.function if isinstance(operation, ops.Compute) else ""
