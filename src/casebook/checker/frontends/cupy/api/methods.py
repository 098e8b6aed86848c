"""The operators of `cupy.ndarray`, its methods that compute, and numpy's calls on it."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from casebook.checker.frontends.cupy import surface
from casebook.checker.frontends.cupy.api import creation, functions, indexing, marks, work
from casebook.checker.frontends.cupy.api.arrays import ndarray
from casebook.checker.frontends.cupy.api.ufuncs import NUMBERS, UFUNCS
from casebook.checker.frontends.numba.api import foreign
from casebook.checker.frontends.python import ambient

CALLS: dict[str, Any] = UFUNCS | creation.CALLS | functions.CALLS

_OPERATORS = """add:add sub:subtract mul:multiply truediv:divide floordiv:floor_divide mod:remainder
    pow:power lshift:left_shift rshift:right_shift and:bitwise_and or:bitwise_or xor:bitwise_xor
    matmul:matmul divmod:divmod"""
_COMPARISONS = "lt:less le:less_equal gt:greater ge:greater_equal eq:equal ne:not_equal"
_UNARY = "neg:negative pos:positive abs:absolute invert:invert"
_AS_FUNCTIONS = """all any argmax argmin argsort cumprod cumsum diagonal dot max mean min nonzero
    prod ptp put ravel repeat round searchsorted squeeze std sum swapaxes take trace var"""


def _pairs(listed: str) -> list[tuple[str, Any]]:
    return [(each.split(":")[0], CALLS[each.split(":")[1]]) for each in listed.split()]


def _is_operand(value: Any) -> bool:
    """numpy's array is one, so that the ufunc can refuse it by name."""
    return isinstance(value, (ndarray, np.ndarray, *NUMBERS)) or foreign.is_cuda_array(value)


def _operators(name: str, function: Any) -> dict[str, Callable[..., Any]]:
    found = {
        f"__{name}__": lambda a, b: function(a, b) if _is_operand(b) else NotImplemented,
        f"__r{name}__": lambda a, b: function(b, a) if _is_operand(b) else NotImplemented,
    }
    in_place = {f"__i{name}__": lambda a, b: function(a, b, a)}
    return found if name in ("matmul", "divmod") else found | in_place


def _comparison(name: str, function: Any) -> Callable[..., Any]:
    def compare(array: ndarray, other: Any) -> Any:
        if other is None and name in ("eq", "ne"):
            return creation.full(array.shape, name == "ne")
        other = other.item() if isinstance(other, np.ndarray) and not other.ndim else other
        return function(array, other) if _is_operand(other) else NotImplemented

    return compare


def _array_ufunc(_: ndarray, ufunc: np.ufunc, method: str, *given: Any, **named: Any) -> Any:
    if ufunc.__name__ not in CALLS:
        raise ambient.not_modelled(f"the ufunc {ufunc.__name__} on a CuPy array")
    if "out" in named and len(named["out"]) == 1:
        (named["out"],) = named["out"]
    if ufunc.__name__ in (each.split(":")[1] for each in _COMPARISONS.split()):
        given = tuple(a.item() if isinstance(a, np.ndarray) and not a.ndim else a for a in given)
    return getattr(CALLS[ufunc.__name__], method)(*given, **named)


def _array_function(_: ndarray, function: Any, types: Any, given: Any, named: Any) -> Any:
    module, name = function.__module__.replace("numpy", "cupy", 1), function.__name__
    if ours := {"cupy": CALLS, "cupy.linalg": functions.LINALG}.get(module, {}).get(name):
        return ours(*given, **named)
    if module in surface.MODULES and surface.has(module, name):
        raise ambient.not_modelled(f"{module}.{name}")
    return NotImplemented


def _sizes(given: tuple[Any, ...]) -> Any:
    return given[0] if len(given) == 1 else given


def _reshape(array: ndarray, *shape: Any, **named: Any) -> Any:
    return CALLS["reshape"](array, _sizes(shape), **named)


def _flatten(array: ndarray, order: Any = "C") -> Any:
    call = marks.Call(np.ndarray.flatten, (array, order), {})
    return work.compute("cupy.flatten", call, marks.moved)


def _sort(array: ndarray, axis: int = -1, kind: Any = None) -> None:
    creation.assign("cupy.sort", array, CALLS["sort"](array, axis, kind))


def _part(name: str) -> property:
    return property(CALLS[name], lambda a, value: indexing.setitem(CALLS[name](a), ..., value))


_METHODS: dict[str, Any] = {
    "__getitem__": indexing.getitem,
    "__setitem__": indexing.setitem,
    "__array_ufunc__": _array_ufunc,
    "__array_function__": _array_function,
    "__copy__": lambda a: a.copy(),
    "__deepcopy__": lambda a, _: a.copy(),
    "astype": creation.astype,
    "clip": lambda a, min=None, max=None, out=None: CALLS["clip"](a, min, max, out),
    "copy": lambda a, order="C": creation.astype(a, a.dtype, order),
    "fill": creation.fill,
    "flatten": _flatten,
    "reshape": _reshape,
    "sort": _sort,
    "transpose": lambda a, *axes: CALLS["transpose"](a, _sizes(axes) if axes else None),
    "view": lambda a, dtype=None: a._derived(a._items.view(dtype or a.dtype)),
    "T": property(CALLS["transpose"]),
    "mT": property(lambda a: a._derived(a._items.mT)),
    "real": _part("real"),
    "imag": _part("imag"),
    **dict.fromkeys(
        ("conj", "conjugate"), lambda a: CALLS["conj"](a) if a.dtype.kind == "c" else a
    ),
    **{name: CALLS[name] for name in _AS_FUNCTIONS.split()},
    **{f"__{name}__": functools.partialmethod(function) for name, function in _pairs(_UNARY)},
    **{f"__{name}__": _comparison(name, function) for name, function in _pairs(_COMPARISONS)},
}
for _pair in _pairs(_OPERATORS):
    _METHODS |= _operators(*_pair)
for _name, _method in _METHODS.items():
    setattr(ndarray, _name, _method)
