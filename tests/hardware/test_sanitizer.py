from pathlib import Path

import pytest

from casebook.hardware import gpu, sanitizer


def parse(name, **facts):
    text = (Path(__file__).parent / "captured" / f"{name}.log").read_text()
    return sanitizer.parse(name.partition("-")[0], text, **{"launched": True, **facts})


@pytest.mark.parametrize(
    ("log", "kind", "severity", "file", "lines"),
    [
        ("memcheck-global-write", "out-of-bounds", "error", "half_precision_overrun.py", (11,)),
        ("racecheck-race", "race", "error", "shared_counter.py", (22,)),
        ("racecheck-cpp", "race", "error", "cuda_algorithms.hpp", (94,)),
        ("initcheck-read", "uninitialized", "error", "unset_accumulator.py", (13,)),
        ("initcheck-copy", "uninitialized", "warning", "", ()),
        ("memcheck-misaligned", "misaligned", "error", "", ()),
        ("memcheck-refused-launch", "invalid-launch", "error", "", ()),
        ("memcheck-cpp-calls", "invalid-pointer", "error", "", ()),
    ],
)
def test_a_log_becomes_one_finding_a_line(log, kind, severity, file, lines):
    (found,), verdict = parse(log)
    assert (found.kind, found.severity, found.file, found.lines) == (kind, severity, file, lines)
    assert verdict.status == "ran" and "0x" not in found.message


def test_a_failed_assert_is_named_though_the_program_went_on():
    assert parse("memcheck-cpp-assert")[1].detail == "an assert failed in a kernel"


def test_threads_are_counted():
    (found,), _ = parse("memcheck-global-write")
    assert (found.count, found.thread, found.kernel) == (14, (50, 0, 0), "copy")


def test_a_clean_log_counts_only_after_a_whole_run():
    assert parse("memcheck-clean")[1].status == "ran"
    for facts in ({"launched": False}, {"timed_out": True}, {"stopped": "ImportError"}):
        findings, verdict = parse("memcheck-clean", **facts)
        assert not findings and verdict.status == "could not run"


def test_a_refused_device_is_not_clean():
    findings, verdict = parse("synthetic-refusal")
    assert not findings and verdict.broken and "not supported" in verdict.detail


def test_an_empty_log_is_not_clean():
    assert sanitizer.parse("memcheck", "", launched=True)[1].broken


@pytest.mark.parametrize("facts", [{"timed_out": True}, {"stopped": "ImportError"}])
def test_a_warning_does_not_make_up_for_the_rest_of_a_pass(facts):
    findings, verdict = parse("initcheck-copy", **facts)
    assert findings and verdict.status == "could not run"


def test_nor_for_the_rest_of_its_log():
    text = (Path(__file__).parent / "captured/initcheck-copy.log").read_text()
    cut = text[: text.index("========= ERROR SUMMARY")]
    assert sanitizer.parse("initcheck", cut, launched=True)[1].broken


@pytest.mark.parametrize("can", [True, False])
def test_initcheck_looks_at_shared_memory_too_where_it_can(can, synthetic, tmp_path, monkeypatch):
    (asked := tmp_path / "asked").touch()
    monkeypatch.setenv("SYNTHETIC_SPACE", str(asked) if can else "")
    run = gpu.run(synthetic, {}, tools=("memcheck", "initcheck"))
    assert [one.status for one in run.sanitizer] == ["ran", "ran"]
    assert asked.read_text().split() == (["all"] if can else [])


# Typed here, and from no run: the forms in NVIDIA's manual, and that of its older releases.
@pytest.mark.parametrize(
    ("typed", "kind", "severity", "file", "lines", "count"),
    [
        (
            "Invalid __global__ write of size 4 bytes|at 0xf0 in /a/k.cu:17:ns::k(int *)"
            "|by thread (1,0,0) in block (0,0,0)|Address 0x10 is out of bounds",
            *("out-of-bounds", "error", "k.cu", (17,), 1),
        ),
        (
            "Invalid __global__ read of size 4 bytes|at 0xf0 in ns::k(int *)",
            *("out-of-bounds", "error", "", (), 1),
        ),
        (
            "ERROR: Race reported between Read access at 0xf0 in /a/k.cu:5:k(int *)"
            "|and Write access at 0x1a0 in /a/k.cu:9:k(int *) [3 hazards]",
            *("race", "error", "k.cu", (5, 9), 3),
        ),
        (
            "WARNING: Race reported between Write access at k()+0xf0 in k.cu:4"
            "|and Read access at k()+0x280 in k.cu:6 [4 hazards]",
            *("race", "warning", "k.cu", (4, 6), 4),
        ),
        (
            "Potential invalid __shared__ read of size 4 bytes|at k(int *, int)+0x170 in k.cu:10"
            "|Address 0x400 is located in a block that might not have entered yet",
            *("race", "error", "k.cu", (10,), 1),
        ),
    ],
)
def test_forms_that_our_machines_did_not_print(typed, kind, severity, file, lines, count):
    text = "========= " + typed.replace("|", "\n=========     ")
    (found,), _ = sanitizer.parse("racecheck", text, launched=True)
    assert (found.kind, found.severity, found.file, found.lines) == (kind, severity, file, lines)
    assert (found.kernel, found.count) == ("k", count) and "0x" not in found.message
    assert found.message.split()[0] in typed and "  " not in found.message


def test_a_race_with_a_header_stands_on_the_programs_own_line():
    log = (Path(__file__).parent / "captured/racecheck-cpp.log").read_text()
    log = log.replace("cuda_algorithms.hpp:94 [", "mine.cu:7 [")
    (found,), _ = sanitizer.parse("racecheck", log, launched=True, files=["mine.cu"])
    assert (found.file, found.line) == ("mine.cu", 7)
    assert found.elsewhere == (("cuda_algorithms.hpp", 94),)


def test_a_pass_that_had_no_memory_is_the_machines_fault_and_not_the_programs():
    def verdict(stopped):
        return sanitizer.parse("memcheck", "", launched=True, stopped=stopped)[1]

    assert verdict("cudaErrorMemoryAllocation: out of memory").broken
    assert not verdict("cudaErrorIllegalAddress: an illegal memory access").broken
