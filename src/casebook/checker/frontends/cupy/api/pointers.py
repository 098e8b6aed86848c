"""Device memory by its address, and CuPy's pools."""

import ctypes
import operator
from types import SimpleNamespace
from typing import Any

import numpy as np

from casebook.checker.frontends.cupy.api import streams
from casebook.checker.frontends.cupy.api.names import CUDARuntimeError, Modelled
from casebook.checker.frontends.cupy.api.pool import Lease, pool
from casebook.checker.frontends.numba.api import foreign, host, locked
from casebook.checker.frontends.python import ambient, host_code
from casebook.checker.frontends.python.unmodelled import Unmodelled
from casebook.checker.machine.memory import Allocation
from casebook.checker.runtime import memory
from casebook.checker.runtime.copies import Copy
from casebook.checker.runtime.memory import View

NOT_CLEARED = "cupy.empty and its like do not clear memory."


class Device(Modelled):
    id = 0
    compute_capability = "{}{}".format(*host.Device.compute_capability)
    mem_info = tuple(host.CONTEXT.get_memory_info())

    def __init__(self, device: Any = None) -> None:
        if int(device or 0):
            raise ambient.not_modelled("a second GPU")

    @property
    def attributes(self) -> dict[str, int]:
        return _Known("the device's attribute", _ATTRIBUTES)

    def __int__(self) -> int:
        return 0

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Device)

    def __hash__(self) -> int:
        return 0

    def __repr__(self) -> str:
        return "<CUDA Device 0>"

    def use(self) -> "Device":
        return self

    __enter__, __exit__ = use, host.nothing

    def synchronize(self) -> None:
        ambient.session().timeline.wait(ambient.caller_site())


class _Known(dict[str, Any]):
    """A part of one of CuPy's tables. A key that it lacks is not modelled, rather than absent."""

    def __init__(self, what: str, entries: dict[str, Any]) -> None:
        super().__init__(entries)
        self._what = what

    def __missing__(self, key: str) -> Any:
        raise ambient.not_modelled(f"{self._what} {key!r}")


_CARD = host.Device
_ATTRIBUTES = {
    "".join(map(str.capitalize, name.split("_"))).replace("processorCount", "ProcessorCount"): value
    for name, value in vars(_CARD).items()
    if name.isupper()
} | {"MaxThreadsPerMultiProcessor": _CARD.MAX_THREADS_PER_MULTIPROCESSOR}


def device_properties(device: int) -> dict[str, Any]:
    properties = {
        "name": _CARD.name.encode(),
        "major": _CARD.COMPUTE_CAPABILITY_MAJOR,
        "minor": _CARD.COMPUTE_CAPABILITY_MINOR,
        "totalGlobalMem": Device(device).mem_info[1],
        "totalConstMem": _CARD.TOTAL_CONSTANT_MEMORY,
        "multiProcessorCount": _CARD.MULTIPROCESSOR_COUNT,
        "warpSize": _CARD.WARP_SIZE,
        "maxThreadsPerBlock": _CARD.MAX_THREADS_PER_BLOCK,
        "maxThreadsPerMultiProcessor": _CARD.MAX_THREADS_PER_MULTIPROCESSOR,
        "maxThreadsDim": tuple(_ATTRIBUTES[f"MaxBlockDim{axis}"] for axis in "XYZ"),
        "maxGridSize": tuple(_ATTRIBUTES[f"MaxGridDim{axis}"] for axis in "XYZ"),
        "sharedMemPerBlock": _CARD.MAX_SHARED_MEMORY_PER_BLOCK,
        "sharedMemPerBlockOptin": _CARD.MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
        "sharedMemPerMultiprocessor": _CARD.MAX_SHARED_MEMORY_PER_MULTIPROCESSOR,
        "cooperativeLaunch": _CARD.COOPERATIVE_LAUNCH,
    }
    return _Known("the device's property", properties)


class Memory:
    def __init__(self, allocation: Allocation, start: int = 0, lease: Lease | None = None) -> None:
        self._allocation, self._start, self._lease = allocation, start, lease
        self.ptr = ambient.session().heap.pointer_to(allocation) + start
        self.size, self.device_id, self.device = len(allocation.data) - start, 0, Device()


class UnownedMemory(Memory):
    def __init__(self, ptr: int, size: int, owner: Any, device_id: int = -1) -> None:
        if (place := foreign.place_of(ptr)) is None:
            raise ambient.not_modelled("memory that another library allocated")
        super().__init__(*place, lease=owner)
        self.size = size


class MemoryPointer(Modelled):
    device_id, device = 0, Device.__new__(Device)

    def __init__(self, mem: Memory, offset: int) -> None:
        self.mem, self.ptr = mem, mem.ptr + offset
        self._allocation, self._start = mem._allocation, mem._start + offset

    def __int__(self) -> int:
        return self.ptr

    def __add__(self, offset: int) -> "MemoryPointer":
        return MemoryPointer(self.mem, self.ptr - self.mem.ptr + operator.index(offset))

    def __sub__(self, offset: int) -> "MemoryPointer":
        return self + -offset

    def _laid_out(self, shape: Any, dtype: Any, strides: Any = None, order: Any = "C") -> View:
        try:
            items = np.ndarray(shape, dtype, self._allocation.data, self._start, strides, order)
        except (TypeError, ValueError):
            raise ambient.not_modelled("an array that reaches beyond its memory") from None
        return View(self._allocation, items)

    def _bytes(self, size: int) -> View:
        if self._start + size > len(self._allocation.data):
            raise CUDARuntimeError("cudaErrorInvalidValue: that is beyond the memory's end")
        return self._laid_out(size, np.uint8)

    def memset(self, value: int, size: int) -> None:
        self.memset_async(value, size, streams.Stream.null)

    def memset_async(self, value: int, size: int, stream: Any = None) -> None:
        copy_in(stream).to_device(self._bytes(size), np.array(value & 0xFF, np.uint8))

    def copy_from_device(self, src: "MemoryPointer", size: int) -> None:
        self.copy_from_device_async(src, size, streams.Stream.null)

    def copy_from_device_async(self, src: "MemoryPointer", size: int, stream: Any = None) -> None:
        copy_in(stream).on_device(self._bytes(size), src._bytes(size))

    def copy_from_host(self, mem: Any, size: int) -> None:
        copy_in(streams.Stream.null, False).to_device(self._bytes(size), _on_host(mem, size))

    def copy_from_host_async(self, mem: Any, size: int, stream: Any = None) -> None:
        copy_in(stream).to_device(self._bytes(size), _on_host(mem, size))
        host_code.watch()

    def copy_to_host(self, mem: Any, size: int) -> None:
        copy_in(streams.Stream.null, False).to_host(_on_host(mem, size), self._bytes(size))

    def copy_to_host_async(self, mem: Any, size: int, stream: Any = None) -> None:
        copy_in(stream).to_host(_on_host(mem, size), self._bytes(size))
        host_code.watch()


def _on_host(address: int | ctypes.c_void_p, size: int) -> np.ndarray:
    place = {"data": (getattr(address, "value", address), False), "shape": (size,)}
    layout = {**place, "typestr": "|u1", "version": 3}
    return np.asarray(SimpleNamespace(__array_interface__=layout))


def copy_in(stream: Any = None, is_async: bool = True) -> Copy:
    return Copy(ambient.session(), ambient.caller_site(), streams.queue_of(stream), is_async)


def allocate(shape: tuple[int, ...], dtype: Any, strides: Any = None, order: Any = "C") -> View:
    view = memory.allocate(ambient.session(), shape, dtype, strides, order)
    view.allocation.why_unwritten = NOT_CLEARED
    return view


def alloc(size: int) -> MemoryPointer:
    allocation = allocate((operator.index(size),), np.uint8).allocation
    return MemoryPointer(Memory(allocation, 0, pool().place(allocation)), 0)


def alloc_pinned_memory(size: int) -> np.ndarray:
    """Programs give it to `numpy.frombuffer`."""
    pinned = locked.pinned_array(operator.index(size), np.uint8)
    vars(pinned)["ptr"] = pinned.ctypes.data
    return pinned


class MemoryPool(Modelled):
    set_limit = host.nothing
    malloc = staticmethod(alloc)

    def __init__(self, allocator: Any = None) -> None:
        require_known(allocator)

    def free_all_blocks(self, stream: Any = None) -> None:
        pool().empty()

    def used_bytes(self) -> int:
        return sum(len(allocation.data) for allocation in ambient.session().heap)

    total_bytes = used_bytes

    def free_bytes(self) -> int:
        return 0

    n_free_blocks = get_limit = free_bytes


class PinnedMemoryPool:
    free_all_blocks = __init__ = host.nothing
    n_free_blocks = MemoryPool.free_bytes
    malloc = staticmethod(alloc_pinned_memory)


def set_allocator(allocator: Any = None) -> None:
    require_known(allocator)
    pool().is_used = allocator is not None


def require_known(allocator: Any = None) -> None:
    if allocator not in (None, alloc, alloc_pinned_memory):
        name = allocator._feature if isinstance(allocator, Unmodelled) else "a program's own"
        raise ambient.not_modelled(f"{name} as CuPy's allocator")
