"""`cvt`, from one type of number to another."""

import numpy as np

from casebook.checker.frontends.ptx.builder import BOOL, F16, F32, F64, I8, I16, I32, Value
from casebook.checker.frontends.ptx.context import Context
from casebook.checker.frontends.ptx.faults import Unsupported
from casebook.checker.frontends.ptx.instructions import moves
from casebook.checker.frontends.ptx.instructions.floats import DIRECTIONS
from casebook.checker.frontends.ptx.instructions.formats import FORMATS, Format
from casebook.checker.frontends.ptx.instructions.registry import (
    DTYPES,
    INTEGERS,
    Decoder,
    instruction,
)
from casebook.checker.ir.rounding import PRECISIONS

_WHOLE = tuple(name for name in INTEGERS if name[0] != "b")
_BYTE_PAIRS = ("e4m3x2", "e5m2x2")
_TYPES = (*_WHOLE, *FORMATS, *_BYTE_PAIRS, "tf32")
_TO_WHOLE = {"rni": "rint", "rzi": "trunc", "rmi": "floor", "rpi": "ceil"}
_WAYS = {"rn": "nearest", **DIRECTIONS}
_WIDENINGS = {("f16", "f32"), ("f16", "f64"), ("bf16", "f32"), ("bf16", "f64"), ("f32", "f64")}


@instruction("cvt")
def _convert(b: Context, i: Decoder) -> None:
    if i.take("pack"):
        return _pack(b, i)
    wanted, given = i.need(*_TYPES), i.need(*_TYPES)
    if wanted in _WHOLE:
        target, _ = i.exactly(2)
        return b.write(target, _to_integer(b, i, DTYPES[wanted], given))
    lanes = 2 if wanted.endswith("x2") else 1
    flushes = "f32" in (wanted, given) and bool(i.take("ftz"))
    numbers = _sources(b, i, given, lanes, flushes and given == "f32" and wanted != "f16")
    if wanted in FORMATS:
        form = FORMATS[wanted]
        results = _to_floats(b, i, form, given, numbers)
        if (given, wanted) in (("f64", "f32"), ("bf16", "f32")) and not flushes:
            return b.write(i.operands[0], results[0])  # a NaN keeps what it can of its bits
        return form.write(b, i.operands[0], results, flushes and wanted == "f32")
    return b.write(i.operands[0], _to_storage(b, i, wanted.removesuffix("x2"), numbers))


def _sources(b: Context, i: Decoder, given: str, lanes: int, flushes: bool) -> list[Value]:
    """With the lowest lane first."""
    if lanes == 2 and given == "f32":
        return [FORMATS[given].read(b, each, flushes)[0] for each in i.exactly(3)[:0:-1]]
    _, source = i.exactly(2)
    if given == "tf32" or given.endswith("x2") != (lanes == 2):
        raise Unsupported
    if given in _WHOLE:
        return [b.read(source, DTYPES[given])]
    if given in _BYTE_PAIRS:
        parts = moves.unpacked(b, b.read(source, I16), 2)
        return [b.compute(f"from_{given[:-2]}", F16, part) for part in parts]
    if given == "f32" and "f64" in i.modifiers and not flushes:
        return [b.read(source, F32)]  # a NaN keeps its bits
    return FORMATS[given].read(b, source, flushes)


def _to_integer(b: Context, i: Decoder, wanted: np.dtype, given: str) -> Value:
    saturates = i.take("sat")
    if given in _WHOLE:
        number = b.read(i.operands[1], DTYPES[given])
        return b.cast(_within(b, number, wanted) if saturates else number, wanted)
    [number] = _sources(b, i, given, 1, given == "f32" and bool(i.take("ftz")))
    mode = i.need(*_TO_WHOLE)
    if mode != "rzi" or number.dtype == F16:  # a cast of a wider float truncates by itself
        number = b.compute(_TO_WHOLE[mode], number.dtype, number)
    if wanted.itemsize > 1:
        return b.cast(number, wanted)
    byte = b.cast(_within(b, b.cast(number, np.dtype(f"{wanted.kind}2")), wanted), wanted)
    if given != "f64":
        return byte
    return b.compute("select", wanted, b.compute("eq", BOOL, number, number), byte, 0x80)


def _within(b: Context, number: Value, dtype: np.dtype) -> Value:
    """An integer, clamped to the range of another type."""
    own, wanted = np.iinfo(number.dtype), np.iinfo(dtype)
    if own.min < wanted.min:
        number = b.compute("maximum", number.dtype, number, wanted.min)
    if own.max > wanted.max:
        number = b.compute("minimum", number.dtype, number, wanted.max)
    return number


def _to_floats(
    b: Context, i: Decoder, form: Format, given: str, numbers: list[Value]
) -> list[Value]:
    if given == form.name:
        if mode := i.take(*_TO_WHOLE):
            numbers = [b.compute(_TO_WHOLE[mode], form.dtype, each) for each in numbers]
    elif (given, form.name) not in _WIDENINGS:
        way = _WAYS[i.need(*_WAYS)]
        if form.name in PRECISIONS and i.take("satfinite"):
            numbers = [_finite(b, form.name, each) for each in numbers]
        numbers = [_rounded(b, form.name, way, each) for each in numbers]
    numbers = [b.cast(each, form.dtype) for each in numbers]
    if limit := i.take("sat", "relu"):
        function = "unit_clamp" if limit == "sat" else "relu"
        numbers = [b.compute(function, form.dtype, each) for each in numbers]
    return numbers


def _finite(b: Context, name: str, number: Value) -> Value:
    return b.compute("clamp", F64, b.cast(number, F64), PRECISIONS[name].largest)


def _rounded(b: Context, name: str, way: str, number: Value) -> Value:
    """So that casting it, and writing it in that format, gives the right result."""
    if way == "nearest" and (name != "bf16" or number.dtype == F32):
        return number
    if number.dtype.kind != "f" and number.size == 8:
        if name == "f64":
            return b.compute(f"f64_{way}", F64, number)
        number = b.compute("f64_odd", F64, number)
    return number if name == "f64" else b.compute(f"{name}_{way}", F64, number)


def _to_storage(b: Context, i: Decoder, name: str, numbers: list[Value]) -> Value:
    """tf32 and the 8-bit floats, on which there is no arithmetic outside the tensor cores."""
    if numbers[0].dtype.kind != "f" or numbers[0].size == 8:
        raise Unsupported
    mode = i.need("rn", "rna", "rz") if name == "tf32" else i.need("rn")
    if i.take("satfinite") if name == "tf32" else i.need("satfinite"):
        numbers = [_finite(b, name, each) for each in numbers]
    if i.take("relu"):
        numbers = [b.compute("relu", each.dtype, each) for each in numbers]
    way = _WAYS.get(mode, "nearest_away")
    numbers = [b.compute(f"{name}_{way}", F64, each) for each in numbers]
    if name != "tf32":
        return moves.packed(b, [b.compute(f"to_{name}", I8, each) for each in numbers])
    bits = b.bitcast(b.compute("canonical", F32, b.cast(numbers[0], F32)), I32)
    return b.compute("and_", I32, bits, -(2**13))


def _pack(b: Context, i: Decoder) -> None:
    """Two integers are clamped and packed, below what is left of a third."""
    i.need("sat")
    kind = i.need(*(f"{sign}{width}" for sign in "su" for width in (2, 4, 8, 16)))
    i.need("s32")
    width = int(kind[1:])
    target, high, low, *above = i.exactly(4 if width < 16 and i.need("b32") else 3)
    lowest = -(2 ** (width - 1)) if kind[0] == "s" else 0
    result = b.read(above[0] if above else 0, I32)
    for each in (high, low):
        number = b.compute("maximum", I32, b.read(each, I32), lowest)
        number = b.compute("minimum", I32, number, lowest + 2**width - 1)
        result = b.compute("bfi", I32, result, number, width, 32)
    b.write(target, result)
