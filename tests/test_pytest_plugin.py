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
    cuda.compile_ptx(fill, ())

def test_no_kernel():
    pass
"""


@pytest.fixture
def project(pytester):
    pytester.makepyfile(kernels=KERNELS, test_them=TESTS, conftest="import kernels")
    return pytester.runpytest_subprocess


@pytest.mark.parametrize("workers", [[], ["-n", "1"]])
@pytest.mark.slow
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


def suite(pytester, tests, *words, kernels=KERNELS):
    head = "import multiprocessing, os, threading, pytest, numpy as np\nfrom kernels import fill\n"
    pytester.makepyfile(kernels=kernels, test_it=head + tests)
    return pytester.runpytest_subprocess("--casebook", *words)


@pytest.mark.slow
def test_neither_xfail_nor_skip_nor_a_worker_hides_a_finding(pytester):
    tests = """
def overrun(): fill[1, 9](np.zeros(8), 1)
@pytest.mark.xfail
def test_fails(): overrun(); assert False
@pytest.mark.xfail
def test_passes(): overrun()
def test_says_so(): overrun(); pytest.xfail()
def test_skips(): overrun(); pytest.skip()
def test_worker(): (worker := multiprocessing.Process(target=overrun)).start(); worker.join()
@pytest.mark.xfail
def test_sound(): fill[1, 8](np.zeros(8), 1); assert False
"""
    result = suite(pytester, tests)
    result.assert_outcomes(failed=5, xfailed=1)
    assert result.ret == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("then", "words", "status", "said"),
    [
        ("threading.Timer(1, fill[1, 9], [np.zeros(8), 1]).start()", [], 1, "out-of-bounds"),
        ("threading.Timer(1, fill[1, 9], [np.zeros(8), 1]).start()", ["-n1"], 1, "out-of-bounds"),
        ("os._exit(0)", [], 2, "ended before the tests"),
        ("fill[1, 9](np.zeros(8), 1); os._exit(0)", [], 1, "out-of-bounds"),
        ("fill[1, 9](np.zeros(8), 1)\ndef test_next(): os._exit(0)", [], 1, "ended before"),
        ("pass\nfill[1, 9](np.zeros(8), 1)", [], 1, "out-of-bounds"),
        ("pytest.raises(ImportError, lambda: __import__('triton.absent'))", [], 2, "Triton"),
    ],
)
def test_a_suite_passes_only_if_all_was_checked(pytester, then, words, status, said):
    result = suite(pytester, f"def test_it(): fill[1, 8](np.zeros(8), 1); {then}", *words)
    assert result.ret == status and said in result.stdout.str() + result.stderr.str()


@pytest.mark.slow
@pytest.mark.parametrize("workers", [[], ["-n", "1"]])
def test_a_comment_is_unused_only_if_no_test_needs_it(pytester, workers):
    kernels = KERNELS.replace("= 1", "= 1  # casebook: ignore[out-of-bounds, race]")
    tests = "@pytest.mark.parametrize('n', [8, 9, 8])\ndef test_it(n): fill[1, n](np.zeros(8), 1)"
    result = suite(pytester, tests, *workers, kernels=kernels)
    text = result.stdout.str()
    assert result.ret == 0 and "Findings ignored: 1." in text
    assert "ignore[race] accepted no" in text and "ignore[out-of-bounds]" not in text
