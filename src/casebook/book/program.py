"""A program as a page offers it: one file, with the flags that make it show what the page says."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from casebook.book.case import Case, Cpp
from casebook.book.variants import unmarked
from casebook.hardware.flags import as_flags


@dataclass(frozen=True)
class Program:
    name: str
    source: str  # with its FAULT comments
    flags: Sequence[str] = ()  # its own
    order: Mapping[str, Any] = field(default_factory=dict)  # the checker's options

    @classmethod
    def of(cls, language: Case | Cpp, experiment: str) -> "Program":
        case = language.case if isinstance(language, Cpp) else language
        chosen = case.experiment(experiment)
        name, source = language.file_name(chosen.variant), language.source(chosen.variant)
        return cls(name, source, as_flags(chosen.parameters), chosen.order or case.order)

    @property
    def options(self) -> list[str]:
        return as_flags(self.order, ",")

    @property
    def cell(self) -> str:
        """The text of a notebook's cell that runs it."""
        words = [*self.options, "--", *self.flags] if self.order else self.flags
        return f"%%casebook {shlex.join(words)}".strip() + "\n" + unmarked(self.source).rstrip()
