"""A mystery on its page in the book: the calls that its forms make, inside the page's worker."""

from collections.abc import Sequence

from casebook.book.magic import CELL
from casebook.book.runner.worker import Reply, described
from casebook.checker import cpu
from casebook.lab import limits
from casebook.lab.in_page import judged, show_stage
from casebook.model.run import Run
from casebook.mysteries import judging, plain_run
from casebook.mysteries.description import load_mystery


def run(lab: str, source: str) -> Reply:
    plain = plain_run.plainly(_run(lab, source, trace=False))
    reply = described(plain)
    if plain_run.is_uneventful(plain):
        reply |= {"role": "ran", "status": plain_run.FINISHED}
    return reply


def check(lab: str, source: str) -> Reply:
    return described(_run(lab, source, trace=True))


def accuse(lab: str, lines: Sequence[str]) -> Reply:
    return judged(judging.accuse(load_mystery(lab), *lines))


def fix(lab: str, source: str) -> Reply:
    return judged(judging.fix(load_mystery(lab), source, trace=True, progress=show_stage))


def _run(lab: str, source: str, trace: bool) -> Run:
    options = {**load_mystery(lab).order, **limits.options()}
    return limits.for_a_lab(cpu.run(CELL, source=source, trace=trace, **options))
