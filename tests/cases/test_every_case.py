"""What every case must be. A new one is found by its folder."""

import ast
import sys

import pytest

import casebook
from casebook.book import sources
from casebook.book.bench import Bench
from casebook.book.case import SHIPPED, case_names, load_case, wrong_items

CASES = list(map(load_case, case_names()))


def each(names_of):
    pairs = [pytest.param(c, name, id=f"{c.name}-{name}") for c in CASES for name in names_of(c)]
    return pytest.mark.parametrize(("case", "name"), pairs)


@each(lambda case: case.variants)
def test_a_variant_is_a_plain_program_that_runs_alone(case, name, tmp_path, capsys):
    source = case.source(name)
    nodes = list(ast.walk(ast.parse(source)))
    imported = [alias.name for n in nodes if isinstance(n, ast.Import) for alias in n.names]
    imported += [node.module or "." for node in nodes if isinstance(node, ast.ImportFrom)]
    allowed = {"cuda", "numba", "numpy", *sys.stdlib_module_names}
    assert {module.partition(".")[0] for module in imported} <= allowed
    program = tmp_path / case.file_name(name)
    program.write_text(source, encoding="utf-8")
    run = casebook.check(program)
    assert run.ending == "finished" and capsys.readouterr().out, run.error


@each(lambda case: case.variants)
def test_a_variant_is_used_and_is_like_no_other(case, name):
    assert list(map(case.source, case.variants)).count(case.source(name)) == 1
    users = [*case.folder.glob("*.py"), *(sources.root() / "chapters").glob("*.ipynb")]
    texts = [file.read_text(encoding="utf-8").replace('\\"', '"') for file in users]
    own = [text for file, text in zip(users, texts, strict=True) if case.name in f"{file}{text}"]
    bases = map(case.base, case.variants[1:])
    assert name in bases or any(f'"{name}"' in text for text in own)


@each(lambda case: [SHIPPED])
def test_with_its_defaults_the_reproducer_shows_the_fault(case, name):
    run = Bench(case.name, "cpu").check(variant=name, trace=False)
    assert run.ending == "finished" and case.shows_fault(run)
    assert case.numba_kinds or not run.findings, "name what the checker finds in `kinds`"


@each(lambda case: case.fixes)
def test_a_fix_is_right_and_marks_no_fault(case, name):
    run = Bench(case.name, "cpu").check(variant=name, trace=False)
    assert not run.errors and run.ending == "finished" and not wrong_items(run)
    assert "# FAULT" not in case.source(name)


@each(lambda case: [name for name, one in case.numba_experiments.items() if one.tools])
def test_the_checker_and_the_sanitizer_blame_the_same_lines(case, name, current):
    bench, experiment = Bench(case.name, "cpu"), case.experiments[name]
    hardware = current(bench.hardware(name))
    checked = bench.check(name, trace=False)
    kinds = experiment.unseen.keys() & case.numba_kinds
    excused = kinds | {
        case.line(mark, experiment.variant) for mark in experiment.unseen.keys() - kinds
    }
    # initcheck gives no line for a copy to the host, so there the kind alone must agree.
    excused |= {found.kind for found in hardware.findings if not found.line}
    for found in checked.findings:
        assert hardware.found(found.kind, found.line) or excused & {found.kind, found.line}, found
    for found in hardware.findings:
        assert checked.found(found.kind, found.line or None), found
