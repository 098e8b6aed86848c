"""Where an integer wraps, and what it can go through and still spoil an index.

There are three kinds of taint, since the same step is harmless to one wrap and not to another.
"""

import operator
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np

from casebook.checker.checks.overflow import intent
from casebook.checker.ir import operations as ops
from casebook.checker.ir.program import Program
from casebook.checker.machine.taint import Source, Taint

Producer = ops.Value | ops.Atomic

# For each operation that can wrap: its sign, and its exact result when it is given floats.
EXACT: dict[str, tuple[str, Callable[[Any, Any], Any]]] = {
    "add": ("+", operator.add),
    "sub": ("-", operator.sub),
    "mul": ("*", operator.mul),
    "lshift": ("<<", lambda value, by: value * 2**by),
    "integer_power": ("**", operator.pow),
}
# The greatest size of each one's result, from those of its operands.
_MOST: dict[str, Callable[[int, int], int]] = {
    "add": operator.add,
    "sub": operator.add,
    "mul": operator.mul,
    "lshift": lambda value, by: value << min(by, 64),
    "integer_power": lambda base, power: base ** min(power, 64),
}
_SUMS = ("add", "sub")
_WIDE = 2**63  # the least size that does not fit in 64 bits


class _Wrap(Taint):
    uses = frozenset({"index"})

    def source(self, program: Program, operation: Producer) -> Source | None:
        if program.is_optimised or _kind(program, operation) is not self:
            return None
        if isinstance(operation, ops.Cast):
            return _of_cast(intent.of(program), operation)
        if isinstance(operation, ops.Atomic):
            return _of_atomic(operation)
        assert isinstance(operation, ops.Compute)
        return _of_arithmetic(
            operation.function, *map(intent.of(program).bounds.get, operation.operands)
        )

    def may_arise(self, atomic: ops.Atomic, before: np.ndarray, *values: np.ndarray) -> bool:
        most = size_of(before) + size_of(values[0]) * len(before)
        return most >= 2 ** (8 * atomic.dtype.itemsize - 1)

    def survives(
        self,
        program: Program,
        operation: Producer,
        result: Any,
        operands: Sequence[Any],
        tainted: Sequence[Any],
    ) -> Any:
        if isinstance(operation, ops.Cast) and _narrows(operation):
            if intent.of(program).is_on_purpose(operation):
                return False
            # An unsigned number that went over the top has now gone below 0, and so is right again.
            return operation.target.kind == "i" or ~_is_below_zero(operands[0], operation.target)
        return intent.function_of(operation) not in intent.FORGIVING and self._outlives(
            operation, operands, tainted
        )

    def _outlives(
        self, operation: Producer, operands: Sequence[Any], tainted: Sequence[Any]
    ) -> Any:
        raise NotImplementedError


class _Signed(_Wrap):
    """Of a signed type of 32 bits or fewer."""

    spaces = frozenset({"global", "shared", "local"})
    outlasts_launch = True

    def _outlives(
        self, operation: Producer, operands: Sequence[Any], tainted: Sequence[Any]
    ) -> Any:
        if intent.function_of(operation) != "mod":
            return True
        # The remainder by a power of two is a mask, as in a ring buffer.
        return tainted[1] | (operands[1] & (operands[1] - 1) != 0)


class _Modular(_Signed):
    """Of an unsigned type or of 64 bits, which are what hashes and generators are written in."""

    def _outlives(
        self, operation: Producer, operands: Sequence[Any], tainted: Sequence[Any]
    ) -> Any:
        name = intent.function_of(operation)
        if name == "mod":
            return tainted[1]
        if name.endswith("div"):
            return tainted[1] | ~_is_a_long_shift(operands[1])
        if name == "mul" and operands[0].dtype.kind == "f":
            return ~(_is_a_long_shift(1 / operands[0]) | _is_a_long_shift(1 / operands[1]))
        return True


class _Hashed(_Wrap):
    """In what looks like a hash, but is signed, and is used as an index at its full width."""

    def _outlives(
        self, operation: Producer, operands: Sequence[Any], tainted: Sequence[Any]
    ) -> Any:
        return intent.only_offsets(operation)


WRAPS = _SIGNED, _MODULAR, _HASHED = _Signed(), _Modular(), _Hashed()


class _Negative(Taint):
    """A number below 0 in an unsigned type. A sum that takes it over the top is right again."""

    def source(self, program: Program, operation: Producer) -> Source | None:
        if not isinstance(operation, ops.Cast) or operation.target.kind != "u":
            return None
        if program.is_optimised:
            return None
        code, target = intent.of(program), operation.target
        if operation.source.kind not in "iu" or operation.result not in code.unsigned_terms:
            return None
        if operation.source.itemsize < target.itemsize + (operation.source.kind == "u"):
            return None
        return lambda _, wide: _is_below_zero(_less(wide, code.excess(operation)), target)

    def prevents(self, other: Taint) -> bool:
        return other is self or other is _MODULAR

    def survives(
        self,
        program: Program,
        operation: Producer,
        result: Any,
        operands: Sequence[Any],
        tainted: Sequence[Any],
    ) -> Any:
        if isinstance(operation, ops.Cast) and operation.target.kind in "iu":
            return result == operands[0]
        name = intent.function_of(operation)
        return tainted[0] if name == "sub" else name == "add"


NEGATIVE = _Negative()


def _is_below_zero(wide: Any, target: np.dtype) -> Any:
    return (_signed(wide) < 0) & (_signed(wide) >= -(256**target.itemsize))


def _less(wide: Any, excess: int) -> Any:
    return np.int64(wide) - excess if excess else wide


def _narrows(cast: ops.Cast) -> bool:
    source, target = cast.source, cast.target
    return bool(source.kind in "iu" and target.kind in "iu" and target.itemsize < source.itemsize)


def _may_wrap(program: Program, operation: Producer) -> bool:
    """Nearly every index is worked out in 64 bits, so as few operations as can be are watched."""
    if isinstance(operation, ops.Cast):
        return _narrows(operation)
    if (name := intent.function_of(operation)) not in EXACT:
        return False
    if isinstance(operation, ops.Atomic):
        return (
            operation.dtype.kind in "iu" and intent.of(program).constant(operation.values[0]) != 0
        )
    dtype = program.registers[operation.result].dtype
    if dtype.kind not in "iu" or dtype.itemsize < 8:
        return False
    code, operands = intent.of(program), operation.operands
    if operation.result in code.bounds or operation.result not in code.indexing:
        return False
    # No loop that can be run takes enough small steps.
    counts = any(map(code.is_counter, operands)) and any(each in code.bounds for each in operands)
    return name not in _SUMS or (operation.result in code.magnitudes and not counts)


@lru_cache(1)  # the three kinds ask in turn
def _kind(program: Program, operation: Producer) -> Taint | None:
    if not _may_wrap(program, operation):
        return None
    code = intent.of(program)
    if isinstance(operation, ops.Atomic):
        dtype, is_hash = operation.dtype, operation.values[0] in code.hashes
    else:
        dtype, is_hash = program.registers[operation.result].dtype, operation.result in code.hashes
    if is_hash:
        is_an_index = dtype.kind == "i" and code.unreduced.intersection(operation.results)
        return _HASHED if is_an_index else None
    return _SIGNED if dtype.kind == "i" and dtype.itemsize < 8 else _MODULAR


@cache
def _range_of(dtype: np.dtype) -> tuple[int, int]:
    """A negative number in an unsigned type keeps its bits, and shows itself as an index anyway."""
    return -(2 ** (8 * dtype.itemsize - 1)), int(np.iinfo(dtype).max)


def _of_cast(code: intent.Intent, cast: ops.Cast) -> Source:
    """Most casts never lose a bit, so only then is it asked whether one is meant to."""
    lowest, highest = _range_of(cast.target)

    def wrapped(narrow: Any, wide: Any) -> Any:
        changed = narrow != wide
        if not (changed.any() if type(changed) is np.ndarray else changed):
            return None
        if code.is_on_purpose(cast):
            return None
        # The difference of two unsigned numbers is unsigned, though it may be below 0.
        wide = _less(_signed(wide) if wide.itemsize == 8 else wide, code.excess(cast))
        return (wide < lowest) | (wide > highest)

    return wrapped


def _of_atomic(atomic: ops.Atomic) -> Source:
    name, (lowest, highest) = atomic.function, _range_of(atomic.dtype)

    def wrapped(new: np.ndarray, old: np.ndarray, given: np.ndarray) -> Any:
        if new.itemsize == 8:
            return _differs(name, new, old, given)
        exact = EXACT[name][1](old.astype(np.int64), _signed(given))
        return (exact < lowest) | (exact > highest)

    return wrapped


def _of_arithmetic(name: str, first: int | None, second: int | None) -> Source:
    """`first` and `second` bound the operands' sizes, where the code alone tells that."""
    most = _MOST[name]

    def wrapped(result: Any, one: Any, other: Any) -> Any:
        if most(first or size_of(one), second or size_of(other)) < _WIDE:
            return None
        return _differs(name, result, one, other)

    return wrapped


def _differs(name: str, result: Any, one: Any, other: Any) -> Any:
    """A 64-bit result that wrapped is out by 2**64 or more, which even floats can tell."""
    far = np.abs(EXACT[name][1](np.float64(one), np.float64(other)) - np.float64(result)) > _WIDE
    if result.dtype.kind == "u":  # adding uint64(-1) is a way to subtract
        return far & _differs(name, *map(_signed, (result, one, other)))
    return far & (other >= 0) if name == "integer_power" else far


def _signed(value: Any) -> Any:
    return value.view(f"i{value.itemsize}")


def size_of(value: Any) -> int:
    """The greatest magnitude. argmax starts several times as quickly as max."""
    if type(value) is not np.ndarray:
        return abs(int(value))
    return max(int(value[value.argmax()]), -int(value[value.argmin()]))


def _is_a_long_shift(divisor: Any) -> Any:
    """Dividing by about 2**32 or 2**64 is how a generator's bits become a fraction."""
    bits = np.log2(np.float64(np.abs(divisor)))
    return (bits > 15) & (np.abs(bits - np.rint(bits)) < 1e-4)
