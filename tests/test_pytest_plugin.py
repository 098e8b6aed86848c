import pytest

KERNELS = """
from numba import cuda

@cuda.jit
def fill(out, shift):
    out[cuda.grid(1) * shift] = 1
"""
TESTS = """
import numpy as np
from kernels import cuda, fill

def test_sound():
    fill[1, 8](np.zeros(8), 1)

def test_overrun():
    fill[1, 9](np.zeros(8), 1)

def test_same_value():
    fill[1, 8](np.zeros(8), 0)

def test_unmodelled():
    cuda.fp16

def test_no_kernel():
    pass
"""


@pytest.fixture
def project(pytester):
    pytester.makepyfile(kernels=KERNELS, test_them=TESTS, conftest="import kernels")
    return pytester.runpytest_subprocess


@pytest.mark.parametrize("workers", [[], ["-n", "1"]])
def test_a_fault_fails_the_test_that_launched_it(project, workers):
    result = project("--casebook", *workers)
    result.assert_outcomes(passed=3, failed=2)
    result.stdout.fnmatch_lines(
        ["*kernels.py:5: error: out-of-bounds*", "*warning: race*", "Launches*: 3."]
    )


def test_strict_fails_on_a_warning(project):
    project("--casebook-strict", "-k", "same_value").assert_outcomes(failed=1)


def test_a_suite_that_launches_nothing_does_not_pass(project):
    result = project("--casebook", "-k", "no_kernel")
    assert result.ret == 2 and "Nothing was checked" in result.stdout.str()
