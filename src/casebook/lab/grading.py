"""How a reader's program is judged: by what it does on the checker, and never by its text.

    grade(lab.fix, source)  # a Verdict, for Python or for CUDA C++

In every trial the answer must be right with no fault found, the task's demands must be met, and
kernels must have made the answer. The smaller trials are then repeated in other orders of threads.
"""

import contextlib
import copy
import io
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from math import prod
from typing import Any

import numpy as np

from casebook.book.cpp_cells import is_cpp
from casebook.book.magic import CELL
from casebook.checker import cpu
from casebook.checker.listener import Listener
from casebook.lab import limits, provenance
from casebook.lab.activity import Activity
from casebook.lab.description import Fix, Trial
from casebook.lab.verdict import Verdict
from casebook.model import programs
from casebook.model.run import Finding, Run, agrees
from casebook.report.markup import plural

SEED = 0
NO_CPP_IN_THE_PAGE = "This is C++, which the page cannot compile. Grade it on your own machine."

Progress = Callable[[str], None]
Runner = Callable[..., Run]  # the reader's program, given a trial's arguments and checker's options


@dataclass(frozen=True)
class Order:
    name: str
    interleave: str
    warp_order: str = "forward"
    queries: str = "busy"
    # To save time, a trial is not repeated in this order if it made more accesses than this, or
    # launched more warps.
    most_accesses: int = 50_000
    most_warps: int = 128


FIRST_ORDER = Order("all threads in step", "blocks")
OTHER_ORDERS = (
    Order("one warp at a time", "lanes"),
    Order("the last warp first", "lanes", "reverse"),
    Order("one thread at a time", "none", most_accesses=1000, most_warps=8),
)
QUERIES_DONE = Order("every query answered “done”", "blocks", queries="done")


class _Attempt:
    """The reader's program on one trial. It is run at once, in the first order."""

    def __init__(self, fix: Fix, runner: Runner, trial: Trial, trace: bool) -> None:
        self._fix, self._runner, self.trial, self._trace = fix, runner, trial, trace
        self.activity, self._handovers = Activity(), provenance.Handovers()
        self._first = self._run(FIRST_ORDER, self.activity, self._handovers)

    def first_failure(self, further: bool) -> Verdict | None:
        wrong = self._wrong(self._first, FIRST_ORDER)
        if wrong is not None and not _only_trusts_a_mask(self._first, self.trial):
            return wrong
        return self._unmet_demand(further) or wrong

    def later_failure(self) -> Verdict | None:
        return self._made_by_host() or self._wrong_in_another_order() or self._failed_probe()

    def _run(
        self,
        order: Order,
        *listeners: Listener,
        data: Any = None,
        blocks: int | None = None,
        trace: bool = False,
    ) -> Run:
        arguments = dict(self.trial.arguments)
        if data is not None:
            arguments[self._fix.data] = data
        options: Mapping[str, Any] = {
            "interleave": order.interleave,
            "warp_order": order.warp_order,
            "queries": order.queries,
            "blocks": blocks,
            "orders": self._fix.orders if order is FIRST_ORDER and data is None else 0,
            **limits.options(*listeners),
        }
        run = self._runner(arguments, trace=trace, **options)
        got, shape = run.outputs.get("out"), self.trial.expected.shape
        if programs.is_cpp(run.program) and got is not None and got.size == prod(shape):
            run = replace(run, outputs={"out": got.reshape(shape)})  # a vector has no rows
        if run.ending == "interrupted":
            raise KeyboardInterrupt
        return limits.for_a_lab(run)

    def _refusal(self, seen: str, required: str = "", run: Run | None = None) -> Verdict:
        message = f"With {self.trial.label}, {seen}. {required.replace('`', '')}"
        return Verdict(False, message.strip(), run)

    def _wrong(self, run: Run, order: Order) -> Verdict | None:
        # The outputs of a kernel that never ran would only mislead.
        if refused := run.found("does-not-compile"):
            reason = refused[0].message.rstrip(".")
            return Verdict(False, f"Line {refused[0].line} does not compile: {reason}.", run)
        if problem := _no_result(run, self.trial):
            return self._refusal(problem, run=run)
        if problem := _problem(self._fix, run, self.trial):
            shown = self._run(order, trace=True) if self._trace else run
            return self._refusal(f"and {order.name}, {problem}", run=shown)
        return None

    def _unmet_demand(self, further: bool) -> Verdict | None:
        for demand in self._fix.demands:
            if (demand.any_size or not further) and (
                seen := demand.breach(self.activity.launches, self.trial.arguments)
            ):
                return self._refusal(f"the answer is right, but {seen}", demand.sentence)
        return None

    def _failed_probe(self) -> Verdict | None:
        for demand in self._fix.demands:
            if seen := demand.probe(partial(self._run, FIRST_ORDER), self.trial.arguments):
                return self._refusal(f"the answer is right, but {seen}", demand.sentence)
        return None

    def _made_by_host(self) -> Verdict | None:
        part = provenance.hosts_part(
            self._first,
            self._handovers,
            self.trial.arguments[self._fix.data],
            lambda data, listener: self._run(FIRST_ORDER, listener, data=data),
            self._solved,
        )
        if part is None:
            return None
        worded = self._fix.in_cpp() if programs.is_cpp(self._first.program) else self._fix
        return self._refusal(f"the answer is right, but {part}", worded.by_kernels)

    def _solved(self, data: np.ndarray) -> np.ndarray:
        fix = self._fix
        arguments = copy.deepcopy({**self.trial.arguments, fix.data: data})
        if fix.reference:
            return np.asarray(fix.reference(arguments))
        solution = _runner(fix, fix.patched(fix.solution))
        assert not isinstance(solution, Verdict), solution
        return solution(arguments, trace=False).outputs["out"].reshape(self.trial.expected.shape)

    def _wrong_in_another_order(self) -> Verdict | None:
        grids = [launch.grid for launch in self.activity.launches]
        warps = sum(len(grid.blocks) * grid.slots // 32 for grid in grids)
        for order in OTHER_ORDERS:
            small = self.activity.accesses <= order.most_accesses and warps <= order.most_warps
            if small and (failure := self._wrong(self._run(order), order)):
                return failure
        if self.activity.found_busy:
            return self._wrong(self._run(QUERIES_DONE), QUERIES_DONE)
        return None


def grade(
    fix: Fix, source: str, *, trace: bool = False, progress: Progress = lambda _: None
) -> Verdict:
    """Every trial is run once before any is repeated, since most wrong answers fail by then.

    With `trace`, a run that shows a fault comes with its trace.
    """
    if isinstance(runner := _runner(fix, source), Verdict):
        return runner
    random, attempts = np.random.default_rng(SEED), list[_Attempt]()

    def first_failure(trials: Iterable[Trial], further: bool) -> Verdict | None:
        for trial in trials:
            progress(f"trial {len(attempts) + 1}")
            attempts.append(_Attempt(fix, runner, trial, trace))
            if failure := attempts[-1].first_failure(further):
                return failure
        return None

    if failure := first_failure(fix.trials(random), further=False):
        return failure
    seen = [attempt.activity.launches for attempt in attempts]
    if fix.further and (failure := first_failure(fix.further(random, seen), further=True)):
        return failure
    for number, attempt in enumerate(attempts, 1):
        progress(f"repeating trial {number} of {len(attempts)}")
        if failure := attempt.later_failure():
            return failure
    return Verdict(
        True, f"The answer is right, with no fault found, in all {len(attempts)} trials."
    )


def _runner(fix: Fix, source: str) -> Runner | Verdict:
    """Or the reason why there is nothing to run."""
    if not is_cpp(source):
        return partial(_run_python, source)
    if fix.cpp is None:
        return Verdict(False, "This is C++, and this lab can be done only in Python.")
    if sys.platform == "emscripten":
        return Verdict(None, NO_CPP_IN_THE_PAGE)
    from casebook.lab.cpp.program import Program, Unbuilt

    try:
        return Program(fix.cpp, source).run
    except Unbuilt as unbuilt:
        return unbuilt.verdict


def _run_python(source: str, arguments: Mapping[str, Any], **options: Any) -> Run:
    with contextlib.redirect_stdout(io.StringIO()):
        # A copy, since a program may well work in place.
        return cpu.run(CELL, copy.deepcopy(arguments), source=source, **options)


def parameters(fix: Fix) -> list[str]:
    """Those that the reader's `main` must have."""
    return list(next(iter(fix.trials(np.random.default_rng(SEED)))).arguments)


def _no_result(run: Run, trial: Trial) -> str | None:
    in_cpp = programs.is_cpp(run.program)
    if run.ending != "finished":
        error = str(run.error).splitlines()[0].rstrip(".").replace(f"{run.program}:", "on line ", 1)
        stopped = f"the program stopped{' ' if error.startswith('on line') else ': '}{error}"
        # C++ stops at a launch or a call, some way after the fault.
        return f"{stopped}; and {_found(run.errors[0])}" if in_cpp and run.errors else stopped
    got = run.outputs.get("out")
    if in_cpp and got is not None and got.shape != trial.expected.shape:
        due = trial.expected.size
        returned = f"solve returned {plural(got.size, 'number')}, and should return {due:,}"
        # It may have given up because CUDA told it of a fault.
        return f"{returned}; and {_found(run.errors[0])}" if run.errors else returned
    if got is None or got.shape != trial.expected.shape or got.dtype.kind not in "biuf":
        return f'main must return {{"out": an array of shape {trial.expected.shape}}}'
    return None


def _only_trusts_a_mask(run: Run, trial: Trial) -> bool:
    """A lab's own rule about activemask explains that better than the checker's warning does."""
    kinds = {(found.kind, found.severity) for found in run.findings}
    if kinds != {("warp-misuse", "warning")} or _no_result(run, trial):
        return False
    return bool(agrees(run.outputs["out"], trial.expected).all())


def _found(fault: Finding) -> str:
    return f"the checker found a fault on line {fault.line} ({fault.kind})"


def _problem(fix: Fix, run: Run, trial: Trial) -> str | None:
    got = run.outputs["out"]
    wrong = np.flatnonzero(~agrees(got, trial.expected))
    # Threads that agree on a value are harmless. Any other warning is a fault that got lucky.
    excused = None if fix.warnings_fail else ("race", "warning")
    faults = [found for found in run.findings if (found.kind, found.severity) != excused]
    found = _found(faults[0]) if faults else ""
    if wrong.size:
        first = wrong[0]
        answer = (
            f"{plural(wrong.size, 'output is', 'outputs are')} wrong: item {first} is "
            f"{got.flat[first]:.6g} and should be {trial.expected.flat[first]:.6g}"
        )
        return f"{answer}; and {found}" if found else answer
    if found:
        return f"the answer is right, but only by luck: {found}"
    if run.launches and run.unchecked:
        return f"the run could not be checked: {run.unchecked.splitlines()[0].rstrip('.')}"
    return None
