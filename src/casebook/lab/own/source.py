"""The Python file in which a teacher writes a lab. chapters/teachers.ipynb documents its names."""

import ast
import contextlib
import copy
import difflib
import io
import re
import runpy
import traceback
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from casebook.lab import grading, inputs, provenance
from casebook.lab.cpp import signature
from casebook.lab.description import Trial
from casebook.lab.own.sealed import Sealed, Worked

FORMAT = 1
MOST_TRIALS = 100
MOST_ITEMS = 1_000_000  # in all the trials' arguments

_TEXT = inputs.Form("text", lambda value: isinstance(value, str) and value.strip())
_COUNT = inputs.Form("a whole number above 0", lambda value: type(value) is int and value > 0)
_FUNCTION = inputs.Form("a function", callable)
_REQUIRED = {
    **dict.fromkeys(("TITLE", "TASK", "STARTER", "SOLUTION", "DATA"), _TEXT),
    **dict.fromkeys(("trials", "expected"), _FUNCTION),
}
_OPTIONAL = {
    "HINT": (_TEXT, ""),
    "QUESTION": (_TEXT, ""),
    "ANSWER": (inputs.Form("a number", inputs.is_finite), None),
    "MOST_LAUNCHES": (_COUNT, 1),
    "MOST_ITEMS": (_COUNT, 64),
}


class Broken(ValueError):
    """What is wrong with a teacher's file."""


class Written(NamedTuple):
    lab: Sealed
    hint: str
    answer: float | None  # to its question


def read(file: Path) -> Written:
    """Run the file, and make sure that its starter fails and its solution passes."""
    try:
        if not re.fullmatch(r"[\w-]+", file.stem):
            raise Broken("its name is the lab's, so it may have only letters, digits, _ and -")
        with _their_code(file):
            names = _settled(runpy.run_path(str(file)))
            trials = list(_trials(names["trials"], names["expected"], names["DATA"]))
        lab = Sealed(
            name=file.stem,
            title=names["TITLE"].strip(),
            task=names["TASK"].strip(),
            starter=names["STARTER"],
            question=names["QUESTION"].strip(),
            data=names["DATA"],
            most_launches=names["MOST_LAUNCHES"],
            most_items=names["MOST_ITEMS"],
            trials=trials,
        )
        _try_out(lab, names["SOLUTION"])
    except Broken as why:
        raise Broken(f"{file}: {why}") from None
    return Written(lab, names["HINT"].strip(), names["ANSWER"])


@contextlib.contextmanager
def _their_code(file: Path) -> Iterator[None]:
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            yield
    except Broken:
        raise
    except SyntaxError as error:
        raise Broken(f"line {error.lineno}: {error.msg}") from None
    except (Exception, SystemExit) as error:
        frames = [
            one for one in traceback.extract_tb(error.__traceback__) if one.filename == str(file)
        ]
        place = f"line {frames[-1].lineno}: " if frames else ""
        raise Broken(f"{place}{type(error).__name__}: {error}") from None


def _settled(names: Mapping[str, Any]) -> dict[str, Any]:
    if "CASEBOOK_LAB" not in names:
        raise Broken(f"it is not a lab, since it lacks the line CASEBOOK_LAB = {FORMAT}")
    if names["CASEBOOK_LAB"] != FORMAT:
        raise Broken(f"CASEBOOK_LAB is {names['CASEBOOK_LAB']!r}, and this version reads {FORMAT}")
    forms = _REQUIRED | {name: form for name, (form, _) in _OPTIONAL.items()}
    for name in sorted(names.keys() - forms.keys()):
        meant = difflib.get_close_matches(name, forms.keys() - names.keys(), 1, cutoff=0.85)
        if meant and not name.startswith("_"):
            raise Broken(f"it sets {name}; did you mean {meant[0]}?")
    if missing := [name for name in _REQUIRED if name not in names]:
        raise Broken(f"it must define {', '.join(missing)}")
    for name in sorted(forms.keys() & names.keys()):
        if not forms[name].fits(inputs.plain(names[name])):
            raise Broken(f"{name} must be {forms[name].wording}")
    if ("QUESTION" in names) != ("ANSWER" in names):
        raise Broken("QUESTION and ANSWER go together")
    return {name: usual for name, (_, usual) in _OPTIONAL.items()} | dict(names)


def _trials(
    trials: Callable[..., Any], expected: Callable[..., Any], data: str
) -> Iterator[Worked]:
    def result(label: str, arguments: Mapping[str, Any]) -> np.ndarray:
        out = np.array(expected(**copy.deepcopy(arguments)), ndmin=1)  # as a sum is returned
        if out.dtype.kind not in "biuf":
            raise Broken(f"with {label}, expected() must return an array of numbers")
        return out

    number = items = 0
    for number, trial in enumerate(trials(np.random.default_rng(grading.SEED)) or (), 1):
        label, arguments = _settled_trial(trial, data)
        items += sum(map(np.size, arguments.values()))
        if number > MOST_TRIALS or items > MOST_ITEMS:
            raise Broken(f"a lab may have {MOST_TRIALS} trials, with {MOST_ITEMS:,} items in all")
        altered = result(label, {**arguments, data: provenance.altered(arguments[data])})
        yield Worked(Trial(label, arguments, result(label, arguments)), altered)
    if not number:
        raise Broken("trials() gave no trial")


def _settled_trial(trial: Any, data: str) -> tuple[str, dict[str, Any]]:
    match trial:
        case (str(label), dict(arguments)):
            pass
        case _:
            raise Broken('trials() must yield pairs such as ("8 items", {"values": values})')
    for name, value in arguments.items():
        is_numpys = isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biufc"
        if not is_numpys and type(value) not in (bool, int, float):
            raise Broken(f"with {label}, {name} must be a number, or a numpy array of numbers")
    given = arguments.get(data)
    if not isinstance(given, np.ndarray) or given.dtype.kind not in "iuf":
        raise Broken(f"DATA is {data!r}, but with {label} no array of numbers has that name")
    return label, copy.deepcopy(arguments)


def _try_out(lab: Sealed, solution: str) -> None:
    if solution.split() == lab.starter.split():
        raise Broken("SOLUTION is the same as STARTER")
    if lab.fix.is_cpp:
        _check_signature(lab)
    elif not _defines_main(lab.starter):  # or it would fail, but not by its fault
        raise Broken("STARTER must define main, and have no syntax error")
    if not (verdict := grading.grade(lab.fix, solution)).passed:
        rules = [demand.sentence in verdict.message for demand in lab.fix.demands]
        advice = " MOST_LAUNCHES and MOST_ITEMS set those rules." if any(rules) else ""
        raise Broken(f"SOLUTION does not pass. {verdict.message}{advice}")
    if grading.grade(lab.fix, lab.starter).passed:
        raise Broken("STARTER passes as it is; add a trial that shows its fault")


def _check_signature(lab: Sealed) -> None:
    try:
        names = {one.name for one in signature.of(lab.starter).parameters}
    except ValueError as error:
        raise Broken(str(error)) from None
    for trial, _ in lab.trials:
        if missing := names - trial.arguments.keys():
            raise Broken(f"solve takes {min(missing)}, which the trial with {trial.label} lacks")


def _defines_main(program: str) -> bool:
    with contextlib.suppress(SyntaxError):
        return any(getattr(one, "name", "") == "main" for one in ast.parse(program).body)
    return False
