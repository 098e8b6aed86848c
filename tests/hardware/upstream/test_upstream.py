import hashlib
import json
import os
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from casebook import cli, toolkit
from casebook.hardware import process
from casebook.hardware.upstream import UpstreamError, lightgbm, on_checker, recorder, workshop
from casebook.hardware.upstream.packages import Package
from casebook.hardware.upstream.study import Study
from casebook.model.run import Where


def test_an_abort_keeps_what_was_reported_before_it():
    captured = json.loads((Path(__file__).parent / "captured/lightgbm-abort.json").read_text())
    result = workshop.outcome(process.Exit(**captured))
    assert result.keys() == {"ending", "error", "cpu_initial", "cuda_initial"}
    assert result["ending"] == "aborted"
    assert result["error"].endswith("was encountered cuda_regression_objective.cu 225")


@pytest.mark.slow
def test_a_time_out_keeps_whole_lines_only():
    code = """print('RESULT {"a": 1}\\nRESULT {"b"', end='', flush=True); time.sleep(9)"""
    ended = process.run([sys.executable, "-c", f"import time; {code}"], timeout=3)
    assert workshop.outcome(ended) == {"ending": "timed out", "a": 1}


class Desk:
    """Stands for a Workshop."""

    def where(self):
        return Where("gpu", "no card: a test")


@pytest.fixture
def study(tmp_path):
    (tmp_path / "upstream.py").write_text("x = 1")
    made = Study(tmp_path, (), (), lambda shop: {"table": [{"n": 1}]})
    made.record(Desk())
    return made


@pytest.mark.parametrize("failure", [UpstreamError, KeyboardInterrupt])
def test_a_failed_recording_leaves_the_earlier_one_whole(study, failure):
    def measure(shop):
        raise failure

    with pytest.raises(failure):
        replace(study, measure=measure).record(Desk())
    assert study.load().one("table") == {"n": 1}


def test_a_study_goes_stale_with_its_code_and_not_its_comments(study):
    (study.folder / "upstream.py").write_text("x = 1  # one")
    assert study.problem() is None
    (study.folder / "upstream_driver.cu").write_text("int main() {}")
    assert "no current GPU recording" in str(study.show(lambda results: "shown"))


@pytest.mark.parametrize("change", ["its own code", "the GPU's driver", "borrowed", "edition"])
def test_the_checkers_result_goes_stale_with_its_inputs(study, change, monkeypatch):
    checked = on_checker.CheckedStudy(study.folder, (), (), study.measure)
    checked.record(Desk())
    assert checked.beside(study, lambda ours, theirs: ours.tables == theirs.tables) is True
    if change == "borrowed":
        checked = replace(checked, borrowed={"a.cu": {2: "ours"}})
    elif change == "edition":
        monkeypatch.setattr(on_checker, "EDITION", on_checker.EDITION + 1)
    else:
        stem = "on_checker" if change == "its own code" else "upstream"
        (study.folder / f"{stem}_driver.cu").write_text("int main() {}")
    assert "The checker has no current result" in str(checked.beside(study, lambda *_: "shown"))
    assert bool(study.problem()) == (change == "the GPU's driver")


def test_format_1_still_opens_whole(tmp_path):
    """The files in stored/ must never be regenerated."""
    stored = Path(__file__).parent / "stored"
    shutil.copy(stored / "upstream-1.json", tmp_path / "upstream.json")
    for code in stored.glob("*.txt"):
        shutil.copy(code, tmp_path / f"{code.stem}.py")
    source = Package("", "f8e20f682c9aabd000bcf4a7ed8aa6f473c1adfecccae34ec24e823d156f4af0")
    study = Study(tmp_path, (source,), (), dict)
    results = study.stored()[1]
    assert results.tables == json.loads(study.file.read_text())["tables"]
    assert "have changed since" in study.problem()  # its digest has these modules' earlier names
    assert str(results.where) == "NVIDIA H200, recorded 2026-12-25"
    assert results.one("training", build="shipped", rows=120)["splits"][0][:3] == [120, 66, 54]


def test_one_study_that_fails_does_not_stop_the_next(study, tmp_path, monkeypatch):
    def fail(shop):
        raise UpstreamError("it did not build")

    monkeypatch.setattr(workshop, "card", lambda: ["no card: a test", "0", "0.0"])
    studies = {
        "bad": replace(study, measure=fail),
        "good": replace(study, measure=lambda shop: {"table": [{"n": 2}]}),
    }
    assert recorder.record(studies, tmp_path, False, print) == []  # both are current
    assert study.load().one("table") == {"n": 1}
    assert recorder.record(studies, tmp_path, True, print) == ["bad"]
    assert study.load().one("table") == {"n": 2}


def test_missing_tools_are_named_before_any_work(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert cli.main(["record", "--upstream", "--all", "--cache", str(tmp_path / "cache")]) == 2
    assert "lacks a GPU, nvcc, " in capsys.readouterr().err and not (tmp_path / "cache").exists()


@pytest.mark.skipif(not toolkit.find(), reason="needs nvcc")
def test_cublas_is_missing_until_nvcc_finds_its_header(tmp_path, monkeypatch):
    need = ["cuBLAS's headers"]
    monkeypatch.setenv("PATH", str(Path(toolkit.require().nvcc).parent), prepend=os.pathsep)
    monkeypatch.setenv("NVCC_PREPEND_FLAGS", f"-I{tmp_path}")
    (header := tmp_path / "cublas_v2.h").write_text("#include <not_installed.h>\n")
    assert workshop.missing(need) == need
    header.write_text("")
    assert workshop.missing(need) == []


def test_a_download_is_checked_and_then_needs_no_network(tmp_path):
    origin, cache = tmp_path / "p.whl", tmp_path / "cache"
    origin.write_bytes(b"right")
    with pytest.raises(UpstreamError, match="checksum"):
        Package(origin.as_uri(), "0" * 64).archive(cache)
    package = Package(origin.as_uri(), hashlib.sha256(b"right").hexdigest())
    file = package.archive(cache)
    origin.unlink()
    assert package.archive(cache) == file
    file.unlink()
    with pytest.raises(UpstreamError, match="--download"):
        package.archive(cache)


def test_one_build_does_not_inherit_the_edits_of_another(tmp_path):
    pristine, tree = tmp_path / "pristine", tmp_path / "tree"
    pristine.mkdir()
    (pristine / "a.cu").write_text("one\ntwo\n")
    lightgbm.lay_out(pristine, tree, {"a.cu": {2: "ours"}})
    assert (tree / "a.cu").read_text() == "one\nours\n"
    lightgbm.lay_out(pristine, tree, {})
    assert (tree / "a.cu").read_text() == (pristine / "a.cu").read_text() == "one\ntwo\n"


@pytest.mark.parametrize(
    ("line", "touched"),
    [(501, ["cuda_regression_objective.cu"]), (300, ["cuda_algorithms.hpp"])],
)
def test_an_edit_of_the_header_dates_only_the_files_that_use_its_line(tmp_path, line, touched):
    pristine, tree = tmp_path / "pristine", tmp_path / "tree"
    for name in {lightgbm._HEADER}.union(*lightgbm._USERS.values()):
        (pristine / name).parent.mkdir(parents=True, exist_ok=True)
        (pristine / name).write_text("theirs\n" * 626)
    lightgbm.lay_out(pristine, tree, {})
    files = list(tree.rglob("*.*"))
    for edits in ({lightgbm._HEADER: {line: "ours"}}, {}):
        for file in files:
            os.utime(file, (1, 1))
        lightgbm.lay_out(pristine, tree, edits)
        assert [file.name for file in files if file.stat().st_mtime > 1] == touched
        assert ("ours" in (tree / lightgbm._HEADER).read_text()) == bool(edits)


@pytest.mark.parametrize("content", ["<<<<<<< HEAD", '{"format": 2}', '{"format": 1}', "[]"])
def test_a_file_that_cannot_be_read_is_not_written_over(study, tmp_path, content):
    study.file.write_text(content)
    with pytest.raises(ValueError, match="move it away"):
        recorder.record({"one": study}, tmp_path, False, print)
    assert study.file.read_text() == content and study.problem()
