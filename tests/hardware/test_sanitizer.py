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
    ],
)
def test_a_log_becomes_one_finding_a_line(log, kind, severity, file, lines):
    (found,), verdict = parse(log)
    assert (found.kind, found.severity, found.file, found.lines) == (kind, severity, file, lines)
    assert verdict.status == "ran" and "0x" not in found.message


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
