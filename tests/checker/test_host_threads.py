"""Checks that start together in several threads of one process."""

import gc
import queue
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numba

from casebook.checker import cpu
from casebook.checker.frontends.python import ambient

# Between its launches, each gives the other every chance to cut in.
AGAIN = """
    import sys, time
    for _ in range(5):
        time.sleep(0.02)
        from numba import cuda as again
        assert again is cuda and sys.argv == ["{0}.py", "{0}"]
        k[1, 64](a, b)
"""


def installed():
    modules = {name: each for name, each in sys.modules.items() if name.startswith("numba.cuda")}
    return modules, vars(numba).get("cuda"), sys.meta_path[:], sys.argv, ambient.sessions[:]


def test_two_checks_keep_apart_and_leave_no_stand_in(program):
    bodies = {"strays": "b[i + 1] = 1", "races": "b[0] = t"}
    together = threading.Barrier(len(bodies))

    def check(name, wait=together.wait):
        source = program(bodies[name], after=AGAIN.format(name))
        wait()
        run = cpu.run(f"{name}.py", args=[name], source=source)
        return run.error, run.findings, run.launches, run.sources, run.trace.accesses

    alone = [check(name, lambda: None) for name in bodies]
    assert [(error, found.kind) for error, (found,), *_ in alone] == [
        (None, "out-of-bounds"),
        (None, "race"),
    ]
    before = installed()
    with ThreadPoolExecutor(len(bodies)) as threads:
        assert list(threads.map(check, bodies)) == alone
    assert installed() == before
    assert not any(type(each).__module__.startswith("casebook") for each in before[0].values())


def test_a_check_leaves_the_garbage_collector_as_it_was():
    before = gc.get_threshold()
    assert cpu.run("p.py", source="raise SystemExit(3)").unchecked
    assert gc.get_threshold() == before


def test_only_the_programs_threads_see_the_main_one_end(check, monkeypatch):
    main, asked, answers = threading.current_thread(), threading.Event(), queue.Queue()
    bystander = threading.Thread(target=lambda: asked.wait(60) and answers.put(main.is_alive()))
    bystander.start()
    seen = []
    monkeypatch.setattr(queue, "ask", lambda: seen.append(asked.set() or answers.get()), False)
    check("b[i] = 1", after="import atexit, queue\natexit.register(queue.ask)")
    bystander.join()
    assert seen == [True]
