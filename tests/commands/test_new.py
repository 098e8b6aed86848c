"""`casebook new`, in a copy of the repository, and how that copy then fares in the tests and CI."""

import os
import shutil
import subprocess
import sys

import pytest

from casebook import cli, scaffold
from casebook.book import sources

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("new")]

NAMES = ("made_plain", "made_with_two_fixes", "made_with_no_finding")
EARLY_RETURN = """\
@@
-    if i <= len(values):  # FAULT: the wrong threads pass
-        out[i] = 2 * values[i]
+    if i >= len(values):
+        return
+    out[i] = 2 * values[i]
"""


class Clone:
    def __init__(self, folder):
        self.folder, self.cases = folder, folder / "src/casebook/cases"
        for name in ("src", "tests", *sources.FOLDERS):
            # Python corrects the paths in its own bytecode, and pytest does not in its.
            ignore = shutil.ignore_patterns("__pycache__") if name == "tests" else None
            shutil.copytree(sources.root() / name, folder / name, ignore=ignore)
        for name in ("pyproject.toml", "README.md", *sources.SETTINGS):
            shutil.copy(sources.root() / name, folder)

    def run(self, *words, status=0, ci=""):
        environment = {**os.environ, "PYTHONPATH": str(self.folder / "src"), "CI": ci}
        done = subprocess.run(
            [sys.executable, "-m", *words],
            cwd=self.folder,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert done.returncode == status, done.stdout
        return done.stdout

    def built(self, *names):
        self.run("casebook", "build", "--backend", "cpu", "--only", *names)
        return [(self.folder / f"_build/html/chapters/{name}.html").read_text() for name in names]

    def edit(self, folder, old, new):
        for file in (self.cases / folder).glob("*.*"):
            file.write_text(file.read_text().replace(old, new))


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    clone = Clone(tmp_path_factory.mktemp("clone"))
    for name in NAMES:
        assert f"- file: notebooks/{name}" in clone.run("casebook", "new", name)
    _, two_fixes, no_finding = NAMES
    (clone.cases / two_fixes / "early_return.patch").write_text(EARLY_RETURN)
    clone.edit(two_fixes, '("fixed",)', '("fixed", "early_return")')
    clone.edit(no_finding, "i <= len(values)", "i < len(values) // THREADS * THREADS")
    clone.edit(f"{no_finding}/cpp", "i <= n", "i < n / THREADS * THREADS")
    clone.edit(no_finding, '("out-of-bounds",)', "()")
    clone.edit(
        two_fixes, '"fixed": Variant(', '"early_return": Variant("Early"), "fixed": Variant('
    )
    clone.run("casebook.book.cells", two_fixes, no_finding)
    clone.run("casebook.lab.notebook", two_fixes, no_finding)
    with (clone.folder / "_toc.yml").open("a") as contents:
        contents.writelines(f"      - file: {f}/{n}\n" for f in sources.FOLDERS for n in NAMES)
    return clone


def test_its_chapter_and_lab_build_and_other_pages_list_it(clone):
    plain, findings = clone.built(NAMES[0], "findings")
    assert "no current GPU recording" in plain and "findings.html#out-of-bounds" in plain
    assert "made_plain.html" in findings.split("<article")[1]


@pytest.mark.sweep(0)
def test_it_builds_with_two_fixes_or_with_no_finding(clone):
    two_fixes, no_finding = clone.built(*NAMES[1:])
    assert "_early_return.py" in two_fixes
    assert "wrong result" in no_finding and "wrong values: 4" in no_finding


@pytest.mark.parametrize("names", [NAMES[:1], pytest.param(NAMES[1:], marks=pytest.mark.sweep(0))])
def test_it_passes_the_tests(clone, names):
    said = clone.run("pytest", "-v", "tests/cases", "tests/lab", "-k", " or ".join(names))
    for name in names:
        passed = [line for line in said.splitlines() if name in line and "PASSED" in line]
        assert {"cases", "lab"} == {line.split("/")[1] for line in passed}


def test_it_passes_the_linter(clone):
    made = [clone.cases / NAMES[0], *clone.folder.glob(f"*/{NAMES[0]}.ipynb")]
    clone.run("ruff", "check", *made)
    clone.run("ruff", "format", "--check", *made)


def test_ci_asks_for_a_recording_where_make_test_does_not(clone):
    comparisons = ("pytest", "tests/cases", "-k", f"{NAMES[0]} and sanitizer")
    assert "2 skipped" in clone.run(*comparisons)
    assert "2 failed" in clone.run(*comparisons, status=1, ci="true")
    (clone.cases / "empty_bit_range/upstream.json").unlink()
    said = clone.run("casebook", "record", "--check", status=1)
    assert f"{NAMES[0]}/shipped: it has not been recorded" in said
    assert "empty_bit_range (--upstream): it has not been recorded" in said


@pytest.mark.parametrize(
    "name", ["colliding_adds", "primer", "gallery", "random", "class", "Two Words", "../x", ""]
)
def test_a_bad_name_is_refused_and_nothing_is_written(clone, name):
    def files():
        return {file: file.stat().st_mtime for file in clone.folder.glob("**/*.*[yb]")}

    before = files()
    assert "casebook new: " in clone.run("casebook", "new", name, status=2)
    assert files() == before


def test_a_failure_leaves_nothing_behind(tmp_path, monkeypatch, capsys):
    def full(name, book):
        raise OSError("the disk is full")

    for folder in ("cases", "chapters"):
        (tmp_path / folder).mkdir()
    monkeypatch.setattr(sources, "root", lambda: tmp_path.resolve())
    monkeypatch.setattr(scaffold, "CASES", tmp_path / "cases")
    monkeypatch.setattr(scaffold.notebook, "write", full)
    assert cli.main(["new", "made"]) == 2 and "disk is full" in capsys.readouterr().err
    assert not list(tmp_path.glob("*/*"))


def test_an_installed_wheel_is_not_written_to(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sources, "root", lambda: tmp_path)
    assert cli.main(["new", "made"]) == 2 and "a clone" in capsys.readouterr().err
