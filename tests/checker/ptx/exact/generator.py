"""Seeded C++ kernels, each with one right result: no undefined behaviour, and no approximation.

In a template, @s32 stands for any expression of that type, and T for the type that it gives.
"""

import random
import re
from pathlib import Path

from .kernels import Kernel, Unit, expanded

THREADS = 256
HEAD = Path(__file__).with_name("common.cuh").read_text()
INPUTS = ("s32", "f32", "u32", "u64", "f32", "f64", "f64", "f16x2", "bf16x2", "s64")
INTEGERS = "s8 u8 s16 u16 s32 u32 s64 u64"
MODE = "_{rn,rz,ru,rd}"

_TEMPLATES = {
    INTEGERS: [
        "@T {&,|,^} @T",
        "~@T",
        "@T {/,%} divisor(@T)",
        "@T {/,%} T({3,7,10,16,100})",
        "@T >> (@u8 % (8 * sizeof(T)))",
        "@T >> {1,3,7}",
        "@{s8,u8,s16,u16,s32,u32,s64,u64,bool}",
    ],
    "s8 u8 s16 u16": ["@T {+,-} @T", "u32(@T) * u32(@T)", "u32(@T) << (@u8 & 7)"],
    "u32 u64": [
        "@T {+,-,*} @T",
        "@T * @T + @T",
        "-@T",
        "@T << (@u8 % (8 * sizeof(T)))",
        "@T << {1,8,31}",
        "@T * {3,2654435761u}",
        "@T >> {4,9} & {0xF,0x3FF}",
        "(@T & ~T(0xFF00)) | (@T << 8 & 0xFF00)",
    ],
    "s32 u32 s64 u64": ["{min,max}(@T, @T)"],
    "s32": [
        "@s16 * @{s16,s8,u8} {+,-} @s16",
        "@s32 / 4 {+,-} @s32 / 4",
        "abs(@s32 | 1)",
        "__{mulhi,mul24,hadd,rhadd}(@s32, @s32)",
        "__{popc,clz,ffs}(@u32)",
        "__{popcll,clzll,ffsll}(@u64)",
        "__dp4a(@s32, @s32, @s32)",
        "within(@f32, 2e9f)",
        "within(@f64, 2e9)",
        f"__float2int{MODE}(tidy(@f32))",
        f"__double2int{MODE}(tidy(@f64))",
        f"__half2int{MODE}(@f16)",
        f"__bfloat162int{MODE}(@bf16)",
        "__double2{hi,lo}int(tidy(@f64))",
    ],
    "u32": [
        "__{umulhi,umul24,uhadd,urhadd}(@u32, @u32)",
        "__{usad,dp4a,dp2a_lo,dp2a_hi}(@u32, @u32, @u32)",
        "__sad(@s32, @s32, @u32)",
        "__funnelshift_{l,r,lc,rc}(@u32, @u32, @u8)",
        "__byte_perm(@u32, @u32, {@u32,0x5410,0x0123})",
        "__brev(@u32)",
        "__v{add,sub,addss,subus,absdiffu,absdiffs,avgs,maxs,minu,cmplts,setgeu,sadu}{2,4}(@T, @T)",
        "__float_as_uint(tidy(@f32))",
        f"__float2uint{MODE}(tidy(@f32))",
    ],
    "s64": [
        "s64(@s32) * @s32 {+,-} @s32",
        "@s64 / 4 {+,-} @s64 / 4",
        "__mul64hi(@s64, @s64)",
        "llabs(@s64 | 1)",
        "within(@f64, 9e18)",
        f"__float2ll{MODE}(tidy(@f32))",
        "__int128(@s64) * @s64 + @s64 >> {20,64}",
    ],
    "u64": [
        "u64(@u32) * @u32 + @u64",
        "__umul64hi(@u64, @u64)",
        "__brevll(@u64)",
        "u64(@u32) << 32 | @u32",
        f"__double2ull{MODE}(tidy(@f64))",
        "((unsigned __int128)@u64 << 40) {+,-,*} @u64 >> 50",
    ],
    "f32 f64": [
        "@T {+,-,*,/} @T",
        "@T * @T {+,-} @T",
        "-@T",
        "T(1) / @T",
        "fma(@T, @T, @T)",
        "{fabs,floor,ceil,trunc,rint,round}(@T)",
        "sqrt(fabs(@T))",
        "{fmin,fmax,fdim}(@T, @T)",
        "copysign(@T, tidy(@T))",
        "ldexp(@T, s32(@s8))",
        "@{s8,u8,s16,u16,s32,u32,s64,u64,f32,f64}",
    ],
    "f32": [
        f"__f{{add,sub,mul,div}}{MODE}(@f32, @f32)",
        f"__f{{rcp,sqrt}}{MODE}(@f32)",
        f"__fmaf{MODE}(@f32, @f32, @f32)",
        "__saturatef(@f32)",
        f"__double2float{MODE}(@f64)",
        f"__ll2float{MODE}(@s64)",
        f"__uint2float{MODE}(@u32)",
        "@{f16,bf16}",
        "__nv_fp8_{e4m3,e5m2}(@{f32,f16,f64,bf16})",
    ],
    "f64": [
        f"__d{{add,sub,mul,div}}{MODE}(@f64, @f64)",
        f"__d{{rcp,sqrt}}{MODE}(@f64)",
        f"__fma{MODE}(@f64, @f64, @f64)",
        f"__ull2double{MODE}(@u64)",
    ],
    "f16 bf16": [
        "__h{add_rn,sub_rn,mul_rn,min,max,min_nan,max_nan}(@T, @T)",
        "__hfma{,_sat,_relu}(@T, @T, @T)",
        "{__hneg,__habs,hrint,hfloor,hceil,htrunc}(@T)",
        "@{f32,f64,s32,u16,s64}",
        "@Tx2.{x,y}",
    ],
    "f16": [f"__float2half{MODE}(@f32)", f"__int2half{MODE}(@s16)"],
    "bf16": [f"__float2bfloat16{MODE}(@f32)", f"__int2bfloat16{MODE}(@s32)"],
    "f16x2 bf16x2": [
        "__h{add2_rn,sub2_rn,mul2_rn,min2,max2_nan,lt2,geu2}(@T, @T)",
        "__hfma2{,_sat,_relu}(@T, @T, @T)",
        "__{hneg2,habs2,lowhigh2highlow}(@T)",
    ],
    "f16x2": ["__floats2half2_rn(@f32, @f32)", "f16x2(@f16, @f16)"],
    "bf16x2": ["__floats2bfloat162_rn(@f32, @f32)", "bf16x2(@bf16, @bf16)"],
    "bool": [
        *(
            f"@{kind} {{<,<=,>,>=,==,!=}} @{kind}"
            for kind in f"{INTEGERS} f32 f64 f16 bf16".split()
        ),
        "@bool {&&,||,!=} @bool",
        "!@bool",
        "!(@f32 {<,>=} @f32)",
        "{isnan,isinf,isfinite}(@{f32,f64})",
        "@u32 & {1,4,256}",
    ],
}
TEMPLATES = {
    kind: [
        expanded(re.sub(r"\bT(?=\b|x2)", kind, template))
        for kinds, listed in _TEMPLATES.items()
        if kind in kinds.split()
        for template in listed
    ]
    for kinds in _TEMPLATES
    for kind in kinds.split()
}
_COMMON = [*INTEGERS.split(), *["s32", "u32", "f32", "f32", "f64"] * 2, "bool"]
TYPES = [*_COMMON, "f16", "bf16", "f16x2", "bf16x2"]


class _Writer:
    def __init__(self, seed):
        self.rng, self.before, self.count = random.Random(seed), [], 0
        self.places = []  # a type and a name, of each variable in scope
        self.calls = []  # a type and a template, of each function that may be called

    def name(self):
        self.count += 1
        return f"v{self.count}"

    def filled(self, template, depth):
        return re.sub(r"@(\w+)", lambda match: self.expression(match[1], depth), template)

    def expression(self, kind, depth):
        rng, own = self.rng, [name for each, name in self.places if each == kind]
        if depth <= 0 or rng.random() < 0.1:
            if own and rng.random() < 0.9:
                return self.filled(rng.choice(own), 0)
            return self._leaf(kind)
        calls = [call for each, call in self.calls if each == kind]
        if calls and rng.random() < 0.3:
            template = rng.choice(calls)
        elif rng.random() < 0.08:
            template = f"@bool ? @{kind} : @{kind}"
        else:
            template = rng.choice(rng.choice(TEMPLATES[kind]))
        return f"(({kind})({self.filled(template, depth - 1)}))"

    def _leaf(self, kind):
        """For a type that no variable has. `word` is always in scope."""
        rng = self.rng
        part = f"(word >> {rng.randrange(8)})"
        if kind.endswith("x2"):
            return f"{kind}({self._leaf(kind[:-2])}, {self._leaf(kind[:-2])})"
        if kind == "bool":
            return f"bool({part} & 1)"
        if "f" in kind:
            return f"{kind}({rng.choice([f's8{part} / 8.0f', '0.1f', '-2.5f'])})"
        return f"{kind}({rng.choice([part, part, rng.randrange(-200, 200)])})"

    def block(self, count, depth, in_loop=False):
        outer = list(self.places)
        lines = [self.statement(depth, in_loop) for _ in range(count)]
        lines += [f"mix(sum, {name});" for _, name in self.places[len(outer) :] if "@" not in name]
        self.places = outer
        return "{\n" + "\n".join(lines) + "\n}"

    def statement(self, depth, in_loop):
        rng, name, kind = self.rng, self.name(), self.rng.choice(TYPES)
        nested = ["if", "for", "while", "switch"] if depth else []
        choice = rng.choice(["new"] * 3 + ["set"] * 3 + ["array", "struct", "leave", *nested])
        if choice == "set":
            kind, place = rng.choice(self.places)
            return f"{self.filled(place, 0)} = {self.expression(kind, 2)};"
        if choice == "array":
            size, first = rng.choice([2, 4, 5, 9]), self.expression(kind, 1)
            line = f"{kind} {name}[{size}]; for (int k = 0; k < {size}; k++) {name}[k] = "
            line += f"k % 2 ? {first} : {self.expression(kind, 1)};"
            self.places += [(kind, f"{name}[(word >> {rng.randrange(9)}) % {size}]")]
            self.places += [(kind, f"{name}[(u32(sum) + {rng.randrange(9)}) % {size}]")]
            return line
        if choice == "struct":
            return self._struct(name)
        if choice == "leave" and in_loop:
            return f"if ({self.expression('bool', 1)}) {rng.choice(['break', 'continue'])};"
        if choice in nested:
            return self._nested(choice, name, depth - 1, in_loop)
        line = f"{kind} {name} = {self.expression(kind, rng.choice([2, 2, 3]))};"
        self.places.append((kind, name))
        return line

    def _nested(self, choice, name, depth, in_loop):
        rng, test = self.rng, self.expression("bool", 2)
        if choice == "if":
            return (
                f"if ({test}) {self.block(2, depth, in_loop)} else {self.block(1, depth, in_loop)}"
            )
        if choice == "switch":
            cases = [f"case {n}: {self.block(1, 0)} {rng.choice(['break;', ''])}" for n in range(4)]
            return f"switch ({self.expression('u32', 1)} % 5) {{ {' '.join(cases)} }}"
        count, body = rng.choice([3, f"{self.expression('u8', 0)} % 6"]), self.block(2, depth, True)
        if choice == "for":
            return f"for (int {name} = {count}; {name} > 0; {name}--) {body}"
        return f"int {name} = 0; do {body} while (++{name} < 4 && {test});"

    def _struct(self, name):
        """It is passed to a function that is not inlined, by value or by reference."""
        kinds = self.rng.choices(TYPES, k=3)
        record, sign = f"Record<{', '.join(kinds)}>", self.rng.choice(["", "&"])
        given = ", ".join(self.expression(kind, 1) for kind in kinds)
        outer, self.places = self.places, [(k, f"r.{n}") for k, n in zip(kinds, "abc", strict=True)]
        self.before.append(
            f"__device__ __noinline__ {record} KERNEL{name}({record} {sign}r, u32 word) {{ "
            f"r.b = {self.expression(kinds[1], 2)}; r.high += r.low; return r; }}"
        )
        self.places = outer + [(kind, name + place[1:]) for kind, place in self.places]
        return (
            f"{record} {name} = {{{given}, s32(word) >> 27, word & 2047}}; "
            f"{name} = KERNEL{name}({name}, word); mix(sum, {name}.high + {name}.low);"
        )

    def function(self):
        kind, *given = self.rng.choices(TYPES, k=3)
        name, self.places = f"KERNEL{self.name()}", list(zip(given, "pq", strict=True))
        body = f"u64 sum = 0; {self.block(2, 1)} word ^= sum; return {self.expression(kind, 2)};"
        head = f"__device__ __noinline__ {kind} {name}({given[0]} p, {given[1]} q, u32 word)"
        self.before.append(f"{head} {{{body}}}")
        self.calls.append((kind, f"{name}(@{given[0]}, @{given[1]}, word)"))
        return self.calls[-1]


def kernel(seed):
    writer = _Writer(seed)
    _, call = writer.function()
    writer.places = [(kind, f"x{row}") for row, kind in enumerate(INPUTS)]
    lines = [f"{kind} x{row} = IN({kind}, {row});" for row, kind in enumerate(INPUTS)]
    lines.append("u32 word = AT(0) * 2654435761u >> 3 ^ x2; u64 sum = 0;")
    for row in range(3):
        lines += [writer.block(3, 2 - row % 2), f"OUT({row}, sum);"]
    lines.append(f"mix(sum, {writer.filled(call, 1)});")
    lines += [f"mix(sum, x{row});" for row in range(len(INPUTS))]
    head = 'extern "C" __global__ void KERNEL(const u64 *in, u64 *out) {'
    text = "\n".join([*writer.before, head, *lines, "OUT(3, sum); }"])
    return Kernel(f"seed {seed}", text, INPUTS, ("u64",) * 4, THREADS)


# Its PTX multiplies two halves of -2.5 in an fma.sat.f16x2, and ptxas 13.0 makes that -6.25. With
# `-Xptxas -O0`, an H100 gave what the checker does.
_MISCOMPILED = 274


def units():
    """With no fusing of a product and a sum, which C++ leaves to the compiler."""
    builds = {
        "seeded_1.cu": (range(100), "-arch=compute_80"),
        "seeded_2.cu": (range(100, 200), "-arch=compute_80"),
        "seeded_debug.cu": (range(200, 240), "-arch=compute_80", "-G"),
        "seeded_ftz.cu": (range(240, 301), "-arch=compute_90", "-ftz=true"),
    }
    return [
        Unit(name, HEAD, [kernel(s) for s in seeds if s != _MISCOMPILED], (*flags, "--fmad=false"))
        for name, (seeds, *flags) in builds.items()
    ]
