"""Whether a student's program has interfered with the grader, whose process it shares.

This catches the simple ways: importing the grader, and replacing a function, a method or a constant
that it uses. It cannot catch every way.
"""

import ast
import builtins
import sys
from collections.abc import Callable, Iterator, Mapping
from types import FunctionType, ModuleType
from typing import Any

_WATCHED = {"casebook", "numpy", "builtins", "copy", "contextlib", "dataclasses", "math", "json"}
_MISSING = object()


def names_the_grader(program: str) -> bool:
    """In an import, or in text that could be a module's name."""
    try:
        nodes = list(ast.walk(ast.parse(program)))
    except (SyntaxError, ValueError, RecursionError):  # it is C++, or grading will say so
        return False
    names = [node.name for node in nodes if isinstance(node, ast.alias)]
    names += [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)]
    names += [str(node.value) for node in nodes if isinstance(node, ast.Constant)]
    return any(name.partition(".")[0] == "casebook" for name in names)


def watch() -> Callable[[], str | None]:
    """Returns a function that names something that has been replaced since, if anything has."""
    values, codes, spaces = [], [], []
    for owner, space, is_class in _namespaces():
        spaces.append((owner, space, {*space}, is_class))
        for name, value in space.items():
            if _is_behaviour(value) or name.isupper():
                values.append((f"{owner}.{name}", space, name, value))
            if isinstance(value, FunctionType):
                codes.append((f"{owner}.{name}", value, value.__code__))
    shadows, missing, can_call = {*vars(builtins)} - {"_"}, _MISSING, callable

    def replaced() -> str | None:  # It looks up no global name, since any may have been replaced.
        for label, space, name, value in values:
            if space.get(name, missing) is not value:
                return label
        for label, function, code in codes:
            if function.__code__ is not code:
                return label
        for owner, space, names, is_class in spaces:
            for name in space.keys() - names:
                acts = can_call(space[name]) or "__get__" in space[name].__class__.__dict__
                if acts and (is_class or name in shadows):
                    return f"{owner}.{name}"
        return None

    return replaced


def _namespaces() -> Iterator[tuple[str, Mapping[str, Any], bool]]:
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] in _WATCHED and isinstance(module, ModuleType):
            yield name, vars(module), False
            for value in list(vars(module).values()):
                if isinstance(value, type) and value.__module__ == name != "builtins":
                    yield f"{name}.{value.__name__}", vars(value), True


def _is_behaviour(value: object) -> bool:
    return callable(value) or isinstance(value, ModuleType) or hasattr(type(value), "__get__")
