"""One call of one function, while it is being compiled."""

import ast
import builtins
import functools
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field
from types import FunctionType
from typing import Any

from casebook.checker.frontends.numba.compiler import freezing, host
from casebook.checker.frontends.numba.compiler.builder import Builder, Path, Refusal
from casebook.checker.frontends.numba.compiler.source import Definition
from casebook.checker.frontends.numba.compiler.values import UNSET, Clash, Static, Value, describe
from casebook.checker.stops import Site

RESULT = "<result>"  # a variable that carries an expression's value to where its paths meet


@dataclass
class LoopExits:
    breaks: list[Path] = field(default_factory=list)
    continues: list[Path] = field(default_factory=list)
    # A type may yet widen, so a refusal stands only if it outlasts the loop's last pass.
    refusals: list[Refusal] = field(default_factory=list)


@dataclass(eq=False)
class Scope:
    b: Builder
    environment: host.Environment
    function: FunctionType  # whose globals it sees
    node: Definition
    file: str
    caller: "Scope | None" = None
    enclosing: "Scope | None" = None  # of a function that is defined inside a kernel
    variables: dict[str, Value] = field(default_factory=dict)
    loops: list[LoopExits] = field(default_factory=list)
    returns: list[Path] = field(default_factory=list)
    carried: dict[ast.AST, dict[str, Value]] = field(default_factory=dict)  # by each loop so far
    arguments: list[Value] | None = None  # None if numba inlines it before typing
    identity: Hashable = None  # the function and its argument types
    recursion: Any = None

    def at(self, node: Any) -> None:
        self.b.line = Site(self.file, node.lineno)

    @property
    def path(self) -> Path:
        return Path(self.b.block, dict(self.variables))

    def enter(self, paths: list[Path]) -> None:
        """Raises Unreachable if there are none."""
        self.variables = self.b.merge(paths)

    def look_up(self, name: str) -> Value:
        value = self.variables.get(name, UNSET)
        if isinstance(value, Clash):
            if isinstance(value.first, Static) and isinstance(value.second, Static):
                raise self.b.unmodelled("a variable that holds one of several functions or types")
            raise self.b.refusal(
                f"{name} is {describe(value.first)} on one path and {describe(value.second)} on "
                "another",
                "A variable has one type where paths meet. Use two names, or give both one type.",
            )
        if value is not UNSET:
            return value
        if name in assigned(self.node):
            raise self.b.refusal(f"{name} is used before anything is assigned to it")
        if self.enclosing:
            return self.enclosing.look_up(name)
        code = self.function.__code__
        cells = dict(zip(code.co_freevars, self.function.__closure__ or (), strict=True))
        names = self.function.__globals__

        def read() -> Any:
            return cells[name].cell_contents if name in cells else names[name]

        try:
            found = read()
            freezing.note(self.b, name, read)
        except (KeyError, ValueError):
            if name not in vars(builtins):
                raise self.b.refusal(f"the name {name} is not defined") from None
            found = vars(builtins)[name]
        return host.frozen(self.b, found, name)


@functools.lru_cache(1024)
def assigned(node: ast.AST) -> dict[str, None]:
    """The names that a function or a loop assigns, leaving out those of functions inside it."""
    names: dict[str, None] = {}
    for child in ast.iter_child_nodes(node):
        _collect(child, names)
    return names


def _collect(node: ast.AST, names: dict[str, None]) -> None:
    if isinstance(node, ast.FunctionDef):
        names[node.name] = None
    elif isinstance(node, ast.Name):
        if isinstance(node.ctx, ast.Store):
            names[node.id] = None
    elif not isinstance(node, ast.Lambda):
        for child in ast.iter_child_nodes(node):
            _collect(child, names)


@functools.lru_cache(1024)
def mentions(node: ast.AST) -> Counter[str]:
    return Counter(part.id for part in ast.walk(node) if isinstance(part, ast.Name))


def result_of(scope: Scope, ends: list[Path]) -> Value:
    scope.enter(ends)
    value = scope.variables.pop(RESULT)
    if isinstance(value, Clash):
        if all(isinstance(getattr(each, "value", 0), str) for each in (value.first, value.second)):
            raise scope.b.unmodelled("a choice between strings")
        raise scope.b.refusal(
            f"this gives {describe(value.first)} on one path and {describe(value.second)} on "
            "another",
            "Give both the same type.",
        )
    return value
