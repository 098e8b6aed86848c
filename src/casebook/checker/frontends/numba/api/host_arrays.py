"""A numpy array that tells its `HostMemory` when the program reads or writes it.

What goes through a raw buffer, such as `memoryview`, compiled code or `plain[:] = array`, is not
seen. A store of that sort is noticed later, by the bytes that it changed.
"""

import functools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from casebook.checker.frontends.numba.api import ambient
from casebook.checker.frontends.numba.api.host_memory import HostMemory

_READERS = (
    "argmax argmin argpartition argsort astype copy dot flatten nonzero round tobytes tofile "
    "tolist __bool__ __complex__ __contains__ __copy__ __deepcopy__ __float__ __int__ "
    "__reduce_ex__ __repr__ __str__"
)
_WRITERS = "fill partition sort"
# numpy's functions that read no items, or touch only some of them.
_UNSEEN = frozenset(
    """shape ndim size empty_like zeros_like ones_like full_like result_type can_cast common_type
    min_scalar_type may_share_memory shares_memory iscomplexobj isrealobj diag_indices_from
    tril_indices_from triu_indices_from take take_along_axis compress extract choose where select
    delete tril triu diag trace put put_along_axis putmask place fill_diagonal""".split()  # noqa: SIM905
)


class HostArray(np.ndarray):
    memory: HostMemory | None

    def __array_finalize__(self, parent: Any) -> None:
        self.memory = getattr(parent, "memory", None)

    def __getitem__(self, index: Any) -> Any:
        found = super().__getitem__(index)
        if isinstance(found, np.ndarray) and np.may_share_memory(plain(found), plain(self)):
            return found
        if not isinstance(found, np.void):  # which is a view, and may be about to be written
            self._touch_part("read", index)
        return plain(found)

    def __setitem__(self, index: Any, value: Any) -> None:
        touch("read", value)
        self._touch_part("write", index)
        plain(self)[index] = plain(value)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        whole = method != "at" and options.get("where", True) is True
        if whole:
            touch("read", inputs)
        outputs = options.get("out", ())
        if whole:
            touch("write", outputs)
        else:
            _trust((inputs, outputs))
        result = getattr(ufunc, method)(*plain(inputs), **_plain_options(options))
        return outputs[0] if len(outputs) == 1 else result

    def __array_function__(self, function: Any, _: Any, given: Any, options: Any) -> Any:
        name = function.__name__
        if name == "copyto" and len(given) == 2 and "where" not in options:
            touch("read", given[1])
            touch("write", given[0])
        touch("write", options.get("out"))
        result = function(*plain(given), **_plain_options(options))
        if name in _UNSEEN or name == "copyto":
            return result
        if "out" in options and options["out"] is not None:
            touch("read", given)
            return options["out"]
        return _viewed_or_read(given, result)

    def _touch_part(self, operation: str, index: Any) -> None:
        if self.memory is None or self.memory.quiet:
            return
        items, parts = plain(self), plain(index if isinstance(index, tuple) else (index,))
        whole = isinstance(index, str) or any(part is ... for part in parts)
        chosen = items[plain(index) if whole else (*parts, ...)]
        if np.may_share_memory(chosen, items):
            self.memory.touch(operation, chosen)
        else:
            self.memory.touch(operation, items, parts)


def _watched_method(name: str, operation: str) -> Callable[..., Any]:
    def method(self: HostArray, *given: Any, **options: Any) -> Any:
        if operation == "write":
            touch(operation, self)
        result = getattr(plain(self), name)(*given, **options)
        return _viewed_or_read(self, result) if operation == "read" else result

    return method


for _names, _operation in ((_READERS, "read"), (_WRITERS, "write")):
    for _name in _names.split():
        setattr(HostArray, _name, _watched_method(_name, _operation))


def _arrays_in(value: Any) -> list[HostArray]:
    if type(value) in (list, tuple):
        return [array for item in value for array in _arrays_in(item)]
    return [value] if isinstance(value, HostArray) else []


def plain(value: Any) -> Any:
    """The same items, with nobody watching."""
    if type(value) in (list, tuple):
        return type(value)(map(plain, value))
    return np.ndarray.view(value, np.ndarray) if isinstance(value, HostArray) else value


def _plain_options(options: dict[str, Any]) -> dict[str, Any]:
    return {name: plain(value) for name, value in options.items()}


def touch(operation: str, value: Any) -> None:
    for array in _arrays_in(value):
        if array.memory:
            array.memory.touch(operation, plain(array))


def _trust(value: Any) -> None:
    """Some items are written, and there is no telling which."""
    for array in _arrays_in(value):
        if array.memory:
            array.memory.allocation.written = None


def _viewed_or_read(given: Any, result: Any, kind: type[HostArray] | None = None) -> Any:
    """A result that is a view stays watched. Any other was made by reading."""
    several = type(result) in (list, tuple)
    results = list(result) if several else [result]
    for array in _arrays_in(given):
        views = [
            at
            for at, each in enumerate(results)
            if isinstance(each, np.ndarray) and array.memory and array.memory.holds(each)
        ]
        for at in views:
            results[at] = results[at].view(kind or type(array))
            results[at].memory = array.memory
        if not views:
            touch("read", array)
    return type(result)(results) if several else results[0]


class _Converter:
    """Stands in for `np.array` or its like, which tell a subclass nothing. It equals the function
    that it wraps, so that a compiler still finds it in its tables."""

    def __init__(self, function: Any) -> None:
        functools.update_wrapper(self, function)
        self._function = function

    def __call__(self, *given: Any, **options: Any) -> Any:
        result = self._function(*given, **options)
        theirs = not ambient.is_ours(sys._getframe(1).f_code.co_filename)
        if theirs and given and _arrays_in(given[0]):
            return _viewed_or_read(given[0], result, HostArray)
        return result

    def __eq__(self, other: object) -> bool:
        return bool(self._function == getattr(other, "_function", other))

    def __hash__(self) -> int:
        return hash(self._function)


def watched(memory: HostMemory, like: Any, kind: type[HostArray] = HostArray) -> HostArray:
    """All of the memory, with the shape, the type and the strides of `like`."""
    for name in ("array", "asarray", "ascontiguousarray"):
        if not isinstance(function := getattr(np, name), _Converter):
            setattr(np, name, _Converter(function))
            ambient.session().cleanup.callback(setattr, np, name, function)
    array = kind(like.shape, like.dtype, np.asarray(memory), 0, like.strides)
    array.memory = memory
    return array
