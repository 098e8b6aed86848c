"""Where a report goes, how large it is, and that writing one loses nothing."""

import json
import os
import signal
import subprocess
import sys

import pytest

from casebook import cli
from casebook.model import storage

NOISY = """
import atexit, ctypes, os, sys
print("by print")
os.system("echo by a child")
ctypes.CDLL(None).puts(b"by C, at exit")
"""


@pytest.mark.parametrize(("kind", "end"), [("json", ""), ("sarif", "os._exit(0)"), ("html", "")])
def test_a_report_alone_on_standard_output(program, tmp_path, kind, end):
    (tmp_path / "p.py").write_text(program("print('by a kernel'); b[99] = 1", after=NOISY + end))
    words = [sys.executable, "-m", "casebook", "check", "p.py", f"--{kind}", "-"]
    done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1 and os.listdir(tmp_path) == ["p.py"]
    assert all(f"by {who}\n" in done.stderr for who in ("print", "a child", "a kernel"))
    if kind == "html":
        assert done.stdout.startswith("<!doctype") and done.stdout.endswith("</html>\n")
    else:
        assert "out-of-bounds" in str(json.loads(done.stdout))


@pytest.mark.parametrize("file", ["-", "r"])
def test_two_reports_cannot_share_a_place(command, file):
    status, text = command("print('it ran')", "--json", file, "--html", file)
    assert status == 2 and "its own file" in text and "it ran" not in text


@pytest.mark.parametrize(("body", "status"), [("pass", 2), ("b[99] = 1", 1)])
def test_a_report_that_does_not_fit_leaves_the_old_one(process, program, tmp_path, body, status):
    (tmp_path / "r.html").write_text("old")
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))"
    found, text = process(
        program(f"b[i] = 1; {body}", after=full), "--html=r.html", "--json=r.json"
    )
    assert found == status and "r.html was not written: File too large" in text
    assert (tmp_path / "r.html").read_text() == "old"
    assert sorted(os.listdir(tmp_path)) == ["p.py", "r.html", "r.json"]


@pytest.mark.parametrize("link", ["link", "symlink"])
@pytest.mark.parametrize("when", ["before", "during", "as a module"])
def test_no_link_lets_a_report_replace_the_program(program, tmp_path, monkeypatch, link, when):
    monkeypatch.chdir(tmp_path)
    making = f"import os; os.{link}('p.py', 'r.json')"
    (tmp_path / "p.py").write_text(source := program("pass", after=making * (when == "during")))
    if when != "during":
        exec(making)
    words = ["-m", "p"] if when == "as a module" else ["p.py"]
    status = cli.main(["check", *words, "--json", "r.json"])
    assert (tmp_path / "p.py").read_text() == source
    assert status == 2 or (when != "before" and json.loads((tmp_path / "r.json").read_text()))


def test_a_report_keeps_its_link_and_its_mode(command, program, tmp_path):
    (real := tmp_path / "real.json").touch(0o600)
    (tmp_path / "r.json").symlink_to(real)
    assert command(program("pass"), "--json", "r.json", "--html", os.devnull)[0] == 0
    assert json.loads(real.read_text())["clean"] and real.stat().st_mode & 0o777 == 0o600


@pytest.mark.slow
@pytest.mark.parametrize("what", ["labs", "chapters"])
def test_a_killed_copy_leaves_no_draft_for_good(tmp_path, what):
    killed = "import os; from casebook import cli; os.fsync = lambda _: os.kill(os.getpid(), 9)"
    words = [sys.executable, "-c", f"{killed}; cli.main()", what, tmp_path]
    assert subprocess.run(words).returncode == -signal.SIGKILL and list(tmp_path.rglob(".*"))
    assert cli.main([what, str(tmp_path)]) == 0 and not list(tmp_path.rglob(".*"))


@pytest.mark.parametrize("name", ["a[1]*.json", "é" * 120])
def test_a_write_removes_only_its_own_files_drafts(tmp_path, name):
    others = {".a1.json." + "0" * 32, ".a[1]*.json.swp"}
    for other in others:
        (tmp_path / other).touch()
    storage.write_text(tmp_path / name, "")
    assert set(os.listdir(tmp_path)) == {name, *others}


def test_every_report_grows_as_the_lines_that_it_names(command, program, tmp_path):
    def sizes(count):
        source = program("\n".join(f"b[0] += t + {n}" for n in range(count)))
        _, text = command(source, *(f"--{kind}=r.{kind}" for kind in ("json", "sarif", "html")))
        report = json.loads((tmp_path / "r.json").read_text())
        assert len({line for found in report["findings"] for line in found["lines"]}) == count
        return [len(text), *(file.stat().st_size for file in sorted(tmp_path.glob("r.*")))]

    few, more, most = map(sizes, (12, 24, 48))
    # The second step is twice the first for lines, and four times for pairs of them.
    assert all(c - b < 2.8 * (b - a) for a, b, c in zip(few, more, most, strict=True))
