"""Arithmetic on floats.

A mul and an add with no rounding modifier are rounded one by one. ptxas may fuse them, or not.
"""

from casebook.checker.frontends.ptx.builder import BOOL, Value
from casebook.checker.frontends.ptx.context import Context
from casebook.checker.frontends.ptx.faults import Unsupported
from casebook.checker.frontends.ptx.instructions.formats import FORMATS, Format
from casebook.checker.frontends.ptx.instructions.registry import FLOATS, Decoder, instruction
from casebook.checker.ir import arithmetic

DIRECTIONS = {"rz": "to_zero", "rm": "down", "rp": "up"}

# Each opcode's function, and how many operands it has.
_SUMS = {"add": ("add", 2), "sub": ("sub", 2), "mul": ("mul", 2), "fma": ("fma", 3)}
_SUMS["mad"] = _SUMS["fma"]
_QUOTIENTS = {"div": ("truediv", 2), "rcp": ("reciprocal", 1), "sqrt": ("sqrt", 1)}
_APPROXIMATE = {"rsqrt": "rsqrt", "sin": "sin", "cos": "cos", "lg2": "log2", "ex2": "exp2"}
_APPROXIMATE["tanh"] = "tanh"


def _format(i: Decoder, *choices: str) -> tuple[Format, bool]:
    """And whether subnormal numbers are flushed to zero."""
    form = FORMATS[i.need(*(choices or FORMATS))]
    return form, form.name != "f64" and bool(i.take("ftz"))


def _lanes(b: Context, i: Decoder, form: Format, count: int, flushes: bool) -> list[list[Value]]:
    """The operands of each lane."""
    operands = [form.read(b, each, flushes) for each in i.exactly(1 + count)[1:]]
    return [list(lane) for lane in zip(*operands, strict=True)]


def _apply(b: Context, i: Decoder, form: Format, flushes: bool, count: int, *steps: str) -> None:
    """The first function takes the operands, and each of the others the result so far."""
    results = []
    for given in _lanes(b, i, form, count, flushes):
        result = b.compute(steps[0], form.dtype, *given)
        if flushes and (name := f"{steps[0]}_underflow") in arithmetic.FUNCTIONS:
            result = b.compute(name, form.dtype, result, *given)
        for function in steps[1:]:
            result = b.compute(function, form.dtype, result)
        results.append(result)
    form.write(b, i.operands[0], results, flushes)


def _rounded(i: Decoder, function: str, form: Format, is_optional: bool = False) -> str:
    modes = ("rn", *DIRECTIONS) if form.name in FLOATS else ("rn",)
    mode = i.take(*modes) if is_optional else i.need(*modes)
    return f"{function}_{DIRECTIONS[mode]}" if mode in DIRECTIONS else function


@instruction(*_SUMS, types=FORMATS)
def _sum(b: Context, i: Decoder) -> None:
    (function, count), (form, flushes) = _SUMS[i.opcode], _format(i)
    steps = [_rounded(i, function, form, is_optional=count == 2)]
    if form.name == "bf16" and count == 3:
        steps = ["fma_bf16"]
    if form.name in ("f16", "f32") and i.take("sat"):
        steps.append("unit_clamp")
    elif form.name not in FLOATS and count == 3 and i.take("relu"):
        steps.append("relu")
    _apply(b, i, form, flushes, count, *steps)


@instruction(*_QUOTIENTS, types=FLOATS)
def _quotient(b: Context, i: Decoder) -> None:
    (function, count), (form, flushes) = _QUOTIENTS[i.opcode], _format(i, *FLOATS)
    if form.name == "f64" and i.opcode == "rcp" and i.take("approx"):
        function = i.need("ftz") and "reciprocal_guess"
    elif form.name == "f32" and i.take("approx"):
        function = "truediv_approx" if i.opcode == "div" else function
    elif not (form.name == "f32" and i.opcode == "div" and i.take("full")):
        function = _rounded(i, function, form)
    _apply(b, i, form, flushes, count, function)


@instruction(*_APPROXIMATE)
def _approximate(b: Context, i: Decoder) -> None:
    i.need("approx")
    function, (form, flushes) = _APPROXIMATE[i.opcode], _format(i)
    if form.name == "f64":
        if function != "rsqrt":
            raise Unsupported
        function = "rsqrt_guess" if i.take("ftz") else function
    _apply(b, i, form, flushes, 1, function)


@instruction("neg", "abs", types=FORMATS)
def _sign(b: Context, i: Decoder) -> None:
    _apply(b, i, *_format(i), 1, i.opcode)


@instruction("min", "max", types=FORMATS)
def _extreme(b: Context, i: Decoder) -> None:
    form, flushes = _format(i)
    keeps_nan = form.name != "f64" and i.take("NaN")
    _apply(b, i, form, flushes, 2, f"{i.opcode}_{'or_nan' if keeps_nan else 'number'}")


@instruction("copysign")
def _copy_sign(b: Context, i: Decoder) -> None:
    dtype, (target, sign, size) = i.dtype(FLOATS), i.exactly(3)
    b.write(target, b.compute("copysign", dtype, b.read(size, dtype), b.read(sign, dtype)))


@instruction("testp")
def _classify(b: Context, i: Decoder) -> None:
    test = i.need("finite", "infinite", "number", "notanumber", "normal", "subnormal")
    form, (target, source) = FORMATS[i.need(*FLOATS)], i.exactly(2)
    [x] = form.read(b, source)
    if test in ("finite", "infinite"):
        result = b.compute("isfinite" if test == "finite" else "isinf", BOOL, x)
    elif test in ("number", "notanumber"):
        result = b.compute("eq" if test == "number" else "ne", BOOL, x, x)
    else:  # PTX counts zero as normal
        same = b.compute("eq", BOOL, x, b.compute("flushed", x.dtype, x))
        finite = b.compute("isfinite", BOOL, x)
        result = b.compute("and_" if test == "normal" else "gt", BOOL, finite, same)
    b.write(target, result)
