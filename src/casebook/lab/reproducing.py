"""A lab's opening: the chapter's reproducer, with parameters that the reader has chosen."""

from collections.abc import Mapping
from typing import Any

from casebook.book.bench import Bench
from casebook.book.case import wrong_items
from casebook.lab import answers, inputs, limits
from casebook.lab.description import Reproduce
from casebook.model.run import Run
from casebook.report.markup import plural


def run(
    bench: Bench,
    reproduce: Reproduce,
    variant: Any,
    parameters: Mapping[str, Any],
    trace: bool = False,
) -> Run:
    """On the checker. A ValueError says what is wrong with the reader's choice."""
    if variant not in bench.case.variants:
        known = ", ".join(f'"{name}"' for name in bench.case.variants)
        raise ValueError(f"“variant” must be one of {known}")
    chosen = {name: inputs.plain(value) for name, value in parameters.items()}
    ran = bench.check(trace=trace, variant=variant, **{**reproduce.order, **chosen})
    if ran.ending == "finished":
        return limits.for_a_lab(ran)
    # A reproducer takes more than the lab offers, so a value's form is judged only now.
    for name, first in reproduce.parameters.items():
        if name in chosen and not (form := inputs.like(first)).fits(chosen[name]):
            raise ValueError(f"“{name}” must be {form.wording}")
    raise ValueError(f"The reproducer cannot run with those values: {answers.refusal(ran)}")


def outcome(ran: Run) -> str:
    return f"{plural(len(wrong_items(ran)), 'output')} wrong." if ran.outputs else "No output."
