"""A finding's advice says only what the evidence shows, in whatever order the threads ran."""

import pytest

from casebook.checker import cpu

SHARED = "s = cuda.shared.array(32, int32)\n"
LOCAL = "s = cuda.local.array(4, int32)\n"
SHUFFLE = "b[i] = cuda.shfl_xor_sync({}, a[i], 16)"
LOCK = "while cuda.atomic.cas(b, 1, 0, 1): pass\n{}\nb[0] += 1\ncuda.atomic.exch(b, 1, 0)"
TILE = "s = cuda.shared.array((4, 4), int32)\n"


@pytest.fixture(
    params=[("none", "forward"), ("lanes", "reverse"), ("warps", "forward")], ids="-".join
)
def advice(request, program):
    """Of the one error that `program(...)` has."""
    interleave, warp_order = request.param

    def of(*args, **keywords):
        source = program(*args, **keywords)
        run = cpu.run("p.py", source=source, interleave=interleave, warp_order=warp_order)
        (error,) = run.errors
        return error.cause

    return of


@pytest.mark.parametrize(
    ("body", "launch", "size", "said"),
    [
        ("b[i] = 1", "[2, 32]", 50, "64 threads for 50 items"),
        ("if i <= 50:\n    b[i] = 1", "[2, 32]", 50, "need a guard"),
        ("b[cuda.grid(2)[1]] = 1", "[(1, 3), (1, 4)]", 10, "12 threads for 10 items"),
        (SHARED + "s[t] = 1", "[2, 64]", 64, "its block, which has 64 threads for 32 items"),
        ("cuda.shared.array(0, a.dtype)[t] = 1", "[1, 64, 0, 64]", 64, "brackets, which is 64"),
        ("b[i] = a[uint32(t - 1)]", "[1, 64]", 64, "below zero"),
        ("b[i] = a[uint64(t - 1)]", "[1, 64]", 64, "below zero"),
        ("b[i] = a[t - 100]", "[1, 8]", 64, "below zero"),
        ("b[i] = a[int(t / 0.0)]", "[1, 8]", 64, "a NaN or an infinity"),
        (TILE + "s[0, 5] = 1", "[1, 1]", 64, "another item of the same allocation"),
    ],
)
def test_an_index_that_shows_its_cause(advice, body, launch, size, said):
    assert said in advice(body, launch, size=size)


@pytest.mark.parametrize(
    ("body", "launch", "size"),
    [
        # A slot for each block, in an array that is too short: a guard would lose results.
        ("if t == 0:\n    b[cuda.blockIdx.x + 1] = 1", "[8, 32]", 6),
        (LOCAL + "for j in range(5):\n    s[j] = 1", "[1, 64]", 64),
        (LOCAL + "s[t] = 1", "[1, 64]", 64),
        (SHARED + "s[40] = 1", "[1, 1]", 64),
        ("b[i] = a[a[i] * 1000]", "[1, 64]", 64),
        # For one thread, by chance, the index is its own number.
        ("x = a[50]", "[1, 64]", 50),
        ("if t >= 50:\n    x = a[50]", "[1, 64]", 50),
    ],
)
def test_an_index_that_does_not_gets_no_advice(advice, body, launch, size):
    assert advice(body, launch, size=size) is None


@pytest.mark.parametrize(
    ("body", "launch", "said", "unsaid"),
    [
        ("b[0] += 1", "[1, 64]", "cuda.atomic", "sync"),
        ("b[0] = b[0] + a[i]", "[2, 32]", "cuda.atomic", "sync"),
        ("b[0] = i", "[1, 64]", "check the index", "sync"),
        ("b[i] = i\nx = b[i ^ 1]", "[1, 64]", "syncwarp", "atomic"),
        ("b[i] = i\nx = b[i ^ 32]", "[1, 64]", "put cuda.syncthreads()", "atomic"),
        # Most of these pairs are in one warp, but a barrier for the warp would not mend the rest.
        ("b[i] = i\nx = b[(i + 1) % 64]", "[1, 64]", "put cuda.syncthreads()", "syncwarp"),
        ("b[i] = i\nx = b[(i + 1) % 64]", "[2, 32]", "later launch", "put cuda.sync"),
        (LOCK.format(""), "[2, 2]", "threadfence() after the loop", "check the index"),
        (LOCK.format("cuda.threadfence()"), "[2, 2]", "before the atomic that releases", "sync"),
        ("if cuda.atomic.max(a, 0, i + 9) < i + 9: b[0] = i", "[1, 64]", "the index", "fence"),
        # One line, but no shared total.
        ("b[i] = b[(i + 1) % 64] + i", "[1, 64]", "put cuda.syncthreads()", "atomic"),
    ],
)
def test_a_race_gets_advice_that_would_mend_all_of_it(advice, body, launch, said, unsaid):
    given = advice(body, launch)
    assert said in given and unsaid not in given


@pytest.mark.parametrize(
    ("body", "after", "said"),
    [
        (SHARED + "b[i] = s[0]", "", "Shared memory"),
        (LOCAL + "b[i] = s[0]", "", "local array"),
        ("b[i] = a[i]", "k[1, 64](cuda.device_array(64, np.int32), b)", "device_array"),
    ],
)
def test_an_unwritten_read_is_not_told_to_hide_behind_zeros(advice, body, after, said):
    given = advice(body, after=after)
    assert said in given and "should have written" in given and "zero" not in given


@pytest.mark.parametrize(
    ("launch", "said"),
    [
        ("[0, 64]", "still give the caller its result"),
        ("[1, 2048]", "loop"),
        ("[(1, 70000), 1]", "along x"),
        ("[2**31, 1]", "Launch a fixed size"),
        ("[256, 4000]", "swapped"),
    ],
)
def test_a_refused_launch(advice, launch, said):
    assert said in advice("pass", launch)


@pytest.mark.parametrize(
    ("body", "launch", "said"),
    [
        (SHUFFLE.format("0xFFFFFFFF"), "[1, 33]", "Launch whole warps"),
        ("if t >= 16:\n    return\n" + SHUFFLE.format("0xFFFFFFFF"), "[1, 32]", "from returning"),
        ("if t < 16:\n    " + SHUFFLE.format("0xFFFF"), "[1, 32]", "name it in the mask"),
    ],
)
def test_an_absent_lane_is_advised_on_by_why_it_is_absent(advice, body, launch, said):
    assert said in advice(body, launch)


@pytest.mark.parametrize("body", ["a[2:4] = t", "np.maximum(b[t : t + 1], b[t : t + 1], a[2:3])"])
def test_a_whole_array_operation_names_the_programs_array(check, body):
    (found,) = check(f"b[t] = t\ncuda.syncthreads()\n{body}  # !race", "[1, 2]").findings
    assert found.message.startswith("a[2] is written by thread")


def test_a_race_names_both_threads_with_the_same_axes(check):
    body = "a[cuda.threadIdx.x + cuda.threadIdx.y] = cuda.threadIdx.y  # !race"
    (found,) = check(body, "[1, (2, 2)]").findings
    assert "thread (1, 0) of" in found.message and "thread (0, 1) of" in found.message
