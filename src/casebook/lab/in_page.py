"""A lab on its page in the book: the calls that its forms make, inside the page's worker."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from casebook.book.bench import Bench
from casebook.book.magic import CELL
from casebook.book.runner.worker import BadRequest, Reply, described, progress
from casebook.checker import cpu
from casebook.lab import answers, cpp, grading, limits, reproducing
from casebook.lab.description import load_description
from casebook.lab.verdict import Verdict


def reproduce(lab: str, fields: Mapping[str, str]) -> Reply:
    bench, opening, chosen = Bench(lab, "cpu"), load_description(lab).reproduce, _values(fields)
    try:
        ran = reproducing.run(bench, opening, chosen.pop("variant"), chosen, trace=True)
    except ValueError as error:
        raise BadRequest(f"{error}.") from None
    return {**described(ran), "note": reproducing.outcome(ran)}


def predict(lab: str, fields: Mapping[str, str]) -> Reply:
    bench, exercise = Bench(lab, "cpu"), load_description(lab).predict
    return judged(answers.judge_prediction(bench, exercise, _values(fields)["answer"]))


def run(lab: str, source: str) -> Reply:
    if cpp.is_cpp(source):
        raise BadRequest(grading.NO_CPP_IN_THE_PAGE)
    options = {"orders": load_description(lab).fix.orders, **limits.options()}
    return described(limits.for_a_lab(cpu.run(CELL, source=source, **options)))


def fix(lab: str, source: str) -> Reply:
    exercise = load_description(lab).fix
    return judged(grading.grade(exercise, source, trace=True, progress=show_stage))


def expose(lab: str, fields: Mapping[str, str]) -> Reply:
    bench, exercise = Bench(lab, "cpu"), load_description(lab).expose
    return judged(answers.judge_input(bench, exercise, _values(fields)))


def _values(fields: Mapping[str, str]) -> dict[str, Any]:
    """Each field holds a Python expression, as it would in the notebook."""
    values = {}
    for name, text in fields.items():
        try:
            values[name] = eval(text.strip(), {"math": math, "np": np})
        except NameError as error:
            raise BadRequest(
                f"“{name}” uses the word {error.name}, which has no value here. Write a number "
                "in digits, and put any text in quotes."
            ) from None
        except Exception as error:
            reason = error.msg if isinstance(error, SyntaxError) else error
            raise BadRequest(f"Python cannot read “{name}”: {reason}.") from None
    return values


def show_stage(stage: str) -> None:
    progress(f"Grading: {stage}")


def judged(verdict: Verdict) -> Reply:
    reply = described(verdict.run) if verdict.run else {}
    role = {True: "right", False: "fault", None: "unchecked"}[verdict.passed]
    return {**reply, "role": role, "status": repr(verdict), "passed": verdict.passed}
