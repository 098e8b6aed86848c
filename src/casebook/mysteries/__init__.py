"""Programs that come with a symptom and nothing else, and what a mystery's notebook works with.

    mystery = Investigation("mystery_fares", backend)  # which also defines %%casebook
    mystery.check()  # what the tools find in the last %%casebook cell
    mystery.accuse("the text of a line")
    mystery.grade()

Readers keep their notebooks, so these calls, and the arguments of each `main`, must keep working.
"""

import contextlib
import io
from functools import partial
from html import escape
from typing import Any

from casebook.book import magic, mystery_programs
from casebook.hardware import backends
from casebook.lab import last_attempt, limits
from casebook.lab.assignment import FIX, Assignment, Help
from casebook.lab.verdict import Verdict
from casebook.model.run import Run
from casebook.mysteries import judging, plain_run
from casebook.mysteries.description import Mystery, load_mystery, mystery_names
from casebook.report import reports
from casebook.report.markup import Html, where_label

__all__ = ["Investigation", "assignments"]


class Investigation:
    def __init__(self, name: str, backend: str = "auto") -> None:
        self._mystery = load_mystery(name)
        self._backend = backends.resolve(backend)
        self._cells: list[str] = []
        self._last: tuple[str, str, Run] | None = None  # the magic's line, its cell and its run
        magic.install(self.run_cell)

    def symptom(self) -> Html:
        """What the program printed on a GPU, and folded, what it printed there once fixed."""
        recordings, stem = mystery_programs.recordings(), self._mystery.stem
        faulty, fixed = recordings.get(stem), recordings.get(f"{stem}, fixed")
        if not faulty or not fixed:
            return Html((fixed if faulty else faulty)._repr_html_())
        return Html(_printed("The program", faulty)) + _fold(
            "What it should print", _printed("The fixed program", fixed)
        )

    def sanitizer(self) -> Html:
        """Folded: what compute-sanitizer reported of the program as it came."""
        recorded = mystery_programs.recordings().get(self._mystery.stem)
        shown = reports.report(recorded).body if recorded else recorded._repr_html_()
        return _fold("What compute-sanitizer reported on a GPU", shown)

    def run_cell(self, line: str, cell: str) -> Html:
        """`%%casebook`: run the cell as a program, and keep what the tools found for `check`."""
        self._cells.append("\n" + cell)  # so that line numbers match the cell's
        run = self._run(line, cell, self._backend)
        self._last = line, cell, run
        if plain_run.is_uneventful(plain := plain_run.plainly(run)):
            return Html(where_label(run) + reports.status_line("data", plain_run.FINISHED))
        return reports.report(plain)

    def check(self) -> Html | Verdict:
        """The checker's report of the last `%%casebook` cell, and on a GPU the sanitizer's too."""
        if self._last is None:
            return Verdict(None, "Run the %%casebook cell first.")
        line, cell, run = self._last
        if run.where.backend == "cpu":
            return reports.report(run)
        with contextlib.redirect_stdout(io.StringIO()):
            return reports.report(self._run(line, cell, "cpu")) + reports.report(run)

    def accuse(self, *lines: Any) -> Verdict:
        return judging.accuse(self._mystery, *lines)

    def grade(self) -> Verdict:
        """Judge the last `%%casebook` cell that has the program's `main`. Others are scratch."""
        mystery = self._mystery
        return last_attempt.grade(mystery.fix, self._cells, partial(judging.fix, mystery))

    def _run(self, line: str, cell: str, backend: str) -> Run:
        order = {} if line.strip() else self._mystery.order  # the line may choose its own
        return limits.for_a_lab(magic.run_cell(line, cell, backend, **order, **limits.options()))


def assignments() -> list[Assignment]:
    """For `casebook labs` and `casebook grade`."""
    return [_assignment(load_mystery(name)) for name in mystery_names()]


def _assignment(mystery: Mystery) -> Assignment:
    def handout(given: Help) -> dict[str, str]:
        # These read the book's own files, which the page's Python does not have.
        from casebook.lab.notebook import for_copying
        from casebook.mysteries.notebook import notebook

        return {f"{mystery.name}.ipynb": for_copying(notebook(mystery, given))}

    exercises = {"accuse": partial(judging.accuse, mystery), FIX: partial(judging.fix, mystery)}
    return Assignment(mystery.name, mystery.heading, exercises, (mystery.fix.starter,), handout)


def _printed(subject: str, recorded: Run) -> str:
    return (
        f'<div class="cb-caption">{subject} printed this. {where_label(recorded)}</div>'
        f'<div class="cb-code">{escape(mystery_programs.printed(recorded).rstrip())}</div>'
    )


def _fold(summary: str, body: str) -> Html:
    return Html(f"<details><summary>{summary}</summary>{body}</details>")
