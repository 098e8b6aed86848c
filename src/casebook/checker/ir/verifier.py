"""Whether a program is well formed. A front end's mistake would otherwise be blamed on a kernel."""

from collections.abc import Iterator

import numpy as np

from casebook.checker.ir import arithmetic, control_flow
from casebook.checker.ir import operations as ops
from casebook.checker.ir.printer import Printer
from casebook.checker.ir.program import Block, Program

_BOOL, _INT64, _UINT32 = np.dtype("?"), np.dtype("i8"), np.dtype("u4")
_ALIKE = {"add", "sub", "mul", "and_", "or_", "xor"}  # operands and result have one type
_ORDERS = {
    ops.Load: ("weak", "relaxed", "acquire"),
    ops.Store: ("weak", "relaxed", "release"),
    ops.Atomic: ("relaxed", "acquire", "release", "acq_rel"),
}


class Malformed(Exception):
    """The message names the block and the operation."""


def verify(program: Program) -> None:
    if not program.blocks:
        raise Malformed(f"{program.name} has no blocks")
    known = set(program.blocks)
    for number, block in enumerate(program.blocks):
        place = f"{program.name}, block {number}"
        for problem in _of_block(block, known):
            raise Malformed(f"{place}: {problem}")
        for one in (*block.operations, *filter(None, [block.end])):
            for problem in _of_operation(one, program):
                raise Malformed(f"{place}: `{Printer(program).operation(one)}`: {problem}")
    for number in control_flow.unmarked_back_edges(program.blocks):
        raise Malformed(f"{program.name}, block {number}: only a loop may go back")
    _require_live(program)


def _of_block(block: Block, known: set[Block]) -> Iterator[str]:
    if not isinstance(block.end, ops.Terminator):
        yield "it has no terminator"
    elif len(block.targets) != block.end.target_count:
        yield f"it has {len(block.targets)} targets, and its end needs {block.end.target_count}"
    if not known.issuperset(block.targets):
        yield "it leads to a block that is not in the program"
    if any(isinstance(one, ops.Terminator) for one in block.operations):
        yield "it has a terminator before its end"


def _of_operation(one: ops.Operation, program: Program) -> Iterator[str]:
    if not all(0 <= each < len(program.registers) for each in (*one.results, *one.operands)):
        yield "it names a register that does not exist"
        return
    match one:
        case ops.Compute() if one.function not in arithmetic.FUNCTIONS:
            yield "there is no such function"
        case ops.Move() if len(one.targets) != len(one.sources):
            yield "it needs a source for each target"
        case ops.Bitcast() if one.source.itemsize != one.target.itemsize:
            yield "its types differ in size"
        case ops.MemoryAccess() if one.order not in _ORDERS[type(one)]:
            yield f"it cannot be {one.order}"
        case ops.Addressing(address=ops.Pointer(base=base, space=space)):
            dtype = program.registers[base].dtype
            if dtype.kind not in "iu" or dtype.itemsize < (4 if space == "shared" else 8):
                yield f"r{base} is {dtype}, which cannot hold such an address"
    for register, wanted in _types(one, program):
        if (found := program.registers[register].dtype) != wanted:
            yield f"r{register} is {found}, and must be {wanted}"


def _types(one: ops.Operation, program: Program) -> list[tuple[ops.Register, np.dtype]]:
    """The type that each of its registers must have, where that is fixed."""

    def type_of(register: ops.Register) -> np.dtype:
        return program.registers[register].dtype

    match one:
        case ops.Compute() if one.function in _ALIKE:
            return [(argument, type_of(one.result)) for argument in one.arguments]
        case ops.Conversion():
            return [(one.value, one.source), (one.result, one.target)]
        case ops.Move():
            return [(a, type_of(b)) for a, b in zip(one.targets, one.sources, strict=True)]
        case ops.Addressing():
            by_subscript = one.address.registers if isinstance(one.address, ops.Subscript) else ()
            result_type = _INT64 if isinstance(one, ops.Locate) else one.dtype
            return [
                *((register, _INT64) for register in by_subscript),
                *((register, one.dtype) for register in one.stored),
                *((register, result_type) for register in one.results),
            ]
        case ops.Branch():
            return [(one.condition, _BOOL)]
        case ops.Barrier(vote=ops.Vote(predicate=predicate)):
            return [(predicate, _BOOL)]
        case ops.WarpCall():
            return [(one.mask, _UINT32)]
    return []


def _require_live(program: Program) -> None:
    """A group that parts or rejoins keeps only its live registers, so they must be complete."""
    varying = {result for one in program.operations() for result in one.results}
    for number, block in enumerate(program.blocks):
        needed = set().union(*(target.live for target in block.targets))
        for one in reversed([*block.operations, *filter(None, [block.end])]):
            needed = needed.difference(one.results).union(one.operands)
        if missing := needed & varying - block.live:
            raise Malformed(
                f"{program.name}, block {number}: r{min(missing)} is used, but not live"
            )
