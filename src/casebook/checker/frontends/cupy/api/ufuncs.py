"""CuPy's ufuncs. They take its arrays and plain numbers, and refuse numpy's arrays and lists."""

from typing import Any

import numpy as np

from casebook.checker.frontends.cupy import surface
from casebook.checker.frontends.cupy.api import creation, indexing, marks, work
from casebook.checker.frontends.cupy.api.arrays import adopted, ndarray
from casebook.checker.frontends.cupy.api.marks import Call
from casebook.checker.frontends.cupy.api.names import Modelled

NUMBERS = (bool, int, float, complex, np.number, np.bool_)

_SCATTERS = "add subtract maximum minimum bitwise_and bitwise_or bitwise_xor"
_FOLDS = {"add": ("sum", "cumsum"), "multiply": ("prod", "cumprod")}


def operand(value: Any) -> Any:
    if not isinstance(value := adopted(value), (ndarray, *NUMBERS)):
        raise TypeError(f"Unsupported type {type(value)}")
    return value


def _power(base: Any, exponent: Any, **named: Any) -> Any:
    """numpy refuses an integer to a negative power, where CuPy rounds."""
    if np.result_type(base, exponent).kind != "i" or not np.any(exponent < 0):
        return np.power(base, exponent, **named)
    whole = np.power(base, np.maximum(exponent, 0), **named)
    rounded = work.cast(np.asarray(np.rint(np.float_power(base, exponent))), whole.dtype)
    return np.where(exponent < 0, rounded, whole)


class ufunc(Modelled):
    def __init__(self, numpys: np.ufunc) -> None:
        self._numpys, self.__name__ = numpys, numpys.__name__
        self.name, self.nin, self.nout = f"cupy_{numpys.__name__}", numpys.nin, numpys.nout
        self.nargs = numpys.nargs

    def __call__(
        self, *given: Any, out: Any = None, dtype: Any = None, casting: Any = "same_kind"
    ) -> Any:
        if not self.nin <= len(given) <= self.nargs:
            raise TypeError(f"Wrong number of arguments for {self.name!r}")
        inputs, outputs = tuple(map(operand, given[: self.nin])), given[self.nin :]
        outputs = outputs or (out if isinstance(out, tuple) else (out,))
        outputs = tuple(each if each is None else operand(each) for each in outputs)
        named = {} if dtype is None else {"dtype": dtype, "casting": "unsafe"}
        call = Call(_power if self._numpys is np.power else self._numpys, inputs, named)
        for at, target in enumerate(outputs):
            if target is not None:
                self._require_fit(call, at, target, casting)
        return work.compute(f"cupy.{self.__name__}", call, marks.each, outputs)

    def _require_fit(self, call: Call, at: int, target: Any, casting: Any) -> None:
        if not isinstance(target, ndarray):
            raise TypeError("Output arguments type must be cupy.ndarray")
        if np.broadcast_shapes(target.shape, *(a.shape for a in call.arrays())) != target.shape:
            raise ValueError("Out shape is mismatched")
        none = [np.empty(0, a.dtype) if isinstance(a, ndarray) else a for a in call.given]
        with work.silently():
            result = call.function(*none, **call.named)
        dtype = (result[at] if self.nout > 1 else result).dtype
        if not np.can_cast(dtype, target.dtype, casting):
            raise TypeError(
                f"Cannot cast {self.name}'s output from {dtype} to {target.dtype} according to "
                f"the rule {casting!r}"
            )

    def outer(self, left: Any, right: Any, **named: Any) -> Any:
        left, right = creation.asarray(left), creation.asarray(right)
        return self(left[(..., *[None] * right.ndim)], right, **named)

    def at(self, a: ndarray, indices: Any, b: Any = None) -> None:
        if self.__name__ not in _SCATTERS.split():
            raise NotImplementedError(f"`{self.name}.at` is not supported yet")
        if (a.dtype.itemsize < 4 and a.dtype != np.float16) or a.dtype.kind == "c":
            raise TypeError(f"`{self.name}.at` does not support {a.dtype}")
        indexing.update_at(self._numpys, a, indices, b)

    def reduce(self, array: ndarray, axis: Any = 0, *given: Any, **named: Any) -> Any:
        return self._fold(0, array)(axis, *given, **named)

    def accumulate(self, array: ndarray, axis: Any = 0, *given: Any, **named: Any) -> Any:
        return self._fold(1, array)(axis, *given, **named)

    def _fold(self, which: int, array: ndarray) -> Any:
        if self.__name__ not in _FOLDS:
            raise NotImplementedError(f"`{self.name}` cannot reduce or accumulate yet")
        return getattr(array, _FOLDS[self.__name__][which])


UFUNCS = {
    name: ufunc(numpys)
    for name in surface.UFUNCS
    if isinstance(numpys := vars(np).get(name), np.ufunc)
}
