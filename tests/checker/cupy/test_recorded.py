"""The stand-in does what CuPy did on a GPU. record.sh made the `.out` files, on `machine.out`."""

import ast
import json
from pathlib import Path

import pytest

from casebook.checker import cpu

HERE = Path(__file__).parent


@pytest.mark.slow
def test_arrays_give_the_same_values_types_layouts_and_errors(recorded, capsys):
    run = cpu.run(HERE / "cases.py", trace=False)
    assert run.ending == "finished", run.error
    ours = dict(map(json.loads, capsys.readouterr().out.splitlines()))
    theirs = dict(map(json.loads, recorded("cases")))
    assert len(theirs) > 600 and ours == theirs


@pytest.mark.slow
def test_correct_raw_kernels_are_clean_and_give_the_same_results(nvrtc, recorded, capsys):
    run = cpu.run(HERE / "raw_kernels.py", trace=False)
    assert run.clean, run.findings or run.unchecked
    assert capsys.readouterr().out.splitlines() == recorded("raw_kernels")


@pytest.mark.slow
def test_a_kernel_sees_what_it_saw_and_a_wrong_value_is_an_error(nvrtc, recorded, capsys):
    tree = ast.parse((HERE / "seen.py").read_text())
    cases = ast.literal_eval(next(each for each in tree.body if type(each) is ast.Assign).value)
    for number, (case, line) in enumerate(zip(cases, recorded("seen"), strict=True)):
        run = cpu.run(HERE / "seen.py", args=[str(number)], trace=False)
        assert capsys.readouterr().out == f"{line}\n"
        found = [(each.kind, each.severity) for each in run.findings]
        assert found == [("argument-mismatch", case[2])] * bool(case[2]), line


# The finding that takes the place of each of CuPy's exceptions.
FINDINGS = {
    "CompileException": {"does-not-compile"},
    "CUDADriverError": {"does-not-compile", "invalid-launch"},
    "TypeError": {"invalid-launch"},
}


@pytest.mark.slow
def test_it_compiles_and_launches_what_cupy_did(nvrtc, recorded, capsys):
    for line in recorded("refusals"):
        name, outcome = line.split(": ")
        run = cpu.run(HERE / "refusals.py", args=[name], trace=False)
        printed = capsys.readouterr().out
        assert run.ending == "finished", run.error
        if run.errors:
            assert run.errors[0].kind in FINDINGS[outcome.removeprefix("raises ")], line
        else:
            assert printed == f"{line}\n"


def test_the_faulty_programs_were_wrong_on_the_gpu_and_their_twins_right(recorded):
    said = dict(line.split(": ", 1) for line in recorded("programs"))
    assert said == {
        file.name: "ok" if file.stem.endswith("_ok") else "matches numpy: False"
        for file in HERE.glob("programs/*.py")
    }
