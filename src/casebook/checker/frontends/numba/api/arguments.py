"""A launch's arguments: their types for the compiler, and their values for the machine."""

import enum
import sys
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from casebook.checker.events import CopiedOneWay
from casebook.checker.frontends.numba.api import arrays, foreign, streams
from casebook.checker.frontends.numba.api.arrays import DeviceNDArray
from casebook.checker.frontends.numba.compiler import host
from casebook.checker.frontends.numba.compiler.values import (
    ArrayType,
    RecordType,
    Static,
    TupleType,
)
from casebook.checker.frontends.python import ambient
from casebook.checker.frontends.python.host_arrays import plain
from casebook.checker.ir.arithmetic import converter
from casebook.checker.machine.memory import Allocation, constant_copy

_NOT_COPIED_IN = (
    "cuda.Out does not copy the array to the device, and copies all of it back. If the kernel "
    "needs or keeps the old values, use cuda.InOut."
)
_NOT_COPIED_BACK = "cuda.In does not copy the array back. To keep the change, use cuda.InOut."


@dataclass(frozen=True)
class InOut:
    """Says which way a host array is copied. One with no such hint is copied both ways."""

    value: Any


class In(InOut):
    pass


class Out(InOut):
    pass


class Arguments:
    def __init__(self, stream: Any = 0, copies_in_it: bool = True) -> None:
        self.queue = streams.queue_of(stream)
        self._handle = streams.handle_of(stream) if copies_in_it else 0
        self.values: list[Any] = []  # one for each of the program's parameters
        self.arrays: dict[str, Allocation] = {}
        self._borrowed: list[tuple[DeviceNDArray, np.ndarray]] = []

    def add(self, value: Any, name: str) -> Hashable:
        """Returns its type."""
        if isinstance(value, DeviceNDArray):
            allocation = self.arrays[name] = value.alive().allocation
            kind, numbers = value.as_argument
            self._add_array(allocation, numbers, name)
            return kind
        hint = type(value) if isinstance(value, InOut) else InOut
        value = foreign.adopted(value.value) if isinstance(value, InOut) else value
        if isinstance(value, np.void):
            self.add(hint(np.asarray(value)), name)
            return RecordType(value.dtype)
        if isinstance(value, arrays.SharedArray):
            if not value.is_original:
                raise TypeError(
                    f"{name} was made from a managed or mapped array, and only that array itself "
                    "has an address on the device. For a slice, use cuda.as_cuda_array(array), and "
                    "for a copy or the result of arithmetic, use np.asarray(result)"
                )
            value = value.on_device()
        elif isinstance(value, np.ndarray):
            value = self._borrow(value, hint)
        if isinstance(value, DeviceNDArray):
            return self.add(value, name)
        if (number := host.as_number(value)) is not None:
            self.values.append(number)
            return (
                host.MEMBER
                if isinstance(value, enum.Enum) and number.dtype == np.int64
                else number.dtype
            )
        if isinstance(value, tuple):
            items = tuple(self.add(item, f"{name}[{at}]") for at, item in enumerate(value))
            return TupleType(items, getattr(value, "_fields", ()))
        if value is None or isinstance(value, host.Jitted):
            return Static(value, name)
        if isinstance(value, list | dict | set | int):
            what = "too large an integer" if isinstance(value, int) else f"a {type(value).__name__}"
            raise TypeError(f"{name} is {what}; a kernel takes arrays and numbers")
        raise ambient.not_modelled(f"the argument {name}, a {type(value).__name__}")

    def cast_to(self, types: Sequence[Hashable]) -> None:
        """Those of a signature that the arguments fit."""
        wanted = [dtype for kind in types for dtype in _register_types(kind)]
        with np.errstate(all="ignore"):
            self.values = [
                value if dtype is None else converter(value.dtype, dtype)(value)
                for value, dtype in zip(self.values, wanted, strict=True)
            ]

    def capture(self, name: str, array: np.ndarray | DeviceNDArray) -> None:
        """An array that the kernel names as a global. The host's are copied to constant memory."""
        if isinstance(array, DeviceNDArray):
            self.add(array, name)
        else:
            self._add_array(
                constant_copy(array), map(np.int64, (0, *array.shape, *array.strides)), name
            )

    def copy_back(self) -> None:
        for device, original in self._borrowed:
            stream = streams.Stream(self._handle) if self._handle else 0
            streams.copy_in(stream).to_host(np.asarray(plain(original)), device.alive())

    def _borrow(self, original: np.ndarray, hint: type) -> DeviceNDArray:
        device = arrays.to_device(original, streams.Stream(self._handle), copy=hint is not Out)
        if hint is Out:
            device.allocation.why_unwritten = _NOT_COPIED_IN
        if hint is In:
            ambient.session().events.emit(CopiedOneWay(device.allocation, _NOT_COPIED_BACK))
        elif original.flags.writeable:
            self._borrowed.append((device, original))
        return device

    def _add_array(self, allocation: Allocation, numbers: Iterable[np.int64], name: str) -> None:
        allocation.name = allocation.name or name
        self.values += [allocation, *numbers]


def _register_types(kind: Hashable) -> list[np.dtype | None]:
    """None for each register of an array, which needs no cast."""
    if isinstance(kind, TupleType):
        return [dtype for item in kind.items for dtype in _register_types(item)]
    return [kind] if isinstance(kind, np.dtype) else [None] * (2 + 2 * getattr(kind, "ndim", 0))


def parsed_signature(signature: Any) -> host.Signature:
    """From text, from `void(int32[:])`, or from a tuple of argument types."""
    types = sys.modules["numba"].types
    if isinstance(signature, str):
        signature = eval(signature, {}, vars(types))  # as numba does
    if isinstance(signature, tuple):
        return host.Signature(tuple(map(_declared, signature)), None)
    if not hasattr(signature, "return_type"):
        raise TypeError(f"{signature!r} is not a signature")
    return host.Signature(tuple(map(_declared, signature.args)), _declared(signature.return_type))


def _declared(kind: Any) -> Hashable:
    types = sys.modules["numba"].types
    if isinstance(kind, types.Array):
        return ArrayType(arrays.dtype_of(kind.dtype), kind.ndim, kind.layout)
    if isinstance(kind, types.BaseTuple):
        return TupleType(tuple(map(_declared, kind.types)))
    dtype = host.as_dtype(kind)
    return RecordType(dtype) if dtype is not None and dtype.names else dtype
