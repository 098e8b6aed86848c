"""Making arrays, and copying them on the device."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from casebook.checker.frontends.cupy.api import marks, streams, work
from casebook.checker.frontends.cupy.api.arrays import (
    adopted,
    began_in_c_order,
    from_host,
    ndarray,
    supported,
)
from casebook.checker.frontends.cupy.api.marks import Call
from casebook.checker.frontends.numba.api import locked
from casebook.checker.frontends.python import ambient
from casebook.checker.frontends.python.host_arrays import plain, touch


def empty(shape: Any, dtype: Any = float, order: Any = "C") -> ndarray:
    return ndarray(shape, dtype, order=order)


def empty_like(
    prototype: Any, dtype: Any = None, order: Any = "K", subok: Any = None, shape: Any = None
) -> ndarray:
    if subok is not None:
        raise TypeError("subok is not supported yet")
    dtype = supported(prototype.dtype if dtype is None else dtype)
    items = plain(marks.items_of(adopted(prototype)))
    like = np.empty_like(items, dtype, order.upper(), shape=shape)
    return ndarray(like.shape, dtype, strides=like.strides)


def assign(name: str, target: ndarray, source: ndarray) -> ndarray:
    """The source is broadcast and cast. CuPy copies it first if the two overlap."""
    flawed = work.flaws_of(Call(np.copy, (source,), {}), marks.each)
    values = np.broadcast_to(source._items, target.shape)
    return work.store(name, target, values, [(source, None)], flawed)


def fill(array: ndarray, value: Any) -> None:
    if not isinstance(value := adopted(value), ndarray):
        value = np.asarray(value, array.dtype)
    if value.shape:
        raise ValueError("only a scalar can fill an array. To copy numpy's array, use set()")
    if isinstance(value, ndarray):
        assign("cupy.fill", array, value)
    else:
        work.store("cupy.fill", array, value, [], work.Flawed())


def _filled(array: ndarray, value: Any) -> ndarray:
    if isinstance(value, ndarray):
        return assign("cupy.full", array, value)
    if np.ndim(value):
        raise AttributeError(f"cupy.full cannot fill an array with a {type(value).__name__}")
    return work.store("cupy.full", array, value, [], work.Flawed())


def full(shape: Any, fill_value: Any, dtype: Any = None, order: Any = "C") -> ndarray:
    dtype = np.asarray(marks.items_of(fill_value)).dtype if dtype is None else dtype
    return _filled(empty(shape, dtype, order), fill_value)


def full_like(a: Any, fill_value: Any, *given: Any, **named: Any) -> ndarray:
    return _filled(empty_like(a, *given, **named), fill_value)


def _constant(make: Callable[..., ndarray], name: str) -> Callable[..., ndarray]:
    def constant(*given: Any, **named: Any) -> ndarray:
        made = make(*given, **named)
        value = getattr(np, name)((), made.dtype)
        return work.store(f"cupy.{name}", made, value, [], work.Flawed())

    return constant


def astype(
    a: ndarray,
    dtype: Any,
    order: Any = "K",
    casting: Any = None,
    subok: Any = None,
    copy: Any = True,
) -> ndarray:
    if casting is not None or subok is not None:
        raise TypeError("casting and subok are not supported yet")
    order = (order or "K").upper()
    in_order = {"K": True, "A": a.flags.forc, "C": a.flags.c_contiguous, "F": a.flags.f_contiguous}
    if not copy and a.dtype == np.dtype(dtype) and in_order[order]:
        return a
    made = empty_like(a, np.dtype(dtype), order)
    made._copies_a_transpose = order in "KA" and began_in_c_order(a)
    return assign("cupy.copy", made, a)


def array(
    obj: Any,
    dtype: Any = None,
    copy: Any = True,
    order: Any = "K",
    subok: bool = False,
    ndmin: int = 0,
    *,
    blocking: bool = False,
) -> ndarray:
    if subok:
        raise NotImplementedError
    order = (order or "K").upper()
    if isinstance(obj := adopted(obj), ndarray):
        made = astype(obj, obj.dtype if dtype is None else dtype, order, copy=copy)
        if copy is False and made is not obj:
            raise ValueError("Unable to avoid copy while creating an array as requested.")
    elif _holds_only_arrays(obj):
        stacked = work.compute("cupy.array", Call(np.array, (obj,), {}), marks.moved)
        made = array(stacked, dtype, None, order)
    else:
        host = np.asarray(items := plain(obj), dtype)
        if host is not items:
            touch("read", obj)
        made = from_host(obj if host is items else host, order)
    if blocking:
        streams.wait_for()
    if ndmin > made.ndim:
        return made._derived(made._items[(None,) * (ndmin - made.ndim)])
    return made


def _holds_only_arrays(obj: Any) -> bool:
    return set(map(type, marks.leaves(obj, object))) == {ndarray}


def asarray(
    a: Any, dtype: Any = None, order: Any = None, *, copy: Any = None, blocking: bool = False
) -> ndarray:
    return array(a, dtype, copy, order, blocking=blocking)


def _contiguous(order: str, a: Any, dtype: Any = None) -> ndarray:
    if not isinstance(a, ndarray):
        raise TypeError(f"this needs a CuPy array, not a {type(a).__name__}")
    return array(a, dtype, None, order, ndmin=1)


def copy(a: Any, order: Any = "K") -> Any:
    return a.copy(order=order)


def asnumpy(
    a: Any, stream: Any = None, order: Any = "C", out: Any = None, *, blocking: bool = True
) -> np.ndarray:
    if isinstance(a := adopted(a), ndarray):
        return a.get(stream, order, out, blocking)
    if out is None:
        return np.asarray(a, order=order)
    out[...] = a
    return out


def from_dlpack(array: Any, **_: Any) -> ndarray:
    if not isinstance(array, ndarray):
        raise ambient.not_modelled("cupy.from_dlpack of another library's array")
    return array._derived(array._items)


def _pinned(clear: bool, shape: Any, dtype: Any = float, order: Any = "C") -> np.ndarray:
    made = locked.pinned_array(np.broadcast_shapes(shape), dtype, order=order)
    if clear:
        made[...] = 0
    return made


def _pinned_like(clear: bool, a: Any, dtype: Any = None) -> np.ndarray:
    return _pinned(clear, a.shape, dtype or a.dtype, "F" if a.flags.fnc else "C")


_PLAIN = (empty, empty_like, full, full_like, array, asarray, asnumpy, copy, from_dlpack)
CALLS: dict[str, Any] = {
    **{call.__name__: call for call in _PLAIN},
    **{name: _constant(empty, name) for name in ("zeros", "ones")},
    **{f"{name}_like": _constant(empty_like, name) for name in ("zeros", "ones")},
    "asanyarray": asarray,
    "astype": lambda x, dtype, copy=True: astype(x, dtype, copy=copy),
    "ascontiguousarray": functools.partial(_contiguous, "C"),
    "asfortranarray": functools.partial(_contiguous, "F"),
}
PINNED = {
    f"{name}{like}_pinned": functools.partial(make, name == "zeros")
    for name in ("empty", "zeros")
    for like, make in (("", _pinned), ("_like", _pinned_like))
}
