"""Whether a program is well formed. A front end's mistake would otherwise be blamed on a kernel."""

from collections.abc import Iterable, Iterator
from itertools import chain, repeat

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
    types = {register: value.dtype for register, value in enumerate(program.registers)}
    for number, block in enumerate(program.blocks):
        place = f"{program.name}, block {number}"
        for problem in _of_block(block, known):
            raise Malformed(f"{place}: {problem}")
        for one in (*block.operations, *filter(None, [block.end])):
            if fault := _of_operation(one, types):
                raise Malformed(f"{place}: `{Printer(program).operation(one)}`: {fault}")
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


def _of_operation(one: ops.Operation, types: dict[ops.Register, np.dtype]) -> str | None:
    """Its first problem, if it has one."""
    results, operands = one.results, one.operands
    for register in results + operands:
        if register not in types:
            return "it names a register that does not exist"
    wanted: Iterable[tuple[ops.Register, np.dtype]] = ()  # the types that are fixed
    match one:
        case ops.Compute():
            if one.function not in arithmetic.FUNCTIONS:
                return "there is no such function"
            if one.function in _ALIKE:
                wanted = zip(operands, repeat(types[one.result]))
        case ops.Conversion():
            if type(one) is ops.Bitcast and one.source.itemsize != one.target.itemsize:
                return "its types differ in size"
            wanted = (one.value, one.source), (one.result, one.target)
        case ops.Locate():
            wanted = zip(operands + results, repeat(_INT64))
        case ops.MemoryAccess():
            if one.order not in _ORDERS[type(one)]:
                return f"it cannot be {one.order}"
            wanted = zip(one.stored + results, repeat(one.dtype))
            if isinstance(address := one.address, ops.Subscript):
                wanted = chain(zip(address.registers, repeat(_INT64)), wanted)
            elif not _holds_an_address(dtype := types[address.base], address):
                return f"r{address.base} is {dtype}, which cannot hold such an address"
        case ops.Move():
            if len(results) != len(operands):
                return "it needs a source for each target"
            wanted = zip(results, map(types.__getitem__, operands), strict=True)
        case ops.Branch() | ops.Barrier(vote=ops.Vote()):
            wanted = [(operands[0], _BOOL)]
        case ops.WarpCall():
            wanted = [(one.mask, _UINT32)]
    for register, dtype in wanted:
        if (found := types[register]) is not dtype and found != dtype:
            return f"r{register} is {found}, and must be {dtype}"
    return None


def _holds_an_address(dtype: np.dtype, pointer: ops.Pointer) -> bool:
    return dtype.kind in "iu" and dtype.itemsize >= (4 if pointer.space == "shared" else 8)


def _require_live(program: Program) -> None:
    """A group that parts or rejoins keeps only its live registers, so they must be complete."""
    varying: set[ops.Register] = set()
    needs = []
    for block in program.blocks:
        needs.append(needed := set().union(*(target.live for target in block.targets)))
        for one in reversed([*block.operations, *filter(None, [block.end])]):
            varying.update(results := one.results)
            needed.difference_update(results)
            needed.update(one.operands)
    for number, (block, needed) in enumerate(zip(program.blocks, needs, strict=True)):
        if missing := (needed & varying) - block.live:
            raise Malformed(
                f"{program.name}, block {number}: r{min(missing)} is used, but not live"
            )
