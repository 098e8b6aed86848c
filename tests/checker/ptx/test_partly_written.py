"""A word with some bytes unwritten is a fault just when a field that lies on them is used."""

import random

import numpy as np
import pytest

# Each takes the word from %rd1 to %rd2.
ROUTES = {
    "register": "mov.b64 %rd2, %rd1;",
    "shared": "st.shared.b64 [tile], %rd1; ld.shared.b64 %rd2, [tile];",
    "global": "st.global.b64 [%b+512], %rd1; ld.global.b64 %rd2, [%b+512];",
    "halves": "mov.b64 {%r1, %r2}, %rd1; st.global.v2.b32 [%b+512], {%r1, %r2};"
    "ld.global.b64 %rd2, [%b+512];",
    "bytes": "".join(
        f"ld.global.u8 %r1, [%a+{at}]; st.shared.u8 [tile+{at}], %r1;" for at in range(8)
    )
    + "ld.shared.b64 %rd2, [tile];",
    "choice": "setp.eq.u32 %p1, %i, 0; selp.b64 %rd2, %rd1, 5, %p1;",
    "complement": "not.b64 %rd5, %rd1; xor.b64 %rd2, %rd5, -1;",
}
# Each takes a field of %rd2 to %rd3.
FIELDS = {
    "mask": "shr.u64 %rd6, %rd2, {start}; and.b64 %rd3, %rd6, {ones};",
    "extract": "bfe.u64 %rd3, %rd2, {start}, {length};",
    "signed": "bfe.s64 %rd3, %rd2, {start}, {length};",
    "shifts": "shl.b64 %rd6, %rd2, {above}; shr.u64 %rd3, %rd6, {spare};",
}
USES = {
    "sum": "add.s64 %rd4, %rd3, 1; st.global.b64 [%b], %rd4;",
    "product": "mul.lo.s64 %rd4, %rd3, 3; st.global.b64 [%b], %rd4;",
    "real": "cvt.rn.f64.s64 %fd1, %rd3; st.global.f64 [%b], %fd1;",
    "branch": "setp.eq.s64 %p2, %rd3, 0; @%p2 st.global.b32 [%b], 1;",
    "index": "popc.b64 %r5, %rd3; mad.wide.u32 %rd4, %r5, 4, %b; st.global.b32 [%rd4], 1;",
    "atomic": "red.global.add.u64 [%b], %rd3;",
}
TILE = ".shared .align 8 .b8 tile[8];"


def run_on(run_ptx, unwritten, body):
    word = np.ma.array(np.zeros(8, np.uint8), mask=unwritten)
    return run_ptx(body, word, np.zeros(256, np.int32), outside=TILE, block=1)


@pytest.mark.parametrize("route", ROUTES)
def test_a_field_is_blamed_just_if_it_lies_on_an_unwritten_byte(run_ptx, route):
    chance, outcomes = random.Random(route), set()
    for use in [*USES] * 2:
        missing = chance.sample(range(8), chance.randint(1, 3))
        start = chance.randrange(60)
        length = chance.randint(1, min(24, 64 - start))
        spare, ones = 64 - length, 2**length - 1
        field = chance.choice([*FIELDS.values()]).format(
            start=start, length=length, ones=ones, spare=spare, above=spare - start
        )
        body = f"ld.global.b64 %rd1, [%a]; {ROUTES[route]} {field} {USES[use]}"
        run = run_on(run_ptx, np.isin(range(8), missing), body)
        outcomes.add(is_used := any(bit // 8 in missing for bit in range(start, start + length)))
        assert run.unchecked is None
        assert [one.kind for one in run.findings] == ["uninitialized"] * is_used, (missing, body)
    assert outcomes == {True, False}


def test_the_finding_counts_the_bytes(run_ptx):
    body = "ld.global.b64 %rd3, [%a];" + USES["sum"]
    (found,) = run_on(run_ptx, np.arange(8) > 1, body).findings
    assert found.message == "argument0[0] is read, but nothing has written 6 of its 8 bytes"
    assert "memset" in found.cause


@pytest.mark.parametrize(
    ("then", "said"),
    [
        ("ld.global.b32 %r3, [%b+12];", []),
        ("st.global.b32 [%b+8], 7; ld.global.b32 %r3, [%b+8];", []),
        (
            "ld.global.b32 %r3, [%b+8];",
            ["argument1[2] is read, but it is a copy of what nothing has written"],
        ),
    ],
    ids=["the set field", "the unset one, once it is set", "the unset one"],
)
def test_a_field_stays_unset_when_its_struct_is_copied(run_ptx, then, said):
    copy = "ld.global.v2.b32 {%r1, %r2}, [%a]; st.global.v2.b32 [%b+8], {%r1, %r2};"
    use = "add.s32 %r4, %r3, 1; st.global.b32 [%b], %r4;"
    run = run_on(run_ptx, np.arange(8) < 4, copy + then + use)
    assert [one.message for one in run.findings] == said and run.unchecked is None
