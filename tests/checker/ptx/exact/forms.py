"""A kernel for each form of each instruction. In a pattern, $f32 is an operand and =f32 a result.

T stands for each of the types that the pattern is listed under.
"""

import re

from .kernels import Kernel, Unit, expanded
from .operands import width

THREADS = 2048
ROUND, WHOLE = "{.rn,.rz,.rm,.rp}", "{.rni,.rzi,.rmi,.rpi}"
ORDERED = "eq,ne,lt,le,gt,ge"
TESTS = f"{{{ORDERED},equ,neu,ltu,leu,gtu,geu,num,nan}}"
INTEGERS = "s8 u8 s16 u16 s32 u32 s64 u64"
ONE, TWO, THREE = " =T, $T", " =T, $T, $T", " =T, $T, $T, $T"


def _atomic(name, space):
    """Gives what it found and what it left."""
    at = "%cell" if space == ".shared" else "%spare"
    start = "cvta.shared.u64 %spare, %cell; " if space == "generic shared" else ""
    space = space if space.startswith(".") else ""
    given = "$T, $T" if name == "cas" else "$T"
    return (
        f"{start}st{space}.B [{at}], $T; atom{space}.{name}.T =T, [{at}], {given}; "
        f"ld{space}.B =T, [{at}]"
    )


SM_80 = {
    "s16 u16 s32 u32 s64 u64": [
        "{add,sub,mul.lo,mul.hi,min,max,div,rem}.T" + TWO,
        "{mad.lo,mad.hi,sad}.T" + THREE,
        "shr.T =T, $T, {$amount,0,5,16,32,64,65536}",
        f"setp.{{{ORDERED}}}.T =pred, $T, $T",
        "set.lt.{u32,s32,f32}.T =b32, $T, $T",
        "slct.T.s32 =T, $T, $T, $s32",
    ],
    "u16 u32 u64": ["setp.{lo,ls,hi,hs}.T =pred, $T, $T"],
    "s16 s32 s64": ["{neg,abs}.T" + ONE],
    "s16 u16": ["mul.wide.T =b32, $T, $T", "mad.wide.T =b32, $T, $T, $b32"],
    "s32 u32": [
        "mul.wide.T =b64, $T, $T",
        "mad.wide.T =b64, $T, $T, $b64",
        "mul24.{lo,hi}.T" + TWO,
        "mad24.{lo,hi}.T" + THREE,
        "szext.{clamp,wrap}.T =T, $T, {$amount,0,9,32}",
        "{dp4a,dp2a.lo,dp2a.hi}.T.{s32,u32}" + THREE,
        "v{add,sub,avrg,absdiff,min,max}{2,4}.T.T.T{,.sat,.add}" + THREE,
        "v{add,sub,absdiff}{2,4}.T.s32.u32.sat" + THREE,
        f"vset{{2,4}}.T.T.{{{ORDERED}}}" + THREE,
        "v{add,sub,absdiff,min,max}.T.T.{s32,u32}" + TWO,
        "v{add,sub,absdiff,min,max}.T.T.T.add" + THREE,
        "v{shl,shr}.T.T.u32{.clamp,.wrap} =T, $T, $amount",
        "v{shl,shr}.T.T.u32.clamp.add =T, $T, $amount, $T",
        "vset{2,4}.T.s32.lt.add" + THREE,
        _atomic("min", ".global"),
        _atomic("max", ".shared"),
    ],
    "s32": [
        "{add,sub}.sat.T" + TWO,
        "v{add,sub,absdiff,min,max}.T.T.{s32,u32}.sat" + TWO,
        "{mad,mad24}.hi.sat.T" + THREE,
        "cvt.pack.sat.{u16,s16}.T" + TWO,
        "cvt.pack.sat.{u8,s8,u4,s4,u2,s2}.T.b32" + THREE,
        "setp.lt{.and,.or,.xor}.T =pred|=pred, $T, $T, {,!}$pred",
        "setp.ge.T =pred|=pred, $T, $T",
        "set.gt{.and,.or,.xor}.f32.T =b32, $T, $T, {,!}$pred",
    ],
    "u32": [_atomic("inc", ".global"), _atomic("dec", ".global")],
    "s32 u32 s64 u64": [
        "bfind{,.shiftamt}.T =b32, $T",
        "bfe.T =T, $T, $amount, $amount",
        "bfe.T =T, $T, {0,8,28,60}, {0,8,32}",
        "{add,sub}.cc.T" + TWO + "; addc.T =T, 0, 0",
        "{add,sub}.cc.T" + TWO + "; subc.T =T, 0, 0",
        "add.cc.T" + TWO + "; addc.cc.T" + TWO + "; addc.T" + TWO,
        "sub.cc.T" + TWO + "; subc.cc.T" + TWO + "; subc.T" + TWO,
        "mad.{lo,hi}.cc.T" + THREE + "; madc.{lo,hi}.cc.T" + THREE + "; madc.hi.T" + THREE,
    ],
    "b16 b32 b64": [
        "{and,or,xor}.T" + TWO,
        "{not,cnot}.T" + ONE,
        "{shl,shr}.T =T, $T, {$amount,0,5,16,32,64,65536}",
        "setp.{eq,ne}.T =pred, $T, $T",
        "selp.T =T, $T, $T, $pred",
        _atomic("cas", ".global"),
    ],
    "b32 b64": [
        "{popc,clz}.T =b32, $T",
        "brev.T" + ONE,
        "bfi.T =T, $T, $T, $amount, $amount",
        "bfi.T =T, $T, $T, {0,8,28,60}, {0,8,32}",
    ],
    "b32": [
        "shf.{l,r}.{clamp,wrap}.T =T, $T, $T, {$amount,0,7,32,40}",
        "bmsk.{clamp,wrap}.T =T, $amount, $amount",
        "fns.T =T, $T, $bit, $nth",
        "prmt.T{,.f4e,.b4e,.rc8,.ecl,.ecr,.rc16}" + THREE,
        "prmt.T =T, $T, $T, {0x0123,0x7531,0xba98,0x13340}",
        "lop3.T" + THREE + ", {0,0x1A,0x4D,0x80,0x96,0xB2,0xCA,0xE8,0xFF}",
        "lop3{.and,.or}.T =T|=pred, $T, $T, $T, 0x80, $pred",
    ],
    "pred": ["{and,or,xor}.T" + TWO, "not.T" + ONE],
    "f32": [
        "{add,sub,mul}{,.rn,.rz,.rm,.rp}{,.ftz}{,.sat}.T" + TWO,
        f"fma{ROUND}{{,.ftz}}{{,.sat}}.T" + THREE,
        "div{.rn,.rz,.rm,.rp,.approx,.full}{,.ftz}.T" + TWO,
        "{rcp,sqrt}{.rn,.rz,.rm,.rp,.approx}{,.ftz}.T" + ONE,
        "{rsqrt,sin,cos,lg2,ex2}.approx{,.ftz}.T" + ONE,
        "{tanh.approx,neg.ftz,abs.ftz}.T" + ONE,
        "{min,max}{,.ftz}{,.NaN}.T" + TWO,
        f"setp.{TESTS}.ftz.T =pred, $T, $T",
        "slct{,.ftz}.b32.T =b32, $b32, $b32, $T",
        "cvt{,.rni,.rzi,.rmi,.rpi}{,.ftz}{,.sat}.T.T" + ONE,
        "cvt{,.ftz}{,.sat}.f64.T =f64, $T",
        f"cvt{ROUND}{{,.ftz}}{{,.sat}}.T.f64 =T, $f64",
        f"cvt{ROUND}{{,.ftz}}{{,.sat}}.f16.T =f16, $T",
        "cvt{,.ftz}{,.sat}.T.f16 =T, $f16",
        "cvt.T.bf16 =T, $bf16",
        f"cvt{WHOLE}.ftz.{{s32,u32}}.T =b32, $T",
        f"cvt{WHOLE}.ftz.s64.T =b64, $T",
        "cvt.rzi.sat.s32.T =b32, $T",
        "cvt.rn{.ftz,.sat}.T.s32 =T, $s32",
        "cvt{.rn,.rz}{.relu,.satfinite,.relu.satfinite}.f16.T =f16, $T",
        "cvt{.rn,.rz}{,.relu}{,.satfinite}.bf16.T =bf16, $T",
        "cvt{.rn,.rz}{,.relu}{,.satfinite}.{f16x2,bf16x2}.T =b32, $T, $T",
        "cvt.rna{,.satfinite}.tf32.T =b32, $T",
    ],
    "f64": [
        "{add,sub,mul}{,.rn,.rz,.rm,.rp}.T" + TWO,
        f"fma{ROUND}.T" + THREE,
        f"div{ROUND}.T" + TWO,
        f"{{rcp,sqrt}}{ROUND}.T" + ONE,
        "{rcp.approx.ftz,rsqrt.approx,rsqrt.approx.ftz}.T" + ONE,
        "{min,max}.T" + TWO,
        "cvt{,.rni,.rzi,.rmi,.rpi}{,.sat}.T.T" + ONE,
        f"cvt{ROUND}.f16.T =f16, $T",
        "cvt.T.f16 =T, $f16",
    ],
    "f32 f64": [
        "mad.rn.T" + THREE,
        "{neg,abs}.T" + ONE,
        "copysign.T" + TWO,
        "testp.{finite,infinite,number,notanumber,normal,subnormal}.T =pred, $T",
        f"setp.{TESTS}.T =pred, $T, $T",
        "setp.ltu.and.T =pred|=pred, $T, $T, !$pred",
        "set.{lt,neu}.{u32,f32}.T =b32, $T, $T",
        "selp.T =T, $T, $T, $pred",
        *(_atomic("add", space) for space in (".global", ".shared", "generic", "generic shared")),
    ],
    "f16 f16x2": [
        "{add,sub,mul}{,.rn}{,.ftz}{,.sat}.T" + TWO,
        "fma.rn{,.ftz}{,.sat,.relu}.T" + THREE,
        "{neg,abs}{,.ftz}.T" + ONE,
        "{min,max}{,.ftz}{,.NaN}.T" + TWO,
        "{ex2,tanh}.approx.T" + ONE,
        f"set.{TESTS}.T.T" + TWO,
        "set.lt{,.ftz}.{u32,s32}.T =b32, $T, $T",
        *(_atomic("add.noftz", space) for space in (".global", ".shared")),
    ],
    "f16": [
        f"setp.{TESTS}{{,.ftz}}.T =pred, $T, $T",
        "set.lt.{u16,s16}.T =b16, $T, $T",
        "set.le.T.f32 =T, $f32, $f32",
        f"cvt{WHOLE}.T.T" + ONE,
    ],
    "f16x2": [f"setp.{TESTS}.T =pred|=pred, $T, $T"],
    "bf16 bf16x2": [
        "fma.rn{,.relu}.T" + THREE,
        "{neg,abs}.T" + ONE,
        "{min,max}{,.NaN}.T" + TWO,
    ],
    INTEGERS: [
        *(f"cvt.T.{given} =T, ${given}" for given in INTEGERS.split()),
        *(f"cvt{WHOLE}.T.{given} =T, ${given}" for given in ("f16", "f32", "f64")),
        *(f"cvt{ROUND}.{wanted}.T ={wanted}, $T" for wanted in ("f16", "f32", "f64")),
        "cvt.s32.T =s32, $b64",
        "cvt.T.s32 =b64, $s32",
    ],
    "s8 u8 s16 u16 u32": ["cvt.sat.T.s32 =T, $s32"],
    "s8 u8 s16 u16 s32": ["cvt.sat.T.u32 =T, $u32"],
    "s16 s32 u32 u64": ["cvt.sat.T.s64 =T, $s64"],
    "s32 u32 s64": ["cvt.sat.T.u64 =T, $u64"],
}

# CuPy compiles for the card that it finds, and so does `nvcc -arch=native`.
SM_90 = {
    "s16x2 u16x2": ["{add,min,max}.T" + TWO],
    "s16x2 s32": ["{min,max}.relu.T" + TWO],
    "bf16 bf16x2": [
        "{add,sub,mul}{,.rn}.T" + TWO,
        "{ex2.approx.ftz,tanh.approx}.T" + ONE,
        f"set.{TESTS}.T.T" + TWO,
        "set.lt.u32.T =b32, $T, $T",
        *(_atomic("add.noftz", space) for space in (".global", ".shared")),
    ],
    "bf16": [
        f"setp.{TESTS}.T =pred, $T, $T",
        f"cvt{WHOLE}.T.T" + ONE,
        "cvt{.rm,.rp}.T.f32 =T, $f32",
        "cvt.rn.T.f16 =T, $f16",
        "cvt.rn.f16.T =f16, $T",
        f"cvt{ROUND}.T.f64 =T, $f64",
        "cvt.f64.T =f64, $T",
        "cvt.ftz.f32.T =f32, $T",
    ],
    "s16 u16 s32 u32 s64 u64": [f"cvt{WHOLE}.T.bf16 =T, $bf16", f"cvt{ROUND}.bf16.T =bf16, $T"],
    "s8 u8": [".reg .b8 %byte; cvt.rzi.T.bf16 %byte, $bf16; cvt.s16.T =s16, %byte"],
    "f32": [
        "cvt{.rn,.rz}{,.relu}.tf32.T =b32, $T",
        "cvt.rn.satfinite{,.relu}.{e4m3x2,e5m2x2}.T =b16, $T, $T",
    ],
    "f16x2": [
        "cvt.rn.satfinite{,.relu}.{e4m3x2,e5m2x2}.T =b16, $T",
        "cvt.rn{,.relu}.T.{e4m3x2,e5m2x2} =T, $b16",
    ],
}


# With these constants, which reach outside the register, ptxas 13.0 gives other results than the
# same operands give from registers.
_MISCOMPILED = re.compile(r"sh[lr]\..16 .*, 65536|bfe\.s32 .*, 60, (8|32)|bfi\.b32 .*, 28, 32")


def _kernel(pattern, kind):
    name = re.sub(r"(?<=[.$=])T\b", kind, pattern).replace(".B ", f".b{width(kind)} ")
    kinds, before, after = {"$": [], "=": []}, [], []

    def register(match):
        role, own = match.groups()
        one = f"%{'x' if role == '$' else 'y'}{len(kinds[role])}"
        bits, offset = max(16, width(own)), 8 * THREADS * len(kinds[role])
        kinds[role].append(own)
        before.append(f".reg .{'pred' if own == 'pred' else f'b{bits}'} {one};")
        if own == "pred" and role == "$":
            before.append(f"ld.global.b32 %n, [%in+{offset}]; setp.ne.b32 {one}, %n, 0;")
        elif own == "pred":
            after.append(f"selp.b32 %n, 1, 0, {one}; st.global.b32 [%out+{offset}], %n;")
        elif role == "$":
            before.append(f"ld.global.b{bits} {one}, [%in+{offset}];")
        else:
            after.append(f"st.global.b{bits} [%out+{offset}], {one};")
        return one

    body = re.sub(r"([$=])(\w+)", register, name)
    text = f""".visible .entry KERNEL(.param .b64 in, .param .b64 out) {{
        .reg .b64 %in, %out, %spare, %cell; .reg .b32 %n, %i; .reg .b{max(16, width(kind))} %t, %u;
        {".shared .align 8 .b8 cells[1024];" if "%cell" in body else ""}
        mov.u32 %i, %tid.x; mov.u32 %n, %ctaid.x; mad.lo.u32 %n, %n, 128, %i;
        {"mov.u64 %cell, cells; mad.wide.u32 %cell, %i, 8, %cell;" if "%cell" in body else ""}
        ld.param.b64 %in, [in]; mad.wide.u32 %in, %n, 8, %in;
        ld.param.b64 %out, [out]; mad.wide.u32 %out, %n, 8, %out; mov.b64 %spare, %out;
        {" ".join(before)}
        {body};
        {" ".join(after)}
        }}"""
    return Kernel(name, text, tuple(kinds["$"]), tuple(kinds["="]), THREADS)


def _unit(name, target, patterns):
    kernels = [
        _kernel(form, kind)
        for kinds, listed in patterns.items()
        for pattern in listed
        for form in expanded(pattern)
        for kind in kinds.split()
    ]
    kernels = [kernel for kernel in kernels if not _MISCOMPILED.fullmatch(kernel.name)]
    head = f".version 9.0\n.target {target}\n.address_size 64"
    return Unit(name, head, list({kernel.name: kernel for kernel in kernels}.values()))


def units():
    return [_unit("sm_80.ptx", "sm_80", SM_80), _unit("sm_90.ptx", "sm_90", SM_90)]
