"""What is modelled of each of CuPy's modules."""

import functools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from casebook.checker.frontends.cupy import surface
from casebook.checker.frontends.cupy.api import (
    creation,
    functions,
    methods,
    names,
    pointers,
    profiler,
    random,
    streams,
    ufuncs,
)
from casebook.checker.frontends.cupy.api.arrays import ndarray
from casebook.checker.frontends.cupy.raw.kernels import RawKernel, RawModule
from casebook.checker.frontends.numba.api import host
from casebook.checker.frontends.python import unmodelled

_CUDA_VERSION = 13000
_ASSERTS = "allclose array_almost_equal array_equal array_less"


def _by_name(*members: Any) -> dict[str, Any]:
    return {each.__name__: each for each in members}


def _get_array_module(*given: Any) -> Any:
    return sys.modules["cupy"] if any(isinstance(each, ndarray) for each in given) else np


def _on_the_host(name: str) -> Callable[..., None]:
    def compare(actual: Any, desired: Any, *given: Any, **named: Any) -> None:
        arrays = map(creation.asnumpy, (actual, desired))
        getattr(np.testing, name)(*arrays, *given, **named)

    return compare


def _declared(feature: str) -> Callable[..., Any]:
    """Often made on import. It matters only if it is called."""
    return lambda *_, **__: unmodelled.Unmodelled(feature)


def _stream_synchronize(ptr: int) -> None:
    streams.wait_for(streams.ExternalStream(ptr))


_STREAMS = _by_name(streams.Stream, streams.ExternalStream, streams.Event)
_STREAMS |= _by_name(streams.get_current_stream, streams.get_elapsed_time)
_MEMORY = _by_name(pointers.MemoryPointer, pointers.UnownedMemory, pointers.MemoryPool)
_MEMORY |= _by_name(pointers.alloc, pointers.set_allocator)
_PINNED = _by_name(pointers.alloc_pinned_memory, pointers.PinnedMemoryPool)
_PINNED["set_pinned_memory_allocator"] = pointers.require_known
_DEVICE = {"Device": pointers.Device, "get_device_id": lambda: 0}
_RUNTIME = {
    "CUDARuntimeError": names.CUDARuntimeError,
    "deviceSynchronize": pointers.MemoryPointer.device.synchronize,
    "streamSynchronize": _stream_synchronize,
    "getDevice": lambda: 0,
    "setDevice": pointers.Device,
    "getDeviceCount": lambda: 1,
    "getDeviceProperties": pointers.device_properties,
    "memGetInfo": lambda: pointers.Device.mem_info,
    **dict.fromkeys(("runtimeGetVersion", "driverGetVersion"), lambda: _CUDA_VERSION),
    **dict.fromkeys(("profilerStart", "profilerStop"), host.nothing),
    "is_hip": False,
}

MODULES: dict[str, dict[str, Any]] = {
    "cupy": {
        **{name: vars(np)[name] for name in surface.NUMPYS if name in vars(np)},
        **methods.CALLS,
        **_by_name(ndarray, ufuncs.ufunc, RawKernel, RawModule),
        **{name: _declared(f"cupy.{name}") for name in ("ElementwiseKernel", "ReductionKernel")},
        "fuse": lambda function=None, **_: unmodelled.declaration("cupy.fuse")(function),
        "memoize": lambda for_each_device=False: functools.cache,
        "is_available": lambda: True,
        "get_array_module": _get_array_module,
        "get_default_memory_pool": pointers.MemoryPool,
        "get_default_pinned_memory_pool": pointers.PinnedMemoryPool,
        "__version__": surface.VERSION,
    },
    "cupy.cuda": _STREAMS | _MEMORY | _PINNED | _DEVICE | {"is_available": lambda: True},
    "cupy.cuda.compiler": _by_name(names.CompileException),
    "cupy.cuda.device": _DEVICE,
    "cupy.cuda.driver": _by_name(names.CUDADriverError),
    "cupy.cuda.memory": _MEMORY | _by_name(names.OutOfMemoryError),
    "cupy.cuda.nvtx": dict.fromkeys(("Mark", "RangePush", "RangePop"), host.nothing),
    "cupy.cuda.pinned_memory": _PINNED,
    "cupy.cuda.runtime": _RUNTIME,
    "cupy.cuda.stream": _STREAMS,
    "cupy.linalg": functions.LINALG | {"LinAlgError": np.linalg.LinAlgError},
    "cupy.random": random.CALLS,
    "cupy.testing": {f"assert_{n}": _on_the_host(f"assert_{n}") for n in _ASSERTS.split()},
    "cupy_backends.cuda.api.driver": _by_name(names.CUDADriverError),
    "cupy_backends.cuda.api.runtime": _RUNTIME,
    "cupyx": creation.PINNED | {"scatter_add": ufuncs.UFUNCS["add"].at},
    "cupyx.jit": {"rawkernel": lambda **_: _declared("cupyx.jit.rawkernel")},
    "cupyx.profiler": dict.fromkeys(("time_range", "profile"), host.no_context)
    | _by_name(profiler.benchmark),
}
