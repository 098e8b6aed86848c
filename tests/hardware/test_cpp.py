"""Recording a case's C++ program, on a synthetic nvcc and replayed logs, and its fingerprint."""

from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from casebook import cli
from casebook.book import catalogue
from casebook.book.bench import Bench
from casebook.book.case import Experiment, case_names, load_case
from casebook.book.draw import commands, tables
from casebook.hardware import cpp
from casebook.hardware.cpp_fingerprint import CppFingerprint
from casebook.model.run import Run, Where

# The captured log blames line 11.
PROGRAM = (
    "// For the synthetic nvcc alone.\n" * 9
    + """\
[ "$1" = --fail ] && echo "$2: <why>" >&2 && exit 1
echo "output got 1 nan"
echo "given $*"
"""
)


@pytest.fixture
def made(synthetic, monkeypatch, capsys):
    folder = synthetic.parent / "made"
    (folder / "cpp").mkdir(parents=True)
    (folder / "cpp/made.cu").write_text(PROGRAM)
    (folder / "cpp/fixed.patch").write_text('@@\n-echo "output got 1 nan"\n+echo "output got 2"\n')
    experiments = {
        "shipped": Experiment("shipped", {"end_bit": 3, "walk": True}, ("memcheck",)),
        "crash": Experiment("shipped", {"fail": "cudaErrorIllegalAddress"}),
        "refused": Experiment("shipped", {"fail": "cudaErrorInvalidValue"}),
        "fixed": Experiment("fixed"),
        "left out": Experiment("fixed", cpp=False),
        "with no patch": Experiment("stalled"),
    }
    case = replace(load_case(case_names()[0]), folder=folder, experiments=experiments)
    monkeypatch.setattr(catalogue, "recordings", lambda names: {"made": case.cpp.recordings})

    def record(*words):
        return cli.main(["record", "gallery", *words]), "".join(capsys.readouterr())

    return SimpleNamespace(case=case, file=folder / "cpp/made.cu", record=record)


def test_each_experiment_is_recorded_with_its_flags_and_variant(made):
    assert made.record("--check")[0] == 1 and made.record()[0] == 0
    recordings = made.case.cpp.recordings
    shipped, crash, refused, fixed = map(recordings.get, recordings.subjects)
    assert shipped.outputs["printed"] == "given --end-bit 3 --walk"
    np.testing.assert_array_equal(shipped.outputs["got"], [1, np.nan])
    assert (crash.ending, refused.ending) == ("crashed", "exception")
    assert fixed.outputs["got"] == [2] and shipped.sanitizer[0].status == "ran"


def test_a_finding_follows_its_line_and_a_change_of_code_is_stale(made, tmp_path, monkeypatch):
    captured = Path(__file__).with_name("captured") / "memcheck-global-write.log"
    log = tmp_path / "log"
    log.write_text(captured.read_text().replace("half_precision_overrun.py", "made.cu"))
    monkeypatch.setenv("SYNTHETIC_LOG", str(log))
    made.record()
    made.file.write_bytes(f"/* two\nlines */\n{PROGRAM}".replace("\n", "\r\n").encode("utf-8-sig"))
    assert made.case.cpp.recordings.get("shipped").found("out-of-bounds", 13)
    made.file.write_text(PROGRAM.replace("given", "taken"))
    assert len(made.case.cpp.recordings.stale()) == 4


def test_a_fault_of_the_machine_or_the_build_is_not_recorded(made, monkeypatch):
    made.case.experiments["crash"] = Experiment("shipped", {"fail": "cudaErrorNoDevice"})
    status, said = made.record()
    assert status == 1 and "made/crash: NOT RECORDED: cudaErrorNoDevice" in said
    made.file.write_text(f"{PROGRAM}#error here\n")
    assert "made/fixed: NOT RECORDED: nvcc failed: made_fixed.cu:#error here" in made.record()[1]
    monkeypatch.setattr(cpp, "nvcc", lambda: None)
    assert "NOT RECORDED: nvcc is not on the PATH" in made.record()[1]


def test_the_gpu_backend_runs_it_live_and_without_nvcc_shows_the_recording(made, monkeypatch):
    made.record()
    bench = Bench(case_names()[0], "gpu")
    bench.case = made.case
    assert str(bench.cpp("fixed").where) == "synthetic (no GPU), live"
    monkeypatch.setattr(cpp, "nvcc", lambda: None)
    assert bench.cpp("fixed").where.recorded
    with pytest.raises(LookupError, match="does not run 'left out' in CUDA C"):
        bench.cpp("left out")


def live(made, backend, error):
    made.case.experiments.clear()
    made.case.experiments["one"] = Experiment("shipped", {"fail": error})
    bench = Bench(case_names()[0], backend)
    bench.case = made.case
    return bench


def claim(bench):
    return bench.on_hardware(
        "one", in_cpp=True, expect=lambda run: run.outputs["got"].size, say=lambda run: "It held."
    ).data


@pytest.mark.parametrize(
    ("error", "said"),
    [
        ("cudaErrorMemoryAllocation", "the card ran out of memory"),
        ("cudaErrorInsufficientDriver", "cudaErrorInsufficientDriver"),
    ],
)
def test_a_live_run_that_the_machine_failed_says_why_and_is_no_result(error, said, made):
    with pytest.raises(RuntimeError, match=f"The live run of “one” failed on synthetic.*: {said}"):
        claim(live(made, "gpu", error))
    bench = live(made, "auto", error)
    run = bench.cpp("one")
    assert not run and said in claim(bench) and said in commands.cpp_prints(run).body
    assert tables.outcome(run).text == "the live run failed"


def test_a_live_run_that_crashes_where_a_page_reads_its_outputs_is_a_surprise(made):
    with pytest.raises(AssertionError, match=r"did not behave .*cudaErrorIllegalAddress"):
        claim(live(made, "gpu", "cudaErrorIllegalAddress"))
    assert "did not behave" in claim(live(made, "auto", "cudaErrorIllegalAddress"))


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("int a = 1;  // it's\n", "int a/* b\n*/=\n  1;", True),
        ("#define A 1 + \\\n 2\nx", "#define A 1 + 2\n\nx", True),
        ("#define A\nx\n", "#define A x\n", False),
        ('f("a // b");', 'f("a // c");', False),
        ("f('\"', a);  // \"", "f('\"', b);  // \"", False),
        ("a - -b", "a--b", False),
        ("long long", "longlong", False),
    ],
)
def test_only_comments_and_layout_leave_the_digest_alone(one, other, same):
    assert (CppFingerprint(one).digest == CppFingerprint(other).digest) == same


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"outputs": {"got": np.array([[1.00001, 2]]), "more": np.array(1)}}, []),
        ({"outputs": {"got": np.array([1, 3])}}, ["got"]),
        ({"outputs": {"got": np.array([1])}}, ["got"]),
        ({}, ["got"]),
        ({"ending": "crashed"}, ["ending"]),
    ],
)
def test_outputs_are_compared_flat_and_but_for_rounding(changes, expected):
    ours = Run("a.cu", Where("gpu"), outputs={"got": np.array([1.0, 2]), "printed": np.array("x")})
    assert cpp.differences(ours, Run("a.py", Where("gpu"), **changes)) == expected
