"""The labs as Colab gets them, in a venv with Colab's packages. `make test-colab` makes it."""

import json
import os
import subprocess

import nbformat
import pytest

from casebook.book import sources, wheel
from casebook.book.case import case_names
from casebook.book.repository import COLAB, Repository

PYTHON = sources.root() / ".venv-colab/bin/python"
REPOSITORY = Repository("owner", "book")
RUN_CELLS = """
import json, sys
from IPython.core.interactiveshell import InteractiveShell
shell = InteractiveShell.instance()
for cell in json.load(sys.stdin):
    done = shell.run_cell(cell)
    done.raise_error()
    getattr(done.result, "_repr_html_", str)()
"""
GRADE_THE_SOLUTION = """
from casebook.lab.description import load_description
assert lab.grade().passed is False
fix = load_description({name!r}).fix
get_ipython().run_cell_magic("casebook", "", fix.patched(fix.solution))
assert lab.grade().passed
"""


def python(*words, folder, given=""):
    environment = {name: value for name, value in os.environ.items() if "PYTHON" not in name}
    environment["IPYTHONDIR"] = str(folder)
    done = subprocess.run(
        [PYTHON, *words], input=given, cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def run_cells(cells, folder):
    python("-c", RUN_CELLS, folder=folder, given=json.dumps(cells))


def code_of(name, site):
    cells = nbformat.read(site / COLAB / f"{name}.ipynb", as_version=4).cells
    return [cell.source for cell in cells if cell.cell_type == "code"]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    labs = sorted((sources.root() / sources.LABS).glob("*.ipynb"))
    REPOSITORY.write_colab_labs(labs, wheel.build(folder), folder)
    return folder


@pytest.fixture(scope="module")
def changed(site):
    """Runs the install cell, on the site's own wheel. Gives the packages that it changed."""
    python("-m", "pip", "uninstall", "--yes", "gpu-casebook", folder=site)
    before = python("-m", "pip", "freeze", folder=site).splitlines()
    install = code_of(case_names()[0], site)[0]
    run_cells([install.replace(f"{REPOSITORY.url}/raw", str(site))], site)
    after = python("-m", "pip", "freeze", folder=site).splitlines()
    return {*before} ^ {*after}


def test_the_install_cell_adds_our_package_and_changes_no_other(changed):
    assert [line.split()[0].replace("_", "-") for line in changed] == ["gpu-casebook"]


def test_numba_cuda_still_loads_and_has_what_the_gpu_backend_wraps(changed, site):
    code = """
from numba import cuda
from casebook.hardware import gpu_child
assert "numba_cuda" in cuda.__file__
gpu_child.watch(print)
assert cuda.jit(lambda: None).targetoptions["lineinfo"]
"""
    python("-c", code, folder=site)


@pytest.mark.parametrize("name", case_names())
def test_the_lab_runs_and_grades(name, changed, site):
    run_cells([*code_of(name, site)[1:], GRADE_THE_SOLUTION.format(name=name)], site)
