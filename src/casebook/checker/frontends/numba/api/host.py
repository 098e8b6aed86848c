"""The device and its context."""

import contextlib
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any, NamedTuple

from casebook.checker import card
from casebook.checker.frontends.numba.api import arrays, streams
from casebook.checker.frontends.numba.api.unmodelled import Modelled
from casebook.checker.frontends.python import ambient
from casebook.checker.runtime import memory

TOOLKIT = (12, 9)


def reset(*_: Any) -> None:
    """Frees all that is on the device."""
    session = ambient.session()
    memory.free(session, ambient.caller_site(), *session.heap)


def close() -> None:
    reset()
    arrays.closed.add(ambient.session())


def select_device(device_id: int) -> "Device":
    arrays.closed.discard(ambient.session())
    return [Context.device][device_id]


def nothing(*_: Any, **__: Any) -> None:
    """For a call that only waits, or only tunes."""


@contextlib.contextmanager
def no_context(*_: Any, **__: Any) -> Iterator[None]:
    yield


class Device(Modelled):
    id = 0
    name = "casebook checker (CPU model)"
    compute_capability = card.COMPUTE_CAPABILITY
    WARP_SIZE = 32
    MULTIPROCESSOR_COUNT = card.MULTIPROCESSORS
    MAX_THREADS_PER_BLOCK = card.MOST_THREADS
    MAX_THREADS_PER_MULTIPROCESSOR = card.THREADS_PER_MULTIPROCESSOR
    MAX_SHARED_MEMORY_PER_BLOCK = card.USUAL_SHARED_BYTES
    MAX_SHARED_MEMORY_PER_BLOCK_OPTIN = card.MOST_SHARED_BYTES
    MAX_SHARED_MEMORY_PER_MULTIPROCESSOR = card.SHARED_BYTES_PER_MULTIPROCESSOR
    TOTAL_CONSTANT_MEMORY = card.MOST_CONSTANT_BYTES
    MAX_BLOCK_DIM_X, MAX_BLOCK_DIM_Y, MAX_BLOCK_DIM_Z = card.LARGEST_BLOCK
    MAX_GRID_DIM_X, MAX_GRID_DIM_Y, MAX_GRID_DIM_Z = card.LARGEST_GRID
    COOPERATIVE_LAUNCH = 1
    MAX_BLOCKS_PER_MULTIPROCESSOR = card.BLOCKS_PER_MULTIPROCESSOR
    COMPUTE_CAPABILITY_MAJOR, COMPUTE_CAPABILITY_MINOR = compute_capability
    supports_float16 = True
    reset = reset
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
    reset = reset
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
    "select_device": select_device,
    "current_context": lambda devnum=None: CONTEXT,
    "list_devices": lambda: Devices([Context.device]),
    "gpus": Devices([Context.device]),
    "close": close,
    "detect": detect,
    "MemoryInfo": MemoryInfo,
    "runtime": SimpleNamespace(get_version=lambda: TOOLKIT, is_supported_version=lambda: True),
    "require_context": lambda function: function,
}
