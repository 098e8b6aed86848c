"""`cuda.jit`."""

import contextlib
import functools
import linecache
import numbers
import operator
import os
import sys
from collections.abc import Callable, Hashable, Sequence
from math import prod
from types import FunctionType, SimpleNamespace
from typing import Any

from casebook.checker import card
from casebook.checker.checks.launches import static_shared_bytes
from casebook.checker.events import Refused, Terms
from casebook.checker.frontends.numba.api import foreign, streams, unmodelled
from casebook.checker.frontends.numba.api.arguments import Arguments, parsed_signature
from casebook.checker.frontends.numba.api.environments import environment
from casebook.checker.frontends.numba.compiler import prelude, signatures
from casebook.checker.frontends.numba.compiler.builder import Refusal
from casebook.checker.frontends.numba.compiler.host import Jitted, Signature
from casebook.checker.frontends.numba.compiler.kernel import compile_kernel
from casebook.checker.frontends.python import ambient, host_code
from casebook.checker.frontends.python.unmodelled import Unmodelled
from casebook.checker.ir.program import Program
from casebook.checker.runtime import launch
from casebook.checker.stops import NotModelled
from casebook.model.run import Dim3, Launch

_OPTIONS = {
    *("cache", "debug", "device", "fastmath", "forceinline", "inline", "launch_bounds"),
    *("lineinfo", "lto", "max_registers", "opt", "shared_memory_carveout"),
}


def jit(func_or_sig: Any = None, device: bool = False, **options: Any) -> Any:
    return decorated(Kernel, func_or_sig, device, **options)


def decorated(
    make: Callable[..., Any], func_or_sig: Any = None, device: bool = False, **options: Any
) -> Any:
    _require_carveout(options.get("shared_memory_carveout"))
    for name in options.keys() - _OPTIONS:
        if options[name]:
            unchecked = Unmodelled(f"cuda.jit({name}=...)")
            return unchecked if isinstance(func_or_sig, FunctionType) else _ignoring(unchecked)
    if callable(func_or_sig) and not hasattr(func_or_sig, "return_type"):
        return make(func_or_sig, [], device, options)
    given = func_or_sig if isinstance(func_or_sig, list) else [func_or_sig] if func_or_sig else []
    declared = [parsed_signature(signature) for signature in given]
    return lambda function: make(function, declared, device, options)


def _require_carveout(carveout: Any) -> None:
    """It is a hint of how much of the cache to use as shared memory, and changes no result."""
    if not isinstance(carveout, str | int | None):
        raise TypeError(f"shared_memory_carveout must be str or int, got {type(carveout).__name__}")
    named = str(carveout).lower() in ("none", "default", "maxl1", "maxshared")
    if not named and carveout not in range(-1, 101):
        raise ValueError('a carveout is -1 to 100, "default", "MaxL1" or "MaxShared"')


def _dimensions(extent: Any) -> Dim3:
    if type(extent) is int:
        return extent, 1, 1
    sizes = extent if isinstance(extent, tuple | list) else [extent]
    x, y, z = map(operator.index, [*sizes, 1, 1, 1][:3])
    return x, y, z


def malformed_sizes(extent: Any, name: str) -> tuple[str, str] | None:
    """Sizes that numba would raise for."""
    sizes = list(extent) if isinstance(extent, tuple | list) else [extent]
    if len(sizes) > 3:
        return f"a {name} of {len(sizes)} axes; the most is 3", "Fold two axes into one."
    for size in (each for each in sizes if not isinstance(each, numbers.Integral)):
        if not isinstance(size, numbers.Real):
            return f"a {type(size).__name__} as the size of its {name}", "Give a tuple of integers."
        return (
            f"{size} as a size of its {name}, which is a float and not an integer",
            "`/` and `np.ceil` give floats. To divide and round up, write `(n + size - 1) // size` "
            "or `math.ceil(n / size)`.",
        )
    return None


def _ignoring(result: Any) -> Callable[[Any], Any]:
    return lambda _: result


class Kernel(Jitted, unmodelled.Modelled):
    """A kernel or a device function; numba lets either be called from a kernel."""

    copies_in_its_stream = True  # a host array, or else in the default stream

    def __init__(
        self, function: Any, declared: Sequence[Signature], device: bool, options: dict[str, Any]
    ) -> None:
        function = getattr(function, "py_func", function)
        if not isinstance(function, FunctionType):
            raise TypeError(f"cuda.jit needs a function, not {function!r}")
        functools.update_wrapper(self, function)
        super().__init__(function, declared, options.get("inline") in ("always", True))
        self._recipe = function, declared, device, options
        self._debug = bool(options.get("debug"))
        bounds = options.get("launch_bounds")
        self._bound = bounds[0] if isinstance(bounds, tuple | list) else bounds
        self._compiled: dict[Hashable, Program | Refused] = {}
        # numba compiles a signature at once. What we cannot model matters only if it is launched.
        for signature in () if device else declared:
            if None not in signature.arguments:
                with contextlib.suppress(NotModelled):
                    self.program_for(signature.arguments)

    def __reduce__(self) -> Any:
        """For a pool's worker. As a decorator, it has taken its function's place in the module."""
        function, found = self.py_func, sys.modules.get(self.py_func.__module__)
        for name in function.__qualname__.split("."):
            found = getattr(found, name, None)
        if found is self and function.__module__ != "__main__":
            return function.__qualname__
        # joblib's workers do not import the program, and are sent its functions whole.
        if found is self:
            function.__qualname__ += ".py_func"  # where plain pickle will look for it
        file = function.__code__.co_filename
        return _rebuilt, (type(self), self._recipe, file, linecache.getlines(file))

    def __call__(self, *_: Any) -> None:
        raise ValueError(
            f"{self.py_func.__name__} needs a launch configuration: kernel[grid, block]"
        )

    def __getitem__(self, configuration: Any) -> Callable[..., None]:
        if not isinstance(configuration, tuple) or not 2 <= len(configuration) <= 4:
            raise ValueError("must specify at least the griddim and blockdim")
        return self.configure(*configuration)

    def configure(
        self, griddim: Any, blockdim: Any, stream: Any = 0, sharedmem: int = 0
    ) -> Callable[..., None]:
        malformed = None
        if type(griddim) is not int or type(blockdim) is not int:
            malformed = malformed_sizes(griddim, "grid") or malformed_sizes(blockdim, "block")
        grid, block = map(_dimensions, (0, 0) if malformed else (griddim, blockdim))
        request = launch.described(self.py_func.__name__, grid, block, int(sharedmem))
        terms = Terms(self._bound, malformed=malformed)
        return functools.partial(self._launch, request, terms, stream)

    def forall(
        self, ntasks: int, tpb: int = 0, stream: Any = 0, sharedmem: int = 0
    ) -> Callable[..., None]:
        if ntasks < 0:
            raise ValueError(f"Can't create ForAll with negative task count: {ntasks}")
        # numba takes the most that the kernel allows. One that needs many registers allows fewer.
        threads = tpb or min(self._bound or card.MOST_THREADS, card.MOST_THREADS)
        return (
            self.configure(-(-ntasks // threads), threads, stream, sharedmem)
            if ntasks
            else lambda *_: None
        )

    def specialize(self, *_: Any) -> "Kernel":
        return self

    @property
    def signatures(self) -> list[Hashable]:
        """Keys for `overloads`. They are in the checker's types, not numba's."""
        return list(self._compiled)

    @property
    def overloads(self) -> Any:
        """Programs ask an overload how large a cooperative grid may be."""
        return _AnySignature(
            {(): SimpleNamespace(max_cooperative_grid_blocks=self._cooperative_blocks)}
        )

    def _cooperative_blocks(self, blockdim: Any, dynsmemsize: int = 0) -> int:
        programs = [each for each in self._compiled.values() if isinstance(each, Program)]
        static = max(map(static_shared_bytes, programs), default=0)
        return card.resident_blocks(prod(_dimensions(blockdim)), static + dynsmemsize)

    @host_code.paused()
    def _launch(self, request: Launch, terms: Terms, stream: Any, *given: Any) -> None:
        code, arguments = self.py_func.__code__, Arguments(stream, self.copies_in_its_stream)
        names = code.co_varnames[: code.co_argcount]
        if len(given) > len(names):
            names += tuple(f"args[{n}]" for n in range(len(given)))
        types = tuple(map(arguments.add, foreign.adopted_together(given, arguments.queue), names))
        signature = signatures.best(self.declared, types) if self.declared else None
        if self.declared and signature is None:
            raise TypeError(f"the arguments match no signature of {self.py_func.__name__}")
        if signature and None not in signature.arguments:
            arguments.cast_to(signature.arguments)
            types = signature.arguments
        with ambient.session().attempt(request.kernel):
            try:
                program = self.program_for(types)
            except NotModelled as stop:
                raise ambient.stopping(stop) from None
            for captured in program.captured if program else ():
                arguments.capture(*captured)
            if not arguments.queue.blocking:
                foreign.doubt_order(arguments.arrays.values())
            place = ambient.session(), ambient.caller_site(), arguments.queue
            passed = launch.Arguments(arguments.values, arguments.arrays)
            if launch.launch(*place, request, program, passed, terms):
                arguments.copy_back()
        if self._debug:
            streams.wait_for(0)  # numba fetches the error code, by a plain copy

    def program_for(self, types: tuple[Hashable, ...]) -> Program | None:
        """None, with a finding, if numba-cuda would refuse it."""
        session = ambient.session()
        if (found := self._compiled.get(types)) is None:
            environment().may_allocate = _runtime_is_on()
            ours = self.py_func.__module__ == prelude.__name__
            try:
                self._compiled[types] = compile_kernel(
                    self.py_func,
                    types,
                    environment(),
                    debug=self._debug,
                    blamed=ambient.caller_site() if ours else None,
                    builder=self.builder,
                )
            except Refusal as refusal:
                self._compiled[types] = Refused(
                    self.py_func.__name__, str(refusal), refusal.advice, refusal.sites
                )
            found = self._compiled[types]
        if isinstance(found, Refused):
            session.files.update(site.file for site in found.sites)
            session.events.emit(found)
            return None
        session.files |= found.files
        return found


def _rebuilt(kind: type[Kernel], recipe: tuple[Any, ...], file: str, lines: list[str]) -> Kernel:
    """The source comes too, since a notebook's cell is in no file."""
    if lines and linecache.getlines(file) != lines:
        linecache.cache[file] = (0, None, lines, file)
    recipe[0].__code__ = recipe[0].__code__.replace(co_filename=file)
    return kind(*recipe)


class _AnySignature(dict[Any, Any]):
    def __missing__(self, key: Any) -> Any:
        return next(iter(self.values()))


def _runtime_is_on() -> bool:
    configured = getattr(sys.modules["numba"].config, "CUDA_ENABLE_NRT", False)
    return bool(configured or os.environ.get("NUMBA_CUDA_ENABLE_NRT", "0") != "0")
