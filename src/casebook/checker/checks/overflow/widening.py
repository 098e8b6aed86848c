"""Wraps in an optimised program, whose arithmetic has no sign and whose casts are the compiler's.

Only the cast that widens a number says how to read it. So a result is marked if it fits only as an
unsigned number, or otherwise if it fits neither way, and that cast keeps the mark that applies.
"""

import weakref
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from casebook.checker.checks.overflow.intent import LEAST_MIXER, function_of
from casebook.checker.checks.overflow.wraps import EXACT, Producer, size_of
from casebook.checker.ir import dataflow
from casebook.checker.ir import operations as ops
from casebook.checker.ir.program import Program
from casebook.checker.machine.events import TaintUsed
from casebook.checker.machine.taint import Source, Taint

# After these, a number that wrapped is still wrong, and still a number.
_LINEAR = {"add", "sub", "mul", "neg", "lshift", "select", "minimum", "maximum"}
_COMPARISONS = {"lt", "le", "gt", "ge"}
_LONGEST_SCALING = 16  # bits; a longer shift of 64 bits packs two words


def _widens(one: ops.Operation) -> bool:
    is_longer = isinstance(one, ops.Cast) and one.target.itemsize > one.source.itemsize
    return is_longer and _is_integer_cast(one)


def _is_integer_cast(one: ops.Operation) -> bool:
    return isinstance(one, ops.Conversion) and one.source.kind in "iu" and one.target.kind in "iu"


def _passes(one: ops.Operation) -> bool:
    return isinstance(one, ops.Move) or _is_integer_cast(one) or function_of(one) in _LINEAR


class _Code:
    def __init__(self, program: Program) -> None:
        self._flow = dataflow.of(program)
        self._verdicts: dict[ops.Operation, bool] = {}

    @cached_property
    def widened(self) -> set[int]:
        """The registers whose values may be widened."""
        starts = [one.operands[0] for one in self._flow.operations if _widens(one)]
        return self._back_from(starts, _passes)

    def is_on_purpose(self, one: ops.Value) -> bool:
        """Asked only once it has wrapped, since this follows its operands all the way back."""
        if one not in self._verdicts:
            before = self._back_from(one.operands, lambda _: True)
            makers = [each for register in before for each in self._flow.makers.get(register, ())]
            if isinstance(one, ops.Cast):  # a byte or a short, unless it is a thread's own place
                kinds = set(map(type, makers))
                verdict = ops.Special not in kinds or ops.Load in kinds
            else:  # as in h = h * 31 + c
                verdict = function_of(one) != "add" and one.result in before
            self._verdicts[one] = verdict or any(map(self._mixes, [one, *makers]))
        return self._verdicts[one]

    def _mixes(self, one: ops.Operation) -> bool:
        factors = (int(self._flow.constant(each) or 0) for each in one.operands)
        if function_of(one) == "mul":
            # A division by a constant is compiled as a wide product with a factor of 32 bits.
            least = LEAST_MIXER if self._flow.dtype(one.results[0]).itemsize < 8 else 2**33
            return any(each % 2 and abs(each) > least for each in factors)
        return function_of(one) == "xor"

    def _back_from(self, starts: Sequence[int], passes: Callable[[Any], bool]) -> set[int]:
        makers, sources = self._flow.makers, self._flow.sources

        def before(register: int) -> Sequence[int]:
            return sources.get(register, ()) if any(map(passes, makers.get(register, ()))) else ()

        return dataflow.reach(starts, before)


_known: weakref.WeakKeyDictionary[Program, _Code] = weakref.WeakKeyDictionary()


class _Lost(Taint):
    uses = frozenset({"index", "condition", "print", "store"})

    def __init__(self, if_signed: bool) -> None:
        self._if_signed = if_signed

    def source(self, program: Program, operation: Producer) -> Source | None:
        if not (program.is_optimised and isinstance(operation, ops.Compute | ops.Cast)):
            return None
        dtype, name = program.registers[operation.result].dtype, function_of(operation)
        if isinstance(operation, ops.Cast):
            may_wrap = (
                _is_integer_cast(operation) and dtype.itemsize <= 2 and not _widens(operation)
            )
        else:
            sums = name == "add" and self._if_signed  # an unsigned one may be a subtraction
            may_wrap = dtype.kind in "iu" and dtype.itemsize == 4 and (sums or name in _PRODUCTS)
        if not may_wrap:
            return None
        if program not in _known:
            _known[program] = _Code(program)
        code = _known[program]
        return self._watching(code, operation, dtype) if operation.result in code.widened else None

    def _watching(self, code: _Code, one: ops.Value, dtype: np.dtype) -> Source:
        name, half = function_of(one), 2 ** (8 * dtype.itemsize - 1)

        def neither(exact: Any, *operands: Any) -> Any:
            unsigned = _exactly(name, "u", *operands)
            return ((exact < -half) | (exact >= 2 * half)) & (unsigned >= 2 * half)

        def wrapped(result: Any, first: Any, second: Any = None) -> Any:
            if name == "add":  # one that went over the top is negative
                fits = (result[result.argmin()] if type(result) is np.ndarray else result) >= 0
            elif name == "lshift":
                fits = size_of(first) << min(size_of(second), 64) < half
            else:
                fits = size_of(first) * (size_of(second) if name else 1) < half
            if fits or code.is_on_purpose(one):
                return None
            exact = _exactly(name, "i", first, second)
            if self._if_signed:
                return ((exact < -half) | (exact >= half)) & (
                    (name == "add") | ~neither(exact, first, second)
                )
            return neither(exact, first, second)

        return wrapped

    def survives(
        self,
        program: Program,
        operation: Producer,
        result: Any,
        operands: Sequence[Any],
        tainted: Sequence[Any],
    ) -> Any:
        name, is_wide = function_of(operation), operands[0].itemsize == 8
        if _widens(operation):
            return not self._if_signed or operands[0].dtype.kind == "i"
        if name in _COMPARISONS:
            return is_wide
        if result.dtype == bool:
            return name in ("invert", "and_", "or_", "xor")
        if name == "sub":  # the distance between two numbers that wrapped may well be right
            return np.logical_xor(*tainted)
        if name == "lshift" and is_wide:
            return operands[1] <= _LONGEST_SCALING
        if isinstance(operation, ops.Cast):
            return False
        return _passes(operation)


_PRODUCTS = ("mul", "lshift")
LOST = _, SIGNED = _Lost(if_signed=False), _Lost(if_signed=True)


def _exactly(name: str, kind: str, *operands: Any) -> Any:
    """With the operands read as signed or as unsigned. A float is exact enough to tell the size."""
    first, *second = (np.float64(x.view(f"{kind}{x.itemsize}")) for x in operands if x is not None)
    return EXACT[name][1](first, *second) if name else first


def matters(event: TaintUsed) -> bool:
    """Any index does. Otherwise only a product that has been widened to 64 bits."""
    origin, used, registers = event.origin.operation, event.operation, event.users.registers
    if event.use == "index":
        assert isinstance(used, ops.Addressing)
        return isinstance(origin, ops.Cast) or registers[used.address.registers[0]].itemsize == 8
    if function_of(origin) not in _PRODUCTS:
        return False
    values = used.stored if isinstance(used, ops.Addressing) else used.operands
    tainted = [each for each in values if event.origin.taint in event.users.taint.get(each, ())]
    return any(registers[each].dtype == bool or registers[each].itemsize == 8 for each in tainted)
