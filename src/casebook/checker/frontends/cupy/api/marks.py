"""Which items of a result are flawed, if some items that it was computed from are.

An item is flawed if nothing has written it, or if a skipped block might have. Many a correct
program computes on a whole buffer and uses only the part that was filled. So that is no finding:
the flaw goes on to the result, and is reported if a kernel reads it or the host takes it.
"""

import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from casebook.checker.frontends.cupy.api.arrays import ndarray

Flaws = Callable[[Any], Any]  # a truth for each item of an array, and False for anything else


class Call(NamedTuple):
    """Of one of numpy's functions, with CuPy's arrays."""

    function: Callable[..., Any]
    given: tuple[Any, ...]
    named: dict[str, Any]

    def arrays(self) -> list[ndarray]:
        return list(leaves([self.given, list(self.named.values())], ndarray))

    def result(self) -> Any:
        named = {name: items_of(value) for name, value in self.named.items()}
        return self.function(*items_of(self.given), **named)


Rule = Callable[[Call, Flaws], Any]


def leaves(value: Any, kind: Any) -> Iterator[Any]:
    if isinstance(value, list | tuple):
        for item in value:
            yield from leaves(item, kind)
    elif isinstance(value, kind):
        yield value


def mapped(function: Callable[[Any], Any], value: Any) -> Any:
    if not isinstance(value, list | tuple):
        return function(value)
    return getattr(value, "_make", type(value))(mapped(function, item) for item in value)


def items_of(value: Any) -> Any:
    return mapped(lambda each: each._items if isinstance(each, ndarray) else each, value)


def unwritten(value: Any) -> Any:
    if not isinstance(value, ndarray) or (marks := value._view.allocation.written) is None:
        return np.broadcast_to(False, np.shape(items_of(value)))
    return ~value._view.marks(marks).any(axis=-1)


def unknown(value: Any) -> Any:
    if not isinstance(value, ndarray) or (marks := value._view.allocation.unknown) is None:
        return np.broadcast_to(False, np.shape(items_of(value)))
    return value._view.marks(marks).any(axis=-1)


def whole(call: Call, flaws: Flaws) -> Any:
    return any(flaws(each).any() for each in call.arrays())


def each(call: Call, flaws: Flaws) -> Any:
    flawed = functools.reduce(np.logical_or, map(flaws, call.arrays()))
    truth, kinds = _DECIDERS.get(call.function, (None, ""))
    if kinds and np.result_type(*items_of(call.given)).kind in kinds:
        for operand in call.given:
            decides = (items_of(operand) != 0) == truth
            flawed = flawed & (flaws(operand) | np.logical_not(decides))
    return flawed


# The truth of one operand that makes the other's value of no account, and for which types.
_DECIDERS: dict[Any, tuple[bool, str]] = {
    np.multiply: (False, "biu"),  # but 0 times NaN is NaN
    np.bitwise_and: (False, "biu"),
    np.logical_and: (False, "biuf"),
    np.bitwise_or: (True, "b"),
    np.logical_or: (True, "biuf"),
}


def chosen(call: Call, flaws: Flaws) -> Any:
    condition, yes, no = call.given
    return flaws(condition) | np.where(items_of(condition), flaws(yes), flaws(no))


def moved(call: Call, flaws: Flaws) -> Any:
    """The function only rearranges its first argument's items, so it can do so with their flaws."""
    first, *rest = call.given
    if whole(call._replace(given=tuple(rest)), flaws):
        return True
    named = {name: value for name, value in call.named.items() if name not in _ABOUT_VALUES}
    return Call(call.function, (mapped(flaws, first), *rest), named).result()


_ABOUT_VALUES = ("dtype", "casting", "constant_values")


def appended(call: Call, flaws: Flaws) -> Any:
    return call.function(*map(flaws, call.given), **call.named)


def reduced(call: Call, flaws: Flaws) -> Any:
    axes = {name: call.named[name] for name in ("axis", "keepdims") if name in call.named}
    return np.any(flaws(call.given[0]), **axes)


def normed(call: Call, flaws: Flaws) -> Any:
    named = dict(zip(("ord", "axis", "keepdims"), call.given[1:], strict=False)) | call.named
    return reduced(call._replace(named=named), flaws)


def along(call: Call, flaws: Flaws) -> Any:
    axis = call.named.get("axis", -1)
    return np.any(flaws(call.given[0]), axis, keepdims=axis is not None)


def running(call: Call, flaws: Flaws) -> Any:
    return np.cumsum(flaws(call.given[0]), call.named.get("axis")) != 0


def differenced(call: Call, flaws: Flaws) -> Any:
    if call.named.keys() - {"axis"}:
        return whole(call, flaws)
    flawed = flaws(call.given[0])
    pairs = np.lib.stride_tricks.sliding_window_view(flawed, 2, call.named.get("axis", -1))
    return pairs.any(axis=-1)


def multiplied(call: Call, flaws: Flaws) -> Any:
    left, right = map(flaws, call.given)
    product = functools.partial(call.function, **call.named)
    return (product(left, np.ones_like(right)) != 0) | (product(np.ones_like(left), right) != 0)
