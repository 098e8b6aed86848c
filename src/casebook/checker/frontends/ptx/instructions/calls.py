"""Calls. Each is inlined, and an indirect one chooses among the functions that it may reach.

A call to a function that is in progress jumps back to that copy, and saves the caller's registers.
"""

from collections.abc import Iterator

from casebook.checker.frontends.ptx import linking, names
from casebook.checker.frontends.ptx.builder import BOOL, I32, I64
from casebook.checker.frontends.ptx.context import Context
from casebook.checker.frontends.ptx.faults import DeviceFault, Unsupported
from casebook.checker.frontends.ptx.frames import Frame, Parameter, Reentry
from casebook.checker.frontends.ptx.instructions.builtins import BUILTINS
from casebook.checker.frontends.ptx.instructions.registry import Decoder, instruction
from casebook.checker.frontends.ptx.syntax import (
    Function,
    Instruction,
    Operand,
    Register,
    Symbol,
    Variable,
    Vector,
)
from casebook.checker.ir import dataflow
from casebook.checker.ir import operations as ops
from casebook.checker.ir.program import Block

DEEPEST = 100  # calls within calls
_DEVICE_RUNTIME = ("cudaLaunchDevice", "cudaGetParameterBuffer", "cudaCDP2")


@instruction("call")
def _call(b: Context, i: Decoder) -> None:
    i.take("uni")
    returned, callee, passed = _parts(i.operands)
    results, arguments = _variables(returned), _variables(passed)
    if not isinstance(callee, Register):
        if not isinstance(function := b.find(callee), Function):
            raise Unsupported
        return _call_directly(b, function, arguments, results)
    address, after = b.read(callee, I64), Block()
    for function in _candidates(b.linked, arguments, results):
        b.only_if(b.compute("eq", BOOL, address, b.linked.address(function)), others := Block())
        _call_directly(b, function, arguments, results)
        b.end(ops.Jump, [after])
        b.start(others)
    # A read of it lets the check of pointers say where it leads.
    b.emit(ops.Load, ops.Pointer(address.register), I64, b.fresh(I64).register)
    b.end(ops.Raise, [], DeviceFault("cudaErrorInvalidPc", "a call through a bad pointer"))
    b.start(after)


def _parts(operands: tuple[Operand, ...]) -> tuple[Operand, Operand, Operand]:
    """The results, the function and the arguments."""
    if not operands or not isinstance(operands[0], Vector):
        operands = (Vector(()), *operands)
    returned, callee, passed, *_ = (*operands, None, None)
    return returned, callee, passed if isinstance(passed, Vector) else Vector(())


def _variables(operand: Operand) -> list[Variable]:
    assert isinstance(operand, Vector)
    found = [each.scope.find(each.name) for each in operand.items if isinstance(each, Symbol)]
    variables = [each for each in found if isinstance(each, Variable) and each.space == "param"]
    if len(variables) != len(operand.items):
        raise Unsupported("a call that passes its arguments in registers")
    return variables


def _candidates(
    linked: linking.Linked, arguments: list[Variable], results: list[Variable]
) -> list[Function]:
    def sizes(variables: list[Variable]) -> list[int]:
        return [each.size for each in variables]

    return [
        each
        for each in linked.pointed_to
        if not each.is_kernel
        and (sizes(each.parameters), sizes(each.results)) == (sizes(arguments), sizes(results))
    ]


def _callees(linked: linking.Linked, function: Function) -> Iterator[Function]:
    for one in function.body if function.parse_body else ():
        if isinstance(one, Instruction) and one.opcode == "call":
            returned, callee, passed = _parts(one.operands or ())
            if isinstance(callee, Register):
                yield from _candidates(linked, _variables(passed), _variables(returned))
            elif isinstance(callee, Symbol):
                found = linked.find(callee.name, function.unit)
                yield from [found] if isinstance(found, Function) else []


def _is_recursive(linked: linking.Linked, function: Function) -> bool:
    def callees(caller: Function) -> set[Function]:
        if caller not in linked.callees:
            linked.callees[caller] = set(_callees(linked, caller))
        return linked.callees[caller]

    return function in dataflow.reach(callees(function), callees)


def _call_directly(
    b: Context, function: Function, passed: list[Variable], returned: list[Variable]
) -> None:
    caller = b.frame
    arguments, results = [*map(caller.parameter, passed)], [*map(caller.parameter, returned)]
    if (len(arguments), len(results)) != (len(function.parameters), len(function.results)):
        raise Unsupported
    if function.name.lstrip("_").startswith(_DEVICE_RUNTIME):
        raise Unsupported("dynamic parallelism, where a kernel calls the runtime itself")
    if not function.parse_body:
        if function.name not in BUILTINS:
            raise Unsupported(f"the device function {names.of_function(function.name)}")
        return BUILTINS[function.name](b, arguments, results)
    frames = caller.outwards()
    if running := next((each for each in frames if each.function is function), None):
        return _reenter(b, running, arguments, results)
    if len(frames) > DEEPEST:
        raise Unsupported(f"calls that nest over {DEEPEST} deep")
    frame = Frame(function, caller, b.chain, len(b.registers))
    frame.parameters = dict(zip(function.results, results, strict=True))
    frame.parameters |= zip(function.parameters, arguments, strict=True)
    if _is_recursive(b.linked, function):
        frame.return_to = b.fresh(I32)
        b.move((frame.return_to, b.constant(0, I32)))
        b.recursive.append(frame)
        for variable, given in zip(function.parameters, arguments, strict=True):
            frame.parameters[variable] = own = Parameter()  # since a reentry writes to it
            for (offset, _), piece in given.pieces.items():
                own.store(b, offset, piece)
    b.inline(frame)


def _reenter(
    b: Context, frame: Frame, arguments: list[Parameter], results: list[Parameter]
) -> None:
    """`recursion.py` completes the jump, once it is known which registers must be saved."""
    if frame.return_to is None:
        raise Unsupported("a kernel that calls itself")
    moves = [(frame.return_to, b.constant(len(frame.reentries) + 1, I32))]
    for variable, given in zip(frame.function.parameters, arguments, strict=True):
        pieces = frame.parameter(variable).pieces.items()
        moves += [(home, given.load(b, offset, home.dtype)) for (offset, _), home in pieces]
    push = b.emit(ops.Push, ())
    b.move(*moves, (b.depth, b.compute("add", I64, b.depth, 1)))
    call = b.block
    b.start(Block())
    frame.reentries.append(Reentry(call, push, b.block, b.emit(ops.Pop, ()), results))
    b.move((b.depth, b.compute("sub", I64, b.depth, 1)))
    b.start(Block())  # the results are copied just before this
