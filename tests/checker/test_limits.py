import pytest

FEW = {"steps": 20_000}


@pytest.mark.parametrize(
    "body",
    [
        "while a[0]:\n    pass",
        "while True:\n    cuda.syncthreads()",
        "while cuda.atomic.cas(a, 0, 0, 1):\n    pass",
        "for _ in range(2**62):\n    pass",
    ],
)
def test_an_endless_loop_ends_with_its_thread_and_line(check, body):
    run = check(body, "[2, 64]", options=FEW, ending="limit")
    assert run.error.startswith("program.py:6: thread ") and not run.clean


def test_a_deadlock_ends_without_running_every_block(check):
    run = check(
        "while cuda.atomic.cas(a, 0, 0, 1):\n    pass",
        "[4000, 256]",
        options={**FEW, "trace": True},
        ending="limit",
    )
    assert "waiting" in run.error and len(run.trace.accesses) <= FEW["steps"]


def test_a_barrier_made_of_atomics_is_no_deadlock(check):
    body = "cuda.atomic.add(b, 0, 1)\nwhile cuda.atomic.add(b, 0, 0) < cuda.gridsize(1):\n    pass"
    check(body, "[40, 32]", after="assert b[0] == 1280")


def test_a_grid_barrier_may_hold_exactly_the_most_threads(check, monkeypatch):
    monkeypatch.setattr("casebook.checker.scheduler.MOST_RESIDENT", 64)
    check("cuda.cg.this_grid().sync()", "[2, 32]")
    assert "over 64" in check("cuda.cg.this_grid().sync()", "[3, 32]", ending="limit").error


def test_long_loops_that_end_are_not_endless(check):
    body = "n = 0\nwhile n < 2000:\n    n += 1\nb[i] = n"
    check(body, after="assert b[63] == 2000", options={"steps": 50_000})


def test_findings_before_a_limit_are_kept(check):
    check("x = a[99]  # !out-of-bounds\nwhile True:\n    pass", options=FEW, ending="limit")


def test_a_huge_launch_is_refused_with_advice(check):
    assert "--blocks" in check("pass", "[10**6, 256]", ending="limit").error


def test_a_sample_takes_the_first_the_last_and_a_spread(check):
    body = "if i < len(a) + 1:\n    x = a[i]  # !out-of-bounds"
    run = check(body, "[1001, 4]", size=4003, options={"blocks": 3, "trace": True})
    assert {access.block for access in run.trace.accesses} == {0, 500, 1000} and run.partial


SCATTER = """
    @cuda.jit
    def count_up(places):
        places[cuda.grid(1)] = cuda.grid(1)
"""


@pytest.mark.parametrize(
    "places", ["cuda.device_array(640, np.int32)", "cuda.to_device(np.zeros(640, np.int32))"]
)
@pytest.mark.parametrize("passed", ["c", "c.copy_to_host()"])
def test_skipped_blocks_raise_no_false_alarm(check, places, passed):
    after = f"c = {places}\ncount_up[20, 32](c)\nk[2, 320]({passed}, b)"
    body = "if cuda.gridDim.x == 2:\n    b[a[i]] = i"
    check(body, before=SCATTER, after=after, size=640, options={"blocks": 2})


def test_a_sample_of_a_cooperative_launch_raises_no_false_alarm(check):
    body = "a[i] = i\ncuda.cg.this_grid().sync()\nb[a[(i + 8) % 64]] = i"
    check(body, "[8, 8]", options={"blocks": 2})


@pytest.mark.parametrize(
    ("body", "feature"),
    [
        ("x = [1, 2]", "lists"),
        ("x = a.sum()", "an array's .sum"),
        ("x = a + b", "whole arrays"),
        ("x = np.zeros(3)", "numpy.zeros"),
        ("x = cuda.fp16.hadd(1, 2)", "numba.cuda.fp16"),
        ("x = sorted(a)", "sorted"),
    ],
)
def test_what_is_not_modelled_is_named_with_its_line(check, body, feature):
    error = check(body, ending="unsupported").error
    assert error.startswith("program.py:6: ") and feature in error


def test_a_program_cannot_swallow_the_end_of_its_check(check):
    check("pass", after="try:\n    cuda.float32x4\nexcept:\n    pass", ending="unsupported")


def test_a_program_cannot_hide_a_kernel_that_did_not_run(check):
    after = "try:\n    k[1, 1](a, 0)\nexcept Exception:\n    pass"
    assert "program.py:6" in check("b[i] = 1", after=after, ending="exception").error


def test_vectorize_for_cuda_is_not_passed_as_checked(check):
    after = "import numba\nnumba.vectorize(['f4(f4)'], target='cuda')(lambda x: x)"
    assert "vectorize" in check("pass", after=after, ending="unsupported").error
