"""What a teacher can hand out and grade: a case's lab, a mystery, or a lab of their own."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

from casebook.lab.verdict import Verdict

FIX = "fix"  # the exercise whose answer is a program

# How much a notebook gives away. "solutions" includes the hints.
Help = Literal["solutions", "hints", "none"]


@dataclass(frozen=True)
class Assignment:
    name: str  # as in `Lab("name")` in a notebook, and `Lab: name` in a plain file's comment
    title: str
    # A judge for each, in order. FIX's is given the program's text. Any other's is given the
    # arguments of the student's call, such as `lab.predict(3)`, as numbers, text and lists.
    exercises: Mapping[str, Callable[..., Verdict]]
    starters: tuple[str, ...]  # a program that is one of these is no attempt
    handout: Callable[[Help], Mapping[str, str]]  # the text of each file, by its name
    # Whether a notebook's program is an answer, and not scratch work.
    is_attempt: Callable[[str], object] = re.compile(r"(?m)^def main\s*\(").search
    handout_in_cpp: Callable[[Help], Mapping[str, str]] = lambda _: {}
