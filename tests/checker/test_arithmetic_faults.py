"""NaNs that a kernel makes, integers that it divides by zero, and the right ways to meet both."""

import textwrap

import numpy as np
import pytest

import casebook
from casebook.checker.machine import taint

# x is 0.0, 1.0, 2.0, ... and n is 0, 1, 2, 3, 0, ...; `out` is b, as floats.
GIVEN = "x, n, out = float32(t), t % 4, b.view(float32)\ninf = float32(math.inf) * (x + 1)\n"
SHARED = "s = cuda.shared.array(64, float32)\n"
HELPERS = """
    @cuda.jit(device=True)
    def deep(value, depth):
        if depth == 0:
            return 1.0
        return deep(1.0, depth - 1) * value
"""
CLEAN = {
    "a guarded quotient": "out[i] = x / x if x else 0",
    "an epsilon": "out[i] = x / (x + 1e-9)",
    "a clamped root": "out[i] = math.sqrt(max(x - 5, 0))",
    "an infinity is a number": "out[i] = 1 / x + math.log(x + 1)",
    "a logarithm of zero": "out[i] = math.exp(math.log(x))",
    "entropy": "out[i] = x * math.log(x) if x > 0 else 0",
    "a masked softmax": """
        score = -inf if n else x
        top = max(score, float32(-1e30))
        out[i] = math.exp(score - top)
    """,
    "an online softmax": """
        top, total = -math.inf, 0.0
        for score in (-math.inf, -math.inf, 1.0 * x):
            new = max(top, score)
            scale = math.exp(top - new)
            total = 0.0 if new == -math.inf else total * scale + math.exp(score - new)
            top = new
        out[i] = total
    """,
    "a sentinel": "out[i] = math.nan if n else x",
    "arithmetic on a sentinel": "y = np.nan if n else x\nout[i] = y * 2 + 1",
    "a sentinel from constants": "out[i] = math.inf - math.inf",
    "a NaN that came in": "b[i] = -1\nout[i] = out[i] * 0 - inf",
    "tested and replaced": "y = x / x\nif math.isnan(y):\n    y = 0\nout[i] = y",
    "replaced by a sentinel": "y = x / x\nout[i] = y if y == y else math.nan",
    "not chosen": "out[i] = cuda.selp(x > 0, x / x, x)",
    "not picked": "out[i] = (x, x / x)[int(t > 0)]",
    "a ray's slab test": "out[i] = max(min(x * inf, 9), 0)",
    "a ray that misses": "root = math.sqrt(x - 9)\nif root > 0:\n    out[i] = root",
    "only compared": "b[i] = x / x > 0",
    "mended where it lies": "out[i] = x / x\nif math.isnan(out[i]):\n    out[i] = 0",
    "parked in shared memory": SHARED
    + "s[t] = x / x\ncuda.syncthreads()\nout[i] = s[max(63 - t, 1)]",
    "overwritten in shared memory": SHARED + "s[t] = x / x\ns[t] = math.nan\nout[i] = s[t]",
    "in a lane that nobody reads": "out[i] = cuda.shfl_sync(-1, x / x, 1)",
    "skipped by an atomic maximum": "cuda.atomic.max(out, 0, x / x)\n"
    "cuda.atomic.nanmax(out, 1, x / x)",
    "infinities of one sign": "cuda.atomic.add(out, 0, inf)",
    "a guarded division": "if n:\n    b[i] = t // n + t % n",
    "a guard that short-circuits": "if n != 0 and t % n == 0:\n    b[i] = 1",
    "a guard that does not": "if (n != 0) & (t % n == 0):\n    b[i] = 1",
    "its opposite": "if (n == 0) | (t // n > 2):\n    b[i] = 1",
    "a divisor of at least one": "b[i] = t // max(n, 1)",
    "a quotient that is replaced": "q = t // n\nif n == 0:\n    q = -1\nb[i] = q",
    "a quotient that is not chosen": "b[i] = cuda.selp(n > 0, t // n, t // 1)",
    "a quotient times its guard": "b[i] = t // n * (n != 0)",
    "a quotient under a mask": "b[i] = t // n & -int(n != 0)",
    "a quotient that only others store": "q, r = divmod(t, n)\nif n:\n    b[i] = q + r",
    "a quotient mended where it lies": "b[i] = t // n\nif n == 0:\n    b[i] = 0",
    "Euclid's algorithm": "p, q = t, n\nwhile q:\n    p, q = q, p % q\nb[i] = p",
    "a true division of integers": "out[i] = (t + 1) / n",
}
FAULTS = {
    "zero over zero": "out[i] = x / x  # ?nan",
    "of integers": "out[i] = t / n  # ?nan",
    "a difference of infinities": "y = inf - inf  # ?nan\nout[i] = math.exp(y) + 1  # ?nan",
    "a mask that multiplies": "out[i] = inf * (n > 0)  # ?nan",
    "a mask cannot clear it": "y = x / x  # ?nan\nout[i] = y * (x > 0)  # ?nan",
    "a root": "out[i] = math.sqrt(x - 1)  # ?nan",
    "a logarithm": "out[i] = math.log(x - 1)  # ?nan",
    "an angle": "out[i] = math.acos(x)  # ?nan",
    "a power": "out[i] = (-x) ** 0.5  # ?nan",
    "a remainder": "out[i] = 1.0 % x  # ?nan",
    "float16": "h = np.float16(x)\nout[i] = h / h  # ?nan",
    "a complex number": "z = complex(x, x)\nout[i] = (z / z).real  # ?nan",
    "through shared memory": SHARED
    + "s[t] = x / x  # ?nan\ncuda.syncthreads()\nout[i] = s[63 - t]  # ?nan",
    "through local memory": "c = cuda.local.array(2, float64)\nc[1] = x / x  # ?nan\n"
    "out[i] = c[1]  # ?nan",
    "through a shuffle": "y = x / x  # ?nan\nout[i] = cuda.shfl_sync(-1, y, 0)  # ?nan",
    "as bits": "y = x / x  # ?nan\nb[i] = float32(y).view(int32)  # ?nan",
    "through an atomic": "y = x / x  # ?nan\ncuda.atomic.add(out, n, y)  # ?nan",
    "through a shared atomic": SHARED + "s[t] = 0\ncuda.syncthreads()\n"
    "cuda.atomic.add(s, n, x / x)  # ?nan\ncuda.syncthreads()\nout[i] = s[t]  # ?nan",
    "through an exchange": SHARED + "s[t] = x / x  # ?nan\n"
    "b[i] = cuda.atomic.exch(s.view(int32), t, 0)  # ?nan",
    "made by an atomic": "cuda.atomic.add(out, 0, inf if n else -inf)  # ?nan",
    "by way of global scratch": "c = a.view(float32)\nc[i] = x / x  # ?nan\n"
    "out[i] = c[i]  # ?nan\nc[i] = 0",
    "across a recursive call": "y = 1.0 * x / x  # ?nan\nout[i] = deep(y, 2)  # ?nan",
    "a quotient": "b[i] = t // n  # ?division-by-zero",
    "a remainder as an index": "r = t % n  # ?division-by-zero\nb[i] = a[r]  # ?division-by-zero",
    "as a condition": "if t % n == 0:  # ?division-by-zero\n    b[i] = 1",
    "as a loop's end": "for _ in range(t // n):  # ?division-by-zero\n    b[i] += 1",
    "unsigned": "b[i] = uint32(t) // uint32(n)  # ?division-by-zero",
    "by a constant": "b[i] = t // 0  # ?division-by-zero",
    "of constants": "b[i] = 7 % 0  # ?division-by-zero",
    "by an empty array's length": "b[i] = t % len(a[:0])  # ?division-by-zero",
    "times itself": "q = t // n  # ?division-by-zero\nb[i] = q * q  # ?division-by-zero",
    "summed in shared memory": SHARED + "s[t] = 0\ncuda.syncthreads()\n"
    "cuda.atomic.add(s, 0, 7 // n)  # ?division-by-zero\ncuda.syncthreads()\n"
    "b[i] = s[0]  # ?division-by-zero",
    # The 0 that the checker gives for a fault is not blamed again.
    "after a stray read": "y = a[:2][t]  # !out-of-bounds\nout[i] = y / y + t // y",
    "after an unwritten read": SHARED + "y = s[t]  # !uninitialized\nout[i] = y / y",
    "after an unset variable": "if t:\n    y = 2\nout[i] = y / y + 7 // y  # !uninitialized",
    "after a division by zero": "q = 7 // n  # ?division-by-zero\n"
    "out[i] = q / q  # ?division-by-zero",
    "a printed quotient": "print(t // n)  # ?division-by-zero",
    # One kind of taint hides no other.
    "three kinds on one value": """
        if t:
            y = 1
        wrapped = int32((t + 1) * 2**32)  # ?overflow
        quotient = t // n  # ?division-by-zero
        b[i] = a[wrapped + quotient + y - y]  # ?overflow ?division-by-zero !uninitialized
    """,
}


def with_given(body):
    return GIVEN + textwrap.dedent(body)


@pytest.mark.parametrize("options", [{}, {"interleave": "none"}], ids=str)
@pytest.mark.parametrize("body", CLEAN.values(), ids=CLEAN)
def test_a_lookalike_is_clean(check, body, options):
    check(with_given(body), options=options)


@pytest.mark.parametrize("options", [{}, {"interleave": "none"}, {"order": 1}], ids=str)
@pytest.mark.parametrize("body", FAULTS.values(), ids=FAULTS)
def test_a_fault_is_on_the_line_that_made_the_value(check, body, options):
    check(with_given(body), before=HELPERS * ("deep" in body), options=options)


def test_a_nan_names_the_thread_that_made_it_and_its_operands(check):
    body = SHARED + "s[t] = math.sqrt(5 - x)  # ?nan\ncuda.syncthreads()\n"
    (found,) = check(with_given(body + "if t == 0:\n    out[0] = s[9]  # ?nan")).findings
    assert found.message == "sqrt(-4.0) makes a NaN, and line 12 leaves it in global memory"
    assert (found.line, found.thread, found.count) == (9, (9, 0, 0), 1)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "c16"])
def test_a_nan_in_a_field_of_a_packed_record(check, dtype):
    before = "@cuda.jit\ndef scale(c):\n    one = c[cuda.grid(1)]\n    one.x /= one.x  # ?nan"
    after = f"c = np.ones(64, [('flag', 'u1'), ('x', '{dtype}')])\nc['x'][[5, 16]] = 0\n"
    (found,) = check("pass", before=before, after=after + "scale[1, 64](c)").findings
    assert (found.thread, found.count) == ((5, 0, 0), 2)


def test_a_later_launch_takes_a_nan_as_given(check):
    before = "@cuda.jit\ndef copy(c, d):\n    d[cuda.grid(1)] = c[cuda.grid(1)]"
    run = check(with_given("out[i] = x / x  # ?nan"), before=before, after="copy[1, 64](b, a)")
    assert run.findings[0].count == 1


def test_what_a_skipped_block_would_have_written_is_no_zero(check):
    before = "@cuda.jit\ndef fill(c):\n    c[cuda.grid(1)] = 2"
    after = "c = cuda.device_array(64, np.int32)\nfill[8, 8](c)\nk[1, 64](c, b)"
    body = "b[i] = 7 // a[i] + (a[i] / a[i] > 0)"
    check(body, before=before, after=after, options={"blocks": 2})


def test_origins_stop_growing_in_a_long_loop(check, monkeypatch):
    monkeypatch.setattr(taint, "_MOST_KEPT", 200)
    body = "for turn in range(50):\n    y = math.sqrt(-x - turn)  # ?nan\n    out[i] = y  # ?nan"
    (found,) = check(with_given(body)).findings
    assert found.message.startswith("sqrt(-1.0) makes") and found.count == 64


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, np.complex64])
def test_argmax_finds_a_nan_wherever_it_is(dtype):
    """The check stands on this."""
    for at in range(70):
        values = np.full(70, np.inf, dtype)
        values[at] = complex(0, np.nan) if dtype is np.complex64 else np.nan
        assert values.argmax() == at


@pytest.mark.parametrize(("guard", "kinds"), [("True", ["nan"]), ("c[i] >= 0", [])])
def test_turning_a_nan_into_an_integer_cleans_nothing_up(tmp_path, guard, kinds):
    (program := tmp_path / "levels.py").write_text(
        "import math\nimport numpy as np\nfrom numba import cuda\n"
        "@cuda.jit\ndef root(c):\n    i = cuda.grid(1)\n    c[i] = math.sqrt(i - 1.0)\n"
        "@cuda.jit\ndef level(c, d):\n    i = cuda.grid(1)\n"
        f"    d[i] = int(c[i]) if {guard} else 0\n"
        "c, d = cuda.device_array(4), cuda.device_array(4, np.int32)\n"
        "root[1, 4](c)\nlevel[1, 4](c, d)\nd.copy_to_host()\n"
    )
    assert [found.kind for found in casebook.check(program).findings] == kinds
