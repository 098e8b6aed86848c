"""The calls that make pinned, mapped and managed memory, with numba's signatures."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from casebook.checker.frontends.numba.api.arrays import (
    DeviceNDArray,
    SharedArray,
    device_array,
    layout_like,
    require_contiguous,
)
from casebook.checker.frontends.python import ambient, host_code
from casebook.checker.frontends.python.host_arrays import HostArray, plain, watched
from casebook.checker.runtime.host_memory import HostMemory, registered


def pinned_array(
    shape: Any, dtype: Any = np.float64, strides: Any = None, order: Any = "C"
) -> np.ndarray:
    device = device_array(shape, dtype, strides, order)
    device.allocation.written = None
    return _locked(device, HostArray)


def _locked(device: DeviceNDArray, kind: type[HostArray]) -> HostArray:
    array = watched(HostMemory.lock(ambient.session(), device.allocation), device, kind)
    host_code.watch_locked_memory()
    return array


def managed_array(
    shape: Any,
    dtype: Any = np.float64,
    strides: Any = None,
    order: Any = "C",
    stream: Any = 0,
    attach_global: bool = True,
) -> np.ndarray:
    array = _locked(device_array(shape, dtype, strides, order), SharedArray)
    vars(array)["is_original"] = True
    return array


def mapped_array(
    shape: Any,
    dtype: Any = np.float64,
    strides: Any = None,
    order: Any = "C",
    stream: Any = 0,
    portable: bool = False,
    wc: bool = False,
) -> np.ndarray:
    return managed_array(shape, dtype, strides, order)


def pinned_array_like(ary: Any) -> np.ndarray:
    return pinned_array(**layout_like(ary))


def mapped_array_like(
    ary: Any, stream: Any = 0, portable: bool = False, wc: bool = False
) -> np.ndarray:
    return mapped_array(**layout_like(ary))


@contextlib.contextmanager
def pinned(*arrays: np.ndarray) -> Iterator[None]:
    contiguous = [plain(array) for array in arrays if array.flags.forc]
    with registered(ambient.session(), ambient.caller_site(), contiguous):
        host_code.watch_locked_memory()
        yield


@contextlib.contextmanager
def mapped(*arrays: np.ndarray, stream: Any = 0) -> Iterator[Any]:
    for array in arrays:
        require_contiguous(array)
    with registered(ambient.session(), ambient.caller_site(), plain(arrays)) as memories:
        views = [
            DeviceNDArray(memory.allocation, plain(array), stream)
            for memory, array in zip(memories, arrays, strict=True)
        ]
        host_code.watch_locked_memory()
        yield views[0] if len(views) == 1 else views


_ARRAYS = (pinned_array, managed_array, mapped_array, pinned_array_like, mapped_array_like)
CALLS = {call.__name__: call for call in (*_ARRAYS, pinned, mapped)}
