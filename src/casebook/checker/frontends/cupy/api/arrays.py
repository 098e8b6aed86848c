"""`cupy.ndarray`: where its items are, and copies to and from the host.

`methods` gives it its operators, and the methods that compute.
"""

import operator
from collections.abc import Iterator
from typing import Any

import numpy as np

from casebook.checker.events import Queue
from casebook.checker.frontends.cupy.api import pointers, streams
from casebook.checker.frontends.cupy.api.names import Modelled
from casebook.checker.frontends.cupy.api.pool import Lease, pool
from casebook.checker.frontends.numba.api import foreign
from casebook.checker.frontends.python import ambient, host_code
from casebook.checker.frontends.python.host_arrays import plain, touch, watched
from casebook.checker.runtime.memory import View
from casebook.checker.runtime.timeline import LEGACY

_DLPACK_CUDA = 2


def supported(dtype: Any) -> np.dtype:
    found = np.dtype(dtype)
    if found.kind not in "biufcV" or found.char in "gG" or found.hasobject:
        raise ValueError(f"Unsupported dtype {found}")
    return found if found.isnative else found.newbyteorder("=")


def shape_of(shape: Any) -> tuple[int, ...]:
    extent = tuple(map(operator.index, shape if np.iterable(shape) else [shape]))
    if min(extent, default=0) < 0:
        raise ValueError("negative dimensions are not allowed")
    return extent


class ndarray(foreign.Resident, Modelled):
    __array_priority__ = 100
    __hash__ = None  # type: ignore[assignment]
    base: "ndarray | None" = None
    device = pointers.MemoryPointer.device
    _copies_a_transpose = False  # and so has its order, though the program did not ask for that

    def __init__(
        self,
        shape: Any,
        dtype: Any = float,
        memptr: pointers.MemoryPointer | None = None,
        strides: Any = None,
        order: Any = "C",
    ) -> None:
        if (order := (order or "C").upper()) not in "CF":
            raise ValueError(f"order not understood. order={order}")
        layout = shape_of(shape), supported(dtype), strides, order
        self._view = memptr._laid_out(*layout) if memptr else pointers.allocate(*layout)
        self._lease = memptr.mem._lease if memptr else pool().place(self._view.allocation)

    def __class_getitem__(cls, _: Any) -> type:
        return cls

    @classmethod
    def _over(cls, view: View, lease: Lease | None = None) -> "ndarray":
        made = cls.__new__(cls)
        made._view, made._lease = view, lease
        return made

    def _derived(self, items: np.ndarray) -> "ndarray":
        made = ndarray._over(View(self._view.allocation, items), self._lease)
        made.base = self if self.base is None else self.base
        return made

    @property
    def _items(self) -> np.ndarray:
        return self._view.items

    dtype = property(operator.attrgetter("_items.dtype"))
    size = property(operator.attrgetter("_items.size"))
    ndim = property(operator.attrgetter("_items.ndim"))
    strides = property(operator.attrgetter("_items.strides"))
    itemsize = property(operator.attrgetter("_items.itemsize"))
    nbytes = property(operator.attrgetter("_items.nbytes"))

    @property
    def shape(self) -> tuple[int, ...]:
        return self._items.shape

    @shape.setter
    def shape(self, shape: Any) -> None:
        items = self._items.reshape(shape)
        if items.size and not np.may_share_memory(items, self._items):
            raise AttributeError("incompatible shape")
        self._view = self._view._replace(items=items)

    @property
    def flags(self) -> "Flags":
        return Flags(self._items.flags.c_contiguous, self._items.flags.f_contiguous, self.base)

    @property
    def data(self) -> pointers.MemoryPointer:
        memory = pointers.Memory(self._view.allocation, 0, self._lease)
        return pointers.MemoryPointer(memory, self._view.start)

    def __len__(self) -> int:
        return len(self._items)

    def __iter__(self) -> Iterator["ndarray"]:
        return (self._derived(self._items[at, ...]) for at in range(len(self)))

    # The host.

    def get(
        self, stream: Any = None, order: str = "C", out: Any = None, blocking: bool = True
    ) -> np.ndarray:
        if out is None:
            target = np.empty_like(self._items, order=order.upper())  # type: ignore[call-overload]
        else:
            self._require_alike(out)
            if not (target := plain(out)).flags.forc:
                raise RuntimeError("`out` cannot be specified when it is not contiguous")
        followed = pointers.copy_in(stream).to_host(target, self._view, follow=out is None)
        if blocking:
            streams.wait_for(stream)
        host_code.watch()
        if out is not None:
            return out
        return watched(followed, target) if followed else target

    def set(self, arr: Any, stream: Any = None) -> None:
        self._require_alike(arr)
        if not self._items.flags.forc:
            raise RuntimeError("Cannot set to non-contiguous array")
        packed = np.asarray(items := plain(arr), order="C" if self.flags.c_contiguous else "F")
        if packed is not items:
            touch("read", arr)
        pointers.copy_in(stream).to_device(self._view, packed)
        host_code.watch()

    def _require_alike(self, host: Any) -> None:
        if not isinstance(host, np.ndarray):
            raise TypeError(f"only a numpy.ndarray can be copied, not a {type(host).__name__}")
        if host.dtype != self.dtype:
            raise TypeError(f"the dtypes differ: {self.dtype}, and {host.dtype} on the host")
        if host.shape != self.shape:
            raise ValueError(f"the shapes differ: {self.shape}, and {host.shape} on the host")

    def _fetched(self) -> np.ndarray:
        """For a host that uses every item."""
        pointers.copy_in().to_host(target := np.empty(self.shape, self.dtype), self._view)
        return target

    def __bool__(self) -> bool:
        return bool(self.size and self._fetched())

    def __reduce__(self) -> tuple[Any, ...]:
        return from_host, (plain(self.get(order="A")),)

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        raise TypeError(
            "Implicit conversion to a NumPy array is not allowed. "
            "Please use `.get()` to construct a NumPy array explicitly."
        )

    # Other libraries.

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return {
            "shape": self.shape,
            "typestr": self.dtype.str,
            "descr": self.dtype.descr,
            "stream": streams.get_current_stream().ptr or LEGACY,
            "version": 3,
            "strides": None if self.flags.c_contiguous else self.strides,
            "data": (self.data.ptr if self.size else 0, False),
        }

    def _lent_to(self, queue: Queue) -> View:
        timeline, site, own = ambient.session().timeline, ambient.caller_site(), streams.queue_of()
        if queue is not own:
            timeline.mark(site, queue, timeline.mark(site, own))
        return self._view

    def __dlpack__(self, **_: Any) -> Any:
        raise ambient.not_modelled("a CuPy array that goes to another library by DLPack")

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_CUDA, 0


def _on_the_host(name: str) -> Any:
    return lambda self, *given: getattr(self._fetched(), name)(*given)


for _name in ("int", "float", "complex", "repr", "str", "format"):
    setattr(ndarray, f"__{_name}__", _on_the_host(f"__{_name}__"))
for _name in ("item", "tolist", "tobytes", "tofile"):
    setattr(ndarray, _name, _on_the_host(_name))


class Flags:
    def __init__(self, c_contiguous: bool, f_contiguous: bool, base: Any) -> None:
        self.c_contiguous, self.f_contiguous = c_contiguous, f_contiguous
        self.owndata = base is None
        self.forc, self.fnc = c_contiguous or f_contiguous, f_contiguous and not c_contiguous

    def __getitem__(self, name: str) -> bool:
        return bool(vars(self)[name.lower()])


def began_in_c_order(array: Any) -> bool:
    """Whether it is a view of an array in C order, or a copy of one. It may be numpy's."""
    if not isinstance(array.base, ndarray | np.ndarray):
        return bool(getattr(array, "_copies_a_transpose", False))
    return bool(array.base.flags.c_contiguous)


def from_host(host: np.ndarray, order: Any = None) -> ndarray:
    """CuPy copies it to pinned memory, unless it is there already, and the host does not wait."""
    is_asked = order in ("C", "F")
    order = order if is_asked else "F" if host.flags.fnc else "C"
    made = ndarray(host.shape, host.dtype, order=order)
    made._copies_a_transpose = not is_asked and began_in_c_order(host)
    made.set(host if host.dtype == made.dtype else host.astype(made.dtype))
    return made


def adopted(value: Any) -> Any:
    """A CuPy array for any array on the device, such as numba's. Anything else stays as it is."""
    if isinstance(value, ndarray) or not foreign.is_cuda_array(value):
        return value
    return ndarray._over(foreign.as_cuda_array(value).alive())
