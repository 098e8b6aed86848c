import gc
import re
import subprocess
import sys
import tracemalloc
import weakref

import pytest

from casebook.checker import cpu
from casebook.report import wording

FEW = {"steps": 20_000}


@pytest.mark.parametrize(
    "body",
    [
        "while a[0]:\n    pass",
        "while True:\n    cuda.syncthreads()",
        "for _ in range(10**6):\n    for _ in range(10**6):\n        pass",
        "while cuda.atomic.cas(a, 0, 0, 1):\n    pass",
        "for _ in range(2**62):\n    pass",
    ],
)
def test_an_endless_loop_ends_with_its_thread_and_line(check, body):
    run = check(body, "[2, 64]", options=FEW, ending="limit")
    assert re.match(r"program.py:[67]: thread \d+ of block", run.error) and not run.clean


def test_a_deadlock_ends_without_running_every_block(check):
    run = check(
        "while cuda.atomic.cas(a, 0, 0, 1):\n    pass",
        "[4000, 256]",
        options={**FEW, "trace": True},
        ending="limit",
    )
    assert "waiting" in run.error and len(run.trace.accesses) + run.trace.dropped < 4000 * 256


def test_a_barrier_made_of_atomics_is_no_deadlock(check):
    body = "cuda.atomic.add(b, 0, 1)\nwhile cuda.atomic.add(b, 0, 0) < cuda.gridsize(1):\n    pass"
    check(body, "[40, 32]", after="assert b[0] == 1280")


@pytest.mark.parametrize("way_out", ["break", "return"])
def test_a_lock_with_a_limit_on_its_tries_lets_its_holder_run(check, way_out):
    before = f"""
        @cuda.jit(device=True)
        def lock(a):
            for _ in range(1000):
                if cuda.atomic.cas(a, 0, 1, 0):
                    {way_out}
    """
    body = "lock(a); cuda.threadfence(); b[0] += 1; cuda.threadfence(); cuda.atomic.exch(a, 0, 1)"
    # A thread that ran out of tries would go on without the lock.
    check(f"{body}  # ?race", "[2, 4]", before=before, after="assert b[0] == 8")


@pytest.mark.parametrize(
    "wait",
    [
        "while i == 0 and cuda.atomic.add(b, 0, 0) + cuda.atomic.add(b, 19, 0) < 2:",
        "while not cuda.syncthreads_and(t >= 20 or cuda.atomic.add(b, t, 0)):",
    ],
)
def test_any_wait_for_a_later_block_lets_it_start(check, wait):
    check(f"if t == 0:\n    cuda.atomic.exch(b, cuda.blockIdx.x, 1)\n{wait} pass", "[20, 1024]")


def test_a_grid_barrier_may_hold_exactly_the_most_threads(check, monkeypatch):
    monkeypatch.setattr("casebook.checker.machine.launch.MOST_RESIDENT", 64)
    check("cuda.cg.this_grid().sync()", "[2, 32]")
    assert "over 64" in check("cuda.cg.this_grid().sync()", "[3, 32]", ending="limit").error


def test_long_loops_that_end_are_not_endless(check):
    body = "n = 0\nwhile n < 2000:\n    n += 1\nb[i] = n"
    check(body, after="assert b[63] == 2000", options={"steps": 50_000})


def test_a_wide_launch_is_judged_by_the_work_of_one_block(check):
    body = "n = 0\nwhile n < 1000:\n    n += 1"
    check(body, "[64, 256]", options=FEW)
    check(body.replace("1000", "9000"), "[64, 256]", options=FEW, ending="limit")


def test_a_for_loop_that_is_on_course_to_end_is_let_be(check):
    check("for n in range(20_000):\n    b[0] = n", "[1, 1]", options=FEW)
    check("for n in range(200_000):\n    b[0] = n", "[1, 1]", options=FEW, ending="limit")


NESTED = "for m in range({}):\n    for n in range({}):\n        x = a[t]"


def test_nested_loops_are_on_course_before_the_outer_one_has_turned(check):
    check(NESTED.format(1, 20_000), "[1, 1]", options=FEW)


@pytest.mark.parametrize(
    ("body", "launch", "advice"),
    [
        (NESTED.format(999, 999), "[8, 32]", "will end.* --steps .* --blocks 2$"),
        (NESTED.format(999, 999), "[1, 32]", "will end.* --steps$"),
        ("while a[0]:\n    for n in range(999):\n        x = a[t]", "[8, 32]", "If the loop does"),
        ("for n in range(2):\n    while a[0]:\n        pass", "[8, 32]", "If the loop does"),
    ],
)
def test_the_advice_knows_which_loops_end(check, body, launch, advice):
    assert re.search(advice, check(body, launch, options=FEW, ending="limit").error)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
def test_a_large_local_array_costs_what_is_touched(program, tmp_path):
    body = """
        own = cuda.local.array(10_000, float32)
        for n in range(8):
            own[n] = n
        b[i] = own[t % 8]
    """
    peak = "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    (file := tmp_path / "local.py").write_text(program(body, "[256, 256]", "", peak, 65_536))
    command = [sys.executable, "-m", "casebook", "check", file]
    assert int(subprocess.run(command, capture_output=True, check=True).stdout) < 600 * 1024


def test_running_out_of_memory_in_a_launch_is_a_limit(check):
    run = check("own = cuda.local.array(2**50, int32)\nown[0] = 1", ending="limit")
    assert run.error.startswith("program.py:9: this machine ran out of memory while checking k")


def test_a_device_array_that_does_not_fit_gets_advice(check):
    run = check("pass", after="cuda.device_array(2**55, np.int32)", ending="exception")
    assert "this machine's memory: use a smaller input" in run.unchecked


def test_a_program_cannot_hide_that_memory_ran_out(check):
    after = "try:\n    cuda.device_array(2**55, np.int32)\nexcept Exception:\n    pass"
    assert "ran out of memory" in check("pass", after=after).unchecked


def test_endless_recursion_ends(check, monkeypatch):
    monkeypatch.setattr("casebook.checker.machine.steps.MOST_FRAMES", 5000)
    before = "@cuda.jit(device=True)\ndef down(n):\n    return 0 if n == 1 else down(n + 2)"
    assert "calling itself" in check("b[i] = down(i)", before=before, ending="limit").error


def test_a_lock_lets_thousands_of_threads_through(check):
    body = (
        "while cuda.atomic.cas(b, 1, 0, 1):\n    pass\ncuda.atomic.add(b, 0, 1)\n"
        "cuda.atomic.exch(b, 1, 0)"
    )
    check(body, "[8, 256]", after="assert b[0] == 2048")


def test_threads_take_a_ticket_lock_in_any_order(check):
    body = "while cuda.atomic.add(b, 0, 0) != 127 - i:\n    pass\ncuda.atomic.add(b, 0, 1)"
    check(body, "[2, 64]", after="assert b[0] == 128")


def test_a_long_check_reports_progress_from_inside_one_block(check):
    seen = []
    check(
        "for n in range(60_000):\n    b[0] = n",
        "[1, 1]",
        options={"progress": lambda *a: seen.append(a)},
    )
    assert seen[0] == ("k", 0, 1) and seen[-1] == ("k", 1, 1)


def test_memory_does_not_grow_with_the_number_of_reads(check):
    def peak(turns):
        tracemalloc.start()
        check(
            f"for n in range({turns}):\n    x = a[(i + n) % 64]\nif i < 0:\n    a[0] = x",
            "[64, 256]",
        )
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert peak(300) < 1.5 * peak(150)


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


def test_threads_that_depend_on_skipped_blocks_are_counted(check):
    after = "c = cuda.device_array(640, np.int32)\ncount_up[20, 32](c)\nk[2, 320](c, b)"
    body = "if cuda.gridDim.x == 2:\n    b[a[i]] = i"
    run = check(body, before=SCATTER, after=after, size=640, options={"blocks": 2})
    assert [launch.threads_dropped for launch in run.launches] == [0, 0, 640 - 64]
    assert run.unchecked is None and "576 threads dropped" in wording.summary(run)


@pytest.mark.parametrize("threads", [64, 70])
def test_a_launch_with_no_thread_left_is_not_checked(check, threads):
    after = f"c = cuda.device_array(640, np.int32)\ncount_up[20, 32](c)\nk[1, {threads}](c[32:], b)"
    body = "if len(a) > 64 and i < 64:\n    b[a[i]] = i"
    run = check(body, before=SCATTER, after=after, options={"blocks": 2})
    assert "no thread left" in run.unchecked and not run.clean


def test_a_sample_of_a_cooperative_launch_raises_no_false_alarm(check):
    body = "a[i] = i\ncuda.cg.this_grid().sync()\nb[a[(i + 8) % 64]] = i"
    check(body, "[8, 8]", options={"blocks": 2})


@pytest.mark.parametrize(
    ("body", "feature"),
    [
        ("x = a[a]", "indexing with an array"),
        ("x = cuda.libdevice.j0(1.0)", "libdevice.j0"),
        ("match t:\n    case 1:\n        pass", "Match"),
    ],
)
def test_what_is_not_modelled_is_named_with_its_line(check, body, feature):
    error = check(body, ending="unsupported").error
    assert error.startswith("program.py:6: ") and feature in error


def test_a_program_cannot_swallow_the_end_of_its_check(check):
    check("pass", after="try:\n    k.inspect_asm()\nexcept:\n    pass", ending="unsupported")


def test_a_program_cannot_hide_a_kernel_that_did_not_run(check):
    after = "try:\n    k[1, 1](a, 0)\nexcept Exception:\n    pass"
    assert check("b[i] = 1  # !does-not-compile", after=after).launches[1].error


def test_a_trace_is_freed_with_its_run(program):
    gc.disable()
    try:
        trace = weakref.ref(cpu.run("p.py", source=program("b[i] = a[i]")).trace)
        assert trace() is None
    finally:
        gc.enable()
