import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

TOOL = Path(__file__).parent.parent / "tools/check_dependencies.py"
CPP = "%%casebook --n 3\n// A kernel.\n__global__ void nothing() {}"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("python", "status", "said"),
    [
        ("import json", 0, "No dependency issues"),
        ("%%casebook\nimport undeclared", 1, "DEP001 'undeclared'"),
        ("def broken(:", 1, "could not read every file"),
    ],
)
def test_the_python_beside_a_cpp_cell_is_checked(python, status, said, tmp_path):
    (tmp_path / "pyproject.toml").write_text('[project]\nname = "book"\ndependencies = []\n')
    (tmp_path / "src").mkdir()
    (tmp_path / "chapters").mkdir()
    cells = [nbformat.v4.new_code_cell(source) for source in (CPP, python)]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), tmp_path / "chapters/case.ipynb")
    ended = subprocess.run([sys.executable, TOOL], cwd=tmp_path, capture_output=True, text=True)
    assert ended.returncode == status and said in ended.stdout
    assert ("chapters/case.ipynb" in ended.stdout) == bool(status)
