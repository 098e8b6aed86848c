"""What the grader says, and that it always ends."""

import re

import pytest

from casebook.book.case import case_names, load_case
from casebook.checker import cpu
from casebook.lab import Lab, grading, in_page, limits
from casebook.lab.description import load_description
from casebook.lab.notebook import notebook

from .edits import edited, fix_of


@pytest.mark.parametrize("name", case_names())
def test_the_starter_and_the_near_miss_fail_by_their_own_fault(name):
    fix = fix_of(name)
    for attempt in (fix.starter, fix.patched(fix.near_miss)):
        verdict = grading.grade(fix, attempt, trace=True)
        assert verdict.passed is False and verdict.run.ending == "finished"
        assert verdict.run.trace.accesses or all(launch.error for launch in verdict.run.launches)
        assert not re.search(r"--[a-z]", " ".join(one.message for one in verdict.run.findings))


@pytest.mark.parametrize("name", case_names())
def test_the_task_states_all_that_is_demanded(name):
    lab = load_description(name)
    text = notebook(load_case(name), lab)
    assert all(demand.sentence in text for demand in lab.fix.demands) and lab.fix.by_kernels in text


MAIN = "    out = np.zeros(size)\n"
ENDLESS = {
    "on the host": (MAIN, "    while True:\n        pass\n", "line 13: this loop on the host"),
    "that catches everything": (
        MAIN,
        "    while True:\n        try:\n            pass\n        except:\n            pass\n",
        "line 13: this loop on the host",
    ),
    "in a comprehension": (MAIN, "    any(x for x in iter(int, 1))\n", "this loop on the host"),
    "outside main": ("@cuda.jit\n", "while 1: pass\n", "line 5: this loop on the host"),
    "of launches": ("    scatter_add[", "    while True:\n     scatter_add[", "200 launches"),
    "in a kernel": ("    if i <", "    while i <", "line 8: thread 0 of block 0"),
}


@pytest.mark.parametrize("loop", ENDLESS)
def test_an_endless_loop_ends_with_a_verdict_that_names_no_flag(loop, monkeypatch):
    monkeypatch.setattr(limits, "MOST_TURNS", 10_000)
    monkeypatch.setattr(limits, "MOST_STEPS", 100_000)
    old, new, said = ENDLESS[loop]
    source = edited(fix_of("colliding_adds").starter, old, new)
    verdict = grading.grade(fix_of("colliding_adds"), source)
    assert verdict.passed is False and said in verdict.message
    errors = (
        verdict.run.error,
        Lab("colliding_adds", "cpu").run_cell("", source).error,
        in_page.run("colliding_adds", source)["stopped"]["error"],
    )
    assert all(error and "--" not in error for error in errors)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (MAIN, "    import time\n    while True:\n        time.sleep(0.01)\n", "loop on the host"),
        ("-(-len(cells) // 32), 32", "10**5, 128", "scatter_add was still running"),
    ],
)
def test_slow_work_ends_at_a_deadline(old, new, said, monkeypatch):
    monkeypatch.setattr(limits, "MOST_SECONDS", 0.05)
    fix = fix_of("colliding_adds")
    assert said in grading.grade(fix, edited(fix.starter, old, new)).message


def test_a_right_answer_with_a_missing_barrier_says_why_it_fails():
    fix = fix_of("shared_buffer_oob")
    message = grading.grade(fix, fix.patched(fix.near_miss)).message
    assert "the answer is right, but only by luck" in message and "race" in message


def test_what_a_program_prints_is_not_repeated_for_every_trial(capsys):
    grading.grade(fix_of("shared_buffer_oob"), "def main(weights):\n    print('here')")
    assert not capsys.readouterr().out


def test_running_a_starter_tries_the_orders_that_grading_does():
    starter = fix_of("float_atomics").starter
    assert Lab("float_atomics", "cpu").run_cell("", starter).found("order-dependent")
    assert "order-dependent" in str(in_page.run("float_atomics", starter))


def test_an_answer_that_allocates_too_much_is_not_told_to_change_the_input():
    run = cpu.run("answer.py", source="from numba import cuda\ncuda.device_array(2**57, 'u1')")
    said = limits.for_a_lab(run).error
    assert "allocates more memory than it may" in said and "smaller input" not in said
