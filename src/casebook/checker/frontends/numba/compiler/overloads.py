"""`@overload`: numba compiles what the overload returns for the arguments' types."""

import sys
from collections.abc import Hashable, Iterator, Mapping, Sequence
from types import FunctionType
from typing import Any

import numpy as np

from casebook.checker.frontends.numba.compiler.host import Jitted
from casebook.checker.frontends.numba.compiler.operators import mismatch
from casebook.checker.frontends.numba.compiler.scope import Scope
from casebook.checker.frontends.numba.compiler.values import (
    NONE,
    Array,
    Record,
    Scalar,
    Static,
    Tuple,
    Value,
)

_TARGETS = ("generic", "cuda", "gpu")


def chosen(
    scope: Scope, function: Any, arguments: Sequence[Value], keywords: Mapping[str, Value]
) -> Jitted | None:
    """None if the function has no overload of the program's."""
    if not isinstance(function, Hashable):
        return None
    selectors = [*scope.environment.overloads.get(function, ()), *_numbas(scope, function)]
    for literally in (False, True) if selectors else ():
        types = [_numba_type(scope, value, literally) for value in arguments]
        named = {name: _numba_type(scope, value, literally) for name, value in keywords.items()}
        for selector in selectors:
            try:
                implementation = selector(*types, **named)
            except sys.modules["numba"].core.errors.NumbaError:
                continue
            if isinstance(implementation, FunctionType):
                return Jitted(implementation)
            if implementation is not None:
                raise scope.b.unmodelled("an overload that returns anything but a function")
    if selectors:
        raise mismatch(scope.b, f"the overload of {getattr(function, '__name__', '')}", arguments)
    return None


def has_any(scope: Scope, function: FunctionType) -> bool:
    return function in scope.environment.overloads or any(_numbas(scope, function))


def _numbas(scope: Scope, function: Any) -> Iterator[Any]:
    """Those given to `numba.extending`, when numba is installed."""
    templates = sys.modules.get("numba.core.typing.templates")
    if templates is None or not isinstance(function, FunctionType):
        return
    if (function.__module__ or "").partition(".")[0] in ("numpy", "numba"):
        return
    for known, kind in templates.builtin_registry.globals:
        for template in getattr(kind, "templates", ()) if known is function else ():
            if not hasattr(template, "_overload_func"):
                raise scope.b.unmodelled("numba's low-level extensions")
            if template.metadata.get("target", "generic") in _TARGETS:
                yield template._overload_func


def _numba_type(scope: Scope, value: Value, literally: bool) -> Any:
    numba = sys.modules["numba"]
    types = numba.types

    def of_items(dtype: np.dtype) -> Any:
        return (
            numba.from_dtype(dtype)
            if dtype.names
            else getattr(types, dtype.name.replace("bool", "boolean"))
        )

    match value:
        case Scalar() if literally and value.literal:
            return types.literal(scope.b.known(value))
        case Scalar() | Record():
            return of_items(value.dtype)
        case Array():
            return types.Array(of_items(value.dtype), len(value.shape), value.layout)
        case Tuple() if type(value) is Tuple and not value.fields:
            return types.Tuple([_numba_type(scope, item, literally) for item in value.items])
        case Static(value=str()):
            return types.literal(value.value)
        case Static(value=np.dtype()):
            return types.NumberClass(of_items(value.value))
    if value == NONE:
        return types.none
    raise scope.b.unmodelled("an overload with this kind of argument")
