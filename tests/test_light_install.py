"""The package and numpy alone, in a real environment that has nothing else."""

import importlib.metadata
import json
import os
import pickle
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import numpy as np
import pytest

from casebook.book import catalogue, wheel
from casebook.book.case import case_names
from casebook.checker import cpu
from casebook.lab import shelf

from .sweeps import share

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("light")]

CORPUS, GALLERY = catalogue.recordings(["corpus", "gallery"]).values()
FAULTY = GALLERY.subjects["fill_off_by_one"].program
RUN_ALL = """
import pickle, sys
from casebook.checker import cpu
runs = {p: cpu.run(p, parameters, trace=False) for p, parameters in pickle.load(open("in", "rb"))}
pickle.dump(runs, open("out", "wb"))
"""
GRADE = """
import sys
from casebook.lab import Lab
from casebook.lab.description import load_description
for name in sys.argv[1:]:
    lab, description = Lab(name, "cpu"), load_description(name)
    fix = description.fix
    for source, passes in (fix.starter, False), (fix.patched(fix.solution), True):
        assert lab.run_cell("", source)._repr_html_()
        verdict = lab.grade()
        assert verdict.passed is passes and verdict._repr_html_(), (name, verdict)
    assert lab.predict(description.predict.answer).passed, name
    assert lab.expose(**description.expose.answer).passed, name
"""


def link(distributions, folder):
    """Installs them from the environment of the tests, with no network."""
    for distribution in map(importlib.metadata.distribution, distributions):
        for top in {file.parts[0] for file in distribution.files} - {"..", "__pycache__"}:
            (folder / top).symlink_to(distribution.locate_file(top))


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("light")
    venv.create(folder / "venv", symlinks=True)
    install = "pip", "--python", folder / "venv/bin/python", "install", "--no-deps", "--no-index"
    subprocess.run(
        [sys.executable, "-m", *install, "--no-compile", wheel.build(folder)],
        check=True,
        env=_without_our_path(),
    )
    link(["numpy"], next(folder.glob("venv/lib/*/site-packages")))
    return folder / "venv"


def _without_our_path(**more):
    return {name: value for name, value in os.environ.items() if "PYTHON" not in name} | more


@pytest.fixture
def light(environment, tmp_path):
    def run(tool, *args, status=0, **variables):
        command, env = [environment / "bin" / tool, *args], _without_our_path(**variables)
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run


def test_it_has_nothing_else(light):
    names = "import importlib.metadata as m; print(*sorted(d.name for d in m.distributions()))"
    assert light("python", "-c", names).split() == ["gpu-casebook", "numpy"]
    assert "No module named 'numba'" in light("python", "-c", "import numba", status=1)


def test_check_writes_its_reports(light, tmp_path, open_page):
    said = light("casebook", "check", FAULTY, "--html", "r.html", "--json", "r.json", status=1)
    assert "error: out-of-bounds" in said
    assert json.loads((tmp_path / "r.json").read_text())["findings"][0]["kind"] == "out-of-bounds"
    assert "out-of-bounds" in open_page(tmp_path / "r.html").locator(".cb-sentence").inner_text()


def test_the_corpus_and_the_gallery_run_as_they_do_with_numba(light, tmp_path):
    jobs = [(str(each.program), {}) for each in CORPUS.subjects.values()]
    jobs += [(str(each.program), None) for each in GALLERY.subjects.values()]
    (tmp_path / "in").write_bytes(pickle.dumps(jobs))
    light("python", "-c", RUN_ALL)
    runs = pickle.loads((tmp_path / "out").read_bytes())
    for program, parameters in jobs:
        got, expected = runs[program], cpu.run(program, parameters, trace=False)
        assert (got.error, got.findings) == (expected.error, expected.findings), program
        assert got.launches == expected.launches and got.outputs.keys() == expected.outputs.keys()
        assert got.ending == "finished" or parameters is None
        for name, output in expected.outputs.items():
            np.testing.assert_array_equal(got.outputs[name], output, program, strict=True)


def test_a_program_that_needs_more_of_numba_is_not_checked(light, tmp_path, program):
    after = "from numba import stencil\nstencil(lambda row: row[1])"
    (tmp_path / "p.py").write_text(program("b[i] = 1", after=after))
    assert "not checked" in light("casebook", "check", "p.py", status=2)


def test_every_lab_is_graded(light):
    light("python", "-c", GRADE, *share(case_names(), 6))


def test_the_labs_are_copied(light, tmp_path):
    light("casebook", "labs", "mine")
    assert {file.stem for file in (tmp_path / "mine").iterdir()} == set(shelf.names())


def test_a_teachers_own_lab_is_handed_out_and_graded(light, tmp_path):
    shutil.copy(catalogue.EXAMPLES / "differences.py", tmp_path)
    light("casebook", "labs", "class/bo", "differences.py")
    blank = (tmp_path / "class/bo/differences.ipynb").read_text()
    (tmp_path / "class/ann.ipynb").write_text(blank.replace("i < len(values)", "i < len(out)"))
    said = light("casebook", "grade", "class", "--lab", "differences.py")
    assert "ann: 1 of 1" in said and "bo: 0 of 1" in said


@pytest.mark.parametrize(
    ("command", "advice"),
    [
        ("build", "without --no-deps"),
        ("new mine", "a clone of the book"),
        ("record --all", "the gpu backend cannot run here"),
    ],
)
def test_a_command_that_needs_more_says_what(light, command, advice):
    said = light("casebook", *command.split(), status=2)
    assert advice in said and "Traceback" not in said


def test_the_pytest_option_needs_only_pytest(light, tmp_path, program):
    (tools := tmp_path / "tools").mkdir()
    link(["pytest", "pluggy", "iniconfig", "packaging", "pygments"], tools)
    tests = "def test_fits(): k[1, 64](a, b)\ndef test_strays(): k[1, 65](a, b)"
    (tmp_path / "test_k.py").write_text(program("b[i] = 1", after=tests))
    command = "python", "-m", "pytest", "--casebook", "test_k.py"
    said = light(*command, status=1, PYTHONPATH=str(tools))
    assert "1 failed, 1 passed" in said and "out-of-bounds" in said


def test_a_broken_case_does_not_disturb_check(light, environment, tmp_path):
    installed = next(environment.glob("lib/*/site-packages/casebook"))
    package = Path(shutil.copytree(installed, tmp_path / "broken/casebook"))
    (package / "cases/unfinished").mkdir()
    for folder in ("cases/unfinished", f"cases/{case_names()[0]}", "book"):
        (package / folder / "__init__.py").write_text("no Python\n")
    path = {"PYTHONPATH": str(package.parent)}
    assert "SyntaxError" in light("python", "-c", "import casebook.book", status=1, **path)
    command = "casebook", "check", FAULTY, "--html", "r.html", "--json", "r.json"
    assert light(*command, status=1, **path) == light(*command, status=1)
