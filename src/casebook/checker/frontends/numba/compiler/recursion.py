"""A function that calls itself is compiled once, and saves its registers round each such call."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from casebook.checker.frontends.numba.compiler.builder import Path, Unreachable, registers
from casebook.checker.frontends.numba.compiler.rules import BOOL, INT64
from casebook.checker.frontends.numba.compiler.scope import RESULT, Scope, result_of
from casebook.checker.frontends.numba.compiler.values import (
    UNSET,
    Scalar,
    Value,
    join,
    type_of,
    varying,
)
from casebook.checker.ir import operations as ops
from casebook.checker.ir.program import Block

_MOST_PASSES = 20

Body = Callable[[Scope], None]  # emits a function's statements


class _CallsItself(Exception):
    def __init__(self, scope: Scope) -> None:
        self.scope = scope


@dataclass
class _Recursion:
    first_register: int
    parameters: dict[str, Value]
    caller: Scalar  # which call to go back to; 0 is the one from outside
    result: Value  # UNSET until a path that does not recurse has given its type
    entry: Block = field(default_factory=Block)
    resumptions: list[Block] = field(default_factory=list)


def call(scope: Scope, body: Body, result_type: np.dtype | None) -> Value:
    """Emit the function of `scope`, whose variables are its arguments."""
    outer = scope.caller
    while outer and outer.identity != scope.identity:
        outer = outer.caller
    if outer:
        if outer.recursion is None:
            raise _CallsItself(outer)
        return _call_again(scope, outer.recursion)
    b, arguments = scope.b, dict(scope.variables)
    start, count, length = b.block, len(b.blocks), len(b.block.operations)
    try:
        return _body(scope, body, result_type)
    except _CallsItself as found:
        if found.scope is not scope:
            raise
    result = UNSET if result_type is None else Scalar(result_type, -1)
    for _ in range(_MOST_PASSES):
        b.rewind(start, count)
        del start.operations[length:]
        wider = _emit(scope, body, arguments, result, result_type)
        if type_of(wider) == type_of(result):
            return scope.recursion.result
        result = wider
    raise b.unmodelled("a recursion whose result never settles on a type")


def _body(scope: Scope, body: Body, result_type: np.dtype | None) -> Value:
    b = scope.b
    scope.returns, scope.loops = [], []
    body(scope)
    if result_type is not None:  # each is cast by itself, and not to a common type first
        for at, path in enumerate(scope.returns):
            b.block = path.block
            value = b.cast(path.variables[RESULT], result_type)
            scope.returns[at] = Path(path.block, {RESULT: value})
    return result_of(scope, scope.returns)


def _emit(
    scope: Scope,
    body: Body,
    arguments: dict[str, Value],
    result: Value,
    result_type: np.dtype | None,
) -> Value:
    """One pass, which takes the result to be as given. Returns what it turned out to be."""
    b = scope.b
    placed = b.placed(result)
    first = len(b.registers)
    parameters = {name: b.placed(varying(value)) for name, value in arguments.items()}
    scope.recursion = state = _Recursion(first, parameters, b.fresh(INT64), placed)
    scope.variables, scope.arguments = dict(parameters), None
    b.assign(parameters | {"<caller>": state.caller}, arguments)
    b.end(ops.Jump, [state.entry])
    b.start(state.entry)
    value = _body(scope, body, result_type)
    wider = varying(join(result, value))
    if type_of(wider) == type_of(result):
        b.assign({"": placed}, {"": value})
        for number, resumption in enumerate(state.resumptions, 1):
            b.block, others = b.fork(b.compute("eq", BOOL, state.caller, b.constant(number)))
            b.end(ops.Loop, [resumption], may_wait=False)
            b.resume(others)
    return wider


def _call_again(scope: Scope, state: _Recursion) -> Value:
    b = scope.b
    if state.result is UNSET:
        raise Unreachable
    saved = [
        Scalar(b.registers[register].dtype, register)
        for register in range(state.first_register, len(b.registers))
        if register not in b.constants and register not in b.parameters
    ]
    b.emit(ops.Push, registers(saved))
    state.resumptions.append(resumption := Block())
    number = b.constant(len(state.resumptions))
    b.assign(state.parameters | {"<caller>": state.caller}, scope.variables | {"<caller>": number})
    b.end(ops.Loop, [state.entry], may_wait=False)
    b.start(resumption)
    b.emit(ops.Pop, registers(saved))
    # The next call will use the same registers for its own result.
    kept = b.placed(varying(state.result))
    b.assign({"": kept}, {"": state.result})
    return kept
