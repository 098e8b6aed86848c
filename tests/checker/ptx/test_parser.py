"""The text of PTX: what is read, what is refused, and that no damage to it breaks the checker."""

import random
import re

import numpy as np
import pytest

from casebook.checker.frontends.ptx import names, parser
from casebook.checker.frontends.ptx.faults import Unreadable

PROGRAM = """
.version 9.0
.target sm_80
.address_size 64
.global .align 4 .b8 table[16] = {1, 0, 0, 0, 2, 0, 0, 0, 3};
.global .align 8 .u64 second = generic(table)+4;
.const .f32 weights[2] = {0f3FC00000, 2.5};
.extern .shared .align 16 .b8 dynamic[];
.func (.param .b32 result) twice(.param .b32 x) {
  .reg .b32 %r<3>;
  ld.param.u32 %r1, [x];
  shl.b32 %r2, %r1, 1;
  st.param.b32 [result+0], %r2;
  ret;
}
.visible .entry k(.param .u64 .ptr .global .align 4 out) .maxntid 64, 1, 1 {
  .reg .pred %p<3>; .reg .b32 %r<12>; .reg .f32 %f<3>; .reg .b64 %rd<6>;
  .shared .align 4 .b8 _ZZ1kE4tile[128];
  .loc 1 3 0
  ld.param.u64 %rd1, [out];
  mov.u32 %r1, %tid.x;  // a comment with a { brace
  mov.u32 %r2, 0;
$again:
  .pragma "nounroll";
  .loc 2 9 1, function_name $name, inlined_at 1 3 0
  add.s32 %r2, %r2, 0x1;
  setp.lt.u32 %p1, %r2, %r1;
  @%p1 bra $again;
  { .param .b32 given; st.param.b32 [given+0], %r2; .param .b32 got;
    call.uni (got), twice, (given);
    ld.param.b32 %r3, [got+0]; }
  { .reg .b32 %r3; mov.b32 %r3, 077; } /* another register of that name */
  ld.global.u64 %rd2, [second];
  ld.v2.u32 {%r4, _}, [%rd2+-4];
  ld.const.f32 %f1, [weights+4];
  cvt.rzi.s32.f32 %r5, %f1;
  st.shared.u32 [_ZZ1kE4tile+8], %r5;
  bar.sync 0;
  and.b32 %r6, %r1, 1;
$table: .branchtargets $even, $odd;
  brx.idx %r6, $table;
$odd:
  add.s32 %r3, %r3, %r5;
$even:
  add.s32 %r7, %r3, %r4;
  mul.wide.u32 %rd3, %r1, 4;
  add.s64 %rd4, %rd1, %rd3;
  @!%p1 st.global.u32 [%rd4], %r7;
  ret;
}
.file 1 "/home/Ren\\303\\251e/my kernel.cu"
.file 2 "/usr/local/cuda/bin/../targets/x86_64-linux/include/header.h"
.section .debug_str { $name: .b8 102, 0 }
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_program_with_every_form(launch, newline):
    run = launch(PROGRAM.replace("\n", newline), "k", out := np.zeros(32, np.int32))
    assert run.unchecked is None and not run.errors
    assert out.tolist() == [2 * max(t, 1) + 1 + 2 * (t % 2) for t in range(32)]


def test_a_finding_skips_the_toolkits_headers(launch):
    found = launch(PROGRAM, "k", np.zeros(4, np.int32)).found("out-of-bounds")[0]
    assert (found.file, found.line) == ("/home/Renée/my kernel.cu", 3)


def test_launch_bounds_are_kept(launch):
    assert launch(PROGRAM, "k", np.zeros(65, np.int32), block=65).found("invalid-launch")


@pytest.mark.parametrize(
    "instruction",
    [
        "frobnicate.b32 %r1, %r2;",
        "add.s32.unheard_of %r1, %r2, %r3;",
        "add.s32 %r1, %r2;",
        "st.global.unheard_of.u32 [%a+4096], %r1;",
        "tex.1d.v4.f32.s32 {%f1, %f2, %f3, %f4}, [%a, {%r1}];",
    ],
)
def test_an_unknown_instruction_matters_only_where_it_is_reached(run_ptx, instruction):
    body = f"setp.eq.u32 %p1, %i, %b; @%p1 {instruction}"
    assert run_ptx(body, np.zeros(1, np.int32), 32).clean
    run = run_ptx(body, np.zeros(1, np.int32), 31)
    assert instruction.split()[0] in run.unchecked and not run.findings


def test_unreadable_text_names_its_line():
    with pytest.raises(Unreadable, match=r"'\?' on line 3"):
        parser.parse(".version 9.0\n\n? .entry")


@pytest.mark.parametrize("seed", range(20))
def test_damaged_text_is_run_or_refused_but_never_breaks_the_checker(seed):
    from casebook.checker.frontends.ptx.module import Module
    from casebook.checker.runtime.session import Options, Session
    from casebook.checker.stops import Stop

    words, chance = re.findall(r"\s+|[\w$%]+|.", PROGRAM), random.Random(seed)
    odd = ["-1", "99999999999999999999", "1e5", "0f7FC00000", "\0", "é", '"', "{" * 200, "/*"]
    translated = 0
    for _ in range(50):
        damaged = words[:]
        for _ in range(chance.choice([1, 1, 2, 5])):
            at = chance.randrange(len(damaged))
            damaged[at : at + chance.randrange(3)] = chance.choices(
                words + odd * 9, k=chance.randrange(2)
            )
        session = Session(Options())
        try:
            kernel = Module(session, "".join(damaged)).kernel("k")
            translated += bool(kernel and kernel.program.blocks)
        except Stop:
            assert session.as_run("damaged").unchecked
    assert translated > 5


@pytest.mark.parametrize(
    ("symbol", "name"),
    [
        ("plain", "plain"),
        ("_Z3addPKfPfi", "add"),
        ("_Z6reduceIfLi128EEvPT_", "reduce<float, 128>"),
        ("_ZN2ns4fillEPi", "ns::fill"),
        ("_ZN12_GLOBAL__N_14fillEPi", "fill"),
        ("_Z5applyIZ4mainEUliE_EvT_", "apply<main::{lambda(int)#1}>"),
        ("_Z1kISt6vectorIS0_IiSaIiEESaIS2_EEEvv", "k<...>"),
    ],
)
def test_a_kernels_name(symbol, name):
    assert names.of_function(symbol) == name


@pytest.mark.parametrize(
    "symbol", ["tile", "_ZZ1kILi4EEv1PPiibE4tile", "_ZZ1kPiE4tile_0", "_ZZ1kPiE4tile_$_1"]
)
def test_a_variables_name(symbol):
    assert names.of_variable(symbol) == "tile"
