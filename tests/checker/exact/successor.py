"""The same programs as numba-cuda-mlir's users would write them, and a sweep of single operations.

tools/compare_numba_cuda_mlir.py records what that compiler makes of them.
"""

import re

from . import programs

RECORDING = programs.HERE / "successor.jsonl"
SEEDS = range(33)  # it takes a second to compile each
# Of the next seeds, those that use nothing which the checker leaves unchecked.
PLAIN_SEEDS = (41, 79, 123, 147, 156, 159, 180, 181, 186, 198, 218, 237, 251, 262, 276, 279, 307)
PLAIN_SEEDS += (315, 319, 357, 372, 382, 392, 428)

IMPORTS = """\
import cmath, collections, enum, math, operator
import numpy as np
from numba_cuda_mlir import cuda
from numba_cuda_mlir.types import int8, int16, int32, int64, uint8, uint16, uint32, uint64
from numba_cuda_mlir.types import float16, float32, float64
from numba_cuda_mlir.cuda import libdevice, literal_unroll
from successor_probe import about, show
"""
_RANDOM = """\
from numba_cuda_mlir.cuda.random import xoroshiro128p_dtype as dtype
from numba_cuda_mlir.cuda.random import xoroshiro128p_normal_float32 as normal32
from numba_cuda_mlir.cuda.random import xoroshiro128p_uniform_float32 as uniform32
from numba_cuda_mlir.cuda.random import xoroshiro128p_uniform_float64 as uniform64
"""
_NUMBAS_OWN = re.compile(r"\b(numba|njit|prange|DEVICE)\b")

_WHOLE = ("flags", "i8", "i32", "i64", "u8", "u32", "u64")
_PAIRED = (*_WHOLE, "f32", "f64")
_PAIRS = re.findall(
    r"(\w+),(\w+)",
    """i32,i32 i32,u32 i64,f32 f32,f32 f32,f64 f64,f64 u64,i64 u32,u32 u8,i8 i8,u64 f32,i32 u32,f32
    f64,u64 u8,f32 flags,flags flags,i8 f32,flags""",
)
_CASTS = "int float bool int8 uint8 uint32 uint64"
_EXACT = "ceil floor trunc fabs isnan isinf isfinite"
_ROUNDED = (
    "sqrt sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh exp exp2 expm1 log log2 "
    "log10 log1p erf erfc gamma lgamma degrees radians"
)
# The operands of each form. `{x}` is any value, and `{n}` is from 1 to 7.
_ON_ONE = [
    *(f"show(out, {sign}{{x}})" for sign in ("-", "+", "~", "not ")),
    *(f"show(out, {name}({{x}}))" for name in ("abs", "round")),
    *(f"v = {{x}} if {{x}} > 0 else {{n}}; show(out, {name}(v))" for name in _CASTS.split()),
    *(f"show(out, {name}({{x}}))" for name in ("int", "int32", "int64", "float32", "float64")),
    *(f"show(out, math.{name}({{x}}))" for name in _EXACT.split()),
    *(f"show(out, cuda.{name}({{x}}))" for name in ("popc", "clz", "ffs", "brev")),
    *(f"show(out, {{x}} {sign} 3)" for sign in ("+", "*", "/", "//", "%", "&", ">>", "<", "**")),
    "show(out, {x} * 0.1)",
    "show(out, cuda.shfl_xor_sync(0xFFFFFFFF, {x}, 1))",
]
_ON_TWO = [
    *(f"show(out, {{x}} {sign} {{y}})" for sign in ("+", "-", "*", "&", "|", "^", "<", ">=", "==")),
    *(f"show(out, {{x}} {sign} {{m}})" for sign in ("/", "//", "%", "<<", ">>")),
    *(f"show(out, {name}({{x}}, {{y}}))" for name in ("min", "max")),
    "v = {x} if i & 1 else {y}; show(out, v)",
    "about(out, {n} ** {m})",
    *(f"about(out, math.{name}({{n}}, {{m}}))" for name in ("pow", "atan2", "hypot", "fmod")),
    "show(out, math.copysign({x}, {y}))",
]

# These have `t`, the thread, and `{X}`, the type of `{x}`. `s` is a shared array of that type.
_SHARED = "s = cuda.shared.array(32, {X}); s[t] = {x}; "
_IN_PLACE = ("+", "-", "*", "/", "//", "%", "&", "|", "^", "<<", ">>", "**")
_ATOMICS = "add sub max min nanmax nanmin exch and_ or_ xor inc dec"
_ON_ANY = [
    *(f"v = {{x}}; v {sign}= 3; show(out, v)" for sign in _IN_PLACE),
    "v = 0\nfor j in range({n}): v += j\nshow(out, v)",
    "for j in range({n}, {n} + {n}, {n}): show(out, j)",
    "for j in range({X}(1), {X}(2)): show(out, j)",
    "v = 1 if {x} else 2; show(out, v)",
    "v = {x} and 2; show(out, v)",
    "show(out, cuda.selp(i > 2, {x}, {n}))",
    "show(out, cuda.ballot_sync(0xFFFFFFFF, {x}))",
    "show(out, cuda.match_any_sync(0xFFFFFFFF, {x}))",
    "show(out, cuda.syncthreads_count({x}))",
    "show(out, i64[{n}])",
    "show(out, m[0, {X}(i & 3)])",
    # It sits in a longer array, so that an index whose sign is extended does no harm.
    "s = cuda.shared.array(400, int32); s[300 + t] = 0; s[100:][{X}(200 + t)] = 5\n"
    "show(out, s[300 + t])",
]
_ON_WORDS = [
    *(f"{_SHARED}cuda.atomic.{name}(s, t, {{y}}); show(out, s[t])" for name in _ATOMICS.split()),
    f"{_SHARED}show(out, cuda.atomic.add(s, t, 1))",
    f"{_SHARED}cuda.atomic.add(s, t, -1); show(out, s[t])",
    f"{_SHARED}cuda.atomic.cas(s, t, {{x}}, {{y}}); show(out, s[t])",
    f"{_SHARED}show(out, cuda.atomic.cas(s, t, 0, 1))",
    *(f"show(out, cuda.shfl{way}_sync(0xFFFFFFFF, {{x}}, 3))" for way in ("", "_up", "_down")),
]
_INTO = [f"{_SHARED}{put}; show(out, s[t])" for put in ("s[t] = {y}", "cuda.atomic.add(s, t, {y})")]
_WORDS = ("i32", "u32", "i64", "u64", "f32", "f64")
_ALONE = """
show(out, cuda.grid(1))
show(out, cuda.grid(2)[1] + cuda.gridsize(3)[0])
show(out, cuda.gridsize(1))
show(out, cuda.blockIdx.y)
show(out, cuda.blockDim.x)
show(out, cuda.gridDim.z)
show(out, cuda.laneid)
show(out, cuda.lanemask_lt())
show(out, cuda.activemask())
show(out, cuda.any_sync(0xFFFFFFFF, i > 6))
show(out, cuda.all_sync(0xFFFFFFFF, i > 6))
show(out, cuda.eq_sync(0xFFFFFFFF, i > 6))
show(out, cuda.syncthreads_or(int32(i > 6)))
show(out, cuda.syncthreads_and(int32(i > 6)))
cuda.syncthreads(); cuda.syncwarp(); cuda.syncwarp(0xFFFFFFFF); cuda.nanosleep(9); show(out, i)
show(out, i64[-1 - i])
show(out, m[-1, -1 - (i & 3)])
show(out, m[i & 1][2])
show(out, m[:, i & 3][1])
show(out, i64[i:][-1] + len(i64[i::2]) + i64[::-1][i] + len(i64[-20:20]))
show(out, m.shape[1])
show(out, m.size)
show(out, m.ndim)
show(out, len(m))
show(out, m.strides[0])
show(out, m.T[i & 3, 1])
show(out, r[i & 1].k + r[i & 1]["v"])
x, y = m.shape; x, y = y, x; show(out, x - y)
show(out, (3, 5, 8)[i % 3])
show(out, i in (3, 5))
v = 1 < i <= 5; show(out, v)
show(out, max(i, 2, 5))
show(out, divmod(i64[i], 7)[1])
show(out, round(f64[i], 1))
show(out, cuda.fma(f32[i], f32[i], f32[i]))
show(out, math.pi * i)
s = cuda.local.array((2, 3), float32); s[1, 2] = i; s[1, 2] += 1; show(out, s[1, 2])
s = cuda.shared.array((4, 8), int32); s[t >> 3, i] = 2; cuda.atomic.add(s, (t >> 3, i), i); show(out, s[t >> 3, i])
s = cuda.local.array(4, int32); s[:] = i; show(out, s[3])
s = cuda.shared.array(32, int32); s[t] = 0; cuda.atomic.compare_and_swap(s[t:], 0, i); show(out, s[t])
s = cuda.shared.array(96, int32); s[t] = 0; s[64 + t] = 0; cuda.atomic.add(s[32:], t - 32, 1); show(out, s[t])
v = 0|for x in i32: v += x|show(out, v)
v = 0|for x in (1, 2, 3): v += x|show(out, v)
v = 0|for j in range(i, -3, -2): v += j|show(out, v)
v = 0.0|while v < i: v += 1.5|show(out, v)
v = 0|for j in range(8): v += f32[j]|show(out, v)
v = u32[0]|for j in range(i): v = i32[j]|show(out, v)
v = i32[0]|for j in range(i): v = u8[j]|show(out, v)
show(out, G[i & 3] + cuda.const.array_like(G)[1])
show(out, twice(f32[i]))
show(out, twice(i32[i]))
show(out, either(i > 2, i32[i], u32[i]))
show(out, either(i > 2, u8[i], f32[i]))
show(out, row(i64, i))
show(out, triangle(i))
v = -i64[i] + -f32[i] + abs(i32[i]); show(out, v)
s = cuda.local.array(8, int64); s[i] = -i32[i]; show(out, s[i])
s = cuda.shared.array(32, float32); s[t] = math.nan; cuda.atomic.min(s, t, f32[i]); show(out, s[t])
show(out, libdevice.sqrtf(f32[i] * f32[i]))
show(out, cuda.ldcg(i32, i))
show(out, i32[i] ** i)
v = 0|for j, x in enumerate(f32): v += j * x|show(out, v)
show(out, cuda.match_all_sync(0xFFFFFFFF, i32[0])[0])
show(out, math.modf(f64[i])[0])
show(out, f32[i] ** 2)
show(out, 2**i)
show(out, math.pow(f32[i], 2))
x = f64[i] * math.nan; show(out, min(x, 1.0) + max(1.0, x) + (x != x) + (x < 1))
s = cuda.shared.array(32, float32); s[t] = 1; cuda.atomic.max(s, t, f32[i] * math.nan); show(out, s[t])
cuda.threadfence()
cuda.threadfence_block()
cuda.threadfence_system()
s = cuda.local.array(1, dtype); s[0].s0 = u64[i]; s[0].s1 = 7; show(out, uniform32(s, 0))
s = cuda.local.array(1, dtype); s[0].s0 = u64[i]; s[0].s1 = 7; show(out, uniform64(s, 0))
s = cuda.local.array(1, dtype); s[0].s0 = u64[i]; s[0].s1 = 7; about(out, normal32(s, 0))
"""  # noqa: E501


def _type(array):
    return re.search(r"np\.(\w+)\)", programs.INPUTS[array])[1]


def _small(array, index):
    kind = _type(array)
    return f"flags[{index} & 1 | 4]" if array == "flags" else f"{kind}({index} % 7 + 1)"


def _line(form, one, other):
    small = {"n": _small(one, "i"), "m": _small(other, "(i + 3)"), "X": _type(one)}
    return form.format(x=f"{one}[i]", y=f"{other}[7 - i]", **small)


def _suiting(form, kinds):
    """Less those that neither compiler takes, since each refusal costs a compilation."""
    if re.search(
        r"[}v] (&|\||\^|<<|>>)=? |popc|clz|ffs|brev|and_|or_|xor\(|ballot|range|\[{|[, ]{X}\(", form
    ):
        kinds = [each for each in kinds if each in _WHOLE]
    if re.search(r"{m}|(/|%|>>|\*\*) 3|clz|ffs|brev|shfl", form):
        kinds = [each for each in kinds if each != "flags"]
    return kinds


def sweep():
    """Rows of lines. Each line shows one operation on one choice of types."""
    rows = [[line.replace("|", "\n")] for line in _ALONE.strip().split("\n")]
    for forms, kinds in ((_ON_ONE, _PAIRED), (_ON_ANY, _PAIRED[1:]), (_ON_WORDS, _WORDS)):
        rows += [[_line(form, one, one) for one in _suiting(form, kinds)] for form in forms]
    for form, kinds in zip(_INTO, (_PAIRED[1:], _WORDS), strict=True):
        # A negative float is undefined as an unsigned integer.
        rows += [
            [_line(form, x, y) for y in _PAIRED if x[0] + y[:2] not in ("uf3", "uf6")]
            for x in kinds
        ]
    rounded = [f"about(out, math.{name}({{n}}))" for name in _ROUNDED.split()]
    rows += [[_line(form, one, one) for form in rounded] for one in ("f32", "f64")]
    rows += [[_line(rounded[0], one, one) for one in ("i32", "i64")]]
    for form in _ON_TWO:
        pairs = _PAIRS[:6] if "math" in form else _PAIRS
        rows += [[_line(form, *each) for each in pairs if len(_suiting(form, each)) == 2]]
    return rows


def of_lines(lines):
    start = ["i = cuda.threadIdx.x & 7", *["t = cuda.threadIdx.x"] * ("t" in _words(lines))]
    source = _ported(programs.corner("\n".join(start + lines), threads=32))
    return _RANDOM * ("dtype" in _words(lines)) + source


def _words(lines):
    return re.findall(r"\w+", " ".join(lines))


def _ported(source):
    """`len(out)` is its size there, so the probe holds no thread back, and each needs a row."""
    return source.replace(programs.IMPORTS, IMPORTS).replace("zeros((8, 65)", "zeros((32, 65)")


def observed(outputs):
    return programs.observed({k: x[:8] if k == "out" else x for k, x in outputs.items()})


def generated(seed):
    """Nearly every seed has a float16, on which the successor lacks most operators."""
    head, _, rest = _ported(programs.generated(seed)).partition("import about, show\n")
    rest = rest.replace("float16", "float32").replace("f16", "h32")
    if seed in PLAIN_SEEDS:  # an overload can lose stores if its arguments branch
        rest = re.sub(r"(?m)^( +)(show|about)\(out, (.*)\)$", r"\1it = \3; \2(out, it)", rest)
    return f"{head}import about, show\n{rest}"


def whole_programs():
    """But for those that use numba itself, which it does without, or a GPU before they compile."""
    ported = {name: _ported(source) for name, source in programs.corners().items()}
    ported |= {f"seed {seed}": generated(seed) for seed in (*SEEDS, *PLAIN_SEEDS)}
    return {name: source for name, source in ported.items() if not _NUMBAS_OWN.search(source)}
