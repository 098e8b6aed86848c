"""What a module of `stories/` declares, as `MYSTERY`. Its program is in `programs/`.

Text is Markdown. Only the hints and the ending may say what kind of fault there is, or where.
"""

import importlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from casebook.book import mystery_programs
from casebook.book.mystery_programs import PREFIX
from casebook.lab.demands import Demand, launches, share
from casebook.lab.description import Fix, Trial

STEMS = ("fares", "weather", "marks", "song", "lamps", "crane", "ledger", "election")  # easy first


@dataclass(frozen=True)
class Mystery:
    stem: str
    title: str
    story: str  # ends with what people noticed, in words that are true of any run
    hints: Sequence[str]  # each says more than the last, and the last all but names the line
    # For each fault, the text of every line that may be named for it.
    faults: Sequence[Sequence[str]]
    # What to say of a line that the evidence points at, and that is not at fault.
    bystanders: Mapping[str, str]
    ending: str
    resembles: Mapping[str, str]  # by chapter: what its real bug has in common with this one
    near_miss: str  # this and the next four are as in a Fix
    why_it_misses: str
    data: str
    trials: Callable[[np.random.Generator], Iterable[Trial]]  # whose labels give nothing away
    demands: Sequence[Demand] = (launches(2), share(64))
    order: Mapping[str, Any] = field(default_factory=dict)  # the checker's, to show the symptom

    @property
    def name(self) -> str:
        return PREFIX + self.stem

    @property
    def heading(self) -> str:
        return f"Mystery {STEMS.index(self.stem) + 1}: {self.title}"

    @cached_property
    def fix(self) -> Fix:
        return Fix(
            task="Make the program right for any input.",
            starter=mystery_programs.source(self.stem),
            hint=self.hints[0],
            solution=mystery_programs.solution(self.stem),
            near_miss=self.near_miss,
            why_it_misses=self.why_it_misses,
            data=self.data,
            trials=self.trials,
            demands=self.demands,
        )


def mystery_names() -> list[str]:
    return [PREFIX + stem for stem in STEMS]


def load_mystery(name: str) -> Mystery:
    if name not in mystery_names():
        raise LookupError(f"there is no mystery {name!r}; they are: {', '.join(mystery_names())}")
    story = importlib.import_module(f"casebook.mysteries.stories.{name.removeprefix(PREFIX)}")
    description: Mystery = story.MYSTERY
    return description
