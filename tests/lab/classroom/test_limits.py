"""A submission that will not end, or will not tidy up, costs only its own marks."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from .submissions import FIX, Graded, answered, lay_out

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="uses /proc")]


def predicting(code):
    return answered(predict=f"import os, subprocess, tempfile, time\n{code}\nlab.predict(1)")


def lingering(file):
    """Starts a process outside its own group, and writes that one's id and its own."""
    return (
        "child = subprocess.Popen(['sleep', '60'], start_new_session=True)\n"
        f"with open({str(file)!r}, 'w') as out: print(child.pid, os.getpid(), file=out)"
    )


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def are_gone(file):
    return not any(Path("/proc", pid).exists() for pid in file.read_text().split())


def test_each_costs_one_mark_and_leaves_nothing(tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    monkeypatch.chdir(scratch)
    files = {
        "sleeps.ipynb": answered(predict="lab.predict(1)", fix="import time; time.sleep(999)"),
        "asks.ipynb": predicting("input()"),
        "floods.ipynb": predicting("print('x' * 10**7)"),
        "greedy.ipynb": answered(fix=f"held = bytearray(400 * 2**20)\n{FIX.starter}"),
        "crashes.ipynb": predicting("os.abort()"),
        "litters.ipynb": predicting("open('mine', 'w'); tempfile.mkdtemp(); os.chmod('.', 0o500)"),
        "lingers.ipynb": predicting(lingering(tmp_path / "ids")),
        "kills.ipynb": predicting("os.kill(os.getppid(), 9); time.sleep(999)"),
    }
    graded = Graded(tmp_path, files, "--seconds", 5, "--memory", 300, status=2)
    assert {student: graded.marks(student) for student in graded.rows} == {
        **dict.fromkeys(("sleeps", "floods", "litters", "lingers"), "100"),
        **dict.fromkeys(("asks", "greedy", "crashes"), "000"),
        "kills": "?00",
    }
    assert "still running after 5 seconds" in graded.rows["sleeps"]["notes"]
    assert "MemoryError" in graded.page("greedy")
    assert "crashed" in graded.rows["crashes"]["notes"]
    assert are_gone(tmp_path / "ids") and not list(scratch.iterdir())


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL], ids=lambda one: one.name)
def test_stopping_the_command_stops_the_students_and_writes_nothing(ending, tmp_path):
    ids, scratch = tmp_path / "ids", tmp_path / "scratch"
    scratch.mkdir()
    lay_out(tmp_path, {"work/a.ipynb": predicting(f"{lingering(ids)}\ntime.sleep(60)")})
    command = [sys.executable, "-m", "casebook", "grade", "work"]
    with subprocess.Popen(command, cwd=tmp_path, env={**os.environ, "TMPDIR": scratch}) as grader:
        try:
            until(lambda: ids.exists() and ids.read_text())
        finally:
            grader.send_signal(ending)
    until(lambda: are_gone(ids))
    assert {file.name for file in tmp_path.iterdir()} == {"ids", "scratch", "work"}
    assert ending == signal.SIGKILL or (grader.returncode, [*scratch.iterdir()]) == (130, [])
