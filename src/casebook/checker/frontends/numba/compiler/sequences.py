"""What can be looped over, unpacked or searched."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce

from casebook.checker.frontends.numba.compiler import operators, subscripts
from casebook.checker.frontends.numba.compiler.builder import Builder
from casebook.checker.frontends.numba.compiler.rules import BOOL, INT64
from casebook.checker.frontends.numba.compiler.values import (
    Array,
    Flat,
    Range,
    Scalar,
    Static,
    Tuple,
    Value,
    describe,
    unwrapped,
)


class Zipped(Tuple):
    """The sequences that `zip` was given."""


class Enumerated(Tuple):
    """A sequence, and the first number."""


class Indices(Tuple):
    """The lengths that `np.ndindex` was given."""


class Unrolled(Tuple):
    """A tuple given to `literal_unroll`: the loop's body is compiled for each item."""


def iteration(
    b: Builder, source: Value, name: str | None = None
) -> tuple[Scalar, Callable[[Scalar], Value]]:
    """How many turns, and what emits a turn's item. An item that is never yielded is not read."""
    source = unwrapped(source)
    match source:
        case Range():
            start, stop, step = source.scalars()
            bounds = [start, stop, step]
            if start.dtype.kind == "u" and b.known(step) is None:  # the count needs their sign
                bounds = [b.bitcast(each, INT64) for each in bounds]
            length = b.cast(b.compute("range_length", bounds[0].dtype, *bounds), INT64)

            def number(turn: Scalar) -> Value:
                offset = b.compute("mul", start.dtype, b.cast(turn, start.dtype), step)
                return b.compute("add", start.dtype, start, offset)

            return length, number
        case Zipped():
            lengths, items = zip(*(iteration(b, part) for part in source.items), strict=True)
            shortest = reduce(lambda one, other: b.compute("fmin", INT64, one, other), lengths)
            return shortest, lambda turn: Tuple(tuple(item(turn) for item in items))
        case Enumerated(items=(inner, Scalar() as first)):
            length, item = iteration(b, inner)
            return length, lambda turn: Tuple((b.compute("add", INT64, first, turn), item(turn)))
        case Indices():
            shape = source.scalars()
            return subscripts.product(b, shape), lambda turn: subscripts.unravelled(b, shape, turn)
        case Flat(items=(Array() as array,)):
            return subscripts.size(b, array), lambda turn: subscripts.get(
                b, array, subscripts.unravelled(b, array.shape, turn), name
            )
        case Array(shape=(length, *_)):
            return length, lambda turn: subscripts.get(b, source, turn, name)
        case Tuple() if type(source) is Tuple:
            subscripts.require_alike(b, source, "looped over")
            return b.constant(len(source.items)), lambda turn: subscripts.pick(b, source, turn)
    raise b.refusal(
        f"{describe(source)} cannot be looped over", "Use range(), an array or a tuple."
    )


def unpacked(b: Builder, value: Value, count: int) -> list[Value]:
    value = unwrapped(value)
    if type(value) is Tuple:
        if len(value.items) != count:
            raise b.refusal(f"{describe(value)} cannot be unpacked into {count} names")
        return list(value.items)
    if isinstance(value, Scalar):
        raise b.refusal(f"{describe(value)} cannot be unpacked into {count} names")
    length, item = iteration(b, value)
    b.throw_if(b.compute("ne", BOOL, length, b.constant(count)), ValueError())
    return [item(b.constant(position)) for position in range(count)]


def contains(b: Builder, source: Value, wanted: Value) -> Value | None:
    """None if it takes a loop to tell."""
    if isinstance(source, Static) and isinstance(source.value, str):
        if not (isinstance(wanted, Static) and isinstance(wanted.value, str)):
            raise operators.mismatch(b, "`in`", [wanted, source])
        return b.constant(wanted.value in source.value, BOOL)
    if type(source) is not Tuple:
        return None
    if isinstance(wanted, Static) and isinstance(wanted.value, str):
        return b.constant(wanted in source.items, BOOL)
    subscripts.require_alike(b, source, "searched")
    matches = [operators.number(b, "eq", wanted, item) for item in source.items]
    either = reduce(
        lambda one, other: b.compute("or_", BOOL, one, other), matches, b.constant(0, BOOL)
    )
    return replace(either, fixed=False)
