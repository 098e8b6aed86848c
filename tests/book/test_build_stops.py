"""A build that is refused or cancelled."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
from nbformat import v4, writes

from casebook.book import BuildError, environment, forks, notebooks
from casebook.book.build import build

BUILD = """
import sys
from pathlib import Path
from casebook import cli
from casebook.book import sources
sources.root = Path.cwd
sys.exit(cli.main(["build", "--backend", "cpu"]))
"""


@pytest.mark.parametrize("out", ["locked", "locked/new/site"])
def test_a_read_only_folder_is_refused_before_the_work(tmp_path, monkeypatch, out):
    (locked := tmp_path / "locked").mkdir(mode=0o555)
    if os.access(locked, os.W_OK):  # root may write anywhere
        monkeypatch.setattr(os, "access", lambda path, _: path != locked)
    with pytest.raises(BuildError, match="locked cannot be written"):
        build(tmp_path / "no book", tmp_path / out, "cpu")


def soon(condition):
    deadline = time.monotonic() + 100
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def is_running(pid):
    stat = Path(f"/proc/{pid}/stat")
    return stat.exists() and stat.read_text().rpartition(") ")[2][0] != "Z"


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_sigterm_leaves_no_child_running(tmp_path):
    note = tmp_path / "pids"
    code = f"import os, time\nopen({str(note)!r}, 'w').write(f'{{os.getpid()}} {{os.getppid()}}')"
    notebook = v4.new_notebook(cells=[v4.new_code_cell(code), v4.new_code_cell("time.sleep(300)")])
    notebook.metadata.language_info = {"name": "python"}
    (tmp_path / "chapters").mkdir()
    (tmp_path / "chapters/one.ipynb").write_text(writes(notebook))
    (tmp_path / "_toc.yml").write_text("format: jb-book\nroot: chapters/one\n")
    with subprocess.Popen([sys.executable, "-c", BUILD], cwd=tmp_path) as child:
        try:
            soon(lambda: child.poll() is not None or (note.exists() and note.read_text()))
            child.terminate()
            assert child.wait(30) == 130
        finally:
            child.kill()
    soon(lambda: not any(map(is_running, note.read_text().split())))


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks the notebooks")
def test_a_kernel_ends_with_its_papermill_and_its_own_death_is_a_failure(tmp_path):
    def execute(code):
        notebook = v4.new_notebook(cells=[v4.new_code_cell(f"import os, time\n{code}")])
        notebook.metadata.language_info = {"name": "python"}
        (tmp_path / "one.ipynb").write_text(writes(notebook))
        return notebooks.execute(tmp_path / "one.ipynb", tmp_path / "ran", "cpu", python=python)

    note = tmp_path / "pid"
    with forks.python(environment.for_notebooks()) as python:
        assert "Kernel died" in execute("os._exit(3)").error
        assert execute(
            f"open({str(note)!r}, 'w').write(str(os.getpid()))\n"
            "os.kill(int(os.environ['JPY_PARENT_PID']), 9)\ntime.sleep(300)"
        )
        soon(lambda: not is_running(note.read_text()))
