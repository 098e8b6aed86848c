"""The labs and mysteries that come with the book, by name."""

import importlib
import importlib.util
from collections.abc import Mapping
from functools import cache, partial
from typing import Any

from casebook.book.bench import Bench
from casebook.book.case import case_names, load_case
from casebook.lab import answers, grading, notebook
from casebook.lab.assignment import FIX, Assignment, Help
from casebook.lab.description import load_description
from casebook.lab.verdict import Verdict

_MYSTERIES = "casebook.mysteries"  # which builds on this package, and so is found by name


def names() -> list[str]:
    return [*case_names(), *_mysteries()]


@cache
def load(name: str) -> Assignment:
    if name in case_names():
        return _of_case(name)
    if name not in _mysteries():
        raise LookupError(f"there is no lab {name!r}; the labs are: {', '.join(names())}")
    return _mysteries()[name]


@cache
def _mysteries() -> Mapping[str, Assignment]:
    if importlib.util.find_spec(_MYSTERIES) is None:
        return {}
    return {one.name: one for one in importlib.import_module(_MYSTERIES).assignments()}


def _of_case(name: str) -> Assignment:
    case, lab, bench = load_case(name), load_description(name), Bench(name, "cpu")

    def expose(**inputs: Any) -> Verdict:
        return answers.judge_input(bench, lab.expose, inputs)

    def handout(given: Help) -> dict[str, str]:
        return {f"{name}.ipynb": notebook.for_copying(notebook.notebook(case, lab))}

    exercises = {
        "predict": partial(answers.judge_prediction, bench, lab.predict),
        FIX: partial(grading.grade, lab.fix),
        "expose": expose,
    }
    return Assignment(name, case.title, exercises, (lab.fix.starter,), handout)
