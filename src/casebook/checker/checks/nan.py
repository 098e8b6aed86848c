"""nan: arithmetic makes a NaN from operands that are not NaN, and the launch leaves it in global
memory. One that came in, that the code wrote on purpose, or that is thrown away is no fault.
`nan_fate.py` excuses those that a later launch cleans up."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from casebook.checker.checks.made_up_zeros import ArithmeticCheck, Note
from casebook.checker.ir import operations as ops
from casebook.checker.ir import reals
from casebook.checker.ir.program import Program
from casebook.checker.machine.events import TaintLeft
from casebook.checker.machine.taint import Source, Taint
from casebook.checker.sightings import line_of

_SIGNS = {"add": "+", "sub": "-", "mul": "*", "truediv": "/", "pow": "**"}
_SIGNS |= {"real_floordiv": "//", "real_mod": "%"}
# These give NaN only when they are given one, so they need no watching.
_SAFE = {"select", "pick", "fmax", "fmin", "maximum", "minimum", "saturate", "fdim"}
_SAFE |= {"neg", "abs", "fabs", "copysign", "floor", "ceil", "trunc", "rint", "round"}
_SAFE |= {"real", "imag", "complex", "conjugate", *reals.KEEPING}
_SAFE_ON_REALS = {"exp", "exp2", "expm1", "tanh", "erf", "erfc", "atan", "atan2", "hypot", "cbrt"}

_INFINITY = (
    "Find where the infinity came from, such as a mask that covers a whole row, or a number that "
    "grew too large, and treat that case apart."
)
_ZERO = "Test the divisor first, and decide what the result should be when it is 0."
_DOMAIN = "Keep the operand in the function's domain. If rounding pushed it out, clamp it."


class _Made(Taint):
    uses = frozenset({"left"})
    spaces = frozenset({"global", "shared", "local"})

    def source(self, program: Program, operation: ops.Value | ops.Atomic) -> Source | None:
        if isinstance(operation, ops.Atomic):
            adds = operation.dtype.kind == "f" and operation.function in ("add", "sub")
            return _made if adds else None
        if not isinstance(operation, ops.Compute) or operation.function in _SAFE:
            return None
        kind = program.registers[operation.result].dtype.kind
        if kind == "c" or (kind == "f" and operation.function not in _SAFE_ON_REALS):
            return _made
        return None

    def may_arise(self, atomic: ops.Atomic, before: np.ndarray, *values: np.ndarray) -> bool:
        return bool(np.isinf(values[0]).any())

    def survives(
        self,
        program: Program,
        operation: ops.Value | ops.Atomic,
        result: Any,
        operands: Sequence[Any],
        tainted: Sequence[Any],
    ) -> Any:
        if result.dtype.kind in "fc":
            return np.isnan(result)
        # Its bits may travel as an integer, as they do to a compare-and-swap.
        is_whole = result.dtype.kind in "iu" and operands[0].dtype.kind in "iu"
        return isinstance(operation, ops.Bitcast) or (isinstance(operation, ops.Cast) and is_whole)


def _made(result: Any, *operands: Any) -> Any:
    # This runs after nearly every float operation. argmax stops at a NaN, and is the quickest test
    # that does not need the processor's error flags, which WebAssembly lacks.
    suspect = result[result.argmax()] if type(result) is np.ndarray else result
    if suspect == suspect:
        return None
    where = result != result
    for operand in operands:
        where = where & (operand == operand)
    return where


class NotANumber(ArithmeticCheck):
    kind = "nan"
    taints = (_Made(),)

    def on_taint_left(self, event: TaintLeft) -> None:
        self.note(event.origin, event.positions, event.store)

    def words(self, note: Note) -> tuple[str, str]:
        operation, operands = note.origin.operation, note.operands
        assert isinstance(operation, ops.Compute | ops.Atomic)
        name, numbers = operation.function, [str(each) for each in operands]
        if name in _SIGNS:
            left, right = (f"({each})" if each[0] == "-" else each for each in numbers)
            made = f"{left} {_SIGNS[name]} {right}"
        else:
            made = f"{name}({', '.join(numbers)})"
        advice = _DOMAIN
        if any(map(np.isinf, operands)):
            advice = _INFINITY
        elif name in ("truediv", "real_floordiv", "real_mod", "fmod", "remainder"):
            advice = _ZERO
        line = line_of(note.used.site, note.site)
        return f"{made} makes a NaN, and {line} leaves it in global memory", advice
