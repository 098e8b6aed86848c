"""Whole C++ programs with one fault each, on the line marked FAULT, and their correct twins."""

import re
from pathlib import Path

import pytest

import casebook
from casebook import toolkit

pytestmark = [
    pytest.mark.slow,
    pytest.mark.sweep(4, by="name"),
    pytest.mark.skipif(bool(toolkit.missing()), reason="needs nvcc"),
]
FOLDER = Path(__file__).with_name("cpp_faults")
FAULTY = sorted(file.stem for file in FOLDER.glob("*.cu") if not file.stem.endswith("_ok"))
# nvcc is slow on Thrust, which tests/checker/cub has too.
each_program = pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=[pytest.mark.sweep(0)] * ("thrust" in name)) for name in FAULTY],
)


@each_program
def test_the_fault_is_found_on_its_line(name):
    program = FOLDER / f"{name}.cu"
    ((line, kind),) = [
        (number, mark[1])
        for number, text in enumerate(program.read_text().splitlines(), 1)
        if (mark := re.search(r"// FAULT: ([\w-]+)", text))
    ]
    run = casebook.check(program)
    assert run.found(kind, line), run.findings
    assert {found.kind for found in run.findings} == {kind}


@each_program
def test_its_twin_is_clean_and_right(name, capfd):
    run = casebook.check(FOLDER / f"{name}_ok.cu")
    assert run.clean, (run.findings, run.unchecked)
    assert capfd.readouterr().out == "0 wrong, no error\n"
