"""What every case's CUDA C++ program must be, as a file to download and in its recordings."""

import re
import subprocess

import pytest

from casebook.book.bench import Bench
from casebook.book.case import SHIPPED, case_names, load_case, wrong_items
from casebook.hardware import cpp

PROGRAMS = [case.cpp for case in map(load_case, case_names()) if case.cpp]


def each(names_of):
    pairs = [pytest.param(p, n, id=f"{p.name}-{n}") for p in PROGRAMS for n in names_of(p)]
    return pytest.mark.parametrize(("program", "name"), pairs)


def leading_run(bench, name):
    run = (bench.check_cpp if bench.case.only_models else bench.check)(name, trace=False)
    return run or pytest.skip(str(run))


def typed(words, folder):
    return subprocess.run(words, cwd=folder, capture_output=True, text=True, timeout=300)


@pytest.mark.sweep(10)
@each(lambda program: program.variants)
def test_it_compiles_alone_with_no_warning(program, name, nvcc, tmp_path):
    file = tmp_path / program.file_name(name)
    file.write_text(program.source(name), encoding="utf-8")
    # The page's own command takes three times as long, so only one variant gets it.
    words = cpp.build_command(file.name)[1:] if name == SHIPPED else ["-ptx", file.name]
    built = typed([nvcc, *words], tmp_path)
    said = [line for line in built.stderr.splitlines() if "-arch=native" not in line]
    assert built.returncode == 0 and not said, built.stderr
    if name == SHIPPED:
        refused = typed([file.with_suffix(""), "--no-such-flag"], tmp_path)
        assert refused.returncode == 2
        given = {p for one in program.experiments.values() for p in one.parameters}
        assert {f"--{p.replace('_', '-')}" for p in given} <= set(refused.stderr.split())


@each(lambda program: program.variants)
def test_it_is_a_variant_of_the_python_and_marks_a_fault_if_that_does(program, name):
    case = program.case
    assert (name in case.variants or case.only_models) and case.fixes[0] in program.variants
    if name in case.variants:
        assert ("// FAULT" in program.source(name)) == ("# FAULT" in case.source(name))
    assert not re.search(r"(?m)^.{101}", program.source(name))


@each(lambda program: program.experiments)
@pytest.mark.slow
def test_the_two_languages_agree_wherever_the_outcome_is_defined(program, name, current):
    bench, experiment = Bench(program.name, "cpu"), program.experiments[name]
    ours = current(bench.cpp(name))
    assert ours.ending != "finished" or {"got", "expected"} <= ours.outputs.keys()
    if experiment.variant in program.case.fixes:
        assert ours.ending == "finished" and not ours.errors and not wrong_items(ours)
    differences = experiment.numba and cpp.differences(ours, current(bench.hardware(name)))
    if differences and not experiment.cpp_differs:
        assert "expected" not in differences, "the two programs have different inputs"
        assert leading_run(bench, name).findings, f"{differences}: say why in `cpp_differs`"


@each(lambda program: [name for name, one in program.experiments.items() if one.tools])
@pytest.mark.slow
def test_the_tools_find_nothing_in_it_that_the_checker_does_not(program, name, current):
    bench = Bench(program.name, "cpu")
    found = {finding.kind for finding in current(bench.cpp(name)).findings}
    checked = {finding.kind for finding in leading_run(bench, name).findings}
    assert found <= checked or program.experiments[name].cpp_differs
