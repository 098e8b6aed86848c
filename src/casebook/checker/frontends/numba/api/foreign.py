"""Other libraries' arrays. One in the host's memory, such as a torch CPU tensor, stands for one on
the device: kernels work on its own bytes, which count as written unless `blanks` knows better.
"""

import collections
import contextlib
import operator
import sys
import weakref
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from casebook.checker.events import Queue, Undecided
from casebook.checker.frontends.numba.api import arrays, streams
from casebook.checker.frontends.numba.api.arrays import DeviceNDArray
from casebook.checker.frontends.python import ambient
from casebook.checker.machine.memory import WIDEST_ITEM, Allocation
from casebook.checker.runtime.memory import View
from casebook.checker.runtime.session import Session

_DLPACK_HOSTS = (1, 3)  # plain and pinned memory
_ON_A_GPU = "an array that another library keeps on a GPU. Give it one on the CPU"

# A tensor's allocation must outlast a launch, for the next to be checked against it. So many
# are always kept, and all of them while some work has not been waited for.
_REMEMBERED = 64
_recent: weakref.WeakKeyDictionary[Session, collections.deque[Allocation]]
_recent = weakref.WeakKeyDictionary()


class Resident:
    """Another stand-in's array, in the checker's own device memory."""

    def _lent_to(self, queue: Queue) -> View:
        """As by DLPack: the queue waits for the library's work so far, and the host does not."""
        raise NotImplementedError


class _Lent:
    """Shows memory to numpy, and keeps its owner alive."""

    def __init__(self, owner: Any, address: int, shape: Any, typestr: str, **layout: Any) -> None:
        self.owner = owner
        self.__array_interface__ = {
            "data": (address, False),
            "shape": tuple(shape),
            "typestr": typestr,
            "version": 3,
            **layout,
        }


def from_cuda_array_interface(desc: Any, owner: Any = None, sync: bool = True) -> DeviceNDArray:
    if desc.get("mask") is not None:
        raise NotImplementedError("Masked arrays are not supported")
    shape, typestr, strides = desc["shape"], desc["typestr"], desc.get("strides")
    if 0 in shape:
        return _borrowed(np.zeros(shape, typestr))
    if (place := place_of(desc["data"][0])) is None:
        raise ambient.not_modelled(_ON_A_GPU)
    address = place[0].data.ctypes.data + place[1]
    items = np.asarray(_Lent((owner, place), address, shape, typestr, strides=strides))
    if (allocation := _holder(*byte_bounds(items))) is None:
        raise ambient.not_modelled(_ON_A_GPU)
    stream = 0 if desc.get("stream") is None else streams.external_stream(desc["stream"])
    if stream and sync and sys.modules["numba"].config.CUDA_ARRAY_INTERFACE_SYNC:
        streams.wait_for(stream)
    return DeviceNDArray(allocation, items, stream)


def place_of(address: int) -> tuple[Allocation, int] | None:
    """The allocation and the offset, for a pointer or for where the bytes lie in this process."""
    heap = ambient.session().heap
    found = heap.by_range.get(heap.range_at(address))
    if found and 0 <= address - found.pointer <= len(found.data):
        return found, address - found.pointer
    found = _holder(address, address + 1)
    return (found, address - _bounds(found)[0]) if found else None


def is_cuda_array(obj: Any) -> bool:
    return hasattr(obj, "__cuda_array_interface__")


def as_cuda_array(obj: Any, sync: bool = True) -> DeviceNDArray:
    if is_cuda_array(obj) and not isinstance(obj, DeviceNDArray):
        return from_cuda_array_interface(obj.__cuda_array_interface__, obj, sync)
    if not isinstance(found := adopted(obj), DeviceNDArray):
        raise TypeError(f"a {type(obj).__name__} doesn't implement the cuda array interface")
    if found.stream and sync:
        streams.wait_for(found.stream)
    return found


def to_device(obj: Any, stream: Any = 0, copy: bool = True, to: Any = None) -> Any:
    return arrays.to_device(adopted(obj) if is_cuda_array(obj) else obj, stream, copy, to)


def adopted(value: Any) -> Any:
    """A device array for another library's array. Anything else, numpy's too, is left as it is."""
    if isinstance(value, DeviceNDArray):
        if not isinstance(value.allocation.data.base, _Lent) or not value.size:
            return value
        widest = _holder(*byte_bounds(value._items))
        same = widest is None or widest is value.allocation
        return value if same else DeviceNDArray(widest, value._items, value.stream)
    if isinstance(value, np.ndarray | np.generic | int | float):
        return value
    if isinstance(value, tuple):
        items = [adopted(item) for item in value]
        return value._make(items) if hasattr(value, "_make") else tuple(items)
    if (desc := getattr(value, "__cuda_array_interface__", None)) is not None:
        return from_cuda_array_interface(desc, value)
    if hasattr(value, "__array_interface__"):
        return _borrowed(np.asarray(value), value)
    return _borrowed(_from_dlpack(value), value) if hasattr(value, "__dlpack__") else value


def adopted_together(values: tuple[Any, ...], queue: Queue) -> tuple[Any, ...]:
    """A later view may show that two earlier ones are parts of one allocation."""
    once = tuple(
        DeviceNDArray(*each._lent_to(queue)) if isinstance(each, Resident) else adopted(each)
        for each in values
    )
    return values if all(map(operator.is_, once, values)) else adopted(once)


def doubt_order(allocations: Iterable[Allocation]) -> None:
    """For a launch in a non-blocking stream. The library's own work would be in the default one."""
    if any(isinstance(each.data.base, _Lent) for each in allocations):
        reason = (
            "a non-blocking stream uses another library's array, and the checker cannot see when "
            "that library reads or writes it"
        )
        ambient.session().events.emit(Undecided(ambient.caller_site(), reason))


def _from_dlpack(value: Any) -> np.ndarray:
    if value.__dlpack_device__()[0] not in _DLPACK_HOSTS:
        raise ambient.not_modelled(_ON_A_GPU)
    try:
        items = np.from_dlpack(value)
    except RuntimeError:
        raise ambient.not_modelled(f"an array of {getattr(value, 'dtype', 'this type')}") from None
    if not items.flags.writeable:
        # numpy protects all that comes by DLPack's first version, which has only writable arrays.
        with contextlib.suppress(BufferError):
            value.__dlpack__()
            lent = _Lent(
                items, items.ctypes.data, items.shape, items.dtype.str, strides=items.strides
            )
            return np.asarray(lent)
    return items


def _borrowed(items: np.ndarray, owner: Any = None) -> DeviceNDArray:
    if items.dtype.hasobject:
        raise TypeError("an array of Python objects cannot be used on the device")
    if not items.flags.writeable or not items.size:
        items = items.copy(order="K")
    low, high = _extent(items, owner)
    allocation = _holder(low, high) or _allocation(items, low, high)
    allocation.written = None
    recent = _recent.setdefault(ambient.session(), collections.deque())
    if allocation not in recent:
        recent.append(allocation)
    while len(recent) > _REMEMBERED and not ambient.session().timeline.may_yet_race():
        recent.popleft()
    return DeviceNDArray(allocation, items)


def _extent(items: np.ndarray, owner: Any) -> tuple[int, int]:
    """Of all the memory that it is a view of, as far as can be told."""
    low, high = byte_bounds(items)
    if hasattr(owner, "untyped_storage"):
        storage = owner.untyped_storage()
        start, end = storage.data_ptr(), storage.data_ptr() + storage.nbytes()
        if start <= low and high <= end:
            return start, end
    return low, high


def _bounds(allocation: Allocation) -> tuple[int, int]:
    return byte_bounds(allocation.data)


def _holder(low: int, high: int) -> Allocation | None:
    holders = [
        allocation
        for allocation in ambient.session().heap
        if _bounds(allocation)[0] <= low and high <= _bounds(allocation)[1]
    ]
    return max(holders, key=lambda allocation: len(allocation.data), default=None)


def _allocation(items: np.ndarray, low: int, high: int) -> Allocation:
    """It takes in those that it overlaps. It has no slack, since the bytes beyond are not ours."""
    heap, owners = ambient.session().heap, [items]
    for other in heap:
        start, end = _bounds(other)
        if isinstance(other.data.base, _Lent) and start < high and low < end:
            low, high = min(low, start), max(high, end)
            owners.append(other.data)
    low -= low % WIDEST_ITEM  # so that an offset is aligned if its address is
    count, rest = divmod(high - low, items.itemsize)
    if high - low == items.nbytes:
        allocation = heap.allocate(items.shape, items.dtype)
    else:
        allocation = heap.allocate((count + bool(rest),), items.dtype)
    allocation.data = np.asarray(_Lent(owners, low, [high - low], "|u1"))
    allocation.size, allocation.is_the_hosts = high - low, True
    return allocation


CALLS = {
    call.__name__: call
    for call in (as_cuda_array, from_cuda_array_interface, is_cuda_array, to_device)
}
