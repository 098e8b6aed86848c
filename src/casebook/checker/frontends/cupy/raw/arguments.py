"""A raw kernel's arguments as the bytes that the driver takes, and whether they suit it.

CuPy checks nothing. It hands over the address of each value, and the driver copies from there as
many bytes as the parameter has.
"""

import struct
from typing import Any, NamedTuple

import numpy as np

from casebook.checker.frontends.cupy.api.arrays import began_in_c_order, ndarray
from casebook.checker.frontends.cupy.api.pointers import MemoryPointer
from casebook.checker.frontends.cupy.raw.declarations import Parameter
from casebook.checker.frontends.numba.api import foreign
from casebook.checker.frontends.python import ambient
from casebook.checker.frontends.python.host_arrays import plain
from casebook.checker.machine.memory import RANGE_BITS
from casebook.checker.runtime.memory import View
from casebook.model.run import Severity

_PYTHONS = {bool: np.bool_, int: np.int64, float: np.float64, complex: np.complex128}
_LOWEST_ADDRESS = 2**32


class Argument(NamedTuple):
    data: bytes
    said: str  # what it is, inside a sentence
    view: View | None = None  # of an array
    number: np.ndarray | None = None  # what is passed by value; a record, too
    is_address: bool = False
    of_c_array: bool = False  # it is a view of an array in C order, or a copy of one


class Mismatch(NamedTuple):
    severity: Severity
    advice: str
    is_fatal: bool = False  # a launch would show nothing but the same fault again


def argument(value: Any) -> Argument:
    if value is None:
        return Argument(bytes(8), "None", is_address=True)
    if isinstance(value, ndarray):
        # All of this is there for a parameter that is CuPy's own CArray.
        numbers = value.data.ptr if value.size else 0, value.size, *value.shape, *value.strides
        said = f"{'an' if value.ndim else 'a 0-d'} array of {_named(value.dtype)}"
        data = struct.pack(f"<{len(numbers)}q", *numbers)
        return Argument(data, said, value._view, of_c_array=began_in_c_order(value))
    if isinstance(value, MemoryPointer):
        return Argument(struct.pack("<Q", value.ptr), "a MemoryPointer", is_address=True)
    if isinstance(value, np.ndarray) and value.size != 1:
        raise TypeError(
            f"a kernel is passed a numpy.ndarray of shape {value.shape}. Only one of size one can "
            "be passed, by value. For a pointer to global memory, pass a cupy.ndarray"
        )
    if isinstance(value, np.ndarray | np.generic):
        number = np.asarray(plain(value)).reshape(())
        kind = "array of " * isinstance(value, np.ndarray) + _named(value.dtype)
        return Argument(number.tobytes(), f"a numpy {kind}", number=number)
    if type(value) not in _PYTHONS:
        raise TypeError(f"Unsupported type {type(value)}")
    is_huge = type(value) is int and value >= 2**63
    number = np.array(value, np.uint64 if is_huge else _PYTHONS[type(value)])
    return Argument(number.tobytes(), f"the Python {type(value).__name__} {value}", number=number)


def _named(dtype: np.dtype) -> str:
    return f"records of {dtype.itemsize} bytes" if dtype.kind == "V" else dtype.name


def as_copied(given: Argument, parameter: Parameter | None, size: int) -> bytes:
    data = given.data
    if parameter and parameter.is_pointer and (address := _address(given)):
        heap = ambient.session().heap
        if place := foreign.place_of(address):  # numba's arrays give addresses of the host's
            data = struct.pack("<Q", heap.pointer_to(place[0]) + place[1])
        elif address >> RANGE_BITS >= heap.ranges:
            raise ambient.not_modelled("a pointer to memory that another library allocated")
    return data[:size].ljust(size, b"\0")


def _address(given: Argument) -> int | None:
    """If it is a number that may be one."""
    number = given.number
    if number is None or number.dtype.kind not in "iu" or number.itemsize != 8:
        return None
    return int(number) if int(number) >= _LOWEST_ADDRESS or not number else None


def mismatch(given: Argument, parameter: Parameter) -> Mismatch | None:
    if parameter.is_pointer:
        if given.view:
            return _of_items(given.view.items, parameter) if given.view.items.size else None
        is_null = given.number is not None and given.number.dtype.kind in "iu" and not given.number
        if given.is_address or is_null or _address(given) or _is_record(given, 8):
            return None
        advice = "The kernel takes its bytes for an address. Pass a CuPy array, or mend the order."
        return Mismatch("error", advice, is_fatal=True)
    if given.number is not None:
        return _of_number(given.number, parameter)
    dtype = parameter.dtype
    holds_address = parameter.size == 8 and (dtype is None or dtype.kind in "iu")
    if given.view and not given.view.items.ndim:
        advice = "A reduction or an index gives an array even for one item, and CuPy passes its "
        advice += f"address. Fetch the number, as with {_spelling(parameter)}(value.get())."
        return Mismatch("error", advice, is_fatal=True) if dtype is not None else None
    if holds_address or (parameter.kind == "V" and len(given.data) >= parameter.size):
        return None
    advice = "The kernel takes the address for a value. Declare a pointer, or mend the order."
    return Mismatch("error", advice, is_fatal=True)


def _is_record(given: Argument, size: int) -> bool:
    return given.number is not None and given.number.dtype.kind == "V" and len(given.data) == size


def _spelling(parameter: Parameter) -> str:
    return f"numpy.{parameter.dtype}"


def _lanes_of(dtype: np.dtype) -> set[np.dtype]:
    """The real numbers and integers that it is made of."""
    if dtype.fields:
        return {lane for field, *_ in dtype.fields.values() for lane in _lanes_of(field)}
    if dtype.subdtype:
        return _lanes_of(dtype.base)
    return {np.dtype(f"f{dtype.itemsize // 2}") if dtype.kind == "c" else dtype}


def _is_alike(one: np.dtype, other: np.dtype) -> bool:
    """A sign does not count, since programs mix those on purpose."""
    return one.itemsize == other.itemsize and (one.kind == "f") == (other.kind == "f")


def _of_items(items: np.ndarray, parameter: Parameter) -> Mismatch | None:
    have, size = items.dtype, parameter.size
    if parameter.dtype is None:
        if have.kind != "V" or not size or not have.itemsize % size or not size % have.itemsize:
            return None
        return Mismatch("error", "Give the dtype the struct's padding, as with align=True.")
    (want,) = _lanes_of(parameter.dtype)
    lanes = _lanes_of(have)
    if want.itemsize == 1 and want.kind != "b":  # C++ lets a char see anything
        return None
    if any(lane.kind == "V" or _is_alike(lane, want) for lane in lanes):
        return None
    narrower = max(lane.itemsize for lane in lanes) <= want.itemsize
    is_storage = have.char in "bB" and items.ndim == 1 and not items.nbytes % size
    is_packed = have.kind in "iu" and want.kind != "f" and narrower and items.ndim > 1
    is_packed = is_packed and items.shape[-1] * have.itemsize == size  # as the bytes of a pixel are
    # 16 bytes are the most that one instruction moves, whatever they hold.
    is_wide_move = size == 16 and parameter.lanes == 4 and narrower
    is_wide_move = is_wide_move and (want.kind != "f" or have == np.float16)
    if is_storage or is_packed or is_wide_move or (have, want) == (np.float16, np.uint16):
        return None
    advice = (
        f"CuPy passes only the address, so the kernel takes those bytes for {want}. Make the array "
        f"with dtype={want}, or convert it with astype. If you mean the bytes, pass its view."
    )
    may_be_bits = want.kind == "u" and want.itemsize == have.itemsize
    return Mismatch("warning" if may_be_bits else "error", advice)


def _of_number(number: np.ndarray, parameter: Parameter) -> Mismatch | None:
    have, want, size = number.dtype, parameter.dtype, parameter.size
    if want is None or parameter.lanes > 1 or have.kind == "V":
        ends = [start + field.itemsize for field, start, *_ in (have.fields or {}).values()]
        fits = size - parameter.alignment < max(ends, default=have.itemsize) <= size
        lanes = _lanes_of(have) - {np.dtype(f"V{have.itemsize}")}
        wanted = set() if want is None else _lanes_of(want)
        if (fits or have.itemsize == size) and all(_is_alike(a, b) for a in lanes for b in wanted):
            return None
        return Mismatch("error", "Pass a record whose dtype has the same members and padding.")
    if have == want or (have.kind in "biu" and _is_alike(have, want)):
        return None
    seen = np.frombuffer(number.tobytes()[:size].ljust(size, b"\0"), want)[0]
    value = number.item()
    if have.kind in "iu" and want.kind in "biu" and have.itemsize > size:
        bits = 8 * size
        if -(2 ** (bits - 1)) <= value < 2**bits:  # the low bytes come first, and hold all of it
            return None
        return Mismatch("error", f"It does not fit, so the kernel sees {seen}. Use a wider type.")
    remedy = f"CuPy converts nothing. Pass {_spelling(parameter)}({value})."
    if seen.item() == value:
        return Mismatch("warning", f"That gives the right value only by chance. {remedy}")
    return Mismatch("error", f"The kernel sees {seen!s}. {remedy}")
