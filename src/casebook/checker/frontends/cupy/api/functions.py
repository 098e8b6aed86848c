"""CuPy's other functions: numpy's of the same name, with CuPy's parameters and results.

One that is not listed here is not modelled.
"""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from casebook.checker.frontends.cupy import surface
from casebook.checker.frontends.cupy.api import creation, indexing, marks, work
from casebook.checker.frontends.cupy.api.arrays import adopted, from_host, ndarray
from casebook.checker.frontends.cupy.api.marks import Call, Rule
from casebook.checker.frontends.cupy.api.ufuncs import operand

# By the rule for which items of the result come from which of the arguments.
_COMPUTING: dict[Rule, str] = {
    marks.each: "angle around clip fix isclose isneginf isposinf nan_to_num round sinc",
    marks.moved: """array_split broadcast_to column_stack concat concatenate diag diagonal dstack
        expand_dims flip fliplr flipud hsplit hstack imag moveaxis pad ravel real repeat reshape
        roll rot90 split squeeze stack swapaxes take_along_axis tile transpose tril triu vsplit
        vstack""",
    marks.appended: "append",
    marks.reduced: """all amax amin any argmax argmin average count_nonzero max mean median min
        nanargmax nanargmin nanmax nanmean nanmin nanstd nansum nanvar prod ptp std sum var""",
    marks.along: "argsort sort",
    marks.running: "cumprod cumsum",
    marks.differenced: "diff",
    marks.multiplied: "convolve correlate dot inner kron matmul outer tensordot",
    marks.whole: """allclose array_equal atleast_1d atleast_2d atleast_3d cross
        digitize einsum interp isin lexsort meshgrid percentile quantile searchsorted trace
        unravel_index vdot""",
}
# The host waits for these, to learn how large the result is or whether the input is valid.
_WAITING = "argwhere bincount flatnonzero histogram nonzero unique"
# These make an array from what the host has.
_MAKING = """arange blackman diag_indices eye frombuffer fromfile fromiter hamming hanning identity
    indices linspace loadtxt logspace tri tril_indices triu_indices"""
# These read no items.
_ASKING = """can_cast iscomplexobj isrealobj isscalar may_share_memory ndim result_type shape
    shares_memory size"""
# Given numpy's array, these call its methods, and so give numpy's result.
_DELEGATING = """amax amin argsort clip diagonal flip fliplr flipud max mean min prod ravel repeat
    reshape rot90 sort squeeze std sum swapaxes trace transpose unravel_index var"""
# These copy numpy's arrays and lists to the device.
_CONVERTING = """allclose append around atleast_1d atleast_2d atleast_3d average cross diag diff
    dstack einsum hstack imag isclose linalg.norm real round tile tril triu unique
    vstack"""
# The rest refuse them, with a TypeError unless they are here.
_REFUSING: dict[type[Exception], str] = {
    AttributeError: "lexsort linalg.det ptp",
    NotImplementedError: "digitize interp searchsorted",
    ValueError: "histogram meshgrid nan_to_num pad roll",
    np.linalg.LinAlgError: "linalg.cholesky linalg.inv linalg.matrix_power linalg.solve",
}
_LINALG = "cholesky det inv matrix_power norm solve"
# Parameters that hold sizes and settings, and may be given from the host.
_SETTINGS = """axes axis bins constant_values destination dims indices_or_sections newshape
    pad_width q range repeats reps shape shift source"""


def _bound(name: str, given: tuple[Any, ...], named: dict[str, Any]) -> dict[str, Any]:
    """By CuPy's names for the parameters. They are not all numpy's, nor in numpy's order."""
    listed = surface.PARAMETERS[name].split()
    names = [each.removesuffix("=") for each in listed]
    if len(given) > len(names) or named.keys() - set(names[len(given) :]):
        raise TypeError(f"cupy.{name}() takes only these arguments: {', '.join(names)}")
    bound = dict(zip(names, given, strict=False)) | named
    if missing := [each for each in listed if not each.endswith("=") and each not in bound]:
        raise TypeError(f"cupy.{name}() is missing its argument {missing[0]!r}")
    return {each: bound[each] for each in names if each in bound}


def _on_device(name: str, parameter: str, value: Any) -> Any:
    value = marks.mapped(adopted, value)
    if parameter in _SETTINGS.split() and name != "digitize":
        return value
    is_list = isinstance(value, list | tuple) and next(marks.leaves(value, ndarray), None) is None
    if is_list or next(marks.leaves(value, np.ndarray), None) is not None:
        if name not in _CONVERTING.split() and (name, parameter) != ("take_along_axis", "indices"):
            error = next((e for e, names in _REFUSING.items() if name in names.split()), TypeError)
            error = AttributeError if is_list and name in _DELEGATING.split() else error
            error = TypeError if parameter == "fp" else error
            raise error(f"cupy.{name} needs CuPy's arrays, and got {type(value)}")
        is_several = name.endswith("stack")
        return list(map(creation.asarray, value)) if is_several else creation.asarray(value)
    return value


def _call(name: str, function: Any, given: tuple[Any, ...], named: dict[str, Any]) -> Call:
    if name not in surface.PARAMETERS:
        settings = name == "pad"  # all but its first argument
        arrays = [_on_device(name, "", each) for each in given[: 1 if settings else None]]
        return Call(function, (*arrays, *given[len(arrays) :]), dict(named))
    bound = {key: _on_device(name, key, each) for key, each in _bound(name, given, named).items()}
    required = [each for each in surface.PARAMETERS[name].split() if not each.endswith("=")]
    return Call(function, tuple(map(bound.pop, required)), bound)


def _stable(function: Any, a: np.ndarray, axis: Any = -1, kind: Any = None) -> np.ndarray:
    if kind not in (None, "stable") or not a.ndim:
        raise ValueError("CuPy sorts only stably, and only an array that has an axis")
    return function(a, axis, "stable")


def _as_array(function: Any, *given: Any, **named: Any) -> np.ndarray:
    return np.asarray(function(*given, **named))


def _position(function: Any, a: np.ndarray, dtype: Any = None, **named: Any) -> np.ndarray:
    return np.asarray(function(a, **named), dtype)


def _sinc(function: Any, x: Any) -> np.ndarray:
    return np.where((x == np.round(x)) & (x != 0), 0, function(x))


def _unravelled(function: Any, indices: np.ndarray, dims: Any, **named: Any) -> Any:
    return tuple(each.astype(indices.dtype) for each in function(indices, dims, **named))


def _solved(function: Any, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.asarray(function(a, b), order="F" if a.ndim == 2 else "K")


def _contracted(function: Any, *given: Any, **named: Any) -> np.ndarray:
    """By matrix products, as CuPy does it, so the result may be transposed."""
    return function(*given, **named | {"optimize": True})


_DIFFERENT: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("sort", "argsort"), _stable),
    **dict.fromkeys(("allclose", "array_equal", "count_nonzero"), _as_array),
    **dict.fromkeys(("argmax", "argmin", "nanargmax", "nanargmin"), _position),
    "sinc": _sinc,
    "unravel_index": _unravelled,
    "linalg.solve": _solved,
    "einsum": _contracted,
}


def _computing(name: str, rule: Rule, waits: bool = False) -> Callable[..., Any]:
    function = numpys = operator.attrgetter(name)(np)
    if name in _DIFFERENT:
        function = functools.partial(_DIFFERENT[name], numpys)

    def compute(*given: Any, **named: Any) -> Any:
        on_host = given and isinstance(given[0], np.ndarray | np.generic)
        if on_host and name in _DELEGATING.split():
            return (function if name == "unravel_index" else numpys)(*given, **named)
        call = _call(name, function, given, named)
        for array in call.arrays() if waits else ():
            work.steer_by(array)
        out = call.named.pop("out", None)
        if call.named.get("copy") is False and name == "nan_to_num":
            out, call.named["copy"] = call.given[0], True
        out, keeps_order = out if out is None else operand(out), name in ("einsum", "linalg.solve")
        return work.compute(f"cupy.{name}", call, rule, out, keeps_order)

    return compute


def _making(name: str) -> Callable[..., Any]:
    def number(value: Any) -> Any:
        return value._fetched()[()] if isinstance(value, ndarray) else value

    def make(*given: Any, **named: Any) -> Any:
        if name in surface.PARAMETERS:
            _bound(name, given, named)
        named = {key: number(value) for key, value in named.items()}
        made = getattr(np, name)(*map(number, given), **named)
        return marks.mapped(lambda a: from_host(a) if isinstance(a, np.ndarray) else float(a), made)

    return make


def _asking(name: str) -> Callable[..., Any]:
    return lambda *given, **named: Call(getattr(np, name), given, named).result()


def where(condition: Any, x: Any = None, y: Any = None) -> Any:
    if (x is None) != (y is None):
        raise ValueError("Must provide both 'x' and 'y' or neither.")
    if x is None:
        return CALLS["nonzero"](condition)
    call = Call(np.where, tuple(map(operand, (condition, x, y))), {})
    return work.compute("cupy.where", call, marks.chosen)


def copyto(dst: ndarray, src: Any, casting: Any = "same_kind", where: Any = None) -> None:
    if not isinstance(dst, ndarray):
        raise AttributeError("cupy.copyto needs CuPy's array as its target")
    if isinstance(src, np.ndarray) and src.size > 1:
        raise ValueError("cupy.copyto cannot copy from numpy's array. Use set()")
    source = creation.asarray(src, np.result_type(dst.dtype, marks.items_of(operand(src))))
    if not np.can_cast(getattr(src, "dtype", source.dtype), dst.dtype, casting):
        raise TypeError(f"Cannot cast {source.dtype} to {dst.dtype} in {casting} casting mode")
    if where is None:
        dst[...] = source
    else:
        mask, values = (CALLS["broadcast_to"](each, dst.shape) for each in (where, source))
        dst[mask] = values[mask]


def broadcast_arrays(*given: Any) -> list[Any]:
    """Each stays where it is."""
    shape = np.broadcast_shapes(*(each.shape for each in given))
    return [
        np.broadcast_to(a, shape) if isinstance(a, np.ndarray) else CALLS["broadcast_to"](a, shape)
        for a in given
    ]


def fill_diagonal(a: ndarray, val: Any, wrap: bool = False) -> None:
    np.fill_diagonal(mask := np.zeros(a.shape, bool), True, wrap)
    a[mask] = val


class Grid:
    """`mgrid` or `ogrid`."""

    def __init__(self, numpys: Any) -> None:
        self._numpys = numpys

    def __getitem__(self, index: Any) -> Any:
        return marks.mapped(from_host, self._numpys[index])


CALLS: dict[str, Any] = {
    **{name: _computing(name, rule) for rule, each in _COMPUTING.items() for name in each.split()},
    **{name: _computing(name, marks.whole, waits=True) for name in _WAITING.split()},
    **{name: _making(name) for name in _MAKING.split()},
    **{name: _asking(name) for name in _ASKING.split()},
    **{call.__name__: call for call in (where, copyto, fill_diagonal, indexing.take, indexing.put)},
    "broadcast_arrays": broadcast_arrays,
    "mgrid": Grid(np.mgrid),
    "ogrid": Grid(np.ogrid),
}
LINALG = {name: _computing(f"linalg.{name}", marks.whole) for name in _LINALG.split()}
LINALG["norm"] = _computing("linalg.norm", marks.normed)
