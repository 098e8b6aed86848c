"""The functions that a kernel can call, by the host's object or by their name in `numba.cuda`."""

import functools
import inspect
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

# Importing these fills the tables.
from casebook.checker.frontends.numba.compiler.library import (  # noqa: F401
    core,
    libdevice,
    maths,
    memory,
    reductions,
    threads,
    ufuncs,
)
from casebook.checker.frontends.numba.compiler.library.absent import unknown, unknown_method
from casebook.checker.frontends.numba.compiler.library.registry import (
    FUNCTIONS,
    METHODS,
    Call,
    Entry,
)
from casebook.checker.frontends.numba.compiler.values import Value

__all__ = ["FUNCTIONS", "METHODS", "Call", "find", "invoke", "unknown", "unknown_method"]

_signature = functools.cache(inspect.signature)


def find(function: Any) -> Entry | None:
    if isinstance(function, np.dtype):
        return lambda call, value, /: call.b.cast(value, function)
    return FUNCTIONS.get(function) if isinstance(function, Hashable) else None


def invoke(
    entry: Entry, call: Call, arguments: Sequence[Value], keywords: Mapping[str, Value]
) -> Value:
    try:
        return entry(call, *arguments, **keywords)
    except TypeError:
        try:
            _signature(entry).bind(call, *arguments, **keywords)
        except TypeError as error:
            raise call.b.refusal(f"{call.name} cannot be called so: {error}") from None
        raise
