"""The device and its context."""

import contextlib
from collections.abc import Iterator
from math import prod
from types import SimpleNamespace
from typing import Any, NamedTuple

from casebook.checker.checks import launches
from casebook.checker.frontends.numba.api import streams
from casebook.checker.frontends.numba.api.unmodelled import Modelled

MULTIPROCESSORS = 4  # few, so that a grid sized from it is quick to check
TOOLKIT = (12, 9)


def cooperative_blocks(blockdim: Any, dynsmemsize: int = 0) -> int:
    threads = prod(blockdim) if isinstance(blockdim, tuple) else blockdim
    return MULTIPROCESSORS * min(32, 2048 // int(threads))


def nothing(*_: Any, **__: Any) -> None:
    """For a call that only waits, or only tunes."""


@contextlib.contextmanager
def no_context(*_: Any, **__: Any) -> Iterator[None]:
    yield


class Device(Modelled):
    id = 0
    name = "casebook checker (CPU model)"
    compute_capability = (9, 0)
    WARP_SIZE = 32
    MULTIPROCESSOR_COUNT = MULTIPROCESSORS
    MAX_THREADS_PER_BLOCK = launches.MOST_THREADS
    MAX_THREADS_PER_MULTIPROCESSOR = 2048
    MAX_SHARED_MEMORY_PER_BLOCK = launches.MOST_SHARED_BYTES
    MAX_BLOCK_DIM_X, MAX_BLOCK_DIM_Y, MAX_BLOCK_DIM_Z = launches.LARGEST_BLOCK
    MAX_GRID_DIM_X, MAX_GRID_DIM_Y, MAX_GRID_DIM_Z = launches.LARGEST_GRID
    COOPERATIVE_LAUNCH = 1
    MAX_BLOCKS_PER_MULTIPROCESSOR = 32
    COMPUTE_CAPABILITY_MAJOR, COMPUTE_CAPABILITY_MINOR = compute_capability
    supports_float16 = True
    reset = streams.synchronize
    release_primary_context = __exit__ = nothing

    def get_primary_context(self) -> "Context":
        return CONTEXT

    def __int__(self) -> int:
        return self.id

    def __enter__(self) -> "Device":
        return self


class Devices(list[Device]):
    @property
    def current(self) -> Device:
        return self[0]


class MemoryInfo(NamedTuple):
    free: int
    total: int


class _NothingPending(list[None]):
    """Memory is freed as soon as it is dropped."""

    disable = no_context


class MemoryManager(Modelled):
    reset = streams.synchronize
    defer_cleanup = no_context
    deallocations = _NothingPending()

    def get_memory_info(self) -> MemoryInfo:
        return MemoryInfo(2**30, 2**30)


class Context(MemoryManager):
    memory_manager = MemoryManager()
    device = Device()
    synchronize = streams.synchronize
    push = pop = prepare_for_use = nothing
    get_default_stream = staticmethod(streams.CALLS["default_stream"])
    create_stream = staticmethod(streams.CALLS["stream"])
    create_external_stream = staticmethod(streams.external_stream)
    create_event = streams.Event


CONTEXT = Context()


def detect() -> bool:
    print(f"Found 1 device: {Device.name}")
    return True


CALLS: dict[str, Any] = {
    **streams.CALLS,
    **dict.fromkeys(("profile_start", "profile_stop", "cuda_error"), nothing),
    **dict.fromkeys(("defer_cleanup", "profiling"), no_context),
    **dict.fromkeys(("is_available", "is_supported_version", "is_float16_supported"), lambda: True),
    "get_current_device": lambda: Context.device,
    "select_device": lambda device_id: [Context.device][device_id],
    "current_context": lambda devnum=None: CONTEXT,
    "list_devices": lambda: Devices([Context.device]),
    "gpus": Devices([Context.device]),
    "detect": detect,
    "MemoryInfo": MemoryInfo,
    "runtime": SimpleNamespace(get_version=lambda: TOOLKIT, is_supported_version=lambda: True),
    "require_context": lambda function: function,
}
