"""Device arrays, and the calls that make and copy them. These run on the host.

What they accept and raise follows numba-cuda's `devicearray.py` and `dummyarray.py`.
"""

import ctypes
import functools
import operator
import weakref
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.lib.stride_tricks import as_strided

from casebook.checker.frontends.numba.api import blanks, errors, streams
from casebook.checker.frontends.numba.api.unmodelled import Modelled, member
from casebook.checker.frontends.numba.compiler.host import OnDevice, array_type, as_dtype
from casebook.checker.frontends.numba.compiler.values import RecordType
from casebook.checker.frontends.python import ambient, host_code
from casebook.checker.frontends.python.host_arrays import HostArray, plain, touch, watched
from casebook.checker.machine.memory import Allocation
from casebook.checker.runtime import memory
from casebook.checker.runtime.memory import View
from casebook.checker.runtime.session import Session

closed: weakref.WeakSet[Session] = weakref.WeakSet()  # by `cuda.close`, with no device chosen since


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
        if min(self.strides, default=0) < 0:
            raise NotImplementedError("a copy to the host cannot have negative strides")
        copy, source = streams.copy_in(stream or self.stream), self.alive()
        if ary is None:
            target = self._room_on_host()
            followed = copy.to_host(target, source, follow=True)
            return watched(followed, target) if followed else target
        _require_unshared(ary)
        _require_alike(self._items, ary)
        target = np.asarray(plain(ary))
        if not target.flags.forc:  # numba copies the gaps too
            target, source = _with_gaps(target), source._replace(items=_with_gaps(self._items))
        copy.to_host(target, source)
        host_code.watch()
        return ary

    def copy_to_device(self, ary: Any, stream: Any = 0) -> None:
        if not ary.size:
            return
        require_contiguous(self._items)
        _require_unshared(ary)
        if isinstance(ary, DeviceNDArray):
            require_contiguous(ary._items)
            _require_alike(self._items, ary._items)
        else:
            core = _core(np.asarray(plain(ary)))
            packed = np.asarray(core, order="C" if self.is_c_contiguous() else "F")
            _require_alike(self._items, packed)
            if packed is not core:
                touch("read", ary)
            ary = packed
        self._fill(ary.reshape(self.shape, order="A"), stream or self.stream)

    def getitem(self, item: Any, stream: Any = 0) -> Any:
        return self._part(item)._as_item(stream or self.stream)

    def setitem(self, key: Any, value: Any, stream: Any = 0) -> None:
        self._part(key)._assign(value, stream or self.stream)

    def reshape(self, *shape: Any, order: Any = "C") -> "DeviceNDArray":
        wanted = shape[0] if len(shape) == 1 and isinstance(shape[0], tuple | list) else shape
        if wanted == self.shape:
            return self.bind(0)
        if order not in "CFA":
            raise ValueError("order not C|F|A")
        order = "CF"[self.is_f_contiguous()] if order == "A" else order
        wanted = np.broadcast_to(0, self.size).reshape(wanted).shape
        if not self._items.flags.forc:
            raise NotImplementedError("operation requires copying")
        # numba lays the new shape over the bytes as they lie, whatever the old order was.
        return self._derived(self._items.ravel("K").reshape(wanted, order=order)).bind(0)

    def ravel(self, order: Any = "C", stream: Any = 0) -> "DeviceNDArray":
        if order not in "CFA":
            raise ValueError("order not C|F|A")
        return self._derived(self._items.ravel(order)).bind(stream or self.stream)

    def squeeze(self, axis: Any = None, stream: Any = 0) -> "DeviceNDArray":
        return self._derived(self._items.squeeze(axis)).bind(stream or self.stream)

    def view(self, dtype: Any) -> "DeviceNDArray":
        if np.dtype(dtype).itemsize != self.dtype.itemsize and not self.is_c_contiguous():
            raise ValueError("to change the size of its items, the array must be C-contiguous")
        return self._derived(self._items.view(dtype))

    def transpose(self, axes: Any = None) -> "DeviceNDArray":
        if axes and tuple(axes) == tuple(range(self.ndim)):
            return self
        if self.ndim != 2:
            raise NotImplementedError("transposing a non-2D DeviceNDArray isn't supported")
        if axes is not None and set(axes) != {0, 1}:
            raise ValueError(f"invalid axes list {axes!r}")
        turned = self._derived(self._items.transpose(axes))
        result = device_array(turned.shape, self.dtype, stream=self.stream)  # numba copies too
        result._fill(turned, self.stream or streams.Stream(0))
        return result

    @property
    def T(self) -> "DeviceNDArray":
        return self.transpose()

    def split(self, section: int, stream: Any = 0) -> Iterator["DeviceNDArray"]:
        if self.strides != (self.dtype.itemsize,):
            raise ValueError("only an array of one axis, with no gaps, can be split")
        for at in range(0, len(self), section):
            yield self.getitem(slice(at, at + section), stream)

    def bind(self, stream: Any = 0) -> "DeviceNDArray":
        return type(self)(self.allocation, self._items, stream)

    def is_c_contiguous(self) -> bool:
        return self.flags["C_CONTIGUOUS"]

    def is_f_contiguous(self) -> bool:
        return self.flags["F_CONTIGUOUS"]

    def __len__(self) -> int:
        return len(self._items)

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        if copy is False:
            raise ValueError("`copy=False` is not supported. A copy is always created.")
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

    def alive(self) -> View:
        """As a launch or a copy takes it."""
        if memory.is_freed(ambient.session(), self.allocation):
            why = "this array was freed when its context was closed or reset"
            raise errors.of_driver("CUDA_ERROR_CONTEXT_IS_DESTROYED", why)
        blanks.refresh(self.allocation)
        return View(self.allocation, self._items)

    def _room_on_host(self) -> np.ndarray:
        """It has the same strides, unless its use must be followed."""
        if self._items.flags.forc or self.allocation.written is not None:
            return np.empty_like(self._items)
        room = np.zeros_like(_with_gaps(self._items))
        return np.ndarray(self.shape, self.dtype, room, 0, self.strides)

    def _fill(self, value: Any, stream: Any) -> None:
        if isinstance(value, DeviceNDArray):
            streams.copy_in(stream).on_device(self.alive(), value.alive())
        else:
            streams.copy_in(stream).to_device(self.alive(), value)
        host_code.watch()

    def _assign(self, value: Any, stream: Any) -> None:
        """numba does this with a kernel, which has a thread for each item."""
        value = value.on_device() if isinstance(value, SharedArray) else value
        if not isinstance(value, DeviceNDArray):
            require_contiguous(value := np.asarray(plain(value)))
        if isinstance(value, DeviceRecord) or (value.dtype.names and not value.ndim):
            raise AttributeError("a whole record cannot be assigned; assign each field")
        if value.ndim > self.ndim:
            raise ValueError(f"Can't assign {value.ndim}-D array to {self.ndim}-D self")
        if np.broadcast_shapes(value.shape, self.shape) != self.shape:
            raise ValueError(f"Can't copy shape {value.shape} to shape {self.shape}")
        self._fill(value, stream or streams.Stream(0))
        if not stream:
            streams.wait_for(0)

    def _as_item(self, stream: Any) -> Any:
        """With no axes left it is fetched, unless it is a record."""
        if self.ndim:
            return self.bind(stream)
        if self.dtype.names:
            return DeviceRecord(self.allocation, self._items, stream)
        return self.copy_to_host(np.empty((), self.dtype), stream)[()]

    def _part(self, index: Any) -> "DeviceNDArray":
        parts = index if isinstance(index, tuple) else (index,)
        if any(isinstance(part, np.ndarray) and part.size > 1 for part in parts):
            raise ValueError("a device array takes integers and slices, and no array as an index")
        parts = tuple(
            part if isinstance(part, slice) else int(operator.index(part)) for part in parts
        )
        return self._derived(self._items[(*parts, ...)])

    def _derived(self, items: np.ndarray) -> "DeviceNDArray":
        if items.size and not np.may_share_memory(items, self._items):
            raise NotImplementedError("operation requires copying")
        return DeviceNDArray(self.allocation, items, self.stream)

    @functools.cached_property
    def start(self) -> int:
        """In bytes from the start of its allocation."""
        return View(self.allocation, self._items).start

    @functools.cached_property
    def as_argument(self) -> tuple[Hashable, tuple[np.int64, ...]]:
        """Its type in a kernel, and the numbers that follow its allocation among the parameters."""
        kind = RecordType(self.dtype) if isinstance(self, DeviceRecord) else array_type(self)
        return kind, tuple(map(np.int64, (self.start, *self.shape, *self.strides)))


class DeviceRecord(DeviceNDArray):
    """One record of a device array. Its fields are read and written where they are."""

    def __getattr__(self, name: str) -> Any:
        return member("DeviceNDArray", name)

    def _part(self, index: Any) -> DeviceNDArray:
        if index not in (self.dtype.fields or ()):
            raise KeyError(index)
        return self._derived(self._items[index])


def _core(items: np.ndarray) -> np.ndarray:
    """Without the axes that it is broadcast along."""
    if not items.size or all(items.strides):
        return items
    return items[(*(slice(None) if stride else 0 for stride in items.strides), ...)]


def _with_gaps(items: np.ndarray) -> np.ndarray:
    """All the bytes from its first item to its last."""
    low, high = byte_bounds(items)
    first = items[(slice(1),) * items.ndim].reshape(1).view(np.uint8)
    return as_strided(first, (high - low,), (1,))


def require_contiguous(items: np.ndarray) -> None:
    if not _core(items).flags.forc:
        raise ValueError("Array contains non-contiguous buffer and cannot be transferred")


def _require_unshared(ary: Any) -> None:
    if isinstance(ary, SharedArray):
        raise AttributeError(
            "numba-cuda cannot copy to or from a managed or mapped array. Use np.asarray(array)"
        )


def _require_alike(one: np.ndarray, other: np.ndarray) -> None:
    if one.dtype != other.dtype:
        raise TypeError(f"incompatible dtype: {one.dtype} vs. {other.dtype}")
    if one.squeeze().shape != other.squeeze().shape:
        raise ValueError(f"incompatible shape: {one.shape} vs. {other.shape}")
    if one.size and one.squeeze().strides != other.squeeze().strides:
        raise ValueError(f"incompatible strides: {one.strides} vs. {other.strides}")


def device_array(
    shape: Any, dtype: Any = np.float64, strides: Any = None, order: Any = "C", stream: Any = 0
) -> DeviceNDArray:
    if isinstance(shape, np.integer):
        raise TypeError("a shape is a tuple or Python's own int, and not numpy's")
    if ambient.session() in closed:
        raise errors.of_driver("CUDA_ERROR_CONTEXT_IS_DESTROYED", "cuda.close() has been called")
    extent = tuple(map(operator.index, shape if isinstance(shape, tuple | list) else [shape]))
    if min(extent, default=0) < 0:
        raise ValueError("negative dimensions are not allowed")
    view = memory.allocate(ambient.session(), extent, dtype_of(dtype), strides, order)
    return DeviceNDArray(*view, stream)


def layout_like(ary: Any) -> dict[str, Any]:
    """Packed, with its axes in the order of their strides."""
    flags, strides = ary.flags, None
    if not (flags["C_CONTIGUOUS"] or flags["F_CONTIGUOUS"]) and ary.ndim > 1:
        strides, stride = [0] * ary.ndim, ary.dtype.itemsize
        for axis in np.argsort(ary.strides, kind="stable"):
            strides[axis], stride = stride, stride * ary.shape[axis]
    order = "F" if flags["F_CONTIGUOUS"] and not flags["C_CONTIGUOUS"] else "C"
    return {"shape": ary.shape, "dtype": ary.dtype, "strides": strides, "order": order}


def device_array_like(ary: Any, stream: Any = 0) -> DeviceNDArray:
    return device_array(**layout_like(ary), stream=stream)


def to_device(obj: Any, stream: Any = 0, copy: bool = True, to: Any = None) -> Any:
    if to is not None:
        if copy:
            to.copy_to_device(obj, stream)
        return to
    if isinstance(obj, DeviceNDArray | SharedArray):
        return obj
    host = np.asarray(plain(obj))
    require_contiguous(host)
    if host.dtype.hasobject:
        raise TypeError("an array of Python objects cannot be copied to the device")
    made = device_array_like(host if host.flags.forc else host.copy(), stream)
    if copy and host.size:
        made._fill(host, stream)
    return made._as_item(stream) if isinstance(obj, np.void) else made


class SharedArray(HostArray):
    """Managed or mapped: the host and the device see the same bytes."""

    is_original = False  # numba gives a view or a copy of one no address on the device

    def copy_to_host(self, *_: Any, **__: Any) -> None:
        _require_unshared(self)

    copy_to_device = copy_to_host

    def _derived(self, result: Any) -> Any:
        """Such as `mapped + 1`. It is in ordinary memory, but numba takes it for a mapped array."""
        return result.view(SharedArray) if type(result) is np.ndarray else result

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return self.on_device().__cuda_array_interface__

    def on_device(self) -> DeviceNDArray:
        if not self.is_original or not self.memory:
            raise AttributeError("a view of a managed or mapped array has no address on the device")
        self.memory.notice_stores()
        return DeviceNDArray(self.memory.allocation, plain(self))
