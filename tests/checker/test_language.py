import math
import sys

import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import from_dtype

from casebook.checker import cpu
from casebook.checker.frontends.numba.api.standin import standing_in
from casebook.checker.runtime.session import Options


def integer_rules(first, second, out):
    a, b = first[0], second[0]
    out[0], out[1], out[2], out[3] = a + b, a - b, a * b, (a - b) < 0
    out[4], out[5], out[6], out[7] = a & b, a | b, a ^ b, (a * b) >> 7
    out[8], out[9], out[10], out[11] = a << (b & 63), a >> (b & 63), ~a, a**3
    if b != -1:  # the lowest number over -1 is undefined
        out[12], out[13] = a // b, a % b
    out[14], out[15] = numba.int32(a * b), numba.uint8(a)


def float_rules(first, second, out):
    a, b = first[0], second[0]
    out[0], out[1], out[2], out[3] = a + b, b - a, a * b, a / b
    out[4], out[5], out[6], out[7] = b / a, a * 0.1, -a * a, math.sqrt(abs(a))


PAIRS = [
    *(
        (integer_rules, *p.split())
        for p in ("i4 i4", "i1 u1", "u4 u4", "u4 i4", "i4 u8", "u8 i8", "u8 u2", "i8 i8")
    ),
    *((float_rules, *p.split()) for p in ("f4 f4", "f4 f8", "f4 i4", "f4 i2", "f4 u1", "f8 i8")),
]


@pytest.mark.sweep(5)
@pytest.mark.slow
@pytest.mark.parametrize(("rules", "first", "second"), PAIRS)
def test_arithmetic_is_that_of_compiled_numba(rules, first, second):
    compiled = numba.njit(error_model="numpy")(rules)

    @settings(max_examples=60)
    @given(st.data())
    def agree(data):
        inputs = [
            np.array([data.draw(from_dtype(np.dtype(kind)))], kind) for kind in (first, second)
        ]
        got, expected = np.zeros((2, 16), np.int64 if rules is integer_rules else np.float64)
        compiled(*inputs, expected)
        with standing_in(Options()):
            numba.cuda.jit(rules)[1, 1](*inputs, got)
        np.testing.assert_array_equal(got, expected)

    agree()


def test_globals_are_frozen_at_the_first_launch(check):
    after = "N = 4\nk[1, 64](a, b)  # ?stale-global\nassert b[0] == 3"
    check("b[i] = N  # ?stale-global", before="N = 3", after=after)


def test_a_failed_assertion_only_ends_its_thread_and_leaves_the_run_unchecked(check):
    run = check("assert t\nb[t] = 1", after="assert b.copy_to_host().sum() == 63")
    assert run.unchecked.startswith("program.py:6: AssertionError() ended 1 of k's threads")
    assert check("assert t < 64\nif t > 64:\n    raise ValueError").clean


@pytest.mark.parametrize(
    ("body", "error"),
    [
        ("raise ValueError('no')", "ValueError('no')"),
        ("b[i] = (1, 2)[t]", "IndexError"),
        ("for _ in range(0, 9, t):\n    pass", "must not be zero"),
        ("x, y = a", "ValueError"),
    ],
)
def test_every_way_for_a_thread_to_raise_is_told(check, body, error):
    assert error in check(body).unchecked


@pytest.mark.parametrize(
    ("body", "error"),
    [("assert t", "AssertionError"), ("b[i] = 1 // t  # ?division-by-zero", "ZeroDivisionError")],
)
def test_with_debug_the_host_gets_the_error_with_its_line_and_thread(check, body, error):
    debugging = "cuda.jit(debug=True, opt=False)(k.py_func)[1, 64](a, b)"
    said = check(body, after=debugging, ending="exception").error
    assert said.startswith(error) and "program.py:6 in k, thread 0 of block 0" in said


def test_a_kernel_prints_as_numba_does(check, capsys):
    check("print('x', t, 0.5)", "[1, 1]")
    assert capsys.readouterr().out == "x 0 0.500000\n"


def test_a_list_that_is_only_looped_over_or_searched_is_a_tuple(check):
    check("for n in [1, 2]:\n    b[i] += n * (t in [0, 5])", after="assert (b[5], b[6]) == (3, 0)")


def test_a_number_can_be_viewed_as_its_bits(check):
    check("b[i] = np.float32(1).view(np.int32)", after="assert b[0] == 0x3F800000")


def test_a_device_function_may_call_itself(check):
    before = "@cuda.jit(device=True)\ndef gcd(x, y):\n    return x if y == 0 else gcd(y, x % y)"
    check("b[i] = gcd(i, 12)", before=before, after="assert b[18] == 6")


def test_a_signature_refuses_other_arrays(check):
    after = "cuda.jit('void(float32[:], float32[:])')(k.py_func)[1, 1](a, b)"
    assert "signature" in check("pass", after=after, ending="exception").error


def test_a_kernel_that_does_not_compile_is_a_finding_and_is_skipped(check):
    run = check("b[i] = 1\nb[i / 2] = 1  # !does-not-compile", after="assert not b[0]")
    assert "not an integer" in run.findings[0].message and run.launches[0].error


def test_a_function_may_call_itself_twice_and_keep_its_variables(check):
    before = """
        @cuda.jit(device=True)
        def fib(n):
            return n if n < 2 else fib(n - 1) + fib(n - 2)
    """
    check(
        "b[i] = fib(i % 11)",
        before=before,
        after="assert list(b[7:12].copy_to_host()) == [13, 21, 34, 55, 0]",
    )


@pytest.mark.parametrize("options", [{}, {"interleave": "none"}], ids=str)
def test_threads_may_hold_different_arrays_in_one_variable(check, options):
    body = "mine = a if t % 2 else b\nmine[i] += 5"
    after = "assert (a[0], a[1], b[0], b[1]) == (1, 6, 5, 0)"
    check(body, after=after, options=options)
    check(body.replace("[i] += 5", "[t % 2 + 63] = t  # !out-of-bounds !race"), options=options)


def test_a_kernel_made_by_exec_is_blamed_on_its_own_line():
    after = "exec('def g(c):\\n    pass\\n    c[99] = 1')\ncuda.jit(g)[1, 1](a)"
    source = "import numpy as np\nfrom numba import cuda\na = np.zeros(4)\n" + after
    run = cpu.run("p.py", source=source)
    (found,) = run.findings
    assert found.line == 3 and "c[99] = 1" in run.sources[found.file].splitlines()[2]


@pytest.mark.parametrize("ending", ["", "raise SystemExit(3)", "cuda.fp16"])
def test_the_real_numba_cuda_is_left_as_it_was(program, monkeypatch, ending):
    real = type(sys)("numba.cuda")
    monkeypatch.setitem(sys.modules, "numba.cuda", real)
    monkeypatch.setattr(numba, "cuda", real, raising=False)
    before = (sys.argv[:], sys.path[:], sys.meta_path[:], sys.modules["__main__"])
    assert cpu.run("p.py", source=program("pass", after=ending)).launches
    assert sys.modules["numba.cuda"] is numba.cuda is real
    assert before == (sys.argv, sys.path, sys.meta_path, sys.modules["__main__"])


@pytest.mark.parametrize("kind", ["uint8", "uint32", "uint64", "int32"])
def test_a_range_whose_step_differs_by_thread_has_its_turns(kind):
    source = f"""import numpy as np; from numba import cuda
@cuda.jit
def count(turns):
    t = cuda.threadIdx.x
    for _ in range(np.{kind}(t), np.{kind}(20), np.{kind}(t + 1)): turns[t] += 1
count[1, 24](turns := np.zeros(24, np.int64))
assert turns.tolist() == [len(range(t, 20, t + 1)) for t in range(24)]
"""
    run = cpu.run("program.py", source=source, trace=False)
    assert run.clean, run.findings or run.unchecked
