"""From each student's files to a mark for each exercise."""

import contextlib
import inspect
import os
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from casebook.checker import cpu
from casebook.lab import shelf
from casebook.lab.assignment import FIX, Assignment
from casebook.lab.classroom import calls, isolation, reading, tampering
from casebook.lab.classroom.marks import Attempt, Mark, Outcome, Student
from casebook.lab.verdict import Verdict
from casebook.model.relocation import renamed
from casebook.report import terminal

MOST_ATTEMPTS = 5  # different answers of one student to one exercise

_MOST_MESSAGE, _MOST_REPORT = 2_000, 20_000  # characters
_WARM_UP = """\
import numpy as np
from numba import cuda
@cuda.jit
def fill(out):
    out[cuda.grid(1)] = 1
fill[1, 2](np.zeros(2))
"""


def collect(
    name: str, files: Sequence[Path], folder: Path, chosen: Mapping[str, Assignment]
) -> Student:
    """A student's attempts at the `chosen` labs, or with none chosen, at any of the book's."""
    student, others = Student(name), list[str]()
    for file in files:
        shown = os.path.relpath(file, folder)
        try:
            work = reading.read(file)
            lab = _lab_of(work, file, chosen)
        except reading.Unreadable as why:
            (others if isinstance(why, reading.NotWork) else student.notes).append(
                f"{shown} {why}."
            )
            continue
        student.files.append(shown)
        attempts = student.attempts.setdefault(lab.name, defaultdict(list))
        if cell := work.unmarked_program(lab):
            student.notes.append(
                f"{shown} has a changed program in {cell.place}, which was not graded, "
                "since that cell does not begin with %%casebook."
            )
        for exercise, answer in work.answers(lab).items():
            if all(answer.text != one.text for one in attempts[exercise]):
                place = ", ".join(filter(None, (shown, answer.place)))
                attempts[exercise].append(
                    Attempt(answer.text, place, None if answer.place else file.name)
                )
    if not student.files:
        student.notes += others[:10] if files else ["Nothing was handed in."]
    for lab_name, attempts in student.attempts.items():
        for exercise, found in attempts.items():
            if len(found) > 1:
                among = f" of the first {MOST_ATTEMPTS}" if len(found) > MOST_ATTEMPTS else ""
                student.notes.append(
                    f"There are {len(found)} answers to {lab_name} {exercise}, "
                    f"and the best{among} counts."
                )
    return student


def _lab_of(work: reading.Work, file: Path, chosen: Mapping[str, Assignment]) -> Assignment:
    known = [*chosen, *shelf.names()]
    name = work.lab or max((one for one in known if one in file.stem), key=len, default=None)
    if name and name not in known:
        # A browser, Colab and Drive number a second copy, so a student's Lab(...) may do so too.
        name = re.sub(r" ?\(\d+\)$", "", name)
    if name is None and len(chosen) == 1:
        (name,) = chosen
    if name is None:
        sign = "#" if file.suffix == ".py" else "//"
        how = 'call Lab("NAME")' if work.program is None else f"have the line “{sign} Lab: NAME”"
        raise reading.Unreadable(f"does not say which lab it answers: it must {how}, or use --lab")
    if name in chosen:
        return chosen[name]
    if name not in known:
        raise reading.Unreadable(
            f"answers “{name[:100]}”, which is not one of the book's labs: give its file with --lab"
        )
    if chosen:
        raise reading.NotWork(f"answers another lab, {name}")
    return shelf.load(name)


def answered(students: Sequence[Student]) -> list[str]:
    """The book's labs that the class was set. A student may hand in untouched ones as well."""
    seen = [item for student in students for item in student.attempts.items()]
    names = {name for name, attempts in seen if attempts} or {name for name, _ in seen}
    return [name for name in shelf.names() if name in names]


def mark(
    students: Sequence[Student],
    labs: Mapping[str, Assignment],
    limits: isolation.Limits,
    at_once: int,
    done: Callable[[Student], None],
) -> None:
    """Fill in each student's marks. `done` is told of each in turn."""
    cpu.run("warm-up", source=_WARM_UP, trace=False)  # what this imports, every fork has
    jobs = [partial(_marks, student, labs, limits) for student in students]
    with contextlib.closing(isolation.each(jobs, at_once)) as ended:
        for number, marks in ended:
            student = students[number]
            student.marks = _marks(student, labs, None) if marks is None else marks
            done(student)


def _marks(
    student: Student, labs: Mapping[str, Assignment], limits: isolation.Limits | None
) -> dict[str, dict[str, Mark]]:
    """With no `limits`, the marks of a student whose process was lost."""

    def best(lab: Assignment, exercise: str) -> Mark:
        tried = []
        for attempt in student.attempts.get(lab.name, {}).get(exercise, [])[:MOST_ATTEMPTS]:
            if limits is None:
                return Mark("not graded", "The process that was grading it was killed.", attempt)
            tried.append(_judge(lab, exercise, attempt, limits))
            if tried[-1].outcome == "passed":
                return tried[-1]
        ungraded = [one for one in tried if one.outcome == "not graded"]
        return (ungraded or tried or [Mark("not attempted", "No answer was found.")])[0]

    return {name: {one: best(lab, one) for one in lab.exercises} for name, lab in labs.items()}


def _judge(lab: Assignment, exercise: str, attempt: Attempt, limits: isolation.Limits) -> Mark:
    judge = lab.exercises[exercise]
    try:
        if exercise == FIX:
            step = partial(_judge_program, judge, attempt)
        else:
            # The cell runs in one process, and its values are judged in a clean one.
            given = isolation.limited(partial(calls.arguments, attempt.text, exercise), limits)
            if "problem" in given:
                return Mark("failed", str(given["problem"])[:_MOST_MESSAGE], attempt)
            step = partial(_judge_call, judge, given["values"], given["named"])
        outcome, message, report = isolation.limited(step, limits)
    except isolation.Stopped as why:
        return Mark("stopped", str(why), attempt)
    return Mark(outcome, message, attempt, report)


Reply = tuple[Outcome, str, str]


def _judge_call(judge: Callable[..., Verdict], values: list[Any], named: dict[str, Any]) -> Reply:
    try:
        inspect.signature(judge).bind(*values, **named)
    except TypeError as error:
        return "failed", f"The call is not written as the exercise has it: {error}.", ""
    return _reply(partial(judge, *values, **named), "not attempted")


def _judge_program(judge: Callable[..., Verdict], attempt: Attempt) -> Reply:
    if tampering.names_the_grader(attempt.text):
        return "refused", "An answer may not use casebook itself.", ""
    replaced = tampering.watch()
    reply = _reply(partial(judge, attempt.text), "not graded", attempt.file)
    if what := replaced():
        return "refused", f"The program replaced {what}, which the grader uses.", ""
    return reply


def _reply(judging: Callable[[], Verdict], undecided: Outcome, file: str | None = None) -> Reply:
    try:
        verdict = judging()
    except KeyboardInterrupt:
        return "stopped", "It interrupted itself.", ""
    except MemoryError:
        return "stopped", "It ran out of memory.", ""
    except Exception as error:
        return "not graded", f"The grader failed: {error!r}"[:_MOST_MESSAGE], ""
    report = ""
    if (run := verdict.run) and run.findings and not verdict.passed:
        report = terminal.report(renamed(run, {run.program: file or run.program}))
    outcome: Outcome = "passed" if verdict.passed else "failed"
    message = verdict.message[:_MOST_MESSAGE]
    return undecided if verdict.passed is None else outcome, message, report[:_MOST_REPORT]
