"""`math`, `cmath`, `cuda.fp16` and the bit intrinsics, after cudamath.py and cudadecl.py."""

import cmath
import math

from casebook.checker.frontends.numba.compiler import operators
from casebook.checker.frontends.numba.compiler.library.registry import (
    Call,
    Entry,
    by_table,
    implements,
)
from casebook.checker.frontends.numba.compiler.rules import (
    BOOL,
    COMPLEX,
    COMPLEX64,
    FLOAT16,
    FLOAT64,
    INT32,
    INTEGERS,
    MACHINE,
    REAL,
    UINT32,
    UINT64,
    Case,
    Table,
    alike,
)
from casebook.checker.frontends.numba.compiler.values import Scalar, Tuple, Value, unwrapped

_UNARY = [*alike(MACHINE, 1, FLOAT64), *alike(REAL)]
_WITH_EXPONENT = [Case(real, (real, INT32)) for real in REAL]
_REAL, _COMPLEX = Table(alike(REAL)), Table(alike(COMPLEX))

_MATH = {
    "acos acosh asin asinh atan atanh cosh degrees erf erfc expm1 gamma lgamma log1p radians sinh "
    "tan": Table(_UNARY),
    "ceil cos exp exp2 fabs floor log log10 log2 sin sqrt tanh trunc": Table(
        _UNARY, alike([FLOAT16])
    ),
    "atan2 hypot": Table(alike(MACHINE, 2, FLOAT64), alike(REAL, 2)),
    "copysign fmod nextafter remainder": Table(alike(REAL, 2)),
    "pow": Table(alike(REAL, 2), _WITH_EXPONENT),
    "ldexp": Table(_WITH_EXPONENT),
    "isfinite isinf isnan": Table(alike(MACHINE + REAL, 1, BOOL)),
}
_CMATH = {
    "acos asin asinh atan atanh cos exp sin sqrt tan": _COMPLEX,
    "isfinite isinf isnan": Table(alike(COMPLEX, 1, BOOL)),
}
_CUDA = {
    "popc clz": Table(alike(INTEGERS)),
    "brev": Table(alike((UINT32, UINT64))),
    "fma": Table(alike(REAL, 3)),
    "cbrt": _REAL,
}
_HALF = {
    "hadd:add hsub:sub hmul:mul hdiv:truediv hmax:fmax hmin:fmin": Table(alike([FLOAT16], 2)),
    "heq:eq hne:ne hge:ge hgt:gt hle:le hlt:lt": Table(alike([FLOAT16], 2, BOOL)),
    "hfma:fma": Table(alike([FLOAT16], 3)),
    "habs:abs hneg:neg hceil:ceil hcos:cos hexp:exp hexp2:exp2 hfloor:floor hlog:log hlog10:log10 "
    "hlog2:log2 hrint:rint hsin:sin hsqrt:sqrt htanh:tanh htrunc:trunc hrcp:reciprocal "
    "hrsqrt:rsqrt hexp10:exp10": Table(alike([FLOAT16])),
}

for _module, _tables in ((math, _MATH), (cmath, _CMATH), (None, _CUDA)):
    for _names, _table in _tables.items():
        for _name in _names.split():
            implements(getattr(_module, _name) if _module else _name)(by_table(_name, _table))
for _names, _table in _HALF.items():
    for _name, _op in (pair.split(":") for pair in _names.split()):
        implements(f"fp16.{_name}")(by_table(_op, _table))

_FIRST_SET = Table(alike(INTEGERS, 1, UINT32))


@implements("ffs")
def _ffs(call: Call, value: Value, /) -> Value:
    _, (bits,) = operators.matched(call.b, _FIRST_SET, call.name, [value])
    if bits.dtype.itemsize < 4:
        raise call.mismatch(value, advice="Cast it to 32 or 64 bits.")
    return call.b.compute("ffs", UINT32, bits)


def _two_parts(first: str, second: str, table: Table) -> Entry:
    def entry(call: Call, value: Value, /) -> Value:
        dtype, (real,) = operators.matched(call.b, table, call.name, [value])
        other = INT32 if second == "exponent" else dtype
        return Tuple((call.b.compute(first, dtype, real), call.b.compute(second, other, real)))

    return entry


implements(math.frexp)(_two_parts("mantissa", "exponent", _REAL))
implements(math.modf)(_two_parts("fraction", "trunc", Table(alike(REAL[::-1]))))


def _complex_only(call: Call, value: Value) -> Scalar:
    """Some of cmath's functions do not turn a real number into a complex one."""
    given = unwrapped(value)
    if not isinstance(given, Scalar) or given.dtype not in COMPLEX:
        raise call.mismatch(value, advice="Turn it into a complex number with complex().")
    return given


def _of_complex(op: str) -> Entry:
    def entry(call: Call, value: Value, /) -> Value:
        given = _complex_only(call, value)
        if given.dtype == COMPLEX64 and op not in ("cosh", "sinh"):  # these mix both precisions
            raise call.b.unmodelled(f"{call.name} of a complex64")
        return call.b.compute(op, given.dtype, given)

    return entry


for _name in ("cosh", "sinh", "acosh", "log10", "tanh"):
    implements(getattr(cmath, _name))(_of_complex(_name))


@implements(cmath.log)
def _logarithm(call: Call, value: Value, base: Value | None = None, /) -> Value:
    if base is not None:
        raise call.b.unmodelled(f"{call.name} with a base")
    return by_table("log", _COMPLEX)(call, value)


@implements(cmath.phase)
def _phase(call: Call, value: Value, /) -> Scalar:
    number = _complex_only(call, value)
    half = REAL[COMPLEX.index(number.dtype)]
    parts = (call.b.compute(part, half, number) for part in ("imag", "real"))
    return call.b.compute("atan2", half, *parts)


@implements(cmath.polar)
def _polar(call: Call, value: Value, /) -> Value:
    number = _complex_only(call, value)
    return Tuple((operators.apply(call.b, "abs", number), _phase(call, number)))


_RECT = Table(alike(REAL, 2))


@implements(cmath.rect)
def _rect(call: Call, *pair: Value) -> Value:
    b = call.b
    if any(each.dtype not in REAL for value in pair for each in unwrapped(value).scalars()):
        raise call.mismatch(*pair, advice="It takes two floats.")
    half, (radius, angle) = operators.matched(b, _RECT, call.name, pair)
    parts = (b.compute("mul", half, radius, b.compute(f, half, angle)) for f in ("cos", "sin"))
    return b.compute("complex", COMPLEX[REAL.index(half)], *parts)
