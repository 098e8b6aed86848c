"""`@vectorize` and `@guvectorize` for the cuda target: a kernel with a thread for each item."""

import contextlib
import linecache
import re
import sys
from collections import ChainMap
from collections.abc import Callable, Iterator, Sequence
from math import prod
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from casebook.checker.events import CopiedOneWay
from casebook.checker.frontends.numba.api import arrays, foreign
from casebook.checker.frontends.numba.api.arguments import parsed_signature
from casebook.checker.frontends.numba.api.arrays import DeviceNDArray
from casebook.checker.frontends.numba.api.kernels import Kernel
from casebook.checker.frontends.numba.compiler import prelude
from casebook.checker.frontends.numba.compiler.host import Signature
from casebook.checker.frontends.numba.compiler.values import ArrayType
from casebook.checker.frontends.python import ambient
from casebook.checker.frontends.python.unmodelled import Unmodelled, declaration

Shape = tuple[int, ...]

_KERNEL = """\
def kernel({names}):
    __i = __cuda.grid(1)
    if __i < len({last}):
        {body}
"""
_DIMENSIONS = r"\(((?:\w+,?)*)\)"
_INPUT = (
    "A gufunc copies an input from the host to the device, and does not copy it back. Make the "
    "result an output, or pass a device array and copy that back."
)
_OUTPUT = (
    "An output that is on the host is not copied to the device: the gufunc writes to new memory, "
    "all of which is copied back. To start from its old values, pass a device array."
)


class _Function:
    """Both the builder that numba's decorators expect, and what it builds."""

    def __init__(self, function: Any, *, targetoptions: Any = None, **options: Any) -> None:
        unknown = [name for name in targetoptions or () if name != "nopython"]
        if unknown := unknown + [name for name in ("cache", "writable_args") if options.get(name)]:
            raise TypeError(f"the cuda target does not support the option {unknown[0]!r}")
        self._function: FunctionType = getattr(function, "py_func", function)
        self.__name__ = self._function.__name__
        self._kernels: dict[tuple[np.dtype, ...], tuple[Sequence[Any], Kernel]] = {}

    def disable_compile(self) -> None:
        """Only the signatures that were added are ever compiled."""

    def build_ufunc(self) -> "_Function":
        return self

    def _kernel(self, signature: Signature, items: Sequence[str], returns: bool) -> Kernel:
        """`items` are the subscripts of the arguments. Its own lines are blamed on its caller."""
        code = self._function.__code__
        given = code.co_varnames[: code.co_argcount]
        names = [given[n] if n < len(given) else f"args{n}" for n in range(len(items))]
        body = f"__core({', '.join(map('{}[{}]'.format, names, items))})"
        if returns:
            names.append("result_" if "result" in names else "result")
            body = f"{names[-1]}[__i] = {body}"
        text = _KERNEL.format(names=", ".join(names), last=names[-1], body=body)
        file = f"{__file__} {hash(text)}"
        linecache.cache[file] = (len(text), None, text.splitlines(keepends=True), file)
        core = Kernel(self._function, [signature], True, {})
        scope: dict[str, Any] = {"__name__": prelude.__name__, "__cuda": prelude.cuda}
        scope["__core"] = core
        exec(compile(text, file, "exec"), scope)
        scope["kernel"].__name__ = self.__name__
        return Kernel(scope["kernel"], [], False, {})


class Vectorized(_Function):
    def add(self, sig: Any) -> None:
        signature = parsed_signature(sig)
        kernel = self._kernel(signature, ["__i"] * len(signature.arguments), returns=True)
        self._kernels[_dtypes(signature)] = [signature.result], kernel

    def __call__(self, *given: Any, out: Any = None, stream: Any = 0) -> Any:
        inputs: list[Any] = [
            v if isinstance(v, int | float | complex | np.number) else _array(v) for v in given
        ]
        dtypes = self._choose(inputs)
        (result,), kernel = self._kernels[dtypes]
        if result is None:
            raise ambient.not_modelled("@vectorize with a signature that has no result type")
        inputs = [
            np.array([value], dtype) if np.isscalar(value) else value
            for value, dtype in zip(inputs, dtypes, strict=True)
        ]
        shape = np.broadcast_shapes(*(value.shape for value in inputs))
        flat = [_flat(_on_device(value, stream), shape, stream) for value in inputs]
        out = foreign.adopted(out)
        if isinstance(out, DeviceNDArray):
            target = _flat(out, out.shape, stream)
        else:
            target = arrays.device_array((prod(shape),), result, stream=stream)
        kernel.forall(prod(shape), stream=stream)(*flat, target)
        if isinstance(out, DeviceNDArray) or (out is None and _any_on_device(inputs)):
            return target.reshape(shape)
        if out is None:
            return target.copy_to_host(stream=_waited(stream)).reshape(shape)
        return target.copy_to_host(out, stream=stream).reshape(shape)

    def reduce(self, arg: Any, stream: Any = 0) -> Any:
        """By halves, as numba-cuda does, and with the same harm to an array on the device."""
        if arg.ndim != 1 or not len(arg):
            raise TypeError("reduce needs an array of one dimension that is not empty")
        items, odd = _on_device(_array(arg), stream), []
        while len(items) > 1:
            half = len(items) // 2
            odd += [items[2 * half :]] if len(items) % 2 else []
            items = self(items[:half], items[half : 2 * half], out=items[:half], stream=stream)
        for last in reversed(odd):
            self(items, last, out=items, stream=stream)
        return items.copy_to_host(stream=_waited(stream))[0]

    def _choose(self, inputs: Sequence[Any]) -> tuple[np.dtype, ...]:
        """An array's type must be exact. A number is cast if its own type fits no signature."""
        for casting in (False, True):
            fitting = [
                dtypes
                for dtypes in self._kernels
                if len(dtypes) == len(inputs)
                and all(
                    (casting or np.asarray(v).dtype == d) if np.isscalar(v) else v.dtype == d
                    for v, d in zip(inputs, dtypes, strict=True)
                )
            ]
            if len(fitting) > 1:
                raise TypeError(f"the numbers fit several signatures of {self.__name__}")
            if fitting:
                return fitting[0]
        raise TypeError(f"No matching version of {self.__name__}: arrays need the exact types")


class Generalized(_Function):
    def __init__(self, function: Any, layout: str, **options: Any) -> None:
        super().__init__(function, **options)
        sides = "".join(layout.split()).partition("->")[::2]
        if not all(re.fullmatch(f"({_DIMENSIONS},?)*", side) for side in sides):
            raise ValueError(f"bad token in signature {layout!r}")
        self._inputs, self._outputs = (
            [re.findall(r"\w+", names) for names in re.findall(_DIMENSIONS, side)] for side in sides
        )
        if undefined := set().union(*self._outputs).difference(*self._inputs):
            raise NameError(f"undefined output symbols: {','.join(sorted(undefined))}")

    def add(self, sig: Any) -> None:
        signature, count = parsed_signature(sig), len(self._inputs)
        if signature.result is not None:
            raise TypeError("guvectorized functions cannot return values")
        items = [
            "__i : __i + 1" if isinstance(kind, ArrayType) and not names else "__i"
            for kind, names in zip(signature.arguments, self._inputs + self._outputs, strict=True)
        ]
        dtypes = _dtypes(signature)
        self._kernels[dtypes[:count]] = dtypes[count:], self._kernel(signature, items, False)

    def __call__(self, *given: Any, out: Any = None, stream: Any = 0) -> Any:
        count, results = len(self._inputs), len(self._outputs)
        if len(given) not in (count, count + results * (out is None)):
            raise TypeError(f"{self.__name__} takes {count} inputs and then {results} outputs")
        inputs = [_array(value) for value in given[:count]]
        outs = [foreign.adopted(value) for value in given[count:] or [out] * results]
        loop, sizes = self._shapes(inputs)
        dtypes = self._choose(inputs)
        kinds, kernel = self._kernels[dtypes]
        to_host = not _any_on_device([*inputs, *outs])
        rows, targets = [], []
        for value, dtype, names in zip(inputs, dtypes, self._inputs, strict=True):
            inner = tuple(sizes[name] for name in names)
            device = _on_device(value if value.dtype == dtype else value.astype(dtype), stream)
            if device is not value:
                ambient.session().events.emit(CopiedOneWay(device.allocation, _INPUT))
            once = device.size == prod(inner)
            shape = (prod(loop), *inner)
            rows.append(_broadcast(device, shape) if once else _reshaped(device, shape))
        for each, dtype, names in zip(outs, kinds, self._outputs, strict=True):
            inner = tuple(sizes[name] for name in names)
            if each is not None and each.shape != loop + inner:
                raise ValueError("output shape mismatch")
            fresh = each is None or to_host
            targets.append(
                arrays.device_array(loop + inner, dtype, stream=stream) if fresh else each
            )
            if fresh and each is not None:
                targets[-1].allocation.why_unwritten = _OUTPUT
            rows.append(_reshaped(targets[-1], (prod(loop), *inner)))
        kernel.forall(prod(loop), stream=stream)(*rows)
        if to_host:
            targets = [t.copy_to_host(o, stream=stream) for t, o in zip(targets, outs, strict=True)]
        return targets[0] if results == 1 else tuple(targets)

    def _shapes(self, inputs: Sequence[Any]) -> tuple[Shape, dict[str, int]]:
        """The shape that is looped over, and the size of each named dimension."""
        outer: list[Shape] = []
        sizes: dict[str, int] = {}
        for number, (value, names) in enumerate(zip(inputs, self._inputs, strict=True), 1):
            if (split := value.ndim - len(names)) < 0:
                raise ValueError(f"arg #{number}: insufficient inner dimension")
            outer.append(value.shape[:split])
            for name, size in zip(names, value.shape[split:], strict=True):
                if sizes.setdefault(name, size) != size:
                    raise ValueError(f"arg #{number}: {name} is {size}, and was {sizes[name]}")
        loop = max(outer, key=prod)
        for number, shape in enumerate(outer, 1):
            if shape not in (loop, (), (1,)):
                raise ValueError(f"arg #{number}: outer dimension mismatch")
        return loop, sizes

    def _choose(self, inputs: Sequence[Any]) -> tuple[np.dtype, ...]:
        given = tuple(value.dtype for value in inputs)
        if given in self._kernels:
            return given
        for dtypes in self._kernels:
            if all(map(np.can_cast, dtypes, given)):  # this way round, as in numba-cuda
                if _any_on_device([v for v, d in zip(inputs, dtypes, strict=True) if v.dtype != d]):
                    raise TypeError("a signature fits by casting, but a device array is never cast")
                return dtypes
        raise TypeError(f"no matching signature of {self.__name__}")


def _dtypes(signature: Signature) -> tuple[Any, ...]:
    return tuple(k.dtype if isinstance(k, ArrayType) else k for k in signature.arguments)


def _array(value: Any) -> Any:
    return foreign.as_cuda_array(value) if foreign.is_cuda_array(value) else np.asarray(value)


def _any_on_device(values: Sequence[Any]) -> bool:
    return any(isinstance(value, DeviceNDArray) for value in values)


def _on_device(value: Any, stream: Any) -> DeviceNDArray:
    if isinstance(value, DeviceNDArray):
        return value
    return arrays.to_device(np.array(value, order="C"), stream)


def _broadcast(array: DeviceNDArray, shape: Shape) -> DeviceNDArray:
    return array._derived(np.broadcast_to(array._items, shape))


def _reshaped(array: Any, shape: Shape) -> Any:
    return array if array.shape == shape else array._derived(array._items.reshape(shape)).bind(0)


def _flat(array: DeviceNDArray, shape: Shape, stream: Any) -> DeviceNDArray:
    whole = array if array.shape == shape else _broadcast(array, shape)
    try:
        return _reshaped(whole, (whole.size,))
    except NotImplementedError:  # numba-cuda goes by way of the host too
        return arrays.to_device(whole.copy_to_host(stream=_waited(stream)).ravel(), stream)


def _waited(stream: Any) -> Any:
    if stream:
        stream.synchronize()
    return 0


@contextlib.contextmanager
def registered(numba: ModuleType | None) -> Iterator[None]:
    """As the cuda target of the real numba's decorators, which would keep the first they saw."""
    with contextlib.ExitStack() as stack:
        for name, kind in (
            (("Vectorize", Vectorized), ("GUVectorize", Generalized)) if numba else ()
        ):
            theirs = getattr(sys.modules["numba.np.ufunc.decorators"], name)
            stack.callback(setattr, theirs, "target_registry", theirs.target_registry)
            theirs.target_registry = ChainMap({"cuda": kind}, theirs.target_registry)
        yield


def decorators(default_target: str) -> dict[str, Callable[..., Any]]:
    return {
        "vectorize": _decorator(Vectorized, default_target),
        "guvectorize": _decorator(Generalized, default_target),
    }


def _decorator(kind: Any, default_target: str) -> Callable[..., Any]:
    def decorate(signatures: Any = (), *layout: str, **options: Any) -> Any:
        if options.pop("target", default_target) != "cuda":
            feature = "a ufunc for the CPU, unless numba is installed"
            return Unmodelled(feature) if callable(signatures) else declaration(feature)
        known = {name: options.pop(name, None) for name in ("identity", "cache", "writable_args")}

        def build(function: Any) -> _Function:
            built = kind(function, *layout, targetoptions=options, **known)
            for signature in [signatures] if isinstance(signatures, str) else signatures:
                built.add(signature)
            return built

        return build

    return decorate
