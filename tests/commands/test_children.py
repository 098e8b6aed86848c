"""A program's child processes are checked, or said not to be, however they are started."""

import json
import os
import sys
import textwrap
import venv

import pytest
from nbformat import v4, writes

import casebook
from casebook.checker.frontends.numba.hosting import commands, shell

KERNELS = """
import asyncio, os, subprocess, sys
import numpy as np
from numba import cuda, float64

@cuda.jit
def fill(out):
    out[cuda.grid(1)] = one()

@cuda.jit(device=True)
def one():
    return float64(1)

def work(threads):
    if cuda.is_available():
        fill[1, threads](np.zeros(8))

python = sys.executable
"""
CHILD = f"#!{sys.executable}{KERNELS}work(int(sys.argv[1]))"
OVERRUN = ":8: error: out-of-bounds"


@pytest.fixture
def parent(command, tmp_path):
    (tmp_path / "child.py").write_text(CHILD)
    (tmp_path / "child.py").chmod(0o755)
    return lambda main, *words: command(f"{KERNELS}work(8)\n{textwrap.dedent(main)}", *words)


@pytest.mark.slow
@pytest.mark.parametrize(
    "start",
    [
        "subprocess.run([python, 'child.py', '9'], env={'PYTHONPATH': 'x'}, close_fds=False)",
        "os.system(f'cd / && PYTHONPATH=x:$PYTHONPATH {python} {os.getcwd()}/child.py 9 >&2')",
        "os.spawnl(os.P_WAIT, './child.py', 'child.py', '9')",
        "os.waitpid(os.posix_spawn(python, [python, '-m', 'child', '9'], {}), 0)",
        "subprocess.run([python, '-c', open('child.py').read(), '9'])",
        "code = \"import subprocess as s; s.run(['./child.py', '9'], env={})\"\n"
        "subprocess.run([python, '-c', code])",
    ],
)
def test_a_python_child_is_checked(parent, start):
    before = dict(os.environ)
    status, text = parent(start)
    assert status == 1 and OVERRUN in text and "1 error in 2 launches [" in text, text
    assert os.environ == before


@pytest.mark.slow
@pytest.mark.parametrize(("threads", "status"), [(8, 0), (9, 1)])
def test_a_program_that_starts_itself(process, tmp_path, threads, status):
    again = f"subprocess.run([python, __file__, '{threads}'], check=True)"
    source = f"{KERNELS}work(int(sys.argv[1])) if sys.argv[1:] else (work(8), {again})"
    found, text = process(source, "--json", "out.json")
    report = json.loads((tmp_path / "out.json").read_text())
    assert found == status and len(report["launches"]) == 2, text
    assert [finding["file"] for finding in report["findings"]] == ["p.py"] * status


def test_an_unrelated_child_changes_nothing(parent, tmp_path):
    (own := tmp_path / "own").mkdir()
    (own / "sitecustomize.py").write_text("print('its own')")
    status, text = parent("""
        subprocess.run(["ls", "child.py"], check=True)
        assert os.system("which python; echo 'a; python b' | cat; exit 3") == 3 << 8
        subprocess.run([python, "--version"])
        code = "import sys; print('numpy' in sys.modules)"
        said = subprocess.check_output([python, "-c", code], env={"PYTHONPATH": "own"})
        assert said.split() == [b"its", b"own", b"False"], said
        try:
            subprocess.run(["/absent/python"])
        except FileNotFoundError:
            pass
    """)
    assert status == 0, text


@pytest.mark.slow
@pytest.mark.parametrize(
    ("start", "said"),
    [
        ("subprocess.run([python, '-I', '-c', 'pass'])", "-I -c pass` could not be followed"),
        ("os.system(f'{python} -c pass; PYTHONPATH=x {python} -c pass')", "could not be followed"),
        ("subprocess.run([python, 'child.py', 'x'])", "a child process raised ValueError"),
        ("subprocess.run([python, '-c', 'import triton'])", "Triton"),
        ("subprocess.run(['bare/bin/python', '-c', 'import numba'])", "could not load the checker"),
        (
            "child = subprocess.Popen([python, '-uc', 'print(); input()'], stdin=-1, stdout=-1)\n"
            "child.stdout.readline()",
            "was still running when the program ended",
        ),
    ],
)
def test_a_child_that_is_not_followed_to_its_end_is_not_checked(parent, tmp_path, start, said):
    venv.create(tmp_path / "bare", symlinks=True)
    status, text = parent(start)
    assert status == 2 and said in text, text


@pytest.mark.parametrize(
    ("line", "pythons"),
    [
        ("ls x.py; grep python x.py 2>&1 | wc # python", 0),
        ("echo 'a; python' \"|python\" > python; command -v python; python3 -V", 0),
        ("A=1 env -i timeout 5 /usr/bin/python3.11 x.py & (python y.py)", 2),
        ("if true; then echo $(python x.py) `python y.py`; fi", 2),
        ("bash -ec 'python x.py'", 1),
        ("sh keeps.sh", 0),
        ("./hides.sh", 1),
    ],
)
def test_which_commands_start_python(tmp_path, line, pythons):
    (tmp_path / "keeps.sh").write_text("test -f x.py && python x.py")
    (tmp_path / "hides.sh").write_text(
        "#!/bin/sh\nexport PYTHONPATH=src\npython x.py || ./hides.sh"
    )
    assert len(list(commands.starts(["sh", "-c", line], str(tmp_path), None, set()))) == pythons


def test_a_shells_quotes():
    assert shell.commands("pip install 'a; b'c\\ d \\\n -q&&echo don't") == [
        ["pip", "install", "a; bc d", "-q"],
        ["echo", "don't"],
    ]


def test_compiled_kernels_are_not_checked(parent, nvcc, tmp_path):
    (tmp_path / "k.cu").write_text("__global__ void k() {}\nint main() { k<<<1, 1>>>(); }")
    status, text = parent(f"""
        subprocess.run("{nvcc} -Xcompiler -fPIC -c k.cu && {nvcc} k.o && ./a.out", shell=True)
        subprocess.run(["{nvcc}", "-shared", "k.o", "-o", "libk.so"])
        import ctypes; ctypes.CDLL("./libk.so")
    """)
    assert status == 2 and "libk.so has compiled kernels" in text, text
    assert "`a.out` has compiled kernels" in text, text
    assert "`a.out` has compiled kernels" in parent("subprocess.run('./a.out')")[1]


JOBS = "import joblib\njoblib.Parallel(2)(joblib.delayed(work)(n) for n in (8, {}))"


@pytest.mark.slow
def test_joblibs_workers_are_checked(process):
    status, text = process(KERNELS + JOBS.format(9))
    assert status == 1 and text.startswith(f"p.py{OVERRUN}") and "in 2 launches" in text, text


@pytest.mark.slow
@pytest.mark.parametrize(
    ("work", "status", "said"),
    [
        ("cuda.jit(lambda a: None)[1, 2000](np.zeros(1))", 1, "p.py:19: error: invalid-launch"),
        ("cuda.compile_ptx(fill, ())", 2, "does not model"),
    ],
)
def test_what_a_joblib_worker_makes_for_itself(process, work, status, said):
    found, text = process(f"{KERNELS}work = lambda _: {work}\n{JOBS.format(8)}")
    assert found == status and said in text, text


@pytest.mark.slow
def test_joblib_in_a_notebook_after_its_workers_were_started(tmp_path):
    import joblib

    joblib.Parallel(2)(joblib.delayed(abs)(n) for n in range(2))
    cells = [v4.new_code_cell(KERNELS), v4.new_code_cell(JOBS.format(8))]
    (tmp_path / "n.ipynb").write_text(writes(v4.new_notebook(cells=cells)))
    run = casebook.check(tmp_path / "n.ipynb")
    assert run.clean and len(run.launches) == 2, run.unchecked
