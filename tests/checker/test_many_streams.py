"""Time and memory follow the work that a program queues, however many streams it makes."""

import time
import tracemalloc

import pytest

from casebook.checker import cpu

START = """
import numpy as np
from numba import cuda
@cuda.jit
def put(a):
    a[cuda.grid(1)] = 1
@cuda.jit
def move(a, b):
    b[cuda.grid(1)] = a[cuda.grid(1)]
def main(tasks):
    host, e = np.zeros(256), cuda.event()
    table, whole = cuda.to_device(host), cuda.device_array(256 * tasks)
    pinned, kept = cuda.pinned_array(256 * tasks), []
    for n in range(tasks):
        s, own = cuda.stream(), slice(256 * n, 256 * n + 256)
        {}
    for s in kept:
        s.synchronize()
"""
TASKS = {
    "each waits": "d = cuda.to_device(host, s); put[1, 256, s](d); d.copy_to_host(stream=s)",
    "none waits": "move[1, 256, s](table, whole[own]); kept.append(s)",
    "the default stream between": "move[1, 256, s](cuda.to_device(host), whole[own])",
    "a chain of events": "e.wait(s); put[1, 256, s](table); e.record(s)",
    "pinned memory": "whole[own].copy_to_device(pinned[own], s); kept.append(s)",
}


def checked(task, tasks):
    run = cpu.run("p.py", {"tasks": tasks}, source=START.format(task), trace=False)
    assert (run.ending, run.findings, run.unseen) == ("finished", (), ())


def seconds(task, tasks):
    start = time.process_time()
    checked(task, tasks)
    return time.process_time() - start


def peak_bytes(task, tasks):
    tracemalloc.start()
    try:
        checked(task, tasks)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", TASKS)
@pytest.mark.slow
def test_time_grows_with_the_streams_and_not_their_square(name):
    tasks = 6000 if name == "each waits" else 1000
    checked(TASKS[name], 1)
    assert seconds(TASKS[name], tasks) < 25 * seconds(TASKS[name], tasks // 10)


def test_memory_grows_with_the_streams_and_not_their_square():
    task = TASKS["each waits"]
    checked(task, 1)
    # One of Python's own tables may happen to double during a run, but not during both.
    assert min(peak_bytes(task, 400) for _ in range(2)) < 5 * peak_bytes(task, 100)


def test_500_streams_that_share_an_array_need_little_more_than_it_does():
    checked(TASKS["none waits"], 1)
    assert peak_bytes(TASKS["none waits"], 500) < 30 * 2**20
