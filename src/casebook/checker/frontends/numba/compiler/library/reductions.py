"""The reductions of a whole array that need no memory, as its methods and as numpy's functions."""

from collections.abc import Callable

import numpy as np

from casebook.checker.frontends.numba.compiler import operators, prelude, subscripts
from casebook.checker.frontends.numba.compiler.library.registry import Call, implements, method
from casebook.checker.frontends.numba.compiler.rules import FLOAT16, FLOAT64, INT64, UINT64
from casebook.checker.frontends.numba.compiler.values import NONE, Array, Flat, Scalar, Tuple, Value

Reduction = Callable[[Call, Array], Value]
_ACCUMULATORS = {"b": INT64, "i": INT64, "u": UINT64}


def _reduction(name: str, reduce: Reduction) -> None:
    @method(name)
    @implements(getattr(np, name))
    def entry(call: Call, array: Value, /, *others: Value, **keywords: Value) -> Value:
        if type(array) is not Array or others or keywords or array.dtype.kind not in "biuf":
            raise call.b.unmodelled(f"{call.name} with these arguments")
        if array.dtype == FLOAT16:
            raise call.mismatch(array, advice="Loop over its items, as float32.")
        return reduce(call, array)


def _running(loop: Callable[..., object], first: int) -> Reduction:
    def reduce(call: Call, array: Array) -> Value:
        start = call.b.constant(first, _ACCUMULATORS.get(array.dtype.kind, array.dtype))
        return call.inline(loop, Flat((array,)), start)

    return reduce


def _mean(call: Call, array: Array) -> Value:
    start = call.b.constant(0, array.dtype if array.dtype.kind == "f" else FLOAT64)
    total = call.inline(prelude.total, Flat((array,)), start)
    return operators.apply(call.b, "truediv", total, subscripts.size(call.b, array))


def _search(loop: Callable[..., object]) -> Reduction:
    return lambda call, array: call.inline(loop, Flat((array,)))


@implements(np.count_nonzero)
def _count_nonzero(call: Call, a: Value, axis: Value = NONE) -> Value:
    if axis != NONE:
        raise operators.needs_heap(call.b, f"{call.name} along an axis")
    if type(a) is not Array and not isinstance(a, Scalar):
        raise call.mismatch(a)
    return call.inline(prelude.nonzero, Flat((a,)) if type(a) is Array else Tuple((a,)))


_reduction("sum", _running(prelude.total, 0))
_reduction("prod", _running(prelude.product, 1))
_reduction("mean", _mean)
_reduction("any", _search(prelude.any_true))
_reduction("all", _search(prelude.all_true))
_reduction("argmin", _search(prelude.place_of_least))
_reduction("argmax", _search(prelude.place_of_greatest))
