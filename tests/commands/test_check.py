import gzip
import json
import signal
import subprocess
import sys

import pytest

import casebook
from casebook import cli
from casebook.hardware import gpu


@pytest.mark.parametrize(
    ("body", "after", "words", "status", "said"),
    [
        ("b[i] = 1", "", [], 0, "clean"),
        ("b[i] = 1", "raise SystemExit(0)", [], 0, "clean"),
        ("b[0] = 1", "", [], 0, "warning: race"),
        ("b[0] = 1", "", ["--strict"], 1, "warning: race"),
        ("b[i + 1] = 1", "", [], 1, "p.py:6: error: out-of-bounds: write of b[64]"),
        ("b[i + 1] = 1", "1 / 0", [], 1, "1 error, and then it stopped: ZeroDivisionError"),
        ("b[i + 1] = 1", "assert b[0] == 1", [], 1, "error: out-of-bounds"),
        ("b[i + 1] = 1", "cuda.compile_ptx(k, ())", [], 1, "does not model"),
        ("b[0] = 1", "1 / 0", [], 2, "warning: race"),
        ("b[0] = 1", "1 / 0", ["--strict"], 1, "warning: race"),
        ("pass", "raise SystemExit(4)", [], 2, "exited with 4"),
        ("b[i] = [1] + 'a'", "assert b[0] == 1", [], 1, "error: does-not-compile"),
        ("pass", "k[1, 2000](a, b); 1 / 0", [], 1, "error: invalid-launch"),
        ("pass", "import pytest; pytest.importorskip('absent')", [], 2, "Skipped: could not"),
        ("pass", "cuda.device_array(2**57, 'u1')", [], 2, "use a smaller input"),
        pytest.param("t" + " + t" * 20000, "", [], 2, "Python itself cannot", id="too long"),
        ("pass", "def (", [], 2, "SyntaxError"),
        ("pass", "k[9, 1](a, b)", ["--blocks", "2"], 0, "partial"),
        ("pass", "", ["--blocks", "0"], 2, "at least 2"),
        ("pass", "", ["--warp-order", "sideways"], 2, "sideways"),
        ("pass", "", ["--json", "p.py"], 2, "written over"),
        ("pass", "", ["--html", "no/such/folder.html"], 2, "cannot be written"),
        ("b[0] = t", "print('last', b[0])", ["--warp-order", "1,0"], 1, "last 31"),
    ],
)
def test_exit_status(command, program, body, after, words, status, said):
    found, text = command(program(body, after=after), *words)
    assert found == status and said in text
    assert status == 0 or "clean" not in text


def test_a_program_that_launches_nothing_is_not_clean(command):
    assert command("print('hello')") == (
        2,
        "hello\np.py: not checked: the program launched no kernel [checker (CPU model)]\n",
    )


def test_a_kernel_that_is_only_defined_and_does_not_compile(command):
    status, text = command("from numba import cuda\n@cuda.jit('void(i4[:])')\ndef k(a): a[0] = [1]")
    assert status == 1 and "1 error, and the program launched no kernel" in text


def test_a_missing_program(capsys):
    assert (
        cli.main(["check", "absent.py"]) == 2 and "no program absent.py" in capsys.readouterr().err
    )


@pytest.mark.skipif(bool(gpu.available()), reason="this machine has a GPU")
def test_the_gpu_backend_never_falls_back(command, program):
    status, text = command(program("pass"), "--backend", "gpu")
    assert status == 2 and "cannot run here" in text


def test_the_report_has_the_line_advice_and_where_to_read(command, program):
    _, text = command(program("b[0] += 1"))
    assert all(part in text for part in ("6 | b[0] += 1", "advice:", "chapters/findings.html#race"))


def test_json_holds_both_sides_of_a_race(command, program, tmp_path):
    command(
        program("a[i] = i\nb[i] = a[0]", after="import os; os.chdir('..')"), "--json", "out.json"
    )
    report = json.loads((tmp_path / "out.json").read_text())
    (found,) = report["findings"]
    assert (found["kind"], found["severity"], found["file"], found["lines"]) == (
        "race",
        "error",
        "p.py",
        [6, 7],
    )
    assert report["format"] == 1 and not report["clean"]


def test_it_runs_as_python_would(command, program, tmp_path):
    (tmp_path / "helper.py").write_text(program("b[i + 1] = 1"))
    status, text = command("import sys, helper\nprint(__name__, sys.argv)", "--", "--json", "x y")
    assert (
        status == 1
        and "__main__ ['p.py', '--json', 'x y']" in text
        and "helper.py:6: error" in text
    )
    assert "helper" not in sys.modules


def test_crlf_a_bom_and_other_alphabets(command, program):
    source = program("größe = 1\nb[i + größe] = 1").replace("\n", "\r\n").encode("utf-8-sig")
    status, text = command(source, name="mein Kern ü.py")
    assert status == 1 and "mein Kern ü.py:7: error" in text and "7 | b[i + größe] = 1\n" in text


def test_escape_sequences_in_the_source_stay_text(command, program):
    _, text = command(program("b[99] = 1  # \x1b[2J"))
    assert "\x1b" not in text and r"\x1b[2J" in text


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_check_and_keeps_its_findings(program, tmp_path, sent):
    body = "x = a[99]\nprint('looping')\nwhile True:\n    pass"
    (tmp_path / "p.py").write_text(program(body, "[1, 1]"))
    words = [sys.executable, "-u", "-m", "casebook", "check", "p.py", "--steps", str(10**12)]
    with subprocess.Popen(
        words,
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # Tests started as a background job inherit an ignored SIGINT.
        preexec_fn=lambda: signal.signal(sent, signal.SIG_DFL),
    ) as child:
        try:
            child.stdout.readline()
            child.send_signal(sent)
            assert child.wait(30) == 130 and "out-of-bounds" in child.stderr.read()
        finally:
            child.kill()


def test_from_python(program, tmp_path):
    (tmp_path / "p.py").write_text(program("b[99] = 1"))
    run = casebook.check(tmp_path / "p.py")
    assert isinstance(run, casebook.Run) and isinstance(run.errors[0], casebook.Finding)
    with pytest.raises(ValueError, match="cpu or gpu"):
        casebook.check(tmp_path / "p.py", backend="tpu")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("before", "opener"),
    [("", open), ("", gzip.open), ("import json; json.JSONEncoder.default = lambda *_: 0", open)],
    ids=["plain", "compressed", "held by a library"],
)
def test_a_file_that_is_left_open_is_written_whole(before, opener, process, program, tmp_path):
    module = opener.__module__
    left = f"import {module}; log = {module}.open('log', 'wt'); log.write('all of it')"
    assert process(program("b[i] = 1", before=before, after=left))[0] == 0
    with opener(tmp_path / "log", "rt") as log:
        assert log.read() == "all of it"
