"""The best of a function's declared signatures for some arguments."""

from collections.abc import Hashable, Sequence

import numpy as np

from casebook.checker.frontends.numba.compiler import rules
from casebook.checker.frontends.numba.compiler.builder import Builder
from casebook.checker.frontends.numba.compiler.host import Jitted, Signature
from casebook.checker.frontends.numba.compiler.operators import mismatch
from casebook.checker.frontends.numba.compiler.rules import Conversion
from casebook.checker.frontends.numba.compiler.values import (
    ArrayType,
    Tuple,
    TupleType,
    Value,
    type_of,
    unwrapped,
)


def best(declared: Sequence[Signature], given: Sequence[Hashable]) -> Signature | None:
    rated = [
        (rate, signature)
        for signature in declared
        if len(signature.arguments) == len(given)
        and (rate := rules.rating([*map(_conversion, given, signature.arguments)])) is not None
    ]
    return min(rated, key=lambda pair: pair[0])[1] if rated else None


def applied(
    b: Builder, function: Jitted, arguments: dict[str, Value]
) -> tuple[dict[str, Value], np.dtype | None]:
    """The arguments as the best signature takes them, and its result's type if that is a number."""
    values = [unwrapped(value) for value in arguments.values()]
    signature = best(function.declared, [type_of(value) for value in values])
    if signature is None:
        what = f"{function.py_func.__name__}, by its signature,"
        raise mismatch(b, what, values, "Add a signature for these types, or remove them all.")
    cast = [_converted(b, *pair) for pair in zip(values, signature.arguments, strict=True)]
    result = signature.result if isinstance(signature.result, np.dtype) else None
    return dict(zip(arguments, cast, strict=True)), result


def _converted(b: Builder, value: Value, kind: Hashable) -> Value:
    if isinstance(kind, np.dtype):
        return b.cast(value, kind)
    if isinstance(kind, TupleType) and isinstance(value, Tuple):
        pairs = zip(value.items, kind.items, strict=True)
        return Tuple(tuple(_converted(b, *pair) for pair in pairs), value.fields)
    return value


def _conversion(given: Hashable, wanted: Hashable) -> Conversion | None:
    if wanted is None:
        return Conversion.EXACT
    if isinstance(given, np.dtype) and isinstance(wanted, np.dtype):
        return rules.conversion(given, wanted)
    if isinstance(given, ArrayType) and isinstance(wanted, ArrayType):
        if given[:2] != wanted[:2]:
            return None
        if given.layout == wanted.layout or (given.ndim < 2 and "A" not in (given[2], wanted[2])):
            return Conversion.EXACT
        return Conversion.SAFE if wanted.layout == "A" else None
    if given == wanted:
        return Conversion.EXACT
    if isinstance(given, TupleType) and isinstance(wanted, TupleType):
        parts = [*map(_conversion, given.items, wanted.items)]
        fits = len(given.items) == len(wanted.items) and None not in parts
        return max(filter(None, parts), default=Conversion.EXACT) if fits else None
    return None
