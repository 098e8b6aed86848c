"""A numpy array that tells its `HostMemory` when the program reads or writes it.

What goes through a raw buffer, such as `memoryview`, compiled code or `plain[:] = array`, it cannot
see. `host_code` looks out for that.
"""

import functools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from casebook.checker.frontends.python import ambient
from casebook.checker.runtime.host_memory import HostMemory
from casebook.checker.stops import Site

_READERS = (
    "argmax argmin argpartition argsort astype copy dot flatten nonzero round tobytes tofile "
    "tolist __bool__ __complex__ __contains__ __copy__ __deepcopy__ __float__ __int__ "
    "__reduce_ex__ __repr__ __str__"
)
_WRITERS = "fill partition sort"
# Methods that go through a ufunc, and those of a managed array.
_OTHERS = "all any clip max mean min prod std sum var copy_to_host copy_to_device"
SEEN_METHODS = frozenset(f"{_READERS} {_WRITERS} {_OTHERS}".split())
# numpy's functions that read no items.
SHAPE_ONLY = frozenset(
    """shape ndim size empty_like zeros_like ones_like full_like result_type can_cast common_type
    min_scalar_type may_share_memory shares_memory iscomplexobj isrealobj diag_indices_from
    tril_indices_from triu_indices_from""".split()  # noqa: SIM905
)
# Those that read some items, each with the position of the array.
_PICKERS = {
    **dict.fromkeys(("take", "take_along_axis", "delete", "tril", "triu", "diag"), 0),
    **dict.fromkeys(("compress", "extract"), 1),
}
# Those that write some items of their first argument, each with the position of the values.
_PLACERS = {
    **dict.fromkeys(("put", "put_along_axis", "putmask", "place"), 2),
    **dict.fromkeys(("copyto", "fill_diagonal"), 1),
}
_CHOOSERS = ("choose", "select", "trace", "where")
# Those whose result has the class of their first argument.
_KEEP_THE_CLASS = frozenset(
    """all any argmax argmin argsort around clip compress cumprod cumsum delete diff dot empty_like
    full_like max mean min nan_to_num ones_like partition prod ravel repeat reshape roll round sort
    std sum take tile unique var zeros_like""".split()  # noqa: SIM905
)


class HostArray(np.ndarray):
    memory: HostMemory | None

    def __array_finalize__(self, parent: Any) -> None:
        self.memory = getattr(parent, "memory", None)

    def __getitem__(self, index: Any) -> Any:
        found = super().__getitem__(index)
        if isinstance(found, np.ndarray) and np.may_share_memory(plain(found), plain(self)):
            return found
        touch("read", index)
        if not isinstance(found, np.void):  # which is a view, and may be about to be written
            self._touch_part("read", index)
        return self._derived(plain(found))

    def __setitem__(self, index: Any, value: Any) -> None:
        touch("read", value)
        self._touch_part("write", index)
        plain(self)[index] = plain(value)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        outputs, mask = options.get("out", ()), options.get("where", True)
        if method == "at":
            for array in _arrays_in(inputs[0]):
                array._touch_part("write", inputs[1])
            touch("read", inputs[1:])
        else:
            touch("read", inputs, mask)
            touch("read", mask)
            touch("write", outputs, mask if method == "__call__" else True)
        result = getattr(ufunc, method)(*plain(inputs), **_plain_options(options))
        if outputs or not options.get("subok", True):
            return outputs[0] if len(outputs) == 1 else result
        return _derived_from(inputs, result)

    def __array_function__(self, function: Any, _: Any, given: Any, options: Any) -> Any:
        name, out = function.__name__, options.get("out")
        touch("write", out)
        result = function(*plain(given), **_plain_options(options))
        if name in _PICKERS or name in _PLACERS or name in _CHOOSERS:
            _touch_some(function, given, options)
        elif out is not None:
            touch("read", given)
        elif name not in SHAPE_ONLY:
            result = _viewed_or_read([given, list(options.values())], result)
        if name in _KEEP_THE_CLASS and options.get("subok", True):
            result = _derived_from(given[:1], result)
        return result if out is None else out

    def _derived(self, result: Any) -> Any:
        """A new array that numpy would give this one's class."""
        return result

    def _touch_part(self, verb: str, index: Any) -> None:
        if self.memory and not self.memory.quiet:
            touch_part(self.memory, ambient.caller_site(), verb, plain(self), index)


def touch_part(memory: HostMemory, site: Site, verb: str, items: np.ndarray, index: Any) -> None:
    parts = plain(index if isinstance(index, tuple) else (index,))
    whole = isinstance(index, str) or any(part is ... for part in parts)
    chosen = items[plain(index) if whole else (*parts, ...)]
    if np.may_share_memory(chosen, items):
        memory.touch(site, verb, chosen)
    else:
        memory.touch(site, verb, items, parts)


def _touch_some(function: Any, given: Any, options: dict[str, Any]) -> None:
    """To learn which items the function touches, it is run again on their numbers, or on marks."""
    name, again = function.__name__, plain(list(given))
    options = _plain_options({key: value for key, value in options.items() if key != "out"})
    if name == "where":
        touch("read", given[0])
        for array, is_chosen in zip(given[1:], (True, False), strict=False):
            touch("read", array, np.asarray(again[0], bool) == is_chosen)
    elif name in _PICKERS and len(given) > (at := _PICKERS[name]):
        touch("read", given[:at] + given[at + 1 :])
        if isinstance(array := given[at], HostArray):
            again[at] = np.arange(1, array.size + 1).reshape(array.shape)
            touch("read", array, np.isin(again[at], function(*again, **options)))
    elif name in _PLACERS and len(given) > (at := _PLACERS[name]):
        touch("read", given[1:], options.get("where", True))
        if isinstance(array := given[0], HostArray):
            again[0], again[at] = np.zeros(array.shape, bool), True
            function(*again, **options)
            touch("write", array, again[0])
    else:
        for array in _arrays_in([given, list(options.values())]):
            if array.memory:
                verb = "write" if name in _PLACERS else "read"
                array.memory.may_touch(ambient.caller_site(), verb, plain(array))


def sees_function(function: Any) -> bool:
    """Whether this function of numpy's tells a HostArray that it is called."""
    return isinstance(function, np.ufunc | type(np.sum) | _Converter)


def _watched_method(name: str, verb: str) -> Callable[..., Any]:
    def method(self: HostArray, *given: Any, **options: Any) -> Any:
        if verb == "write":
            touch(verb, self)
        result = getattr(plain(self), name)(*given, **options)
        if verb == "read":
            result = _viewed_or_read(self, result)
        return result if name == "nonzero" else self._derived(result)

    return method


for _names, _verb in ((_READERS, "read"), (_WRITERS, "write")):
    for _name in _names.split():
        setattr(HostArray, _name, _watched_method(_name, _verb))


def _arrays_in(value: Any) -> list[HostArray]:
    if type(value) in (list, tuple):
        return [array for item in value for array in _arrays_in(item)]
    return [value] if isinstance(value, HostArray) else []


def _derived_from(given: Any, result: Any) -> Any:
    if type(result) is tuple:
        return tuple(_derived_from(given, each) for each in result)
    for array in _arrays_in(given):
        result = array._derived(result)
    return result


def plain(value: Any) -> Any:
    """The same items, with nobody watching."""
    if type(value) in (list, tuple):
        return type(value)(map(plain, value))
    return np.ndarray.view(value, np.ndarray) if isinstance(value, HostArray) else value


def _plain_options(options: dict[str, Any]) -> dict[str, Any]:
    return {name: plain(value) for name, value in options.items()}


def touch(verb: str, value: Any, mask: Any = True) -> None:
    for array in _arrays_in(value):
        if not array.memory or array.memory.quiet:
            continue
        items, chosen = plain(array), None
        if mask is not True:
            items, chosen = np.broadcast_arrays(items, np.asarray(plain(mask), bool))
        array.memory.touch(ambient.caller_site(), verb, items, chosen)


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
