import pytest

from casebook.checker import cpu

PROGRAM = """
import cupy as cp
from cupyx.profiler import benchmark
from numba import cuda

@cuda.jit
def step(x):
    x[cuda.grid(1)] += 1

def run(x, threads):
    step[1, threads](x)

x = cp.zeros(4)
timed = benchmark(run, (x,), {{"threads": {threads}}}, {options})
assert timed.gpu_times.shape == (1, len(timed.cpu_times)) and "run" in str(timed)
"""


def checked(options, threads=4, then=""):
    return cpu.run("p.py", source=PROGRAM.format(options=options, threads=threads) + then)


def test_every_call_is_made():
    assert checked("n_repeat=5", then="assert x[0] == 15").clean


@pytest.mark.parametrize("options", ["n_repeat=1", ""])
def test_a_fault_in_what_is_timed_is_found(options):
    assert checked(options, threads=5).found("out-of-bounds")


def test_calls_that_are_left_out_are_not_clean_unless_a_gpu_might_leave_them_out_too():
    assert "p.py:14: benchmark made only the first few of its 10,010" in checked("").unchecked
    assert checked("max_duration=1").clean
