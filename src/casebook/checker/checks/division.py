"""division-by-zero: an integer quotient or remainder by zero, whose result is used.

Working one out and then choosing another value is a common way to avoid a branch, and is fine.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from casebook.checker.checks.made_up_zeros import ArithmeticCheck, Note
from casebook.checker.ir import arithmetic, dataflow
from casebook.checker.ir import operations as ops
from casebook.checker.ir.program import Program
from casebook.checker.machine.events import TaintLeft, TaintUsed
from casebook.checker.machine.taint import Source, Taint
from casebook.checker.sightings import line_of


class _OverZero(Taint):
    uses = frozenset({"index", "condition", "print", "left"})
    spaces = frozenset({"global", "shared", "local"})
    is_made_up = True

    def source(self, program: Program, operation: ops.Value | ops.Atomic) -> Source | None:
        if not isinstance(operation, ops.Compute) or operation.function not in arithmetic.DIVISIONS:
            return None
        divisor = operation.arguments[1]
        if program.registers[divisor].dtype.kind not in "iu":
            return None
        return None if dataflow.of(program).constant(divisor) else _by_zero

    def survives(
        self,
        program: Program,
        operation: ops.Value | ops.Atomic,
        result: Any,
        operands: Sequence[Any],
        tainted: Sequence[Any],
    ) -> Any:
        """Unless the other operand decides the result alone, as in `q * (n != 0)`."""
        name = operation.function if isinstance(operation, ops.Compute) else ""
        if name not in ("mul", "and_") and (name != "or_" or result.dtype.kind != "b"):
            return True
        deciding = name == "or_"
        first, second = (
            marked | (each != deciding) for each, marked in zip(operands, tainted, strict=True)
        )
        return first & second


def _by_zero(result: Any, dividend: Any, divisor: Any) -> Any:
    if type(divisor) is np.ndarray:
        return None if np.count_nonzero(divisor) == len(divisor) else divisor == 0
    return None if divisor else True


class DivisionByZero(ArithmeticCheck):
    kind = "division-by-zero"
    taints = (_OverZero(),)

    def on_taint_used(self, event: TaintUsed) -> None:
        self.note(event.origin, event.positions, event.operation)

    def on_taint_left(self, event: TaintLeft) -> None:
        self.note(event.origin, event.positions, event.store)

    def words(self, note: Note) -> tuple[str, str]:
        return (
            f"{note.operands[0]:,} is divided by 0, and {line_of(note.used.site, note.site)} uses "
            "the result",
            f"{self.language.division_by_zero} Test the divisor first, and decide what the result "
            "should be when it is 0.",
        )
