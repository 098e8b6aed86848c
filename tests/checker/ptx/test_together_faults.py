"""Faults with warp calls, barriers and asynchronous copies, beside correct look-alikes."""

import re
from pathlib import Path

import numpy as np
import pytest

SOURCE = Path(__file__).with_name("together_faults.cu")


def marked():
    kernels = {}
    for number, line in enumerate(SOURCE.read_text().splitlines(), 1):
        if begins := re.match(r"KERNEL\((\w+)\)", line):
            marks = kernels[begins[1]] = {}
        elif mark := re.search(r"  // ([\w-]+): (.*)", line):
            marks[mark[1], number] = mark[2]
    return kernels


@pytest.fixture(scope="module")
def run(compiled, launch):
    text = compiled(SOURCE)

    def run_(name, **options):
        given, out = np.arange(256, dtype=np.int32), np.zeros(256, np.int32)
        return launch(text, name, given, out, grid=2, block=64, **options), out

    return run_


@pytest.mark.slow
@pytest.mark.xdist_group(SOURCE.name)
@pytest.mark.parametrize(("name", "marks"), marked().items(), ids=marked())
def test_each_gets_what_its_lines_say(run, name, marks):
    result, _ = run(name)
    found = {(each.kind, each.line): each.message for each in result.findings}
    assert result.ending == "finished" and found.keys() == marks.keys(), found
    assert all(words in found[key] for key, words in marks.items()), found
    for options in ({"interleave": "none"}, {"warp_order": "reverse"}, {"order": 2}):
        result, _ = run(name, **options)
        assert {each.kind for each in result.findings} >= {kind for kind, _ in marks}, options
        assert marks or result.clean, options


@pytest.mark.slow
@pytest.mark.xdist_group(SOURCE.name)
def test_a_copy_lands_when_it_is_waited_for(run):
    assert run("no_wait")[1][:64].tolist() == [-1] * 64
    assert run("lands_on_the_answer")[1][:64].tolist() == [*range(64)]
    assert run("in_place")[1][:64].tolist() == [6, 3] * 32


def test_copies_of_one_barrier_are_one(run_ptx):
    body = """setp.lt.u32 %p1, %i, 32; @%p1 bra other;
        .loc 1 7 1
        bar.sync 0; ret;
        other:
        .loc 1 {} 1
        bar.sync 0; ret;"""
    same, apart = (run_ptx(body.format(n), block=64, outside='.file 1 "k.cu"') for n in (7, 8))
    assert same.clean and [each.kind for each in apart.findings] == ["divergent-barrier"]


def test_a_wait_for_the_clock_ends_soon_and_always_alike(run_ptx):
    body = """mov.u64 %rd1, %globaltimer; mov.u32 %r1, 0;
        again: mov.u64 %rd2, %globaltimer; add.s32 %r1, %r1, 1;
        sub.s64 %rd3, %rd2, %rd1; setp.lt.s64 %p1, %rd3, 10000000000; @%p1 bra again;
        st.global.u32 [%a], %r1;"""
    turns = [np.zeros(1, np.int32) for _ in range(2)]
    assert all(run_ptx(body, each, block=1).clean for each in turns)
    assert 1 < turns[0][0] == turns[1][0] < 200


@pytest.mark.parametrize(
    ("instruction", "named"),
    [
        ("tex.1d.v4.s32.s32 {%r1, %r2, %r3, %r4}, [%rd1, {%r5}]", "textures"),
        ("barrier.cluster.arrive", "thread block clusters"),
        ("cp.async.bulk.commit_group", "bulk copies"),
        ("mbarrier.arrive.expect_tx.shared.b64 _, [%r1], 8", "barriers that count bytes"),
        (
            "mma.sync.aligned.m8n8k32.row.col.s32.s4.s4.s32 {%r1,%r2}, {%r3}, {%r4}, {%r1,%r2}",
            "cores",
        ),
        ("wgmma.fence.sync.aligned", "Hopper"),
    ],
)
def test_what_is_not_modelled_is_named(run_ptx, instruction, named):
    run = run_ptx(f"{instruction}; ret;")
    assert run.ending == "unsupported" and named in run.error
