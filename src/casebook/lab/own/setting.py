"""A teacher's lab, from either of its files, as an assignment."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from casebook.lab import answers, grading, last_attempt, notebook
from casebook.lab.assignment import FIX, Assignment, Help
from casebook.lab.own import sealed, source
from casebook.lab.verdict import Verdict


def assignment(file: Path) -> Assignment:
    is_sealed = file.suffix == sealed.SUFFIX
    lab, hint, answer = (sealed.read(file), "", None) if is_sealed else source.read(file)
    exercises: dict[str, Callable[..., Verdict]] = {}
    if answer is not None:
        exercises["predict"] = partial(answers.judge_number, lambda: answer)
    exercises[FIX] = partial(grading.grade, lab.fix)

    def handout(given: Help) -> dict[str, str]:
        text = notebook.of_own_lab(lab, "" if given == "none" else hint)
        return {f"{lab.name}.ipynb": text, lab.name + sealed.SUFFIX: sealed.text_of(lab)}

    is_attempt = partial(last_attempt.is_attempt, lab.fix)
    return Assignment(lab.name, lab.title, exercises, (lab.starter,), handout, is_attempt)
