"""The table of who saw what says no more than the runs do."""

from dataclasses import replace

import numpy as np
import pytest
from bs4 import BeautifulSoup

from casebook.book.bench import Bench
from casebook.book.draw.evidence import who_saw
from casebook.model.run import Finding, Launch, Run, SanitizerPass, Where

LAUNCH = Launch("k", (1, 1, 1), (1, 1, 1))
CHECKED = Run("made_up.py", Where("cpu"), launches=(LAUNCH,))
RIGHT = {"got": np.ones(2), "expected": np.ones(2)}


def rows(shown):
    table = BeautifulSoup(shown.body, "html.parser").select("tbody tr")
    return [[cell.text.strip() for cell in row.select("td")] for row in table]


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({}, "no error, and the right answer"),
        ({"outputs": {**RIGHT, "got": np.zeros(2)}}, "no error, but 2 wrong results"),
        ({"outputs": {**RIGHT, "wrong": np.array(7)}}, "no error, but 7 wrong results"),
        (
            {"outputs": {**RIGHT, "wrong": np.array(1), "tried": np.array(1)}},
            "no error, but a wrong answer",
        ),
        ({"outputs": {**RIGHT, "answers": np.array(3)}}, "no error, but 3 different answers"),
        ({"ending": "crashed", "error": "CUDA_ERROR_ILLEGAL_ADDRESS"}, "stops: illegal address"),
        ({"ending": "limit", "error": "out of time"}, "stops with an error"),
    ],
)
def test_a_plain_run(changes, said):
    run = replace(CHECKED, where=Where("gpu", "made up"), **{"outputs": RIGHT, **changes})
    assert rows(who_saw(CHECKED, run, None))[1][1] == said


@pytest.mark.parametrize(
    ("attempt", "said"),
    [
        (("ran",), "nothing found"),
        (("ran", "cut"), "no verdict"),
        (("could not run",), "no verdict"),
    ],
)
def test_only_a_whole_pass_found_nothing(attempt, said):
    passes = (SanitizerPass("memcheck", *attempt),)
    run = replace(CHECKED, where=Where("gpu", "made up"), outputs=RIGHT, sanitizer=passes)
    assert rows(who_saw(CHECKED, run, None))[2] == ["The GPU, under memcheck", said]


def test_a_tool_finds_nothing_more_than_a_refused_launch():
    refused = Finding("invalid-launch", "error", "p.py", 1, (1,), "refused", "driver")
    run = replace(CHECKED, where=Where("gpu", "made up"), outputs=RIGHT, findings=(refused,))
    shown = who_saw(CHECKED, replace(run, sanitizer=(SanitizerPass("memcheck", "ran"),)), None)
    assert rows(shown)[2][1] == "nothing more found" and "reports nothing more" in shown.body


def test_sums_that_differ_in_their_last_digits_are_not_called_the_same(current):
    bench = Bench("float_atomics", "cpu")
    run, in_cpp = current(bench.hardware("report")), current(bench.cpp("report"))
    outputs = {name: run.outputs[name].astype(float).ravel() for name in ("got", "expected")}
    same = replace(in_cpp, outputs=outputs)
    close = replace(same, outputs={**outputs, "got": outputs["got"] * (1 + 1e-6)})
    assert "are those of the numba.cuda run" in who_saw(CHECKED, run, (CHECKED, same)).body
    assert "last digits differ" in who_saw(CHECKED, run, (CHECKED, close)).body
