"""A kernel for each function of the maths library, the intrinsics and the half headers.

$f32 is an operand, and T stands for each of the types that a call is listed under.
"""

import re

from .generator import HEAD, MODE
from .kernels import Kernel, Unit, expanded

THREADS = 512
_OF_ONE = (
    "acos,acosh,asin,asinh,atan,atanh,cbrt,cos,cosh,cospi,erf,erfc,erfcinv,erfcx,erfinv,exp,exp10,"
    "exp2,expm1,lgamma,log,log10,log1p,log2,logb,nearbyint,normcdf,normcdfinv,rcbrt,round,rsqrt,"
    "sin,sinh,sinpi,sqrt,tan,tanh,tgamma,j0,j1,y0,y1,cyl_bessel_i0,cyl_bessel_i1"
)
_OF_TWO = "atan2,fdim,fmod,hypot,nextafter,pow,remainder,rhypot"
_OF_HALVES = "ceil,floor,rint,trunc,cos,sin,exp,exp2,exp10,log,log2,log10,rcp,rsqrt,sqrt,tanh"
_WHOLE = {"short": "s16", "ushort": "u16", "int": "s32", "uint": "u32", "ll": "s64", "ull": "u64"}

# By the type of the result, and then of T. F is `f` for a float.
CALLS = {
    ("T", "f32 f64"): [
        f"{{{_OF_ONE}}}F($T)",
        f"{{{_OF_TWO}}}F($T, $T)",
        "{norm3d,rnorm3d}F($T, $T, $T)",
        "{ldexp,scalbn}F($T, $scale)",
        "{jn,yn}F($order, $T)",
        "pow($T, $nth)",
        "{frexpF,modfF}($T, Spare())",
        "remquoF($T, $T, Spare())",
    ],
    ("s64", "f32 f64"): ["{llrint,llround,ilogb}F($T)"],
    ("T", "f32"): [
        "__{exp,exp10,log,log2,log10,sin,cos,tan,tanh}f($T)",
        "{__powf,__fdividef}($T, $T)",
        "__frsqrt_rn($T)",
    ],
    ("T", "f16 bf16"): [
        f"h{{{_OF_HALVES}}}($T)",
        "__h{add,sub,mul}{,_sat}($T, $T)",
        "__hdiv($T, $T)",
        "T($f64)",
    ],
    ("T", "f16x2 bf16x2"): [
        "h2{exp,log,rsqrt,floor}($T)",
        "__h{add,sub,mul}2{,_sat}($T, $T)",
        "__h2div($T, $T)",
        "__hisnan2($T)",
    ],
    ("u32", "f16x2 bf16x2"): ["__h{lt,neu}2_mask($T, $T)", "__hb{eq,geu}2($T, $T)"],
    ("u64", "bf16"): [
        *(f"__bfloat162{name}{MODE}($T)" for name in _WHOLE),
        *(f"__{name}2bfloat16{MODE}(${kind})" for name, kind in _WHOLE.items()),
        f"__float2bfloat16{MODE}($f32)",
        "__bfloat162{char,uchar}_rz($T)",
    ],
    ("u64", "f16"): ["__half2{char,uchar,ll,ull}_rz($T)"],
    ("u8", "f32 f64 f16 bf16 s32"): ["__nv_fp8_{e4m3,e5m2}($T)"],
    ("u8", "f32"): ["__nv_cvt_float_to_fp8($T, __NV_NOSAT, __NV_{E4M3,E5M2})"],
    ("u64", "f32 f16 bf16"): ["T(as<__nv_fp8_{e4m3,e5m2}>($u8))"],
    ("u32", "u32"): [
        "__v{abs,absss,neg,negss}{2,4}($T)",
        "__v{absdiff,avg,max,min,sad,cmpge,cmpgt,cmple,cmplt,setge,setlt}{s,u}{2,4}($T, $T)",
        "__v{add,sub,addss,addus,subss,subus,haddu,cmpeq,cmpne,seteq,setne}{2,4}($T, $T)",
        "__vi{max3,addmin}_{s16x2,u16x2,s32_relu,s16x2_relu}($T, $T, $T)",
        "__fns($T, $bit, $nth)",
    ],
    ("u64", "u64"): [
        "u64((__int128($s64) << 50) {/,%} divisor($s64))",
        "u64(((unsigned __int128)$T << 64) {/,%} divisor($T))",
        "f64(__int128($s64) * $s64)",
    ],
}
# As --use_fast_math compiles them.
FAST = {("T", "f32"): ["{exp,log,sin,tan,sqrt,rsqrt,tanh,erf,cbrt}f($T)", "{powf,atan2f}($T, $T)"]}
_SPARE = """struct Spare {
    union { s32 whole; f32 single; f64 real; };
    __device__ operator s32 *() { return &whole; }
    __device__ operator f32 *() { return &single; }
    __device__ operator f64 *() { return &real; }
};"""


def _kernel(pattern, result, kind):
    name = re.sub(r"\bT\b", kind, pattern)
    name = re.sub(r"(?<=[a-z0-9])F\(", "f(" if kind == "f32" else "(", name)
    kinds = re.findall(r"\$(\w+)", name)
    given = (f"IN({k if re.search('[0-9]', k) else 's32'}, {row})" for row, k in enumerate(kinds))
    call = re.sub(r"\$\w+", lambda _: next(given), name)
    text = f'extern "C" __global__ void KERNEL(const u64 *in, u64 *out) {{ OUT(0, ({call})); }}'
    return Kernel(name, text, tuple(kinds), (result.replace("T", kind),), THREADS)


def _unit(name, calls, *flags):
    kernels = [
        _kernel(call, result, kind)
        for (result, kinds), listed in calls.items()
        for pattern in listed
        for call in expanded(pattern)
        for kind in kinds.split()
    ]
    return Unit(name, HEAD + _SPARE, kernels, ("-arch=compute_80", *flags))


def units():
    return [_unit("library.cu", CALLS), _unit("fast_math.cu", FAST, "--use_fast_math")]
