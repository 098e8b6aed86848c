"""numpy's ufuncs. numba-cuda has only those in its ufuncs.py, on numbers or into an array."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from casebook.checker.frontends.numba.compiler import operators, prelude, rules, subscripts
from casebook.checker.frontends.numba.compiler.library.core import number
from casebook.checker.frontends.numba.compiler.library.registry import Call, Entry, implements
from casebook.checker.frontends.numba.compiler.rules import BOOL, INT64
from casebook.checker.frontends.numba.compiler.values import Array, Scalar, Static, Tuple, Value

# After a colon stands the operation, where its name is not the ufunc's.
_SUPPORTED = (
    "sin cos tan arcsin:asin arccos:acos arctan:atan arctan2:atan2 hypot sinh cosh tanh "
    "arcsinh:asinh arccosh:acosh arctanh:atanh deg2rad:radians radians rad2deg:degrees degrees "
    "greater:gt greater_equal:ge less:lt less_equal:le not_equal:ne equal:eq logical_and:and_ "
    "logical_or:or_ logical_xor:xor logical_not:invert maximum minimum fmax fmin "
    "bitwise_and:and_ bitwise_or:or_ bitwise_xor:xor invert left_shift:lshift right_shift:rshift "
    "log log2 log10 isnan conjugate divide:truediv"
)
_OPERATIONS = {
    getattr(np, name): op or name for name, _, op in (w.partition(":") for w in _SUPPORTED.split())
}
_LOOP_TYPES = "?bBhHiIlLqQfdFD"  # numba skips the loops for float16


def _entry(ufunc: np.ufunc) -> Entry:
    def entry(call: Call, *arguments: Value) -> Value:
        b, inputs, outputs = call.b, arguments[: ufunc.nin], arguments[ufunc.nin :]
        if ufunc not in _OPERATIONS:
            raise b.refusal(
                f"numba-cuda has no {call.name}",
                "Use the function from `math`, an operator or a built-in, on one item at a time.",
            )
        if (
            len(inputs) < ufunc.nin
            or len(outputs) > 1
            or (outputs and type(outputs[0]) is not Array)
        ):
            raise call.mismatch(*arguments, advice="The last argument is the array for the result.")
        arrays = [value for value in inputs if isinstance(value, Array)]
        if arrays and not outputs:
            raise operators.needs_heap(b, f"{call.name} with no output array")
        dtypes = _loop(call, ufunc, arguments)
        if not outputs:
            operands = list(map(b.cast, inputs, dtypes))
            if ufunc.__name__.startswith("logical"):
                operands = [operators.truth(b, operand) for operand in operands]
            return b.compute(_OPERATIONS[ufunc], dtypes[-1], *operands)
        (out,) = outputs
        assert isinstance(out, Array)
        if not out.shape or any(len(array.shape) > len(out.shape) for array in arrays):
            raise b.unmodelled(f"{call.name} with an output of too few axes")
        function, types = Static(ufunc, call.name), Tuple(tuple(map(Static, dtypes)))
        return call.inline(prelude.each_item, function, types, out, *inputs)

    return entry


def _loop(call: Call, ufunc: np.ufunc, arguments: Sequence[Value]) -> list[np.dtype]:
    """The types of the first loop that fits, inputs first, after numpy_support.py."""
    given = [each if isinstance(each, Array) else number(call, each) for each in arguments]
    if any(isinstance(each, Scalar) and each.dtype == rules.FLOAT16 for each in given):
        raise call.mismatch(*arguments, advice="Cast the float16 to float32.")
    inputs, outputs = given[: ufunc.nin], given[ufunc.nin :]
    mixed = any(each.dtype.kind in "fc" for each in inputs)

    def fits(source: np.dtype, target: np.dtype, casting: Literal["safe", "same_kind"]) -> bool:
        # Beside a float, an integer of any width becomes that float.
        widened = mixed and source.kind in "iu" and target.kind in "fc"
        return widened or np.can_cast(source, target, casting)

    for loop in ufunc.types:
        if set(letters := loop.replace("->", "")) <= set(_LOOP_TYPES):
            dtypes = [np.dtype(letter) for letter in letters]
            taken = zip(inputs, dtypes, strict=False)
            if all(fits(each.dtype, dtype, "safe") for each, dtype in taken) and all(
                fits(dtypes[-1], each.dtype, "same_kind") for each in outputs
            ):
                return dtypes
    advice = "The result's type must suit the output array." if outputs else "Cast to one type."
    raise call.mismatch(*arguments, advice=advice)


@implements("ufunc_item")
def _broadcast(call: Call, inputs: Tuple, types: Tuple, position: Scalar, ndim: Scalar) -> Value:
    """What each input gives to one position on the output's first axis."""
    b = call.b

    def item(value: Value, kind: Any) -> Value:
        if isinstance(value, Array) and len(value.shape) == b.known(ndim):
            stretched = b.compute("eq", BOOL, value.shape[0], b.constant(1))
            index = b.compute("select", INT64, stretched, b.constant(0), position)
            value = subscripts.get(b, value, index, None)
        if isinstance(value, Array) and not value.shape:
            value = subscripts.get(b, value, Tuple(()), None)
        return value if isinstance(value, Array) else b.cast(value, kind.value)

    return Tuple(tuple(map(item, inputs.items, types.items)))


for _ufunc in {each for each in vars(np).values() if isinstance(each, np.ufunc)}:
    implements(_ufunc)(_entry(_ufunc))
