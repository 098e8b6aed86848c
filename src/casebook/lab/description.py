"""What a case's `lab.py` declares, as `LAB`. Its notebook and its grading both come from this.

Text is Markdown. A patch is one that `casebook.book.patches` applies to the starter.
"""

import importlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from casebook.book import patches
from casebook.book.bench import Bench
from casebook.lab.demands import Demand, Launches, launches, share
from casebook.lab.inputs import Form
from casebook.model.run import Run


@dataclass(frozen=True)
class Reproduce:
    """The lab's opening: the chapter's reproducer, with parameters to play with."""

    text: str
    parameters: Mapping[str, Any]  # of its `main`, with their first values
    notes: Mapping[str, str] = field(default_factory=dict)  # by parameter: what else it may be
    order: Mapping[str, Any] = field(default_factory=dict)  # as an Experiment's


@dataclass(frozen=True)
class Predict:
    question: str
    hint: str
    answer: float  # as the solution gives it
    explanation: str
    measure: Callable[[Bench], float]  # what a prediction is judged by


@dataclass(frozen=True)
class Trial:
    """The reader's `main(**arguments)` must return {"out": expected}."""

    label: str  # follows "With"
    arguments: Mapping[str, Any]
    expected: np.ndarray


@dataclass(frozen=True)
class Cpp:
    """A Fix exercise in CUDA C++. The grader calls the starter's host function `solve`.

    Each parameter is a number or a `const std::vector<T>&`, and gets the trial's argument of its
    name, with an array's rows one after another. It returns a number, or a vector of them.
    """

    starter: str
    solution: str
    near_miss: str
    hint: str
    task: str = ""  # if the Fix's own speaks of Python
    why_it_misses: str = ""  # likewise
    # Parameters that are no argument of a trial's, such as an array's width.
    derived: Mapping[str, Callable[[Mapping[str, Any]], Any]] = field(default_factory=dict)


@dataclass(frozen=True)
class Fix:
    task: str
    starter: str  # a plain program with the fault
    hint: str
    solution: str  # a patch
    near_miss: str  # a patch that looks right, and must not pass
    why_it_misses: str
    data: str  # the argument that kernels, and not the host, must make the result from
    trials: Callable[[np.random.Generator], Iterable[Trial]]  # the page shows the first failure
    demands: Sequence[Demand] = (launches(1), share(64))
    # For a fault that an edit can move further out: more trials, which reach past what each of
    # those above was seen to launch.
    further: Callable[[np.random.Generator, Sequence[Launches]], Iterable[Trial]] | None = None
    warnings_fail: bool = False  # for a race that the checker only warns of
    orders: int = 0  # seeded reruns of each launch, which must all leave the same bits
    # The right result for a trial's arguments, in a lab that is handed out with no solution.
    reference: Callable[[Mapping[str, Any]], np.ndarray] | None = None
    cpp: Cpp | None = None

    @property
    def is_cpp(self) -> bool:
        return self.cpp is not None and self.starter == self.cpp.starter

    def in_cpp(self) -> "Fix":
        """The same exercise, with C++ in its programs and its words."""
        if (cpp := self.cpp) is None:
            raise ValueError("this lab cannot be done in C++")
        return replace(
            self,
            task=cpp.task or self.task,
            starter=cpp.starter,
            hint=cpp.hint,
            solution=cpp.solution,
            near_miss=cpp.near_miss,
            why_it_misses=cpp.why_it_misses or self.why_it_misses,
        )

    @property
    def function(self) -> str:
        """The one that the grader calls."""
        return "solve" if self.is_cpp else "main"

    @property
    def by_kernels(self) -> str:
        """What every exercise demands."""
        return (
            f"Kernels must work out the result, and `{self.function}` must return what they wrote. "
            f"The host may copy and pad `{self.data}`."
        )

    def patched(self, patch: str) -> str:
        return patches.patched(self.starter, patch)


@dataclass(frozen=True)
class Expose:
    task: str
    hint: str
    answer: Mapping[str, Any]  # the reproducer's parameters that the reader chooses
    explanation: str
    # What each of them may be. A reader is told a range's ends, so keep the answer off them.
    allowed: Mapping[str, range | Form]
    sought: str  # what the run must show, to follow "We need"
    given: Mapping[str, Any] = field(default_factory=dict)  # other settings of `Bench.check`
    shows: Callable[[Run], object] | None = None  # in place of the case's `shows_fault`
    extreme: Literal["smallest", "largest"] | None = None  # if only that one number will do


@dataclass(frozen=True)
class Description:
    reproduce: Reproduce
    predict: Predict
    fix: Fix
    expose: Expose


def load_description(case: str) -> Description:
    description: Description = importlib.import_module(f"casebook.cases.{case}.lab").LAB
    return description


def random_values(random: np.random.Generator, *shape: int) -> np.ndarray:
    """Doubles from 1 to 2 for a trial's data, which a solution may turn to float32 unchanged."""
    return random.uniform(1, 2, shape).astype(np.float32).astype(np.float64)
