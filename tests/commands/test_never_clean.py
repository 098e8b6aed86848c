"""Wherever a launch happens, and however the program ends, it is checked or said not to be."""

import json
import textwrap

import pytest

import casebook

KERNELS = """
import atexit, multiprocessing, os, queue, sys, threading, time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
import numpy as np
from numba import cuda

@cuda.jit
def fill(out):
    out[cuda.grid(1)] = 1

@cuda.jit(debug=True, opt=False)
def refuse(out):
    raise ValueError("no")

@cuda.jit
def endless(out):
    while out[0] == 0:
        pass

def work(threads=8, after=0):
    time.sleep(after)
    fill[1, threads](np.zeros(8))

def spin(*_):
    endless[1, 1](np.zeros(1))

if __name__ == "__main__":
    work()
"""
OVERRUN = "p.py:9: error: out-of-bounds"
STEPS = "--steps", "100"


def script(main):
    return KERNELS + textwrap.indent(textwrap.dedent(main), "    ")


@pytest.mark.slow
@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_workers_are_checked(process, tmp_path, method):
    source = script(f"""
        context = multiprocessing.get_context({method!r})
        with context.Pool(1) as pool:
            pool.map(work, [8, 9])
        ProcessPoolExecutor(1, context).submit(work, 10, 0.2)
        context.Process(target=work, args=(8, 0.2)).start()
    """)
    status, text = process(source, "--json", "out.json", "--html", "out.html")
    report = json.loads((tmp_path / "out.json").read_text())
    assert status == 1 and f"\n{OVERRUN}" in f"\n{text}", text
    assert len(report["launches"]) == 5 and [f["count"] for f in report["findings"]] == [3]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("main", "status", "said"),
    [
        ("(p := multiprocessing.Pool(2)).map(work, [8, 8])", 0, "clean: no findings in 3 launches"),
        ("multiprocessing.Pool(1).map(spin, [1])", 2, "not checked: p.py:17"),
        ("multiprocessing.Process(target=lambda: 1 / 0).start()", 2, "ended with status 1"),
        ("os.wait() if os.fork() else work(9)", 1, OVERRUN),
        ("os._exit(0)", 0, "clean"),
        ("work(9); os._exit(0)", 1, OVERRUN),
        ("os._exit(3)", 2, "exited with 3"),
        ("work(9); threading.Timer(0, os._exit, [0]).start(); time.sleep(500)", 1, OVERRUN),
        ("threading.Timer(500, print).start(); spin()", 2, "not checked"),
        ("os.execv(sys.executable, [sys.executable, '-V'])", 2, "replaces itself"),
        ("work(9); sys.stderr = open(os.devnull, 'w')", 1, OVERRUN),
        ("work(9); os.dup2(os.open(os.devnull, os.O_WRONLY), 2)", 1, OVERRUN),
        ("work(9); sys.stderr.close(); sys.stdout.close()", 1, OVERRUN),
    ],
)
def test_a_program_that_meddles_with_its_process(process, main, status, said):
    found, text = process(script(main), *STEPS)
    assert found == status and said in text, text
    assert text.count("[checker (CPU model)]") == 1 and (status or "Traceback" not in text)


@pytest.mark.slow
def test_a_worker_that_is_killed_in_a_launch(process):
    main = (  # by the worker's own clock, which a busy machine does not hurry
        "import psutil; (worker := multiprocessing.Process(target=spin, daemon=True)).start()\n"
        "while psutil.Process(worker.pid).cpu_times().user < 2: time.sleep(0.05)"
    )
    status, text = process(script(main), "--steps", str(10**12))
    assert status == 2 and "in the middle of a launch" in text


@pytest.mark.parametrize(
    ("main", "status", "said"),
    [
        ("threading.Thread(target=work, args=(9, 0.2)).start()", 1, OVERRUN),
        ("threading.Thread(target=work, args=(8, 0.2)).start()", 0, "in 2 launches"),
        ("pool = ThreadPoolExecutor(); pool.submit(work, 9, 0.2)", 1, OVERRUN),
        (
            "main = threading.current_thread()\n"
            "threading.Thread(target=lambda: (main.join(), work(9 + main.is_alive()))).start()",
            1,
            "once",
        ),
        ("atexit.register(work, 9)", 1, OVERRUN),
        ("atexit.register(work, 9); atexit.unregister(work)", 0, "clean"),
        ("atexit.register(work, 8, 'x')", 2, "an atexit handler was ended by TypeError"),
        ("threading.Thread(target=work, args=(9, 500), daemon=True).start()", 2, "daemon thread"),
        ("threading.Thread(target=lambda: time.sleep(500), daemon=True).start()", 0, "clean"),
        (
            "threading.Thread(target=lambda: work(queue.Queue().get()), daemon=True).start()\n"
            "time.sleep(0.2)",
            0,
            "clean",
        ),
        ("ThreadPoolExecutor().submit(spin)", 2, "not checked: p.py:17"),
        ("try: spin()\nexcept: pass", 2, "not checked: p.py:17"),
        ("try: refuse[1, 1](np.zeros(1))\nexcept ValueError: pass", 2, "cut short by ValueError"),
        ("try: 1 / 0\nexcept Exception: work()", 0, "clean"),
    ],
)
def test_what_outlives_the_script_or_is_swallowed(command, main, status, said):
    found, text = command(script(main), *STEPS)
    assert found == status and said in text, text
    assert status == 0 or "clean" not in text


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
def test_a_thread_that_dies_before_its_launch(command):
    status, text = command(script("threading.Thread(target=work, args=(8, 'x')).start()"))
    assert status == 2 and "was ended by TypeError" in text


def test_os_exit_does_not_end_the_caller_of_the_api(tmp_path):
    (tmp_path / "p.py").write_text(script("try: os._exit(0)\nfinally: work(9)"))
    run = casebook.check(tmp_path / "p.py")
    assert run.clean and len(run.launches) == 1
