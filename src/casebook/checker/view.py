"""An array as a kernel sees it: a shape and strides over an allocation's bytes."""

import struct
from collections.abc import Callable, Iterator
from functools import cache
from math import prod
from typing import Any, NamedTuple

import numpy as np

from casebook.checker.language import library, scalars
from casebook.checker.memory import WRITTEN, Allocation
from casebook.checker.state import NotModelled, Site, caller_site


class Codec(NamedTuple):
    unpack: Callable[[bytearray, int], tuple[Any, ...]]
    pack: Callable[[bytearray, int, Any], None]  # may refuse a value that needs a cast
    typed: Any  # the class for a loaded value, or None
    convert: Callable[[Any], Any]


@cache
def _codec(dtype: np.dtype) -> Codec:
    if dtype.kind == "c" and dtype.itemsize <= 16:
        pair = struct.Struct("ff" if dtype.itemsize == 8 else "dd")
        return Codec(
            lambda data, at: (complex(*pair.unpack_from(data, at)),),
            lambda data, at, value: pair.pack_into(data, at, value.real, value.imag),
            None,
            scalars.converter(dtype),
        )
    if dtype.kind not in "biuf" or dtype.char in "eg" or not dtype.isnative:
        raise NotModelled(f"arrays of {dtype} in a kernel")
    layout = struct.Struct(dtype.char)
    return Codec(
        layout.unpack_from, layout.pack_into, scalars.CLASSES.get(dtype), scalars.converter(dtype)
    )


def c_strides(shape: tuple[int, ...], itemsize: int) -> tuple[int, ...]:
    return tuple(itemsize * prod(shape[axis + 1 :]) for axis in range(len(shape)))


class View:
    """`stray` is the array and the index that gave this view, if that index was out of bounds."""

    __slots__ = (
        *(
            "allocation",
            "column_step",
            "columns",
            "convert",
            "data",
            "item",
            "itemsize",
            "length",
            "marks",
        ),
        *("pack", "rows", "shadow", "shape", "start", "step", "stray", "strides", "typed"),
        *("unpack", "written"),
    )

    def __init__(
        self,
        allocation: Allocation,
        item: np.dtype,
        shape: tuple[int, ...],
        strides: tuple[int, ...] | None = None,
        start: int = 0,
        stray: "tuple[View, tuple[int, ...], Site] | None" = None,
    ) -> None:
        self.allocation = allocation
        self.data, self.marks, self.shadow = allocation.data, allocation.marks, allocation.shadow
        self.item, self.itemsize = item, item.itemsize
        self.shape, self.start, self.stray = shape, start, stray
        self.strides = c_strides(shape, item.itemsize) if strides is None else strides
        self.written = bytes([WRITTEN]) * item.itemsize
        # For the quick paths of `load` and `store`, which a zero here shuts.
        self.length = self.rows = self.columns = self.step = self.column_step = 0
        if item.names is not None:
            self.__class__ = _Records
        else:
            self.unpack, self.pack, self.typed, self.convert = _codec(item)
            if stray is None and len(shape) == 1:
                self.length, self.step = shape[0], self.strides[0]
            elif stray is None and len(shape) == 2:
                self.rows, self.columns = shape
                self.step, self.column_step = self.strides

    def index_of(self, at: int) -> tuple[int, ...]:
        index = [0] * self.ndim
        rest = at - self.start
        for axis in sorted(range(self.ndim), key=lambda axis: -abs(self.strides[axis])):
            if self.shape[axis] > 1 and self.strides[axis]:
                index[axis], rest = divmod(rest, self.strides[axis])
        return tuple(index)

    def describe(self, index: tuple[int, ...], site: Site) -> tuple[str, dict[str, Any]]:
        """An item as a message spells it, and as a Finding's fields."""
        name = site.name or self.allocation.name or "array"
        spelt = f"{name}[{', '.join(map(str, index))}]" if index else f"an item of {name}"
        return spelt, {"array": name, "index": index, "shape": self.shape}

    def field(self, name: str) -> "View":
        assert self.item.fields is not None
        item, offset = self.item.fields[name][:2]
        shape, strides = (
            self.shape + item.shape,
            self.strides + c_strides(item.shape, item.base.itemsize),
        )
        return View(self.allocation, item.base, shape, strides, self.start + offset, self.stray)

    # From here on, what a kernel can ask of an array.

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.itemsize

    @property
    def dtype(self) -> Any:
        return self.item if self.item.names else library.cast(self.item)

    @property
    def T(self) -> "View":
        return View(
            self.allocation, self.item, self.shape[::-1], self.strides[::-1], self.start, self.stray
        )

    def view(self, item: np.dtype) -> "View":
        self._require_contiguous("view")
        shape = (*self.shape[:-1], self.shape[-1] * self.itemsize // item.itemsize)
        return View(self.allocation, item, shape, None, self.start, self.stray)

    def reshape(self, *shape: Any) -> "View":
        self._require_contiguous("reshape")
        settled = np.broadcast_to(0, self.shape).reshape(*shape).shape
        return View(self.allocation, self.item, settled, None, self.start, self.stray)

    def ravel(self) -> "View":
        return self.reshape(-1)

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        from casebook.checker.access import load  # which imports this file

        site = caller_site()
        return (load(self, index, site) for index in range(len(self)))

    @property
    def real(self) -> "View":
        return self._part(0)

    @property
    def imag(self) -> "View":
        return self._part(self.itemsize // 2)

    def _part(self, offset: int) -> "View":
        if self.item.kind != "c":
            raise NotModelled("the real or imaginary part of an array that is not complex")
        part = np.dtype(f"f{self.itemsize // 2}")
        return View(
            self.allocation, part, self.shape, self.strides, self.start + offset, self.stray
        )

    def _whole_array(self, *_: Any) -> Any:
        raise NotModelled("arithmetic on whole arrays in a kernel")

    __add__ = __sub__ = __mul__ = __truediv__ = _whole_array
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = _whole_array

    def _require_contiguous(self, method: str) -> None:
        if self.strides != c_strides(self.shape, self.itemsize):
            raise NotModelled(f".{method}() of an array that is not contiguous")


class _Records(View):
    """A class of its own, because `__getattr__` would slow every other attribute of a View."""

    __slots__ = ()

    def __getattr__(self, name: str) -> View:
        if name not in (self.item.names or ()):
            raise AttributeError(name=name, obj=self)
        return self.field(name)


def constant(host: np.ndarray, name: str) -> View:
    """A host array that a kernel names is copied to constant memory."""
    allocation = Allocation("const", host.shape, host.dtype, object())
    allocation.data[:] = host.tobytes()
    allocation.mark_all(WRITTEN)
    allocation.name = name
    return View(allocation, host.dtype, host.shape)
