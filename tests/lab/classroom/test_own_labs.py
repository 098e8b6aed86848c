"""A teacher's own lab: written, handed out, done and graded."""

from pathlib import Path

import nbformat
import pytest

from casebook import cli
from casebook.book.catalogue import EXAMPLES
from casebook.lab import Lab

from .submissions import FIX, Graded, answered, lay_out

STORED = Path(__file__).parent.parent / "stored" / "own-1"
EXAMPLE = (EXAMPLES / "differences.py").read_text()
FIXED = "i < len(out)"


def programs(source=EXAMPLE):
    exec(source, names := {})
    return names["STARTER"], names["SOLUTION"]


STARTER, SOLUTION = programs()
ON_THE_HOST = STARTER.replace(
    "subtract[(len(values) + 31) // 32, 32](values, out)", "out = np.diff(values)"
)


def test_it_is_handed_out_without_its_solution_and_graded(tmp_path, monkeypatch):
    written = f'{EXAMPLE}# A secret.\nQUESTION = "How many?"\nANSWER = 31415\n'
    monkeypatch.chdir(lay_out(tmp_path, {"mine.py": written}))
    assert cli.main(["labs", "out", "mine.py"]) == 0
    files = {file.name: file.read_text() for file in Path("out").iterdir()}
    assert files.keys() == {"mine.ipynb", "mine.lab"}
    assert not any(
        secret in text for secret in (FIXED, "secret", "31415") for text in files.values()
    )
    blank = files["mine.ipynb"]
    nbformat.validate(nbformat.reads(blank, as_version=4))
    assert "How many differences" in blank

    work = {
        "ann/mine.ipynb": answered(blank, predict="lab.predict(31415)", fix=SOLUTION),
        "bo/mine.ipynb": answered(blank, predict="lab.predict(3)", fix=ON_THE_HOST),
        "bo/mine.lab": "a forgery",
        "cy/answer.py": SOLUTION,
        "di/mine.ipynb": answered(blank.replace("mine.lab", "/content/mine (1).lab"), fix=SOLUTION),
    }
    graded = Graded(tmp_path, work, "--lab", "mine.py")
    assert [graded.marks(name) for name in ("ann", "bo", "cy", "di")] == ["11", "00", "01", "01"]
    assert "the host worked out" in graded.page("bo")
    assert cli.main(["grade", "work/ann/mine.ipynb", "--lab", "out/mine.lab"]) == 0

    Path("mine.py").write_text(written.replace("500", "400"))
    assert cli.main(["labs", "out", "mine.py"]) == 1
    assert Path("out/mine.lab").read_text() == files["mine.lab"]


def test_a_stored_handout_still_grades():
    lab = Lab(str(STORED / "differences.lab"), "cpu")
    # This one hands a kernel a number from the host, so it needs the stored altered results.
    guided = SOLUTION.replace("(values, out)", "(values, out, most)").replace(
        "    subtract[", "    most = values.sum()\n    subtract["
    )
    for program, passes in (STARTER, False), (SOLUTION, True), (guided, True):
        lab.run_cell("", program)
        assert lab.grade().passed is passes
    assert lab.predict(3).passed is None


def test_a_stored_teachers_file_still_works(tmp_path):
    lay_out(tmp_path, {"mine.py": SOLUTION})
    assert cli.main(["grade", f"{tmp_path}/mine.py", "--lab", f"{STORED}/differences.py"]) == 0


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda text: text[:500], "is damaged"),
        (lambda text: text.replace('"array": "', '"array": "AAAA'), "is damaged"),
        (lambda text: text.replace('lab": 1', 'lab": 2'), "needs a newer"),
    ],
)
def test_a_handout_that_cannot_be_read_says_why(change, said, tmp_path):
    with pytest.raises(FileNotFoundError, match="beside the notebook"):
        Lab(str(tmp_path / "a.lab"))
    lay_out(tmp_path, {"a.lab": change((STORED / "differences.lab").read_text())})
    with pytest.raises(ValueError, match=said):
        Lab(str(tmp_path / "a.lab"))


LAST = EXAMPLE.count("\n") + 1


@pytest.mark.parametrize(
    ("added", "said"),
    [
        ("del CASEBOOK_LAB", "lacks the line CASEBOOK_LAB = 1"),
        ("CASEBOOK_LAB = 2", "this version reads 1"),
        ("del TASK, expected", "must define TASK, expected"),
        ("MOST_LAUNCH = 2", "did you mean MOST_LAUNCHES?"),
        ("TITLE = 3", "TITLE must be text"),
        ("QUESTION = 'Why?'", "QUESTION and ANSWER go together"),
        ("def f(:", f"line {LAST}: invalid syntax"),
        ("def expected(values): 1 / 0", f"line {LAST}: ZeroDivisionError"),
        ("def expected(values): pass", "expected() must return an array"),
        ("def expected(other): pass", "unexpected keyword argument 'values'"),
        ("def trials(random): pass", "gave no trial"),
        ("def trials(random): yield {}", "must yield pairs"),
        ("def trials(random): yield 'a', {'values': [1]}", "values must be a number, or"),
        ("def trials(r):\n while 1: yield 'a', {'values': np.ones(2)}", "may have 100 trials"),
        ("DATA = 'items'", "no array of numbers has that name"),
        ("SOLUTION = STARTER", "the same as STARTER"),
        ("SOLUTION = STARTER + '# fixed'", "SOLUTION does not pass. With 2 values"),
        ("STARTER = SOLUTION + '# faulty'", "STARTER passes as it is"),
        ("STARTER = STARTER.replace('main', 'start')", "STARTER must define main"),
        ("STARTER = STARTER.replace('out):', 'out)')", "STARTER must define main"),
        ("MOST_ITEMS = 1", "MOST_LAUNCHES and MOST_ITEMS set those rules"),
    ],
)
def test_a_broken_file_is_explained(added, said, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(lay_out(tmp_path, {"mine.py": EXAMPLE + added}))
    assert cli.main(["labs", "out", "mine.py"]) == 1
    error = capsys.readouterr().err
    assert error.startswith("casebook labs: mine.py: ") and said in error
    assert not Path("out").exists()


def test_it_may_be_in_cpp(nvcc, tmp_path, monkeypatch):
    fix = FIX.in_cpp()
    written = f"""{EXAMPLE}
STARTER, SOLUTION = {fix.starter!r}, {fix.patched(fix.solution)!r}
def trials(random):
    yield "one cell", {{"cells": np.zeros(4, int), "values": random.uniform(1, 2, 4), "size": 1}}
def expected(cells, values, size):
    return np.bincount(cells, values, size)
"""
    monkeypatch.chdir(lay_out(tmp_path, {"mine.py": written}))
    assert cli.main(["labs", "out", "mine.py"]) == 0
    blank = Path("out/mine.ipynb").read_text()
    assert "`solve`" in blank and "atomicAdd" not in blank
    lay_out(tmp_path, {"a.ipynb": answered(blank, fix=fix.patched(fix.solution))})
    assert cli.main(["grade", "a.ipynb", "--lab", "out/mine.lab"]) == 0


def test_one_expected_number_is_an_array_of_one(tmp_path, monkeypatch):
    one_sum = """
STARTER = STARTER.replace("out[i] = values[i + 1] - values[i]", "out[0] += values[i]")
STARTER = STARTER.replace("len(values) - 1", "1")
SOLUTION = STARTER.replace("out[0] += values[i]", "cuda.atomic.add(out, 0, values[i])")
def expected(values): return values.sum()
"""
    monkeypatch.chdir(lay_out(tmp_path, {"mine.py": EXAMPLE + one_sum}))
    assert cli.main(["labs", "out", "mine.py"]) == 0
