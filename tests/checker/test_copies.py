"""Copies that go only one way, overlap, or are partly written; and what the card can hold."""

import pytest

ARRAY = "h = np.full(64, 7, np.int32)\n"
GUFUNC = """
from numba import guvectorize
@guvectorize(["(int32[:], int32[:])"], "(n)->(n)", target="cuda")
def g(x, out):
    {}
h = np.full((2, 1), 7, np.int32)
"""


@pytest.mark.parametrize(
    "body",
    [
        "a[i] = 1  # ?lost-write",
        "a[i] += 1  # ?lost-write",
        "cuda.atomic.add(a, 0, 1)  # ?lost-write",
        "a[i] = 1\nb[i] = a[i]\na[i] = 2  # ?lost-write",
        "b[i] = a[i]",
        "a[i] = 7",
        "a[i] = i\nb[i] = a[i]",
        "b[cuda.atomic.add(a, 0, 1) - 7] = 1",
        "if i > 64: a[0] = 1",
    ],
)
def test_an_argument_that_is_only_copied_in(check, body):
    run = check(
        body, launch=".specialize", after=ARRAY + "k[1, 64](cuda.In(h), b); assert (h == 7).all()"
    )
    assert all("cuda.InOut" in found.cause for found in run.findings)


@pytest.mark.parametrize("given", ["h", "cuda.InOut(h)", "cuda.Out(h)", "cuda.In(a)"])
def test_a_write_that_is_kept(check, given):
    check("a[i] = 1", after=ARRAY + f"k[1, 64]({given}, b)")


def test_an_argument_that_is_only_copied_out(check):
    run = check("a[i] += 1  # !uninitialized", after=ARRAY + "k[1, 64](cuda.Out(h), b)")
    assert run.findings[0].cause.startswith("cuda.Out does not copy")
    run = check("a[i] = 1", after=ARRAY + "k[1, 32](cuda.Out(h), b)  # ?uninitialized")
    assert run.findings[0].cause.startswith("cuda.Out does not copy")


@pytest.mark.parametrize(
    ("body", "call", "cause"),
    [
        ("out[0] = x[0]; x[0] = 0  # ?lost-write", "g(h)", "A gufunc copies an input"),
        ("out[0] = 1; x[0] = 0  # ?lost-write", "g(h, cuda.to_device(h))", "A gufunc copies"),
        ("x[0] *= 2; out[0] = x[0]", "g(h)", None),
        (
            "for n in range(3): x[n] *= 2\n    out[:] = x[1]",
            "g(np.ones((2, 3), np.int32))",
            None,
        ),
        ("out[0] = x[0]; x[0] = 0", "g(cuda.to_device(h))", None),
        ("out[0] += x[0]  # !uninitialized", "g(h, out=h.copy())", "An output that is on the host"),
        ("out[0] += x[0]", "g(h, out=cuda.to_device(h))", None),
    ],
)
def test_a_gufuncs_copies(check, body, call, cause):
    run = check("pass", after=GUFUNC.format(body) + call)
    assert [found.cause[: len(cause)] for found in run.findings] == [cause] * bool(cause)


@pytest.mark.parametrize(
    "copy",
    [
        "a[1:] = a[:-1]  # !race",
        "a[:] = a[::-1]  # !race",
        "a[:40].copy_to_device(a[24:])  # !race",
        "a[:32] = a[32:]",
        "a[::2] = a[1::2]",
        "a[:] = a",
        "a[:] = a[:1]",
    ],
)
def test_overlapping_slices(check, copy):
    check("pass", after=copy)


@pytest.mark.parametrize(
    "use",
    [
        "h[late] = 0",
        "h[late] = 0; h.sum()",
        "h[32:] = 0; h.sum()",
        "np.putmask(h, late, 0); h.sum()",
        "np.copyto(h, 0, where=late); h.sum()",
        "np.multiply(late, 0, out=h, where=late); h.sum()",
        "np.where(late, 0, h).sum()",
    ],
)
def test_unwritten_items_that_the_host_overwrites(check, use):
    half = "d = cuda.device_array(64, int); k[1, 32](a, d); late = np.arange(64) >= 32\n"
    check("b[i] = 1", after=f"{half}h = d.copy_to_host()\n{use}")
    short = f"{half}late[40] = False\nh = d.copy_to_host()  # ?uninitialized\n"
    if "late" in use and "sum" in use:
        check("b[i] = 1", after=f"{short}{use}  # ?uninitialized")


@pytest.mark.parametrize(
    ("static", "dynamic", "mark"),
    [
        (49152, 0, ""),
        (40000, 9152, ""),
        (40000, 9153, "!"),
        (49153, 0, "?"),
        (56000, 64, "?"),
        (56000, 176448, "?"),
        (56000, 176449, "!"),
        (232448, 0, "?"),
        (232449, 0, "!"),
    ],
)
def test_static_shared_memory_is_judged_as_the_gpu_did(check, static, dynamic, mark):
    marked = f"  # {mark}invalid-launch" * bool(mark)
    body = f"s = cuda.shared.array({static}, np.uint8){marked}\ns[t] = 1; b[i] = s[t]"
    run = check(body, launch=".specialize", after=f"k[1, 64, 0, {dynamic}](a, b){marked}")
    assert (run.launches[0].error is not None) == (mark == "!")


@pytest.mark.parametrize(("extra", "mark"), [(0, ""), (1, "  # !invalid-launch")])
def test_a_cooperative_grid_must_fit(check, extra, mark):
    after = (
        "most = k.overloads[k.signatures[0]].max_cooperative_grid_blocks(32, 20000)\n"
        f"k[most + {extra}, 32, 0, 20000](a, b){mark}"
    )
    run = check("cuda.cg.this_grid().sync()", after=after)
    assert all("an H200 holds at most 1,452" in found.message for found in run.findings)


def test_any_other_grid_need_not_fit(check):
    check("cuda.syncthreads()", after="k[5000, 1](a, b)")


@pytest.mark.parametrize(
    ("sizes", "body"),
    [
        ((65536, 1), "b[i] = A[i]"),
        ((65537, 1), "b[i] = A[i]  # !does-not-compile"),
        ((40000, 40000), "b[i] = A[i] + B[i]  # !does-not-compile"),
        ((40000, 1), "b[i] = A[i] + A[i + 1]  # !does-not-compile"),
        ((40000, 1), "c = A\nb[i] = c[i] + c[i + 1]"),
        ((70000, 1), "b[i] = A[3]"),
        ((70000, 1), "b[i] = cuda.const.array_like(A)[i]  # !does-not-compile"),
        ((70000, 1), "b[i] = A.size"),
    ],
)
def test_constant_memory_holds_64_kb(check, sizes, body):
    check(body, before="A, B = np.ones({}, np.uint8), np.ones({}, np.uint8)".format(*sizes))


def test_a_dynamic_shared_array_of_two_axes_is_refused_with_the_rule(check):
    run = check("s = cuda.shared.array((0, 0), np.int32)  # !does-not-compile")
    assert "has one axis" in run.findings[0].cause


@pytest.mark.parametrize(
    "use", ["k[1, 64](a, b)", "cuda.device_array(4)", "cuda.select_device(0); a.copy_to_host()"]
)
def test_nothing_outlives_a_closed_context(check, use):
    run = check("pass", after=f"cuda.close(); {use}", ending="exception")
    assert "CUDA_ERROR_CONTEXT_IS_DESTROYED" in run.error
