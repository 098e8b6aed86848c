"""How a library function is declared, and what it is given."""

import ast
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, TypeVar

from casebook.checker.frontends.numba.compiler import operators
from casebook.checker.frontends.numba.compiler.builder import Builder
from casebook.checker.frontends.numba.compiler.names import DeviceName
from casebook.checker.frontends.numba.compiler.rules import Table
from casebook.checker.frontends.numba.compiler.scope import Scope
from casebook.checker.frontends.numba.compiler.values import Value


class Call(NamedTuple):
    scope: Scope
    node: ast.AST
    name: str  # as the source spells the function
    inline: Callable[..., Value]  # emits a function of the prelude, given it and its arguments

    @property
    def b(self) -> Builder:
        return self.scope.b

    def mismatch(self, *given: Value, advice: str = "") -> Exception:
        return operators.mismatch(self.b, self.name, given, advice)


Entry = Callable[..., Value]  # a Call, then the arguments
E = TypeVar("E", bound=Entry)

FUNCTIONS: dict[Hashable, Entry] = {}  # by the host's object
METHODS: dict[str, Entry] = {}


def implements(*keys: Any) -> Callable[[E], E]:
    """A key is a function of the host's, or the name of one in `numba.cuda`."""

    def register(entry: E) -> E:
        FUNCTIONS.update({DeviceName(k) if isinstance(k, str) else k: entry for k in keys})
        return entry

    return register


def method(name: str) -> Callable[[E], E]:
    def register(entry: E) -> E:
        METHODS[name] = entry
        return entry

    return register


def by_table(op: str, table: Table) -> Entry:
    """A function that is one instruction. Integers become floats if its result is one."""

    def entry(call: Call, *arguments: Value) -> Value:
        result, operands = operators.matched(call.b, table, call.name, arguments)
        if result.kind == "f" and op != "ldexp":
            operands = [call.b.cast(operand, result) for operand in operands]
        return call.b.compute(op, result, *operands)

    return entry
