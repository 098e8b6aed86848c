"""What a lab notebook works with.

    lab = Lab("some_case", backend)  # which also defines the %%casebook cell magic
    lab.predict(3)
    lab.grade()  # the last %%casebook cell that has the exercise's main, or in C++ its solve
    lab.expose(n=33)

Readers keep their labs, so these calls, and the arguments of each lab's `main`, must keep working.
"""

from functools import partial
from pathlib import Path
from typing import Any

from casebook.book import magic
from casebook.book.bench import Bench
from casebook.book.case import SHIPPED, wrong_items
from casebook.hardware import backends, gpu
from casebook.lab import answers, cpp, grading, last_attempt, limits, reproducing
from casebook.lab.description import load_description
from casebook.lab.own import sealed
from casebook.lab.verdict import Verdict
from casebook.model.run import Run
from casebook.report import reports
from casebook.report.markup import Html

__all__ = ["Lab"]


class Lab:
    def __init__(self, name: str, backend: str = "auto") -> None:
        """`name` is a case's, or the path of a teacher's NAME.lab."""
        self._is_own = name.endswith(sealed.SUFFIX)
        if self._is_own:
            self._fix, self._backend = sealed.read(Path(name)).fix, backends.resolve(backend)
        else:
            self._bench, self._description = Bench(name, backend), load_description(name)
            self._fix, self._backend = self._description.fix, self._bench.backend
        self._cells: list[str] = []
        magic.install(self.run_cell)

    def reproduce(self, variant: str = SHIPPED, **parameters: Any) -> Html:
        """Run the chapter's reproducer, and assert that its bug shows and its fixes hold."""
        bench, case = self._bench, self._bench.case
        shipped = bench.check(trace=False)
        assert case.shows_fault(shipped), f"{SHIPPED} no longer shows its fault"
        for fix in case.fixes:
            fixed = bench.check(trace=False, variant=fix)
            assert fixed.clean and not wrong_items(fixed), f"{fix} is not right"
        runs = [reproducing.run(bench, self._description.reproduce, variant, parameters)]
        if bench.backend == "gpu":
            runs.append(gpu.run(case.file_name(variant), parameters, source=case.source(variant)))
        shown = Html("")
        for run in runs:
            shown += reports.report(run, outcome=reproducing.outcome(run))
        return shown

    def run_cell(self, line: str, cell: str) -> Run:
        """`%%casebook [ARGS]`: run the cell as a program on the lab's backend."""
        self._cells.append("\n" + cell)  # so that line numbers match the cell's
        usual = {"orders": self._fix.orders, **limits.options()}
        if cpp.is_cpp(cell):
            usual["timeout"] = limits.QUIET_SECONDS
        return limits.for_a_lab(magic.run_cell(line, cell, self._backend, **usual))

    def predict(self, answer: Any) -> Verdict:
        if self._is_own and answer is not None:
            return Verdict(None, "Your teacher grades this answer. Save the notebook to keep it.")
        if self._is_own:
            return Verdict(None, "Put your answer in place of None.")
        return answers.judge_prediction(self._bench, self._description.predict, answer)

    def grade(self) -> Verdict:
        """Judge the last `%%casebook` cell that is an attempt, in either language."""
        return last_attempt.grade(self._fix, self._cells, partial(grading.grade, self._fix))

    def expose(self, **inputs: Any) -> Verdict:
        """Do these inputs show the bug in the chapter's reproducer, and pass with its fixes?"""
        return answers.judge_input(self._bench, self._description.expose, inputs)
