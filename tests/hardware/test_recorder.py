"""`casebook record` from end to end, on synthetic stand-ins and replayed logs."""

import tempfile
from dataclasses import replace
from types import SimpleNamespace

import pytest

from casebook import cli
from casebook.book import catalogue
from casebook.book.case import Experiment, case_names, load_case
from casebook.hardware import sanitizer
from casebook.model.run import OUT_OF_MEMORY, OUT_OF_TIME, SanitizerPass


@pytest.fixture
def folder(synthetic, monkeypatch, capsys):
    """A case's folder, whose `experiments` a test may change, and `record(*words)` for it."""
    place = synthetic.parent
    synthetic.rename(place / "reproducer.py")
    (place / "fixed.patch").write_text("@@\n-    out[at] = os.getpid()\n+    out[0] = -1\n")
    experiments = {
        "shipped": Experiment("shipped", {"launches": 3}, ("memcheck",)),
        "crash": Experiment("shipped", {"at": 9}),
        "fixed": Experiment("fixed", {"at": 9}),
    }
    case = replace(load_case(case_names()[0]), folder=place, experiments=experiments)
    monkeypatch.setattr(catalogue, "recordings", lambda names: {"made up": case.recordings})

    def record(*words):
        status = cli.main(["record", "gallery", *words])  # a name that has no real library
        return status, "".join(capsys.readouterr())

    return SimpleNamespace(
        case=case, experiments=experiments, record=record, file=place / "recordings.json"
    )


def test_each_variant_is_recorded_from_its_own_source(folder):
    status, said = folder.record("--check")
    assert status == 1 and "made up/fixed: it has not been recorded" in said
    assert folder.record()[0] == 0 and folder.record("--check")[0] == 0
    shipped, crash, fixed = map(folder.case.recordings.get, folder.experiments)
    assert shipped.clean and len(shipped.launches) == 3 and crash.ending == "crashed"
    assert fixed.outputs["out"][0] == -1 and fixed.sources[fixed.program].count("= -1") == 1
    assert str(fixed.where).startswith("synthetic (no GPU), recorded")
    assert tempfile.gettempdir() not in folder.file.read_text()


def test_only_what_is_stale_runs_again_unless_all_is_asked_for(folder):
    def process():
        return folder.case.recordings.get("shipped").outputs["out"][0]

    folder.record()
    first, patch = process(), folder.case.folder / "fixed.patch"
    patch.write_text(patch.read_text().replace("-1", "-2"))
    assert folder.record() == (0, "made up/fixed: finished\nEvery recording is current.\n")
    assert process() == first and folder.case.recordings.get("fixed").outputs["out"][0] == -2
    assert folder.record("--all")[0] == 0 and process() != first


def test_a_sanitizer_that_cannot_run_leaves_the_earlier_recording(folder, replay):
    folder.record()
    earlier = folder.case.recordings.get("shipped").outputs["out"][0]
    replay("synthetic-refusal")
    status, said = folder.record("--all")
    assert status == 1 and "made up/shipped: NOT RECORDED: memcheck could not run" in said
    assert folder.case.recordings.get("shipped").outputs["out"][0] == earlier


@pytest.mark.parametrize("detail", [OUT_OF_TIME, OUT_OF_MEMORY])
def test_a_sanitizer_that_found_a_fault_and_was_then_cut_short_is_not_recorded(
    detail, folder, monkeypatch
):
    cut_short = SanitizerPass("memcheck", "ran", detail)
    monkeypatch.setattr(sanitizer, "parse", lambda *_, **__: ((), cut_short))
    status, said = folder.record()
    assert status == 1 and f"shipped: NOT RECORDED: memcheck could not run: {detail}" in said


def test_a_program_that_runs_out_of_memory_after_a_launch_is_not_recorded(folder):
    then = "raise RuntimeError('cuMemAlloc results in CUDA_ERROR_OUT_OF_MEMORY')"
    folder.experiments["full"] = Experiment("shipped", {"then": then})
    status, said = folder.record()
    assert status == 1 and "made up/full: NOT RECORDED: the card ran out of memory" in said


def test_a_program_that_fails_before_any_launch_is_not_recorded(folder):
    folder.experiments["typo"] = Experiment("shipped", {"no_such": 1})
    status, said = folder.record()
    assert status == 1 and "made up/typo: NOT RECORDED: TypeError" in said
    assert [stale.name for stale in folder.case.recordings.stale()] == ["typo"]


def test_with_no_gpu_nothing_is_written(folder, monkeypatch):
    monkeypatch.setenv("SYNTHETIC_PROBLEM", "no driver")
    status, said = folder.record()
    assert status == 2 and "no driver" in said and not folder.file.exists()


def test_a_damaged_file_is_not_recorded_over(folder):
    folder.file.write_text("{")
    status, said = folder.record()
    assert status == 2 and "not JSON" in said and folder.file.read_text() == "{"
