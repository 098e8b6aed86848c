"""Reads and writes operands in PTX's float formats. A packed one, such as f16x2, has two lanes.

numpy has no bfloat16, so one is worked on as a float32.

A result's NaN must have the bits that a GPU gives it, but only where the bits are seen. So `write`
adds that step, and notes the result as it was before, which `read` gives to further arithmetic.
A step whose result nobody needs is dropped later.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from casebook.checker.frontends.ptx.builder import F16, F32, F64, I16, I32, Value
from casebook.checker.frontends.ptx.context import Context
from casebook.checker.frontends.ptx.faults import Unsupported
from casebook.checker.frontends.ptx.instructions import moves
from casebook.checker.frontends.ptx.syntax import Bits, Operand
from casebook.checker.ir import reals


class Format(NamedTuple):
    name: str  # of one lane
    dtype: np.dtype  # that a lane is worked on in
    lanes: int = 1

    def read(self, b: Context, operand: Operand, flushes: bool = False) -> list[Value]:
        """For arithmetic or a comparison, to which every NaN is alike."""
        if self.name in ("f16", "bf16") and isinstance(operand, int | float | Bits):
            raise Unsupported
        if self.lanes == 2:
            parts = moves.unpacked(b, b.read(operand, I32), 2)
        else:
            parts = [b.read(operand, I16 if self.name == "bf16" else self.dtype)]
        return [self._number(b, part, flushes) for part in parts]

    def _number(self, b: Context, part: Value, flushes: bool) -> Value:
        if self.name == "bf16":
            part = b.compute("from_bf16", F32, part)
        part = b.bitcast(part, self.dtype)
        part, is_flushed = b.computed.get(part, (part, False))
        return flushed(b, part) if flushes and not is_flushed else part

    def write(
        self, b: Context, target: Operand, lanes: Sequence[Value], flushes: bool = False
    ) -> None:
        parts = [self._stored(b, lane, flushes) for lane in lanes]
        b.write(target, moves.packed(b, parts) if self.lanes == 2 else parts[0])

    def _stored(self, b: Context, number: Value, flushes: bool) -> Value:
        if flushes:
            number = flushed(b, number)
        if self.name == "bf16":
            return b.compute("to_bf16", I16, number)
        if self.name == "f64":
            return number
        result = b.compute("canonical", self.dtype, number)
        if b.is_stable(number):
            b.computed[result] = number, flushes
        return result


FORMATS = {
    "f32": Format("f32", F32),
    "f64": Format("f64", F64),
    "f16": Format("f16", F16),
    "f16x2": Format("f16", F16, 2),
    "bf16": Format("bf16", F32),
    "bf16x2": Format("bf16", F32, 2),
}


def flushed(b: Context, number: Value) -> Value:
    if (known := b.known(number)) is not None:
        return b.constant(reals.flushed(known), number.dtype)
    return b.compute("flushed", number.dtype, number)
