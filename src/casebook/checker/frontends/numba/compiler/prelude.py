"""Library functions that are simplest to say as device code. They are compiled, never called.

What they do is blamed on the line that calls them.
"""

import math
import operator
from typing import Any

import numpy as np

from casebook.checker.frontends.numba.compiler.names import DeviceName

cuda: Any = DeviceName("")


def contains(items: Any, wanted: Any) -> bool:
    for item in items:  # noqa: SIM110 (a kernel has no generators)
        if item == wanted:
            return True
    return False


def fill(array: Any, value: Any) -> None:
    if array.ndim == 0:
        array[()] = value
    else:
        for i in range(len(array)):
            array[i] = value


def copy(array: Any, items: Any) -> None:
    if len(array) != len(items):
        raise ValueError("cannot assign slice from input of different size")
    for i in range(len(array)):
        array[i] = items[i]


def copy_field(field: Any, array: Any) -> None:
    for i in range(field.size):
        field.flat[i] = array.flat[i]


def total(items: Any, start: Any = 0) -> Any:
    for item in items:
        start += item
    return start


def product(items: Any, start: Any) -> Any:
    for item in items:
        start *= item
    return start


def nonzero(items: Any) -> int:
    count = 0
    for item in items:
        if item != 0:
            count += 1
    return count


def any_true(items: Any) -> bool:
    for item in items:  # noqa: SIM110
        if item:
            return True
    return False


def all_true(items: Any) -> bool:
    for item in items:  # noqa: SIM110
        if not item:
            return False
    return True


def _place_of_best(items: Any, better: Any) -> int:
    if len(items) == 0:
        raise ValueError("attempt to get argmin or argmax of an empty sequence")
    place, best = 0, items[0]
    for i, item in enumerate(items):
        if item != item:
            return i
        if better(item, best):
            place, best = i, item
    return place


def place_of_least(items: Any) -> int:
    return _place_of_best(items, operator.lt)


def place_of_greatest(items: Any) -> int:
    return _place_of_best(items, operator.gt)


def extreme(items: Any, better: Any) -> Any:
    best = items[0]
    for i in range(1, len(items)):
        best = better(best, items[i])
    return best


def each_item(function: Any, types: Any, out: Any, *inputs: Any) -> Any:
    """A ufunc with an output array. `ufunc_item` broadcasts the inputs, and casts them."""
    for i in range(len(out)):
        if out.ndim == 1:
            out[i] = function(*cuda.ufunc_item(inputs, types, i, out.ndim))
        else:
            each_item(function, types, out[i], *cuda.ufunc_item(inputs, types, i, out.ndim))
    return out


def rounded(x: Any, digits: int) -> Any:
    scale = 10.0 ** abs(digits)
    scaled = x * scale if digits >= 0 else x / scale
    if not math.isfinite(scaled):
        return x
    return round(scaled) / scale if digits >= 0 else round(scaled) * scale


def reduce(combine: Any, items: Any, first: Any, partial: Any) -> None:
    """`cuda.reduce`, as one block with a thread for each partial result."""
    thread = cuda.threadIdx.x
    so_far = items[thread]
    for i in range(thread + len(partial), len(items), len(partial)):
        so_far = items.dtype.type(combine(so_far, items[i]))
    partial[thread] = so_far
    cuda.syncthreads()
    if thread == 0:
        for each in partial:
            first = items.dtype.type(combine(first, each))
        partial[0] = first


def regroup(combine: Any, table: Any) -> None:
    """Each thread combines the last three items of its row in four ways."""
    row = table[cuda.threadIdx.x]
    a, b, c = row[4], row[5], row[6]
    row[2], row[3] = combine(a, b), combine(b, a)
    row[1] = combine(b, c)
    row[0], row[1] = combine(row[2], c), combine(a, row[1])


def xoroshiro128p_next(states: Any, index: int) -> Any:
    state = states[np.int64(index)]
    low, high = state.s0, state.s1
    mixed = low ^ high
    state.s0 = (low << 55 | low >> 9) ^ mixed ^ mixed << 14
    state.s1 = mixed << 36 | mixed >> 28
    return low + high


def xoroshiro128p_uniform_float64(states: Any, index: int) -> Any:
    return (xoroshiro128p_next(states, index) >> 11) * 2.0**-53


def xoroshiro128p_uniform_float32(states: Any, index: int) -> Any:
    return np.float32(xoroshiro128p_uniform_float64(states, index))


def _normal(states: Any, index: int, precision: Any) -> Any:
    # numba draws float32 uniforms in both precisions.
    first = xoroshiro128p_uniform_float32(states, index)
    second = xoroshiro128p_uniform_float32(states, index)
    return math.sqrt(precision(-2) * math.log(first)) * math.cos(precision(2 * math.pi) * second)


def xoroshiro128p_normal_float32(states: Any, index: int) -> Any:
    return _normal(states, index, np.float32)


def xoroshiro128p_normal_float64(states: Any, index: int) -> Any:
    return _normal(states, index, np.float64)
