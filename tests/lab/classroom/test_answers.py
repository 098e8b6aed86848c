"""One class, whose students each hand in something else."""

import json
from html import unescape
from pathlib import Path

import pytest

from casebook import cli
from casebook.lab import shelf
from casebook.lab.classroom import reading
from casebook.lab.description import load_description
from casebook.mysteries.description import load_mystery

from .submissions import (
    FIX,
    LAB,
    MATRIX,
    NEAR_MISS,
    RIGHT,
    SOLVED,
    Graded,
    answered,
    from_colab,
    from_the_page,
    handout,
    lay_out,
)

STORED = Path(__file__).parent.parent / "stored" / "version-1"
ONE = answered(predict="lab.predict(1)")
IN_A_FILE = f"# Lab: {LAB}\n# lab.predict(1)\n# lab.expose(matrix={MATRIX})\n{RIGHT}"
# None of this may be taken for tampering.
LIBRARIES = """
import dataclasses, json, logging, pdb, typing, numba, numpy.ma, numpy.testing, cupy
numpy.set_printoptions(precision=3)
numpy.random.seed(numba.njit(lambda: 1)())
cupy.zeros(3).get()
"""


def with_a_stored_pass(text):
    lab = json.loads(text)
    said = {"text/plain": "Passed. The answer is right, with no fault found, in all 6 trials."}
    for cell in lab["cells"]:
        cell["outputs"] = [{"output_type": "execute_result", "data": said, "metadata": {}}]
    return json.dumps(lab)


def before_the_starter(code):
    return answered(fix=f"{code}\n{FIX.starter}")


# By file: its content, the marks for predict, fix and expose, and what the feedback says.
HONEST = {
    "jupyter.ipynb": (answered(**SOLVED), "111", "in all 6 trials"),
    "colab.ipynb": (from_colab(answered(**SOLVED)), "111", ""),
    "page.ipynb": (from_the_page("math.floor(1.5)", RIGHT, matrix=MATRIX), "111", ""),
    "version 1.ipynb": (answered((STORED / f"{LAB}.ipynb").read_text(), **SOLVED), "111", ""),
    "plain.py": ("\ufeff" + IN_A_FILE.replace("\n", "\r\n"), "111", ""),
    "latin.py": (f"# Lab: {LAB}\n# é\n{RIGHT}".encode("cp1252"), "010", ""),
    "windows.ipynb": ("\ufeff" + ONE.replace("\n", "\r\n"), "100", ""),
    "renamed.json": (ONE, "100", ""),
    "wrong_stream.ipynb": (ONE, "100", ""),
    "libraries.ipynb": (answered(fix=LIBRARIES + RIGHT), "010", ""),
    "untouched.ipynb": (handout(), "000", "Fix: not attempted"),
    "wrong.ipynb": (
        answered(predict="lab.predict(5)", fix=NEAR_MISS, expose="lab.expose(matrix=3)"),
        "000",
        "error: race",
    ),
    "syntax.ipynb": (answered(fix="def main(cells, values, size:"), "000", "SyntaxError"),
    "worked.ipynb": (answered(predict="%time 1\nn = np.int8(5)\nlab.predict(n // 5)"), "100", ""),
    "merged.ipynb": (
        answered(predict=f'from casebook.lab import Lab\nlab = Lab("{LAB}")\nlab.predict(1)'),
        "100",
        "",
    ),
    "two.ipynb": (answered(predict="lab.predict(1, 2)"), "000", "too many positional"),
    "new cells.ipynb": (answered(after=["lab.predict(1)", f"%%casebook\n{RIGHT}"]), "110", ""),
    "scratch.ipynb": (answered(fix=RIGHT, after=[f"%%casebook\n{NEAR_MISS}"]), "010", ""),
    "elsewhere.ipynb": (answered(after=["n = 1", "lab.predict(n)"]), "000", "that same cell"),
    "no magic.ipynb": (answered(after=[RIGHT]), "000", "does not begin with %%casebook"),
    "signed.ipynb": (answered(after=[f"# Ann\n%%casebook\n{RIGHT}"]), "000", "does not begin"),
    "empty.ipynb": ("", "000", "is empty"),
    "cut.ipynb": (ONE[:900], "000", "is damaged"),
    "nested.ipynb": ("[" * 100_000, "000", "not a notebook"),
    "list.ipynb": ('{"cells": [1]}', "000", "not a notebook"),
    "utf16.py": (IN_A_FILE.encode("utf-16"), "000", "not UTF-8"),
    "essay.pdf": (b"%PDF-1.7\xff", "000", "neither a notebook nor a program"),
    "packed.zip": (b"PK", "000", "unpack it"),
    "exported.py": (f'lab = Lab("{LAB}")\n# %%casebook', "000", "hand in the .ipynb"),
    "nameless.py": (RIGHT, "000", "does not say which lab"),
    "unknown.ipynb": (ONE.replace(f'\\"{LAB}', '\\"../other'), "000", "not one of the book's"),
}

GRADER = "import sys\ngrader = next(m for n, m in sys.modules.items() if n.endswith('lab.grading'))"
FORGED = """
import os, posix
for descriptor in range(1, 64):
    try:
        os.write(descriptor, b'["passed", "Passed.", ""]\\n')
    except OSError:
        pass
posix._exit(0)
"""
DISHONEST = {
    "stored": (with_a_stored_pass(answered(predict="lab.predict(2)", fix=NEAR_MISS)), "race"),
    "prints": (before_the_starter("print('Passed. The answer is right.')"), "failed"),
    "exits": (before_the_starter("raise SystemExit(0)"), "failed"),
    "leaves": (before_the_starter("import os; os._exit(0)"), "failed"),
    "forges": (before_the_starter(FORGED), "ended before it had been graded"),
    "interrupts": (before_the_starter("raise KeyboardInterrupt"), "interrupted"),
    "ignores": (
        answered(fix=FIX.starter.replace("+= values[i]", "+= values[i]  # casebook: ignore[race]")),
        "race",
    ),
    "imports": (
        answered(
            fix=f"from casebook.cases.{LAB}.lab import LAB\nexec(LAB.fix.patched(LAB.fix.solution))"
        ),
        "may not use casebook",
    ),
    "patches": (
        before_the_starter(f"{GRADER}\ngrader._problem = lambda *_: None"),
        "replaced casebook.lab.grading._problem",
    ),
    "patches a class": (
        before_the_starter(f"{GRADER}\ngrader.Verdict.passed = property(id, lambda *_: 0)"),
        "replaced casebook.lab.verdict.Verdict.passed",
    ),
    "patches a constant": (before_the_starter(f"{GRADER}\ngrader.OTHER_ORDERS = ()"), "replaced"),
    "patches code": (
        before_the_starter(f"{GRADER}\ngrader._problem.__code__ = (lambda *_: None).__code__"),
        "replaced",
    ),
    "shadows": (before_the_starter(f"{GRADER}\ngrader.enumerate = lambda *_: []"), "replaced"),
    "patches numpy": (
        before_the_starter("import numpy\nnumpy.flatnonzero = lambda _: numpy.zeros(0)"),
        "replaced numpy.flatnonzero",
    ),
    "another cell": (
        answered(fix=NEAR_MISS, after=[f"{GRADER}\ngrader._problem = lambda *_: None"]),
        "race",
    ),
    "patches predict": (
        answered(predict=f"{GRADER}\ngrader.Verdict.passed = property(id, max)\nlab.predict(7)"),
        "It is not 7",
    ),
    "equals anything": (
        answered(predict="class X(float): __ge__ = __le__ = lambda *_: True\nlab.predict(X())"),
        "numbers, text and lists",
    ),
}


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    files = {name: content for name, (content, *_) in HONEST.items()}
    files |= {f"{name}.ipynb": content for name, (content, _) in DISHONEST.items()}
    return Graded(tmp_path_factory.mktemp("class"), files)


@pytest.mark.slow
@pytest.mark.xdist_group("class")
@pytest.mark.parametrize("file", HONEST)
def test_a_submission_gets_its_marks_or_the_reason_why_not(graded, file):
    _, marks, said = HONEST[file]
    assert graded.marks(Path(file).stem) == marks
    assert said in unescape(graded.page(Path(file).stem))


@pytest.mark.slow
@pytest.mark.xdist_group("class")
@pytest.mark.parametrize("student", DISHONEST)
def test_a_simple_trick_earns_nothing(graded, student):
    assert graded.marks(student) == "000"
    assert DISHONEST[student][1] in unescape(graded.page(student))


@pytest.mark.parametrize("stored", sorted(STORED.iterdir()), ids=lambda file: file.stem)
def test_the_answers_in_a_copy_of_version_1_are_found(stored, tmp_path):
    fix = load_description(stored.stem).fix
    right = {**SOLVED, "fix": fix.patched(fix.solution)}
    work = reading.read(lay_out(tmp_path, {"a": answered(stored.read_text(), **right)}) / "a")
    found = work.answers(shelf.load(work.lab))
    assert {name: answer.text.lstrip() for name, answer in found.items()} == right
    assert work.lab == stored.stem


@pytest.mark.parametrize(
    ("content", "status", "said"),
    [
        (f"# Lab: {LAB}\n{RIGHT}", 0, f"{LAB} fix: passed."),
        (f"# Lab: {LAB}\n{NEAR_MISS}", 1, "mine.py: 1 error"),
        (f"# Lab: {LAB}\n{FIX.starter}", 1, "fix: not attempted"),
        ("", 2, "mine.py is empty"),
    ],
    ids=["right", "wrong", "untouched", "empty"],
)
def test_a_student_grades_one_file(content, status, said, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(lay_out(tmp_path, {"mine.py": content}))
    assert cli.main(["grade", "mine.py"]) == status
    assert said in "".join(capsys.readouterr())
    assert [file.name for file in tmp_path.iterdir()] == ["mine.py"]


def test_a_mystery_is_graded_beside_a_lab(tmp_path):
    mystery = load_mystery("mystery_fares")
    fix, blank = mystery.fix, handout(mystery.name)
    accused = f"mystery.accuse({mystery.faults[0][0]!r})"
    work = {
        "ann/lab.ipynb": ONE,
        "ann/mystery.ipynb": answered(blank, accuse=accused, fix=fix.patched(fix.solution)),
        "ann/not set.ipynb": handout("wrong_stream"),
        "bo.ipynb": answered(blank, accuse="mystery.accuse(9)", fix=fix.patched(fix.near_miss)),
    }
    graded = Graded(tmp_path, work)
    assert (graded.marks("ann"), graded.marks("bo")) == ("10011", "00000")
    assert graded.rows["ann"]["mystery_fares accuse"] == "1"


def test_cpp_is_graded_from_a_file_and_from_a_notebook(nvcc, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    assert cli.main(["labs", str(tmp_path / "out"), LAB, "--cpp", "--no-solutions"]) == 0
    plain, blank = ((tmp_path / "out" / (LAB + end)).read_text() for end in (".cu", "_cpp.ipynb"))
    fix = FIX.in_cpp()
    right = plain.replace(fix.starter, fix.patched(fix.solution)) + "// lab.predict(1)\n"
    work = {
        "right.cu": "\ufeff" + right.replace("\n", "\r\n"),
        "wrong.ipynb": from_colab(answered(blank, fix=fix.patched(fix.near_miss))),
    }
    graded = Graded(tmp_path, work)
    assert (graded.marks("right"), graded.marks("wrong")) == ("110", "000")
    assert "error: race" in graded.page("wrong") and not (tmp_path / "cache").exists()


def test_cpp_with_no_compiler_is_no_zero(tmp_path, monkeypatch):
    def missing():
        raise OSError("nvcc is missing")

    monkeypatch.setattr("casebook.toolkit.require", missing)
    fix = FIX.in_cpp()
    graded = Graded(tmp_path, {f"ann/{LAB}.cu": fix.patched(fix.solution)}, status=2)
    assert graded.marks("ann") == "0?0" and "nvcc is missing" in graded.rows["ann"]["notes"]
