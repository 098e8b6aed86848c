"""The calls that a lab notebook makes."""

import dataclasses
import html

import numpy as np
import pytest

from casebook.book.bench import Bench
from casebook.book.case import case_names, load_case
from casebook.book.runner.worker import BadRequest
from casebook.checker import cpu
from casebook.lab import Lab, answers, in_page
from casebook.lab.description import load_description

every_lab = pytest.mark.parametrize("name", case_names())


@pytest.fixture
def lab():
    return Lab("colliding_adds", "cpu")


@pytest.fixture
def solution():
    fix = load_description("colliding_adds").fix
    return fix.patched(fix.solution)


@every_lab
def test_the_answers_pass_and_blanks_do_not(name):
    lab, description = Lab(name, "cpu"), load_description(name)
    assert lab.predict(None).passed is None
    assert lab.predict(description.predict.answer).passed is True
    assert lab.predict(description.predict.answer + 1).passed is False
    assert lab.expose(**dict.fromkeys(description.expose.answer)).passed is None
    assert lab.expose(**description.expose.answer).passed is True


@pytest.mark.parametrize("name", [n for n in case_names() if load_description(n).expose.extreme])
def test_an_answer_is_the_smallest_or_largest_where_that_is_asked(name):
    expose = load_description(name).expose
    bench, ((parameter, answer),) = Bench(name, "cpu"), expose.answer.items()
    allowed = expose.allowed[parameter][:: 1 if expose.extreme == "smallest" else -1]
    beyond, within = allowed[: allowed.index(answer)], allowed[allowed.index(answer) + 1 :]

    def shows(value):
        run = bench.check(trace=False, **expose.given, **{parameter: value})
        return (expose.shows or bench.case.shows_fault)(run)

    for value in {beyond[-1], *beyond[:: len(beyond) // 8 + 1]}:
        assert not shows(value), value
    verdict = answers.judge_input(bench, expose, {parameter: next(filter(shows, within))})
    assert verdict.passed is False and expose.extreme in verdict.message


@every_lab
def test_a_guess_out_of_range_is_not_told_the_answer(name):
    lab, expose = Lab(name, "cpu"), load_description(name).expose
    for parameter, allowed in expose.allowed.items():
        verdict = lab.expose(**{**expose.answer, parameter: 10**9})
        assert verdict.passed is False
        if isinstance(allowed, range) and len(allowed) > 3:  # a shorter range is listed in full
            told = verdict.message.replace(",", "").rstrip(".").split()
            assert str(expose.answer[parameter]) not in told


@every_lab
def test_what_the_page_already_shows_does_not_pass_expose(name):
    description = load_description(name)
    shown, asked = description.reproduce.parameters, description.expose.answer
    assert not Lab(name, "cpu").expose(**{each: shown.get(each) for each in asked}).passed


@pytest.mark.slow
@every_lab
def test_an_input_of_the_wrong_kind_is_told_what_it_must_be(name):
    lab, description = Lab(name, "cpu"), load_description(name)
    for parameter in description.expose.answer:
        for odd in ("report", False, [], [[1], 2], {}, 1j, 10**400):
            verdict = lab.expose(**{**description.expose.answer, parameter: odd})
            assert verdict.passed is False and verdict.message.startswith(f"“{parameter}” must be")
    first = {"variant": "shipped", **description.reproduce.parameters}
    for parameter in first:
        for odd in ("fixed", "'x'", "6.5", "[1, 2]", "-1"):
            fields = {**{each: repr(value) for each, value in first.items()}, parameter: odd}
            try:
                said = in_page.reproduce(name, fields)["status"]
            except BadRequest as error:
                said = str(error)
            assert "Error" not in said and "not defined" not in said, (parameter, odd)


@pytest.mark.parametrize(
    ("name", "chosen", "said"),
    [
        ("wrong_slot_cleared", {"points": 6.5, "derivative": 2, "leftover": 1}, "must be a list"),
        ("float_atomics", {"gradients": [1.0, -1.0, 4e-8]}, "positive numbers"),
        ("colliding_adds", {"matrix": ([1, 2], [0, 0], [0, 3])}, "row boundaries"),
        (
            "barrier_in_a_branch",
            {"tiles": 1},
            "no output is wrong, and the checker found a fault (divergent-barrier",
        ),
        ("partial_warp_shuffle", {"dimensions": 64}, "found no fault. We need a shuffle that"),
    ],
)
def test_a_refused_input_is_told_what_was_missing(name, chosen, said):
    assert said in Lab(name, "cpu").expose(**chosen).message


def test_a_lab_does_not_quote_the_comment_that_marks_the_fault(lab):
    shown = lab.reproduce(matrix="far apart")._repr_html_() + str(
        in_page.expose("colliding_adds", {"matrix": "[1, 2], [0, 0], [0, 2]"})
    )
    assert shown.count("race") >= 2 and "FAULT" not in shown


def test_false_is_not_a_prediction_of_0():
    lab = Lab("half_precision_area", "cpu")
    assert lab.predict(0).passed and not any(lab.predict(no).passed for no in (False, np.False_))


def test_a_main_that_is_written_in_another_way_is_graded(lab, solution):
    lab.run_cell(
        "", solution.replace("def main(", "def work(").replace("\nif __", "main = work\nif __")
    )
    assert lab.grade().passed


@every_lab
def test_the_starter_runs_and_shows_no_advice(name):
    lab, fix = Lab(name, "cpu"), load_description(name).fix
    run = lab.run_cell("", fix.starter)
    assert run.ending == "finished"
    verdict = lab.grade()
    page = html.unescape(run._repr_html_() + verdict._repr_html_())
    findings = cpu.run("cell", source=fix.starter).findings + verdict.run.findings
    assert not [found.cause for found in findings if found.cause and found.cause in page]


def test_numpys_numbers_are_numbers():
    lab = Lab("shared_buffer_oob", "cpu")
    assert repr(lab.predict(np.int64(6))) == "Passed. Yes: 6."
    assert lab.predict(np.array(6.0)).passed and lab.expose(n=np.int64(33)).passed


def test_wrong_and_invalid_answers_fail():
    lab = Lab("shared_buffer_oob", "cpu")
    attempts = [lab.predict(guess) for guess in ("six", [6, 6], [[6], 6], float("nan"), 10**400)]
    attempts += [lab.expose(n=guess) for guess in (32, 33.5, "33", True, [33], np.ones(2))]
    attempts += [lab.expose(m=1), Lab("colliding_adds", "cpu").expose(matrix="nonsense")]
    assert all(verdict.passed is False for verdict in attempts)


@pytest.mark.parametrize(
    ("cell", "said"),
    [
        ("def main(cells, values, size):\n    return {}", "must return"),
        ("def main(cells, values, size):\n    return size", "must return"),
        ("def main(cells, values, size:", "SyntaxError"),
        ("x = 1", "defines main(cells, values, size)"),
    ],
)
def test_a_cell_that_is_no_answer_is_told_why(lab, cell, said):
    assert lab.grade().passed is None
    lab.run_cell("", cell)
    verdict = lab.grade()
    assert verdict.passed is False and said in verdict.message


@pytest.mark.parametrize("scratch", ["print(1 + 1)", "def main():\n    pass", "1 +"])
def test_a_scratch_cell_is_not_graded(lab, solution, scratch):
    lab.run_cell("", solution)
    lab.run_cell("", scratch)
    verdict = lab.grade()
    assert verdict.passed and "Your last cell does not define" in verdict.message


def test_the_latest_attempt_is_graded(lab, solution):
    lab.run_cell("", solution)
    lab.run_cell("", load_description("colliding_adds").fix.starter)
    assert lab.grade().passed is False


def test_a_cell_saved_on_windows_is_graded_alike(lab, solution):
    lab.run_cell("", solution.replace("\n", "\r\n"))
    assert lab.grade().passed


def changed_case(monkeypatch, name, **changes):
    case = dataclasses.replace(load_case(name), **changes)
    monkeypatch.setattr("casebook.book.bench.load_case", lambda name: case)
    return Lab(name, "cpu")


def test_every_fix_must_hold(monkeypatch):
    lab = changed_case(monkeypatch, "shared_buffer_oob", fixes=("mended", "merged"))
    assert "fixed code fails" in lab.expose(n=33).message
    with pytest.raises(AssertionError, match="merged is not right"):
        lab.reproduce()


def test_a_fault_may_be_a_wrong_number_with_no_finding(monkeypatch):
    bench = changed_case(monkeypatch, "empty_bit_range", kinds=())._bench
    expose = dataclasses.replace(load_description("empty_bit_range").expose, shows=None)
    verdict = answers.judge_input(bench, expose, expose.answer)
    assert verdict.passed and not verdict.run.findings
    assert not answers.judge_input(bench, expose, {**expose.answer, "n": 2}).passed
