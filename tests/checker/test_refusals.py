"""Each kind of kernel that does not compile is reported on its line, with a reason to act on.

That numba-cuda refuses these kinds is held by exact/test_exact.py.
"""

import numpy as np
import pytest

BEFORE = """
import enum, random
from numba import literal_unroll, prange
from numba.types import float16
N, LIST, TABLE = 4, [1, 2], np.arange(4)
class Colour(enum.Enum): RED = 1
class Side(enum.IntEnum): LEFT = 0
class Settings: size = 4
def plain(x): return x
@cuda.jit(device=True)
def pair(x, y): return x + y
@cuda.jit("int32(float32[:])", device=True)
def declared(items): return 1
"""
MARK = "  # !does-not-compile"

# The kernel's body, whose last line is at fault; a part of the reason; and a part of the advice.
REFUSALS = [
    ("cuda.shared.array(N * 2, int32)", "size of a shared array must be a constant", "outside"),
    ("cuda.local.array(a[0], int32)", "size of a local array must be a constant", "global int"),
    ("cuda.local.array(0, int32)", "cannot have the shape (0,)", ""),
    ("cuda.local.array(4, float)", "needs a type such as float32", "Python's own float"),
    ("return a[0]", "cannot return a value, and this returns an int32", "store the result"),
    ("plain(1)", "plain is a plain Python function", "@cuda.jit(device=True)"),
    ("pair(1)", "pair takes 2 arguments, but is given 1", ""),
    ("pair(1, z=2)", "pair cannot be given z=", ""),
    ("pair(**{})", "cannot pass `**` arguments", ""),
    ("declared(a)", "by its signature, does not take a 1-D array of int32", "Add a signature"),
    ("np.dtype('f4')(1)", ".dtype cannot be called", ".dtype.type"),
    ("np.dtype(a.dtype)", "np.dtype does not take int32", "needs no call"),
    ("np.dtype('nonsense')", "'nonsense' names no type", ""),
    ("a.dtype == int32", "`==` does not take int32 and int32", "Only two dtypes"),
    ("a.dtype != b.dtype", "`!=` does not take", "Only two dtypes"),
    ("np.ndindex((2, t))", "cannot be used as a shape here", ""),
    ("np.ndindex(2.0)", "np.ndindex does not take a float64", ""),
    ("np.ndenumerate((1, 2))", "does not take a tuple of 2", ""),
    ("np.count_nonzero((1, 2))", "does not take a tuple of 2", ""),
    ("np.count_nonzero(a, 0)", "needs memory to be allocated", ""),
    ("zip(a, t)", "an int32 cannot be looped over", "range()"),
    ("(lambda y: y)(y=1)", "only for a parameter with a default", "by position"),
    ("float('x')", "'x' is not a number", ""),
    ("raise int", "int is not an exception", ""),
    ("t(1)", "an int32 cannot be called", ""),
    ("a.dtype(1)", ".dtype cannot be called", ".dtype.type"),
    ("abs(t, x=1)", "abs cannot be called so", ""),
    # Types
    ("x = 0\nif t: x = uint64(t)\nx & 1", "`&` does not take a float64 and an int64", "uint64 on"),
    ("x = 1\nfor j in range(t): x = (x >> 1) / 2", "`>>` does not take a float64", "`//`"),
    ("x = a\nif t: x = 1\nb[0] = x", "on one path and", "Use two names"),
    ("a[0] = a if t else 1", "gives a 1-D array of int32 on one path", "same type"),
    ("i /= 2; b[0] = i", "`/=` between two integers", "`x = x / y`"),
    ("i /= 2; b[0] = i * 2.0 if t else 0", "`/=` between two integers", ""),
    ("while i > 1: i /= 2", "`/=` between two integers", ""),
    ("cuda.local.array(4, 'nonsense')", "is given 'nonsense'", ""),
    ("cuda.local.array(4, 'U3')", "is given 'U3'", ""),
    ("a[0] = 1j", "a complex128 cannot be turned into int32", ""),
    ("if float16(t): pass", "a float16 cannot be used as a boolean", "Compare it with 0"),
    ("if a: pass", "a condition does not take a 1-D array", "index the array"),
    ("max(t, t > 1)", "max does not take an int32 and a boolean", "int()"),
    ("max(float32(t), np.int16(t), np.uint16(t))", "max does not take a float32", "one type"),
    ("Colour.RED + 1", "a member of an Enum is not a number", ".value"),
    ("int(Side.LEFT)", "int does not take a member of an IntEnum", ".value"),
    ("a[0] = 2**64", "does not fit in 64 bits", ""),
    ("t.view(np.int64)", "cannot be viewed as int64", ""),
    # Indices, tuples and loops
    ("a[t / 2]", "a is indexed with a float64", "`//`"),
    ("a[t > 2]", "a is indexed with a boolean", "int()"),
    ("a[Side.LEFT]", "a is indexed with a member of an IntEnum", ".value"),
    ("a[0, 0]", "a is a 1-D array of int32, but is given 2 indices", ""),
    ("t[0]", "t is an int32, which cannot be indexed", ""),
    ("TABLE[0] = 1", "TABLE is a global", "as an argument"),
    ("a.shape[1]", "a tuple of 1 has no item 1", ""),
    ("a.shape[t:]", "sliced only by constants", ""),
    ("a.shape[0] = 1", "a tuple of 1 cannot be changed", "new one"),
    ("(1, 2.0)[t]", "cannot be indexed by a variable", "one type"),
    ("for x in (1, 2.0): pass", "cannot be looped over", "one type"),
    ("for x in t: pass", "an int32 cannot be looped over", "range()"),
    ("x, y = a.shape", "cannot be unpacked into 2 names", ""),
    ("x, *y = 1, 2", "cannot unpack with `*`", "Name every item"),
    ("a.reshape(8, 8)[:] = (1, 2)", "a tuple cannot be assigned to a 2-D array", "row"),
    ("a[::2].reshape(4, 8)", "only a contiguous array", ""),
    # Memory that would have to be allocated
    ("x = [1, 2]", "a list, a set or a dict needs memory", "cuda.local.array"),
    ("np.zeros(3)", "np.zeros needs memory", "cuda.local.array"),
    ("a + b", "`+` on a whole array needs memory", "Loop over"),
    ("a += 1", "a whole array cannot be updated", "loop over"),
    ("a[:] = b", "assigning an array to a slice needs memory", "Loop over"),
    ("a.max()", "an array's .max needs memory", "Loop over"),
    ("np.sin(a)", "np.sin with no output array needs memory", "pass in an array"),
    ("print(f'{t}')", "an f-string needs memory", ""),
    # Names
    ("a[0] = missing", "the name missing is not defined", ""),
    ("x += 1", "x is used before anything is assigned", ""),
    ("LIST[0]", "LIST is a list", "tuple"),
    ("Settings.size", "Settings is a Python object", "Pass Settings.size"),
    ("a.length", "has no attribute length", ""),
    ("math.tow", "math has no attribute tow", ""),
    ("cuda.threadIdx.w", "has x, y and z, and no w", ""),
    # Functions that numba-cuda lacks
    ("np.sqrt(2.0)", "numba-cuda has no np.sqrt", "`math`"),
    ("np.sin(a, b)", "np.sin does not take", "suit the output array"),
    ("np.sin(float16(t))", "np.sin does not take a float16", "float32"),
    ("math.factorial(t)", "numba-cuda has no math.factorial", "device function"),
    ("random.random()", "numba-cuda has no random.random", "numba.cuda.random"),
    ("np.random.rand()", "numba-cuda has no np.random.rand", "numba.cuda.random"),
    ("any((t, t))", "numba-cuda has no any", "`for` loop"),
    ("reversed(range(3))", "numba-cuda has no reversed", "step of -1"),
    ("prange(3)", "numba-cuda has no prange", "Use range"),
    ("literal_unroll((1, 2.0))", "numba-cuda has no literal_unroll", "from numba.cuda"),
    ("a.sort()", "cannot sort", "device function"),
    ("print(a)", "print does not take a 1-D array", "index the array"),
    # Syntax
    ("import os", "cannot import", "top of the file"),
    ("del t", "cannot use `del`", ""),
    ("global N; N = 1", "cannot assign to the global N", "array"),
    ("sum(x for x in a)", "generator expression", "`for` loop"),
    ("raise ValueError(t)", "can be given only constants", "print it"),
    ("assert t, t", "can be given only constants", "print it"),
    # The GPU's own calls
    ("cuda.grid(t)", "takes the constant 1, 2 or 3", ""),
    ("cuda.atomic.add(a[0], 0, 1)", "needs an array and an index", "not array[i]"),
    ("cuda.atomic.add(a, (0, 0), 1)", "a tuple of 2 as its index", "a number for one axis"),
    ("cuda.atomic.inc(a, 0, 1)", "does not take an array of int32", "uint32, uint64"),
    ("cuda.shfl_sync(-1, uint32(t), 0)", "cannot send a uint32", "cast it back"),
    ("cuda.shfl_sync(-1, t, 1.0)", "a lane of 32 or 64 bits, and not a float64", ""),
    ("cuda.syncthreads_count(t > 1)", "does not take a boolean", "int()"),
    ("cuda.selp(t > 1, t, 1.0)", "cuda.selp does not take", "two of one type"),
    ("cuda.ffs(np.int8(t))", "cuda.ffs does not take an int8", "32 or 64 bits"),
    ("cuda.ldca(a, 1.0)", "cuda.ldca does not take", "must be an integer"),
    ("cuda.float32x2(1, 2, 3)", "takes 2 numbers, and is given 3", ""),
]


@pytest.mark.parametrize(("body", "reason", "advice"), REFUSALS, ids=[r[0] for r in REFUSALS])
def test_the_line_and_the_reason(check, body, reason, advice):
    (finding,) = check(body + MARK, before=BEFORE).findings
    assert reason in finding.message
    assert advice in (finding.cause or "")


def test_a_device_function_is_refused_on_its_own_line_and_names_its_call(check):
    before = f"@cuda.jit(device=True)\ndef tail(items):\n    return items[1:]{MARK}"
    (finding,) = check(f"tail(a){MARK}", before=before).findings
    assert finding.line == min(finding.lines)
    assert "can return an array only if it is one of its arguments" in finding.message


def test_a_kernel_is_refused_for_a_line_that_no_thread_reaches(check):
    check(f"if t < 0:\n    a[0.5] = 1{MARK}")


def test_a_branch_that_a_constant_rules_out_is_not_compiled(check):
    for condition in ("N > 4", "N & 2", "N % 2", "N is None", "a.ndim - 1"):
        check(f"if {condition}:\n    a[0.5] = 1", before="N = 4")
        check(f"x = {condition}; y = x\nif t and y:\n    a[0.5] = 1", before="N = 4")
    check("if not N + 1:\n    a[0.5] = 1", before="N = 4")
    kept = "N % 2 == 1", "N & t", "(N > 4) == True", "a is None", "isinstance(t, float)"
    for condition in (*kept, "T[0] == 1", "len(T) == 1", "a.dtype == np.dtype('f4')"):
        check(f"if {condition}:\n    a[0.5] = 1{MARK}", before="N, T = 4, (2, 3)")
    check(f"x = not N\nif x:\n    a[0.5] = 1{MARK}", before="N = 4")


def test_a_test_for_none_drops_a_branch_only_for_a_constant(check):
    before = "@cuda.jit(device=True)\ndef f(a, x):\n    if x is None: a[0.5] = 1"
    check("f(a, 1)", before=before)
    check(f"f(a, t){MARK}", before=before + MARK)


def test_print_shows_the_bits_of_an_integer_divided_in_place(check, capsys):
    check("n = t + 7\nn /= 2\nprint(n)", "[1, 1]")
    assert int(capsys.readouterr().out) == np.float64(3.5).view(np.int64)


def chain(count):
    arms = (f"elif i == {n}: b[i] = {n}" for n in range(count, 0, -1))
    return "\n".join(["if i < 0: pass", *arms])


def test_long_chains_and_sums_are_checked(check):
    check(chain(500), after="assert b[63] == 63")
    check("b[i] = " + " + ".join(["t"] * 1000), after="assert b[2] == 2000")


def test_calls_that_multiply_are_refused_by_name(check, monkeypatch):
    monkeypatch.setattr("casebook.checker.frontends.numba.compiler.calls.MOST_CALLS", 1000)
    twice = [f"@cuda.jit\ndef f{n + 1}(x): return f{n}(x) + f{n}(x)" for n in range(30)]
    before = "\n".join(["f0 = cuda.jit(lambda x: x)", *twice])
    assert "over 1,000 calls" in check("f30(t)", before=before, ending="unsupported").error


def test_code_that_nests_too_deep_is_refused_by_name(check):
    run = check("b[i] = " + " + ".join(["t"] * 2100), ending="unsupported")
    assert "nests over 2,000 deep" in run.error
    chain = "".join(f"def g{n + 1}(): return g{n}()\n" for n in range(45))
    run = check(f"def g0(): return 1\n{chain}g45()", ending="unsupported")
    assert "nest over 40 deep" in run.error


@pytest.mark.parametrize(
    "body",
    [
        *("a.std()", "a[:, None]", "max(range(t))", "for x in ('a', 'b'): pass"),
        *("'a' if t else 'b'", "cmath.log(2j, 2)"),
    ],
)
def test_what_is_not_modelled_is_not_blamed_on_the_program(check, body):
    assert "does not model" in check(body, before="import cmath", ending="unsupported").error


def test_any_sequence_that_numba_takes_is_taken(check):
    body = "if t == 0: b[0] = max(a.reshape(8, 8).flat) + (MODE in ('x', 'y')) + (MODE in ('z',))"
    check(body, before="MODE = 'y'", after="assert b[0] == 2")


@pytest.mark.parametrize(
    ("body", "value"),
    [
        ("n = t + 3\nn /= 2\nb[i] = n * 2.0", 3),
        ("if t < 9:\n    n = 0\n    for j in range(4): n += j\n    n /= 4\n    b[i] = n * 2.0", 3),
        ("n = t + 3\nn /= 2\ncuda.syncthreads()\nb[i] = n * 2.0", 3),
        ("n = t + 3\nn /= 2\nr = range(0, 1, a[0])\nb[i] = a[:2].sum() * 1.0 * n", 3),
        ("for j, n in np.ndindex(2, t + 3): b[i] = b[i] * 2 + j * n", 4),
        ("for _ in np.ndindex(): b[i] += 1\nfor _ in np.ndindex((3, 0)): b[i] += 5", 1),
        ("for (j, n), x in np.ndenumerate(a[:6].reshape(2, 3).T): b[i] += x * (j * 10 + n)", 63),
        ("b[i] = np.count_nonzero(a[::2]) + np.count_nonzero(t)", 32),
        ("s = cuda.local.array(1, np.dtype(np.int16))\nb[i] = s.itemsize", 2),
        ("b[i] = np.dtype('u1').type(259) + (a.dtype == np.dtype('i4'))", 4),
        ("s = cuda.shared.array(1, 'f4')\ns[0] = 1.5\nb[i] = 2 * s[0]", 3),
        ("s = cuda.local.array(1, 'double')\nb[i] = s.itemsize", 8),
        ("s = cuda.local.array(1, 'i4,f4')\ns[0].f0 = 3\nb[i] = s[0].f0", 3),
        ("b[i] = ((0, 5) * 3)[t + 3] + len(2 * (1.0,))", 7),
        ("b[i] = 2**70 + 3", 3),
        ("b[i] = np.finfo(float32(t)).bits", 32),
        ("b[i] = ord('A') - ord('C')", -2),
        ("b[i] = ('c' in 'acgt') + 2 * ('x' not in 'acgt') + 4 * ('x' in 'acgt')", 3),
    ],
)
def test_what_only_looks_like_a_refusal(check, body, value):
    check(body, "[1, 1]", after=f"assert b[0] == {value}, b[0]")
