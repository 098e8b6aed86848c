"""How a prediction, and an input that should expose the bug, are judged."""

from collections.abc import Callable, Mapping
from typing import Any

from casebook.book.bench import Bench
from casebook.book.case import wrong_items
from casebook.lab import inputs, limits
from casebook.lab.description import Expose, Predict
from casebook.lab.verdict import Verdict
from casebook.model.run import Run
from casebook.report.markup import plural

_SLACK = 1e-6  # relative, for an answer that is not a whole number


def judge_prediction(bench: Bench, predict: Predict, answer: Any) -> Verdict:
    return judge_number(lambda: predict.measure(bench), answer)


def judge_number(measure: Callable[[], float], answer: Any) -> Verdict:
    if answer is None:
        return Verdict(None, "Put your answer in place of None.")
    answer = inputs.plain(answer)
    if not inputs.is_number(answer):
        return Verdict(False, "The answer must be one number.")
    right = measure()
    if right - _SLACK * abs(right) <= answer <= right + _SLACK * abs(right):
        return Verdict(True, f"Yes: {answer}.")
    return Verdict(False, f"It is not {answer}.")


def judge_input(bench: Bench, expose: Expose, chosen: Mapping[str, Any]) -> Verdict:
    if chosen.keys() != expose.answer.keys():
        return Verdict(False, f"Give exactly these: {', '.join(expose.answer)}.")
    if all(value is None for value in chosen.values()):
        return Verdict(None, "Put your input in place of None.")
    chosen = {name: inputs.plain(value) for name, value in chosen.items()}
    for name, value in chosen.items():
        if value is None:
            return Verdict(None, f"Put a value for {name} in place of None.")
        form = inputs.form_of(expose.allowed[name])
        if not form.fits(value):
            return Verdict(False, f"“{name}” must be {form.wording}.")
    settings = {**expose.given, **chosen}
    for fix in bench.case.fixes:
        # Its report is not shown, since that would quote the fix.
        fixed = bench.check(trace=False, **{**settings, "variant": fix})
        if fixed.ending != "finished":
            return Verdict(False, f"The reproducer does not take that input: {refusal(fixed)}.")
        if fixed.errors or wrong_items(fixed):
            return Verdict(False, "The fixed code fails on that input too, so it proves nothing.")
    run = limits.for_a_lab(bench.check(trace=False, **settings))
    if run.ending != "finished" or not (expose.shows or bench.case.shows_fault)(run):
        return Verdict(False, f"With that input, {_outcome(run)}. We need {expose.sought}.", run)
    if expose.extreme and chosen != expose.answer:
        return Verdict(False, f"That shows the bug, but it is not the {expose.extreme} that does.")
    return Verdict(True, "That input shows the bug, and the fixed code passes it.", run)


def refusal(run: Run) -> str:
    """Why a reproducer did not run to its end, without Python's name for the error."""
    first = str(limits.for_a_lab(run).error).splitlines()[0]
    return first.removeprefix("ValueError: ").rstrip(".")


def _outcome(run: Run) -> str:
    if run.ending != "finished":
        return f"the reproducer stopped: {refusal(run)}"
    count = len(wrong_items(run))
    outputs = plural(count, "output is", "outputs are") if count else "no output is"
    kinds = ", ".join(dict.fromkeys(found.kind for found in run.findings))
    found = f"a fault ({kinds})" if kinds else "no fault"
    return f"{outputs} wrong, and the checker found {found}"
