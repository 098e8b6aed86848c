"""Device arrays, and the calls that make and copy them. These run on the host."""

import contextlib
import ctypes
import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from casebook.checker.events import Fetched
from casebook.checker.frontends.numba.api import ambient, streams
from casebook.checker.frontends.numba.api.copies import End, copying
from casebook.checker.frontends.numba.api.host_arrays import HostArray, plain, watched
from casebook.checker.frontends.numba.api.host_memory import HostMemory, offsets_in
from casebook.checker.frontends.numba.api.unmodelled import Modelled
from casebook.checker.frontends.numba.compiler.host import OnDevice, as_dtype
from casebook.checker.machine.memory import Allocation
from casebook.checker.sightings import Item


def dtype_of(kind: Any) -> np.dtype:
    named = as_dtype(kind)
    return np.dtype(kind) if named is None else named


class DeviceNDArray(OnDevice, Modelled):
    __cuda_ndarray__ = True

    def __new__(cls, *given: Any, **keywords: Any) -> "DeviceNDArray":
        if keywords or (given and not isinstance(given[0], Allocation)):
            raise ambient.not_modelled("a DeviceNDArray that is made from a shape and a pointer")
        return super().__new__(cls)

    def __init__(self, allocation: Allocation, items: np.ndarray, stream: Any = 0) -> None:
        self.allocation = allocation
        self._items = items  # NumPy's view of the allocation's bytes
        self.shape, self.strides, self.dtype = items.shape, items.strides, items.dtype
        self.size, self.ndim, self.nbytes = items.size, items.ndim, items.nbytes
        self.alloc_size = items.nbytes
        self.flags = {name: items.flags[name] for name in ("C_CONTIGUOUS", "F_CONTIGUOUS")}
        self.stream = stream  # for its copies, when they name none

    def copy_to_host(self, ary: np.ndarray | None = None, stream: Any = 0) -> np.ndarray:
        unknown = self.allocation.unknown
        if unknown is not None and self._marks(unknown)[..., :1].any():
            ambient.session().host_is_unsure = True
        target = np.empty_like(self._items) if ary is None else plain(ary)
        _require_alike(self, target)
        source = self._derived(self._items.reshape(target.shape))
        with copying(End.on_host(target), self._end, stream or self.stream):
            target[...] = source._items
        copy, memory = self._unwritten(), HostMemory.under(target)
        if copy and ary is None:
            memory = HostMemory.round(target)
            ary = watched(memory, target)
        if memory and (copy or memory.allocation.written is not None):
            DeviceNDArray(memory.allocation, target)._take_marks(source)
            memory.copy = copy or memory.copy
        if copy:
            ambient.session().events.emit(copy)
        return target if ary is None else ary

    def copy_to_device(self, ary: Any, stream: Any = 0) -> None:
        _require_alike(self, ary)
        source = ary if isinstance(ary, DeviceNDArray) else np.asarray(plain(ary))
        self._fill(source.reshape(self.shape), stream or self.stream)

    def getitem(self, item: Any, stream: Any = 0) -> Any:
        part = self._part(item).bind(stream or self.stream)
        return part if part.ndim else part.copy_to_host(np.empty((), self.dtype))[()]

    def setitem(self, key: Any, value: Any, stream: Any = 0) -> None:
        self._part(key)._fill(value, stream or self.stream or streams.Stream(0))
        if not (stream or self.stream):
            streams.wait_for(0)

    def reshape(self, *shape: Any, order: Any = "C") -> "DeviceNDArray":
        return self._derived(self._items.reshape(*shape, order=order)).bind(0)

    def ravel(self, order: Any = "C", stream: Any = 0) -> "DeviceNDArray":
        return self._derived(self._items.ravel(order)).bind(stream or self.stream)

    def squeeze(self, axis: Any = None, stream: Any = 0) -> "DeviceNDArray":
        return self._derived(self._items.squeeze(axis)).bind(stream or self.stream)

    def view(self, dtype: Any) -> "DeviceNDArray":
        return self._derived(self._items.view(dtype))

    def transpose(self, axes: Any = None) -> "DeviceNDArray":
        turned = self._derived(self._items.transpose(axes))
        result = device_array(turned.shape, self.dtype, stream=self.stream)  # numba copies too
        result._fill(turned, self.stream or streams.Stream(0))
        return result

    @property
    def T(self) -> "DeviceNDArray":
        return self.transpose()

    def split(self, section: int, stream: Any = 0) -> Iterator["DeviceNDArray"]:
        return (
            self.getitem(slice(at, at + section), stream) for at in range(0, len(self), section)
        )

    def bind(self, stream: Any = 0) -> "DeviceNDArray":
        return DeviceNDArray(self.allocation, self._items, stream)

    def is_c_contiguous(self) -> bool:
        return self.flags["C_CONTIGUOUS"]

    def is_f_contiguous(self) -> bool:
        return self.flags["F_CONTIGUOUS"]

    def __len__(self) -> int:
        return len(self._items)

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return np.asarray(self.copy_to_host(), dtype)

    __getitem__, __setitem__ = getitem, setitem

    @property
    def device_ctypes_pointer(self) -> ctypes.c_void_p:
        """Where its bytes lie in the host's memory, by which `foreign` finds them again."""
        return ctypes.c_void_p(self._items.ctypes.data if self.size else None)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return {
            "shape": self.shape,
            "strides": None if self.is_c_contiguous() else self.strides,
            "data": (self.device_ctypes_pointer.value or 0, False),
            "typestr": self.dtype.str,
            "stream": int(self.stream) or None,
            "version": 3,
        }

    @property
    def _end(self) -> End:
        return End(self._items, self.allocation)

    def _fill(self, value: Any, stream: Any) -> None:
        if isinstance(value, DeviceNDArray):
            with copying(self._end, value._end, stream):
                self._items[...] = value._items
            self._take_marks(value)
            return
        source = End.on_host(np.asarray(plain(value)))
        with copying(self._end, source, stream):
            self._items[...] = plain(value)
        self._mark(1, int(ambient.session().host_is_unsure))

    def _take_marks(self, other: "DeviceNDArray") -> None:
        source = other.allocation
        written = 1 if source.written is None else other._marks(source.written)
        self._mark(written, 0 if source.unknown is None else other._marks(source.unknown))

    def _unwritten(self) -> Fetched | None:
        if self.allocation.written is None:
            return None
        # A record with some field written is left alone: the rest may be padding.
        written = self._marks(self.allocation.written).any(axis=-1).ravel()
        if written.all():
            return None
        first = int(offsets_in(self.allocation, self._items).flat[written.argmin()])
        count = self.size - int(np.count_nonzero(written))
        return Fetched(ambient.caller_site(), Item.at(self.allocation, first), count, self.size)

    def _part(self, index: Any) -> "DeviceNDArray":
        items = index if isinstance(index, tuple) else (index,)
        parts = [i if isinstance(i, slice) or i is ... else operator.index(i) for i in items]
        return self._derived(self._items[tuple(parts) if ... in parts else (*parts, ...)])

    def _derived(self, items: np.ndarray) -> "DeviceNDArray":
        if items.size and not np.may_share_memory(items, self._items):
            raise NotImplementedError("operation requires copying")
        return DeviceNDArray(self.allocation, items, self.stream)

    @property
    def start(self) -> int:
        """In bytes from the start of its allocation."""
        return self._items.ctypes.data - self.allocation.data.ctypes.data if self.size else 0

    def _marks(self, marks: np.ndarray) -> np.ndarray:
        """Those of its own bytes."""
        shape, strides = (*self.shape, self.dtype.itemsize), (*self.strides, 1)
        return np.ndarray(shape, np.uint8, marks, self.start, strides)

    def _mark(self, written: Any, unknown: Any) -> None:
        allocation = self.allocation
        if self.nbytes == allocation.size and np.all(written):
            allocation.written = None
        elif allocation.written is not None or not np.all(written):
            if allocation.written is None:
                allocation.written = np.ones(len(allocation.data), np.uint8)
            self._marks(allocation.written)[...] = written
        if allocation.unknown is not None or np.any(unknown):
            self._marks(allocation.unknown_marks())[...] = unknown


def _require_contiguous(items: np.ndarray) -> None:
    core = (
        items[tuple(0 if stride == 0 else slice(None) for stride in items.strides)]
        if items.size
        else items
    )
    if not np.asarray(core).flags.forc:
        raise ValueError("Array contains non-contiguous buffer and cannot be transferred")


def _require_alike(one: Any, other: Any) -> None:
    if one.dtype != other.dtype:
        raise TypeError(f"incompatible dtype: {one.dtype} vs. {other.dtype}")
    if [n for n in one.shape if n != 1] != [n for n in other.shape if n != 1]:
        raise ValueError(f"incompatible shape: {one.shape} vs. {other.shape}")


def device_array(
    shape: Any, dtype: Any = np.float64, strides: Any = None, order: Any = "C", stream: Any = 0
) -> DeviceNDArray:
    extent = tuple(map(operator.index, shape if isinstance(shape, tuple | list) else [shape]))
    if min(extent, default=0) < 0:
        raise ValueError("negative dimensions are not allowed")
    item = dtype_of(dtype)
    allocation = ambient.session().heap.allocate(extent, item)
    items = np.ndarray(extent, item, allocation.data, 0, strides, order)
    return DeviceNDArray(allocation, items, stream)


def _order(ary: Any) -> Any:
    return "F" if ary.flags["F_CONTIGUOUS"] and not ary.flags["C_CONTIGUOUS"] else "C"


def device_array_like(ary: Any, stream: Any = 0) -> DeviceNDArray:
    return device_array(ary.shape, ary.dtype, order=_order(ary), stream=stream)


def to_device(obj: Any, stream: Any = 0, copy: bool = True, to: Any = None) -> Any:
    if to is None and isinstance(obj, DeviceNDArray | SharedArray):
        return obj
    host = obj if isinstance(obj, DeviceNDArray) else np.asarray(plain(obj))
    if to is None:
        assert isinstance(host, np.ndarray)
        _require_contiguous(host)
        if host.dtype.hasobject:
            raise TypeError("an array of Python objects cannot be copied to the device")
        to = device_array_like(host, stream)
    if copy:
        to.copy_to_device(host, stream)
    return to


class SharedArray(HostArray):
    """Managed or mapped: the host and the device see the same bytes."""

    def copy_to_host(self, ary: np.ndarray | None = None, stream: Any = 0) -> np.ndarray:
        return self._on_device().copy_to_host(ary, stream)

    def copy_to_device(self, ary: Any, stream: Any = 0) -> None:
        self._on_device().copy_to_device(ary, stream)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return self._on_device().__cuda_array_interface__

    def _on_device(self) -> DeviceNDArray:
        if (shared := shared_with_device(self)) is None:
            raise AttributeError("a copy of a managed or mapped array is not on the device")
        return shared


def _page_locked(device: DeviceNDArray, kind: type[HostArray]) -> np.ndarray:
    ambient.session().timeline.page_locked.add(device.allocation)
    return watched(HostMemory(device.allocation), device, kind)


def pinned_array(
    shape: Any, dtype: Any = np.float64, strides: Any = None, order: Any = "C", *_: Any, **__: Any
) -> np.ndarray:
    device = device_array(shape, dtype, strides, order)
    device.allocation.written = None
    return _page_locked(device, HostArray)


def managed_array(
    shape: Any, dtype: Any = np.float64, strides: Any = None, order: Any = "C", *_: Any, **__: Any
) -> np.ndarray:
    """Or a mapped one."""
    return _page_locked(device_array(shape, dtype, strides, order), SharedArray)


def shared_with_device(array: np.ndarray) -> DeviceNDArray | None:
    """The device's view of a managed or mapped array."""
    if isinstance(array, SharedArray) and array.memory and array.memory.holds(array):
        array.memory.notice_stores()
        return DeviceNDArray(array.memory.allocation, plain(array))
    return None


def like(make: Callable[..., np.ndarray]) -> Callable[..., np.ndarray]:
    return lambda ary, *_, **__: make(ary.shape, ary.dtype, order=_order(ary))


@contextlib.contextmanager
def _registered(arrays: tuple[np.ndarray, ...]) -> Iterator[list[HostMemory]]:
    session = ambient.session()
    memories = [HostMemory.under(array) or HostMemory.round(plain(array)) for array in arrays]
    new = {memory.allocation for memory in memories if not memory.page_locked}
    session.timeline.page_locked |= new
    try:
        yield memories
    finally:
        streams.synchronize()  # the driver is trusted not to unlock pages that are in use
        session.timeline.page_locked -= new


@contextlib.contextmanager
def pinned(*arrays: np.ndarray) -> Iterator[None]:
    with _registered(tuple(array for array in arrays if array.flags.forc)):
        yield


@contextlib.contextmanager
def mapped(*arrays: np.ndarray, stream: Any = 0) -> Iterator[Any]:
    for array in arrays:
        _require_contiguous(array)
    with _registered(arrays) as memories:
        views = [
            DeviceNDArray(memory.allocation, plain(array), stream)
            for memory, array in zip(memories, arrays, strict=True)
        ]
        yield views[0] if len(views) == 1 else views
