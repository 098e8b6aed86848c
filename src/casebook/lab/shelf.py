"""The labs and mysteries that come with the book, by name, and a teacher's own, by path."""

import importlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from casebook.book.bench import Bench
from casebook.book.case import case_names, load_case
from casebook.lab import answers, cpp, grading, last_attempt, notebook
from casebook.lab.assignment import FIX, Assignment, Help
from casebook.lab.description import load_description
from casebook.lab.own import sealed, setting
from casebook.lab.verdict import Verdict

_MYSTERIES = "casebook.mysteries"  # which builds on this package, and so is found by name


def names() -> list[str]:
    return [*case_names(), *_mysteries()]


def find(words: Iterable[str]) -> dict[str, Assignment]:
    """By name. Each word is a name, or the path of a teacher's file."""
    found: dict[str, Assignment] = {}
    for word in dict.fromkeys(words):
        lab = _own(Path(word)) if word.endswith((".py", sealed.SUFFIX)) else load(word)
        if found.setdefault(lab.name, lab) is not lab:
            raise ValueError(f"two of those labs are called {lab.name}")
    return found


def _own(file: Path) -> Assignment:
    if not file.is_file():
        raise FileNotFoundError(f"there is no file {file}")
    if file.stem in names():
        raise ValueError(f"{file} has the name of one of the book's labs; rename it")
    return setting.assignment(file)


@cache
def load(name: str) -> Assignment:
    if name in case_names():
        return _of_case(name)
    if name not in _mysteries():
        raise LookupError(f"there is no lab {name!r}; the labs are: {', '.join(names())}")
    return _mysteries()[name]


@cache
def _mysteries() -> Mapping[str, Assignment]:
    return {one.name: one for one in importlib.import_module(_MYSTERIES).assignments()}


def _of_case(name: str) -> Assignment:
    case, lab, bench = load_case(name), load_description(name), Bench(name, "cpu")

    def expose(**inputs: Any) -> Verdict:
        return answers.judge_input(bench, lab.expose, inputs)

    def handout(given: Help) -> dict[str, str]:
        return {f"{name}.ipynb": notebook.for_copying(notebook.notebook(case, lab, given))}

    def handout_in_cpp(given: Help) -> dict[str, str]:
        if not lab.fix.cpp:
            return {}
        text = notebook.notebook(case, replace(lab, fix=lab.fix.in_cpp()), given)
        return {
            f"{name}_cpp.ipynb": notebook.for_copying(text),
            f"{name}.cu": cpp.starter_file(name, lab.fix),
        }

    is_attempt = partial(last_attempt.is_attempt, lab.fix)
    starters = (lab.fix.starter, lab.fix.cpp.starter) if lab.fix.cpp else (lab.fix.starter,)
    exercises: dict[str, Callable[..., Verdict]] = {
        "predict": partial(answers.judge_prediction, bench, lab.predict),
        FIX: partial(grading.grade, lab.fix),
        "expose": expose,
    }
    return Assignment(name, case.title, exercises, starters, handout, is_attempt, handout_in_cpp)
