import pytest

CASES = {
    "past the end": "x = a[i + 1]  # !out-of-bounds",
    "guarded": "if i + 1 < len(a):\n    b[i] = a[i + 1]",
    "one axis": "b[i] = a.reshape(8, 8)[0, t]  # !out-of-bounds",
    "a row, then an item": "b[i] = a.reshape(8, 8)[t][0]  # !out-of-bounds",
    "a row that is never used": "row = a.reshape(8, 8)[t]\nif t < 8:\n    b[i] = row[0]",
    "past a slice": "b[i] = a[:10][t]  # !out-of-bounds",
    "shared": "s = cuda.shared.array(32, int32)\ns[t] = 1  # !out-of-bounds",
    "local": "own = cuda.local.array(4, int32)\nown[t % 5] = 1  # !out-of-bounds",
    "an atomic": "cuda.atomic.add(b, t + 1, 1)  # !out-of-bounds",
    "a negative index wraps": "b[i] = a[t - 1]  # ?out-of-bounds",
    "a constant one is meant": "b[i] = a[-1] + a.reshape(8, 8)[t % 8, -2]",
    "too negative": "b[i] = a[t - 65]  # !out-of-bounds",
    "unsigned": "b[i] = a[uint64(t - 1)]  # !out-of-bounds",
}


@pytest.mark.parametrize("body", CASES.values(), ids=CASES)
def test_bounds(check, body):
    check(body)


def test_dynamic_shared_memory_is_as_large_as_the_launch_says(check):
    body = "s = cuda.shared.array(0, float64)\ns[t] = 1"
    check(body, "[1, 64, 0, 512]")
    check(body + "  # !out-of-bounds", "[1, 64, 0, 256]")


def test_a_finding_describes_the_first_and_counts_the_rest(check):
    (found,) = check("b[i] = 1  # !out-of-bounds", "[2, 40]").findings
    assert (found.array, found.index, found.shape, found.count) == ("b", (64,), (64,), 16)
    assert (found.kernel, found.block, found.thread) == ("k", (1, 0, 0), (24, 0, 0))


def test_a_stray_write_lands_in_the_slack_and_then_in_the_next_array(check):
    check("a[127] = 7  # !out-of-bounds", "[1, 1]", after="assert not b.copy_to_host().any()")
    check("a[128] = 7  # !out-of-bounds", "[1, 1]", after="assert b[0] == 7")


@pytest.mark.parametrize("change", ["a[0] = 7", "cuda.atomic.add(a, 0, 6)", "b[uint64(-128)] = 7"])
def test_an_item_that_was_read_many_times_shows_a_later_change(check, change):
    stray = "  # !out-of-bounds" * change.startswith("b")
    body = f"for n in range(5):\n    if n == 4:\n        {change}{stray}\n    b[n] = a[0]"
    check(body, "[1, 1]", after="assert list(b[3:5].copy_to_host()) == [1, 7]")


def test_a_generator_without_a_state_is_blamed_on_its_caller(check):
    before = "from numba.cuda import random\nstates = random.create_xoroshiro128p_states(9, seed=1)"
    check("b[i] = random.xoroshiro128p_uniform_float32(states, i)  # !out-of-bounds", before=before)


@pytest.mark.parametrize(
    ("access", "said"),
    [
        ("x = table[cell][1]", "read of table[cell][1], but this global array has 1 item"),
        ("table[cell][1] = 0", "write of table[cell][1], but this global array has 1 item"),
        ("x = a[:2][2]", "read of a[:2][2], but this global array has 2 items"),
    ],
)
def test_a_row_is_named_as_the_source_spells_it(check, access, said):
    run = check(f"table, cell = a.reshape(64, 1), t\n{access}  # !out-of-bounds", "[1, 1]")
    assert run.findings[0].message == said
