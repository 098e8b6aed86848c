"""Races that hide behind a lock, a vote or a wait that is too short, and code that looks alike."""

import textwrap
from pathlib import Path

import pytest

from casebook.checker import cpu

FENCE = "cuda.threadfence()"
ORDERS = [{}, {"interleave": "none"}, {"interleave": "warps"}, {"order": 1}, {"order": 2}]
every_order = pytest.mark.parametrize("options", ORDERS, ids=str)


@every_order
@pytest.mark.parametrize(
    "program", sorted(Path(__file__).parent.glob("hidden_races/*.py")), ids=lambda p: p.stem
)
def test_a_hidden_race_is_found_and_its_twin_is_clean(program, options):
    run = cpu.run(program, trace=False, **options)
    if program.stem.endswith("_ok"):
        assert run.clean, (run.error, run.findings)
    else:
        (error,) = run.errors
        lines = program.read_text().splitlines()
        assert error.kind == "race" and any("FAULT" in lines[at - 1] for at in error.lines)


def after_counting(wait, mark=""):
    """Four threads each store an item and count themselves in. After `wait`, they read all four."""
    return f"""
        a[i] = i  {mark}
        {FENCE}
        cuda.atomic.add(b, 0, 1)
        {wait}
        {FENCE}
        for n in range(4):
            b[8 + i] += a[n]  {mark}
    """


COUNT = "cuda.atomic.add(b, 0, 0)"
WAITS = [
    f"while {COUNT} < N: pass",
    f"while {COUNT} + 1 <= cuda.gridDim.x - 4 + N: pass",
    f"while float32({COUNT}) / N < 1: pass",
    f"count = {COUNT}\n        while count < N: count = {COUNT}",
    f"while not cuda.syncthreads_and(int32({COUNT} >= N)): pass",
    f"while not b[16 + i]: b[16 + i] = {COUNT} >= N",
    f"while cuda.popc((1 << {COUNT}) - 1) < N: pass",
    "while cuda.atomic.max(b, 0, 0) < N: pass",
    f"while {COUNT} < a[60] * N: pass",
    f"while {COUNT} < cuda.atomic.add(a, 60, 0) * N: pass",
    f"while (count := {COUNT}) != N and count != 4: pass",
    f"while (count := {COUNT}) < N: pass\n        print(count)",
    f"count = {COUNT}\n        while count < N: count = {COUNT}\n        print(count)",
    f"while not ((count := {COUNT}) > 0 and count >= a[60 + i] * N): pass",
]


@every_order
@pytest.mark.parametrize("wait", WAITS)
def test_a_wait_for_every_writer_is_clean_and_for_one_fewer_is_not(check, wait, options):
    check(after_counting(wait.replace("N", "4")), "[4, 1]", options=options)
    check(after_counting(wait.replace("N", "3"), "# !race"), "[4, 1]", options=options)


def test_a_wait_that_is_too_short_is_told_so(check):
    (error,) = check(after_counting(f"while {COUNT} < 3: pass", "# !race"), "[4, 1]").errors
    assert "atomic on line 10 also passes on an earlier value" in error.cause


@pytest.mark.parametrize(("waits_for", "mark"), [(100, ""), (2, "# !race")])
@pytest.mark.parametrize("slack", ["0", "i % 2"])
def test_a_wait_that_is_far_too_short_for_an_early_writer(check, waits_for, slack, mark):
    body = f"""
        if i == 5: a[0] = 9  {mark}
        {FENCE}
        cuda.atomic.add(b, 0, 1)
        while {COUNT} < {waits_for} - {slack}: pass
        {FENCE}
        x = a[0]  {mark}
    """
    check(body, "[100, 1]")


@pytest.mark.parametrize(("left", "mark"), [(0, ""), (1, "# !race")])
def test_a_count_that_is_set_and_then_falls(check, left, mark):
    body = f"""
        if i == 0: cuda.atomic.exch(b, 0, 4)
        cuda.syncthreads()
        a[i] = i  {mark}
        {FENCE}
        cuda.atomic.sub(b, 0, 1)
        while {COUNT} > {left}: pass
        {FENCE}
        x = a[3 - i]  {mark}
    """
    check(body, "[1, 4]")


def bounded(wait, mark=""):
    return f"""
if i == 0:
    a[0] = 9  {mark}
    {FENCE}
    cuda.atomic.exch(b, 0, 1)
    cuda.atomic.exch(b, 2, 1)
if i == 3:
{textwrap.indent(wait, "    ")}
    {FENCE}
    b[1] = a[0]  {mark}
"""


SPIN = f"for n in range(9999):\n    if {COUNT}: break"
WHILE = f"n = 0\nwhile not {COUNT} and n < 9999: n += 1"
GIVES_UP = [
    SPIN,
    WHILE,
    f"n = 0\nwhile ({COUNT} == 0) & (n < 9999): n += 1",
    f"{SPIN}\nelse: print(-1)",
]
HOLDS_ON = [
    f"{SPIN}\nelse: return",
    f"{WHILE}\nif n == 9999: return",
    f"{SPIN}\nwhile not {COUNT}: pass",
    f"ok = False\nfor n in range(9999):\n    if {COUNT}:\n        ok = True\n        break\n"
    "if not ok: return",
    f"ok = False\nwhile not ok:\n    for n in range(3):\n        if {COUNT}:\n"
    "            ok = True\n            break",
    f"n = 0\nwhile not {COUNT} or n < 3: n += 1",
    f"n = 0\nwhile ({COUNT} == 0) | (n < 3): n += 1",
    f"n = 0\nwhile n < 2:\n    if {COUNT}: n += 1",
    f"n = 0\nwhile n < 2: n += {COUNT}",
    f"for n in range(3):\n    while not {COUNT}: pass",
    f"while not ({COUNT} | cuda.atomic.add(b, 2, 0)): pass",
    f"while ({COUNT} == 0) & (cuda.atomic.add(b, 2, 0) == 0): pass",
]


@every_order
@pytest.mark.parametrize("wait", HOLDS_ON)
def test_a_wait_that_never_reads_too_soon(check, wait, options):
    check(bounded(wait), "[4, 1]", options=options)


@pytest.mark.parametrize("wait", GIVES_UP)
def test_a_wait_that_gives_up_and_reads_anyway(check, wait):
    (found,) = check(bounded(wait, "# ?race"), "[4, 1]").findings
    assert "may time out" in found.message and found.line == max(found.lines)


@every_order
@pytest.mark.parametrize(("sent", "mark"), [("x", ""), ("t", "# !race")])
def test_a_read_that_a_shuffle_orders_may_be_handed_off_by_another_lane(check, sent, mark, options):
    body = f"""
        if i < 32:
            x = a[t]  {mark}
            b[8 + t] = cuda.shfl_xor_sync(-1, {sent}, 1)
            if t == 0:
                {FENCE}
                cuda.atomic.exch(b, 0, 1)
        else:
            while not {COUNT}: pass
            a[t] = 5  {mark}
    """
    check(body, "[2, 32]", options=options)


@pytest.mark.parametrize("first", [0, 1])
def test_an_error_keeps_the_lines_of_a_warning_on_its_line(check, first):
    body = f"""
        for n in range(2):
            if n == {first} and t == 1: a[n] = 5  # !race
            if n != {first} and t == 2: x = a[n]  # !race
            if t == 0: a[n] = 5  # !race
            cuda.syncthreads()
    """
    assert len(check(body).findings) == 1


def flagged(test, mark=""):
    return f"""
        if i == 0:
            a[0] = 9  {mark}
            {FENCE}
            cuda.atomic.exch(b, 0, 1)
        if i == 3 and {test}:
            {FENCE}
            b[1] = a[0]  {mark}
    """


@every_order
def test_a_test_that_always_passes_hands_nothing_off(check, options):
    check(flagged(f"{COUNT} > 0"), "[4, 1]", options=options)
    check(flagged(f"{COUNT} >= 0", "# !race"), "[4, 1]", options=options)


SOUND = {
    "a wait for just the part that is read": f"""
        if i == 0:
            for n in range(8):
                a[n] = n
                {FENCE}
                cuda.atomic.add(b, 0, 1)
        else:
            for n in range(8):
                while {COUNT} <= n: pass
                {FENCE}
                b[i] += a[n]
    """,
    "a count that says how much to read": f"""
        if i == 0:
            for n in range(8):
                a[n] = n
                {FENCE}
                cuda.atomic.add(b, 0, 1)
        elif (count := {COUNT}) > 0:
            {FENCE}
            b[i] = a[count - 1]
    """,
    "a count down": f"""
        b[8 + i] = i
        {FENCE}
        cuda.atomic.sub(a, 0, 1)
        while cuda.atomic.add(a, 0, 0) > -3: pass
        {FENCE}
        b[16 + i] = b[8 + (i + 1) % 4]
    """,
    "a semaphore": f"""
        for n in range(4 * (i < 2)):
            if i == 0:
                a[n] = n
                {FENCE}
                cuda.atomic.add(b, 0, 1)
            else:
                while {COUNT} <= 0: pass
                cuda.atomic.sub(b, 0, 1)
                {FENCE}
                b[1] += a[n]
    """,
    "a lock that is looked at before it is tried": f"""
        while {COUNT} or cuda.atomic.cas(b, 0, 0, 1): pass
        {FENCE}
        a[0] += 1
        {FENCE}
        cuda.atomic.exch(b, 0, 0)
    """,
    "a ticket lock": f"""
        ticket = cuda.atomic.add(b, 1, 1)
        while {COUNT} != ticket: pass
        {FENCE}
        a[0] += 1
        {FENCE}
        cuda.atomic.add(b, 0, 1)
    """,
    "a barrier that is used again and again": f"""
        for n in range(6):
            a[4 * (n % 2) + i] = a[4 * (1 - n % 2) + (i + 1) % 4] + 1
            {FENCE}
            if cuda.atomic.add(b, 1, 1) == 3:
                cuda.atomic.exch(b, 1, 0)
                {FENCE}
                cuda.atomic.exch(b, 0, 1 - n % 2)
            while {COUNT} == n % 2: pass
            {FENCE}
    """,
    "the last to count resets the counter, with no fence": """
        if cuda.atomic.add(b, 0, 1) == 3:
            b[0] = 0
    """,
}


@every_order
@pytest.mark.parametrize("name", SOUND)
def test_sound_hand_offs(check, name, options):
    check(SOUND[name], "[4, 1]", options=options)


def test_a_flag_may_be_raised_through_one_argument_and_awaited_through_another(program):
    body = f"""
        if i == 0:
            a[9] = 1
            {FENCE}
            cuda.atomic.exch(a, 0, 7)
        else:
            while {COUNT} != 7: pass
            {FENCE}
            x = a[9]
    """
    source = program(body, "[2, 1]").replace("[2, 1](a, b)", "[2, 1](a, a)")
    assert cpu.run("program.py", source=source).clean


@every_order
def test_every_line_of_a_race_is_named(check, options):
    reads = "".join(f"if i == {n}: x = a[0]  # !race\ncuda.activemask()\n" for n in range(1, 13))
    writes = "if i == 20: a[0] = 2  # !race\ncuda.activemask()\nif i == 20: a[0] = 3  # !race\n"
    check(reads + writes + "cuda.activemask()\nif i == 21: x = a[0]  # !race", options=options)


def test_a_finding_does_not_list_every_line_that_others_have_named(check):
    run = check("".join(f"b[0] += {n}  # !race\n" for n in range(60)), "[1, 4]")
    assert sum(len(found.lines) for found in run.findings) < 60 * 12


LAST_RESETS = f"""
    x = a[0]  {{0}}
    {FENCE}
    if {{1}} and cuda.atomic.add(b, 0, 1) == {{2}}:
        {FENCE}
        a[0] = 5  {{0}}
"""


def test_a_log_that_is_needed_and_cannot_be_kept_means_not_checked(check, monkeypatch):
    monkeypatch.setattr("casebook.checker.checks.races.log.MOST_ACCESSES", 100)
    run = check(LAST_RESETS.format("", True, 255), "[4, 64]", ending="limit")
    assert run.error.startswith("program.py:11: ") and "keeps only 100" in run.error


def test_a_log_that_is_not_needed_may_be_dropped(check, monkeypatch):
    monkeypatch.setattr("casebook.checker.checks.races.log.MOST_ACCESSES", 100)
    body = "x = a[0]  # !race\ncuda.syncthreads()\nif i == 255: a[0] = 5  # !race"
    check(body, "[4, 64]")
    check(body.replace("  # !race", ""), "[1, 256]")


def test_one_reader_among_thousands_that_is_not_counted(check):
    check(LAST_RESETS.format("", True, 20479), "[80, 256]")
    check(LAST_RESETS.format("# !race", "i != 7777", 20478), "[80, 256]")


@pytest.mark.parametrize(("late", "mark"), [(-1, ""), (300, "# !race")])
def test_a_total_of_many_atomics_read_by_many(check, late, mark):
    body = f"""
        if i != {late}: cuda.atomic.add(a, 0, 1)
        {FENCE}
        if i == {late}: cuda.atomic.add(a, 0, 1)  {mark}
        cuda.syncthreads()
        if t == 0:
            cuda.atomic.add(b, 0, 1)
            while {COUNT} < 4: pass
            {FENCE}
        cuda.syncthreads()
        x = a[0]  {mark}
    """
    check(body, "[4, 256]")


def test_too_many_hand_offs_mean_not_checked(check, monkeypatch):
    monkeypatch.setattr("casebook.checker.checks.races.arrays.MOST_ROWS", 200)
    run = check(LAST_RESETS.format("", True, 255), "[4, 64]", ending="limit")
    assert "about 50 fences and hand-offs" in run.error


def test_atomics_of_two_sizes_get_a_warning(check):
    body = "if t: cuda.atomic.add(a, 1, 1)  # ?race\n"
    check(body + "else: cuda.atomic.add(a.view(np.int64), 0, 1)  # ?race")


def test_advice_on_blocks_names_two_threads_in_different_blocks(check):
    (error,) = check("if i < 63: a[i] = a[i + 1] + i  # !race", "[2, 32]").errors
    assert "between thread 31 of block 0 and thread 0 of block 1" in error.cause


@pytest.mark.parametrize(
    "loop",
    [
        "for n in range(b[9] + 3): b[20 + i] = cuda.atomic.add(b, 0, 1)",
        "for n in range(40):\n    if cuda.atomic.cas(b, (i + n) % 40, 0, 1) == 0: break",
    ],
)
def test_a_loop_that_counts_or_searches_is_not_said_to_wait(check, loop):
    (error,) = check(f"{loop}\na[0] = i  # !race", "[1, 32]").errors
    assert "waits" not in error.cause


@pytest.mark.parametrize(
    ("between", "said"),
    [
        ("", "src[0] is read by thread 0 of block 0 on line 7 and written as dst[1] by thread 1"),
        ("cuda.activemask()", "dst[1] is read through src by thread 0 of block 0 on line 7"),
    ],
)
def test_each_access_is_named_by_its_own_view(check, between, said):
    body = f"src, dst = a[1:], a\nx = src[i]  # !race\n{between}\ndst[i] = x + i  # !race"
    assert said in check(body, "[1, 8]").errors[0].message


def test_races_with_a_barrier_between_them_have_different_causes(check):
    body = """
        for n in range(2):
            if n == 0 and t == 1: x = a[0]  # !race
            if t == 0: a[0] = n  # !race
            if n == {} and t == 2: a[0] = 7  # !race
            cuda.syncthreads()
    """
    assert [found.group for found in check(body.format(0)).findings] == [1, 1]
    assert [found.group for found in check(body.format(1)).findings] == [0, 0]
