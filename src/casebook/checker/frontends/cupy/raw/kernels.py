"""`cupy.RawKernel` and `cupy.RawModule`. Their code is compiled when it is first needed."""

import operator
import os
from typing import Any

from casebook.checker import card
from casebook.checker.frontends.cupy.api import pointers, streams
from casebook.checker.frontends.cupy.api.names import CUDADriverError, Modelled
from casebook.checker.frontends.cupy.raw import arguments, compiler, launching, loading, origins
from casebook.checker.frontends.numba.api.kernels import malformed_sizes
from casebook.checker.frontends.ptx.module import Kernel
from casebook.checker.frontends.python import ambient, host_code
from casebook.checker.runtime.launch import NOT_COMPILED
from casebook.model.run import Dim3


class _Code:
    """What a kernel and a module are both made from."""

    def __init__(
        self,
        code: str | None,
        options: tuple[str, ...],
        backend: str,
        translate_cucomplex: bool,
        enable_cooperative_groups: bool,
        jitify: Any,
    ) -> None:
        if not isinstance(code, str | None) or not isinstance(options, tuple):
            raise TypeError("the code must be a str, and the options a tuple")
        self.code, self.options, self.backend = code, options, backend
        self.enable_cooperative_groups = enable_cooperative_groups
        self.file_path: str | None = None
        self.name_expressions: tuple[str, ...] | None = None
        self._lacking = "translate_cucomplex" if translate_cucomplex else "jitify" if jitify else ""
        self._stack = origins.callers()

    def _loaded(self) -> loading.Loaded:
        if self._lacking:
            raise ambient.not_modelled(f"CuPy's option {self._lacking}")
        if self.backend not in ("nvrtc", "nvcc"):
            raise ValueError(f"Invalid backend {self.backend}")
        if self.file_path is not None:
            return loading.load(loading.from_file(self.file_path), self._stack)
        expressions = self.name_expressions or ()
        source = compiler.Source(self.code or "", self.options, self.backend, expressions)
        return loading.load(source, self._stack)

    def _compile(self, name: str, log_stream: Any) -> None:
        loaded = self._loaded()
        if log_stream is not None:
            log_stream.write(loaded.compiled.log)
        if loaded.module is None:
            loading.refuse(loaded.refusal(name))


def _dimensions(extent: tuple[Any, ...]) -> Dim3:
    """CuPy raises a size of 0 to 1, and passes over a fourth axis."""
    x, y, z = (int(max(1, size)) for size in (*extent, 1, 1)[:3])
    return x, y, z


def _malformed(extent: Any, name: str) -> tuple[str, str] | None:
    if not isinstance(extent, tuple):
        return f"a {name} of type {type(extent).__name__}", "CuPy takes only a tuple, as in (n,)."
    return malformed_sizes([size for size in extent[:3] if size > 1], name)


class RawKernel(_Code, Modelled):
    preferred_shared_memory_carveout = -1

    def __init__(
        self,
        code: str,
        name: str,
        options: tuple[str, ...] = (),
        backend: str = "nvrtc",
        *,
        translate_cucomplex: bool = False,
        enable_cooperative_groups: bool = False,
        jitify: Any = None,
    ) -> None:
        settings = translate_cucomplex, enable_cooperative_groups, jitify
        super().__init__(code, options, backend, *settings)
        self.name = self.__name__ = name
        self._opt_in: int | None = None

    def __call__(
        self, grid: Any, block: Any, args: Any, *, shared_mem: int = 0, stream: Any = None
    ) -> None:
        with host_code.paused():
            with ambient.session().attempt(self.name):
                function = self._loaded().function(self.name)
            malformed = _malformed(grid, "grid") or _malformed(block, "block")
            request = launching.Request(
                ambient.caller_site(),
                streams.queue_of(stream),
                (0, 0, 0) if malformed else _dimensions(grid),
                (0, 0, 0) if malformed else _dimensions(block),
                operator.index(shared_mem),
                self.enable_cooperative_groups,
                self._opt_in,
            )
            given = [arguments.argument(each) for each in args]
            if function and not malformed:
                launching.run(function, request, given)
            else:
                launching.skip(self.name, request, given, NOT_COMPILED, malformed)

    def compile(self, log_stream: Any = None) -> None:
        self._compile(self.name, log_stream)
        self._kernel()

    def _kernel(self) -> Kernel | None:
        function = self._loaded().function(self.name)
        return function.kernel if function else None

    @property
    def max_threads_per_block(self) -> int:
        return ((kernel := self._kernel()) and kernel.most_threads) or card.MOST_THREADS

    @property
    def shared_size_bytes(self) -> int:
        return kernel.static_shared_bytes if (kernel := self._kernel()) else 0

    @property
    def max_dynamic_shared_size_bytes(self) -> int:
        usual = card.USUAL_SHARED_BYTES - self.shared_size_bytes
        return usual if self._opt_in is None else self._opt_in

    @max_dynamic_shared_size_bytes.setter
    def max_dynamic_shared_size_bytes(self, size: int) -> None:
        if not 0 <= size <= (most := card.MOST_SHARED_BYTES - self.shared_size_bytes):
            raise CUDADriverError(f"CUDA_ERROR_INVALID_VALUE: the most is {most:,} bytes")
        self._opt_in = operator.index(size)


class RawModule(_Code, Modelled):
    def __init__(
        self,
        *,
        code: str | None = None,
        path: str | None = None,
        options: tuple[str, ...] = (),
        backend: str = "nvrtc",
        translate_cucomplex: bool = False,
        enable_cooperative_groups: bool = False,
        name_expressions: Any = None,
        jitify: Any = None,
    ) -> None:
        if (code is None) == (path is None):
            raise TypeError("Exactly one of `code` and `path` must be given.")
        if name_expressions is not None and (code is None or backend != "nvrtc"):
            raise ValueError("name_expressions need C++ code, and the backend nvrtc")
        settings = translate_cucomplex, enable_cooperative_groups, jitify
        super().__init__(code, options, backend, *settings)
        self.file_path = path and os.fspath(path)
        self.name_expressions = None if name_expressions is None else tuple(name_expressions)

    def compile(self, log_stream: Any = None) -> None:
        self._compile("the module", log_stream)

    def get_function(self, name: str) -> RawKernel:
        kernel = RawKernel("", name)
        vars(kernel).update(vars(self))
        kernel._kernel()
        return kernel

    def get_global(self, name: str) -> pointers.MemoryPointer:
        self.compile()
        if (module := self._loaded().module) is None:
            raise ambient.not_modelled("a variable of code that does not compile")
        if (allocation := module.variable(name)) is None:
            raise CUDADriverError(f"CUDA_ERROR_NOT_FOUND: the module has no variable {name}")
        return pointers.MemoryPointer(pointers.Memory(allocation), 0)
