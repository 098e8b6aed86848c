"""The common calls of `numba.cuda.libdevice`, after libdevicefuncs.py.

The fast and approximate ones are computed as exactly as the rest.
"""

import numpy as np

from casebook.checker.frontends.numba.compiler import operators
from casebook.checker.frontends.numba.compiler.library.registry import Call, Entry, implements
from casebook.checker.frontends.numba.compiler.rules import (
    FLOAT32,
    FLOAT64,
    INT32,
    INT64,
    Case,
    Table,
)
from casebook.checker.frontends.numba.compiler.values import Tuple, Value

# Each has a float32 twin, whose name ends in f. After a colon stands its operation.
_REAL = {
    1: "acos acosh asin asinh atan atanh cbrt ceil cos cosh cospi erf erfc exp exp10 exp2 expm1 "
    "fabs floor lgamma log log10 log1p log2 nearbyint:rint normcdf rcbrt rint round rsqrt sin "
    "sinh sinpi sqrt tan tanh tgamma:gamma trunc",
    2: "atan2 copysign fdim fmax fmin fmod hypot nextafter pow remainder",
    3: "fma",
}
_SAME_TYPE: dict[tuple[np.dtype, int], str] = {
    (FLOAT32, 1): "fast_cosf:cos fast_sinf:sin fast_tanf:tan fast_expf:exp fast_exp10f:exp10 "
    "fast_logf:log fast_log2f:log2 fast_log10f:log10 frcp_rn:reciprocal frsqrt_rn:rsqrt "
    "fsqrt_rn:sqrt saturatef:saturate",
    (FLOAT32, 2): "fast_powf:pow fast_fdividef:truediv fadd_rn:add fsub_rn:sub fmul_rn:mul "
    "fdiv_rn:truediv",
    (FLOAT32, 3): "fmaf_rn:fma",
    (FLOAT64, 1): "drcp_rn:reciprocal dsqrt_rn:sqrt",
    (FLOAT64, 2): "dadd_rn:add dmul_rn:mul ddiv_rn:truediv",
    (FLOAT64, 3): "fma_rn:fma",
    (INT32, 1): "abs brev clz popc",
    (INT32, 2): "max:fmax min:fmin mulhi:high_product",
    (INT64, 1): "llabs:abs brevll:brev",
    (INT64, 2): "llmax:fmax llmin:fmin mul64hi:high_product",
}
# These are declared on signed integers, and read them as unsigned.
_UNSIGNED = {
    INT32: "umax:fmax umin:fmin umulhi:high_product",
    INT64: "ullmax:fmax ullmin:fmin umul64hi:high_product",
}
_CONVERTING: dict[tuple[np.dtype, np.dtype], str] = {
    (INT32, INT32): "ffs",
    (INT64, INT32): "ffsll:ffs clzll:clz popcll:popc",
    (FLOAT32, INT32): "float2int_rn:rint float2int_rz:trunc float2int_rd:floor float2int_ru:ceil "
    "isnanf:isnan isinff:isinf finitef:isfinite signbitf:signbit float_as_int:view",
    (FLOAT64, INT32): "double2int_rn:rint double2int_rz:trunc double2int_rd:floor "
    "double2int_ru:ceil isnand:isnan isinfd:isinf isfinited:isfinite signbitd:signbit",
    (FLOAT32, INT64): "llrintf:rint llroundf:round",
    (FLOAT64, INT64): "llrint:rint llround:round double_as_longlong:view",
    (INT32, FLOAT32): "int_as_float:view",
    (INT64, FLOAT64): "longlong_as_double:view",
}
_TESTS = ("isnan", "isinf", "isfinite", "signbit")


def _entry(op: str, case: Case, within: np.dtype | None = None) -> Entry:
    table = Table([case])

    def entry(call: Call, *arguments: Value) -> Value:
        b = call.b
        result, operands = operators.matched(b, table, call.name, arguments)
        if op == "view":
            return b.bitcast(operands[0], result)
        if op == "sincos":
            return Tuple(tuple(b.compute(part, result, *operands) for part in ("sin", "cos")))
        if within is not None:
            operands = [b.cast(operand, within) for operand in operands]
        own = np.dtype("?" if op in _TESTS else "u4" if op == "ffs" else operands[0].dtype)
        return b.cast(b.compute(op, own, *operands), result)

    return entry


def _declare(names: str, case: Case, suffix: str = "", within: np.dtype | None = None) -> None:
    for name, _, op in (word.partition(":") for word in names.split()):
        implements(f"libdevice.{name}{suffix}")(_entry(op or name, case, within))


for _real, _suffix in ((FLOAT64, ""), (FLOAT32, "f")):
    for _count, _names in _REAL.items():
        _declare(_names, Case(_real, (_real,) * _count), _suffix)
    _declare("ldexp scalbn:ldexp", Case(_real, (_real, INT32)), _suffix)
    _declare("powi:pow", Case(_real, (_real, INT32)), _suffix, _real)
    _declare("sincos", Case(_real, (_real,)), _suffix)
_declare("fast_sincosf:sincos", Case(FLOAT32, (FLOAT32,)))
for (_dtype, _count), _names in _SAME_TYPE.items():
    _declare(_names, Case(_dtype, (_dtype,) * _count))
for _dtype, _names in _UNSIGNED.items():
    _declare(_names, Case(_dtype, (_dtype,) * 2), within=np.dtype(f"u{_dtype.itemsize}"))
for (_dtype, _result), _names in _CONVERTING.items():
    _declare(_names, Case(_result, (_dtype,)))
