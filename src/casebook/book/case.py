"""What a case folder declares about itself, and how the cases are found."""

import importlib
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from casebook.book.variants import SHIPPED, Variants
from casebook.model.run import Kind, Run, agrees

if TYPE_CHECKING:
    from casebook.hardware.recordings import Recordings

Symptom = Literal[
    "illegal address",
    "device-side assert",
    "misaligned address",
    "invalid configuration",
    "NaN",
    "silently wrong",
    "differs from run to run",
]
Difficulty = Literal["easy", "moderate", "hard"]

CASES = Path(__file__).parent.parent / "cases"

_SHARED_HEADER = re.compile(r'(?m)^#include "\.\./\.\./(\w+\.cuh)"\n')


@dataclass(frozen=True)
class Experiment:
    """One call of a variant's `main`, which is run on the checker, and on a GPU to be recorded."""

    variant: str
    parameters: Mapping[str, Any] = field(default_factory=dict)
    tools: tuple[str, ...] = ()  # compute-sanitizer tools; each costs a process of its own
    # By the mark on a faulty line, or by a kind: why those tools miss what the checker finds.
    unseen: Mapping[str, str] = field(default_factory=dict)
    # The checker's `interleave`, `warp_order`, `orders` or `order`, where they matter.
    order: Mapping[str, Any] = field(default_factory=dict)
    cpp: bool = True  # whether the CUDA C++ program runs it too, if it has this variant
    cpp_differs: str = ""  # why its outputs are not numba's, as a sentence for the page
    numba: bool = True  # whether the numba.cuda program runs it too


@dataclass(frozen=True)
class Variant:
    """How a variant is offered in the editor's menu."""

    label: str  # what it is, in a reader's words: "With only the crash fixed"
    note: str = ""  # said when it is chosen, if its run on the checker could surprise
    # Where `main`'s defaults, or the case's order, would show nothing of it.
    parameters: Mapping[str, Any] = field(default_factory=dict)
    order: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Lead:
    """A row of the symptom page."""

    symptom: Symptom
    cause: str
    tool: str  # what finds it


@dataclass(frozen=True)
class Case(Variants):
    """The `CASE` of a folder in `casebook/cases`. Text fields are inline Markdown."""

    folder: Path
    title: str  # the project and the fault, as in "CuPy: a race in `+=` loses an entry"
    summary: str  # one sentence, for the front page
    difficulty: Difficulty
    project: str
    function: str  # upstream's name for the faulty code
    file: str  # and its path there
    kinds: tuple[Kind, ...]  # the main one first; none if the fault is only a wrong number
    affected: str  # versions, and how we know
    status: str  # upstream
    how_to_tell: str
    workaround: str
    links: Mapping[str, str]  # label to permalink
    leads: tuple[Lead, ...]
    checklist: tuple[str, ...]  # questions to ask of a kernel under review
    experiments: Mapping[str, Experiment]
    menu: Mapping[str, Variant]  # every variant, in the story's order
    fixes: tuple[str, ...] = ("fixed",)  # the variants that are right; the chapter's own first
    sequel: str = ""  # in one of the folder's `SEQUELS`, the name of that later chapter
    # As an Experiment's, for runs that name no experiment, if the fault does not show without it.
    order: Mapping[str, Any] = field(default_factory=dict)
    # Where numba cannot express the fault, what its program only models. The C++ program then
    # leads: `kinds` are what the checker finds in that, and `model_kinds` in the numba one.
    only_models: str = ""
    model_kinds: tuple[Kind, ...] = ()

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def chapter(self) -> str:
        """The name of its notebook and of its page."""
        return self.sequel or self.name

    @property
    def fault(self) -> str:
        return ", ".join(self.kinds) or "wrong result"

    @property
    def shipped_file(self) -> Path:
        return self.folder / "reproducer.py"

    @property
    def cpp(self) -> "Cpp | None":
        return Cpp(self) if Cpp(self).shipped_file.is_file() else None

    @property
    def leading(self) -> "Case | Cpp":
        """The program that has the fault itself, and that the chapter's cells hold."""
        return Cpp(self) if self.only_models else self

    @property
    def numba_kinds(self) -> tuple[Kind, ...]:
        return self.model_kinds if self.only_models else self.kinds

    @property
    def numba_experiments(self) -> dict[str, Experiment]:
        return {name: one for name, one in self.experiments.items() if one.numba}

    def experiment(self, name: str) -> Experiment:
        if name not in self.experiments:
            known = ", ".join(map(repr, self.experiments))
            raise LookupError(f"{self.name} has no experiment {name!r}; it has: {known}")
        return self.experiments[name]

    def shows_fault(self, run: Run) -> bool:
        kinds = self.kinds if run.program.endswith(".cu") else self.numba_kinds
        return any(map(run.found, kinds)) if kinds else bool(wrong_items(run))

    @property
    def recordings(self) -> "Recordings":
        chosen = self.numba_experiments.items()
        return self._recordings_of({name: (one.variant, one) for name, one in chosen})


@dataclass(frozen=True)
class Cpp(Variants):
    """A case in CUDA C++: `cpp/<name>.cu`, with patches and recordings of its own."""

    case: Case

    @property
    def name(self) -> str:
        return self.case.name

    @property
    def shipped_file(self) -> Path:
        return self.case.folder / "cpp" / f"{self.name}.cu"

    @property
    def experiments(self) -> dict[str, Experiment]:
        chosen, variants = self.case.experiments.items(), self.variants
        return {name: one for name, one in chosen if one.cpp and one.variant in variants}

    @property
    def recordings(self) -> "Recordings":
        return self._recordings_of({n: (one.variant, one) for n, one in self.experiments.items()})

    def source(self, variant: str = SHIPPED) -> str:
        """With the headers that the cases share written out, so that it is one whole file."""
        return _SHARED_HEADER.sub(
            lambda found: (CASES / found[1]).read_text(encoding="utf-8-sig"),
            super().source(variant),
        )


def wrong_items(run: Run) -> list[int]:
    """Where a reproducer's `got` differs from its `expected`, by more than rounding."""
    got, expected = (np.ravel(run.outputs[name]) for name in ("got", "expected"))
    return [int(at) for at in np.flatnonzero(~agrees(got, expected))]


def case_names() -> list[str]:
    # pkgutil would list every case's folder too, and each `load_case` asks this.
    names = (name for name in os.listdir(CASES) if "." not in name)
    return sorted(name for name in names if os.path.isfile(f"{CASES}/{name}/__init__.py"))


def load_case(name: str) -> Case:
    if name not in case_names():
        raise LookupError(f"there is no case {name!r}; the cases are: {', '.join(case_names())}")
    case: Case = importlib.import_module(f"casebook.cases.{name}").CASE
    return case


def load_chapters(name: str) -> list[Case]:
    """The case, and then a copy with a card of its own for each chapter that goes on from it."""
    case = load_case(name)
    return [case, *getattr(importlib.import_module(f"casebook.cases.{name}"), "SEQUELS", ())]
