"""What grading finds out about a student. Any text in here may be the student's own."""

from dataclasses import dataclass, field
from typing import Literal

# "not graded" is no fault of the student's, as when nvcc is missing, and so is no zero.
Outcome = Literal["passed", "failed", "stopped", "refused", "not attempted", "not graded"]


@dataclass(frozen=True)
class Attempt:
    text: str
    place: str  # its file, and its cell
    file: str | None = None  # the name that a report gives it, if it is a whole file


@dataclass(frozen=True)
class Mark:
    outcome: Outcome
    message: str
    attempt: Attempt | None = None
    report: str = ""  # the checker's, as a terminal shows it


@dataclass
class Student:
    name: str
    files: list[str] = field(default_factory=list)  # those that were read as work
    notes: list[str] = field(default_factory=list)
    # Each is by lab, and then by exercise.
    attempts: dict[str, dict[str, list[Attempt]]] = field(default_factory=dict)
    marks: dict[str, dict[str, Mark]] = field(default_factory=dict)

    @property
    def all_marks(self) -> list[Mark]:
        return [mark for lab in self.marks.values() for mark in lab.values()]

    @property
    def passed(self) -> int:
        return sum(mark.outcome == "passed" for mark in self.all_marks)

    @property
    def score(self) -> str:
        return f"{self.passed} of {len(self.all_marks)}"

    @property
    def remarks(self) -> list[str]:
        """What a teacher should look at."""
        return self.notes + [
            f"{lab} {exercise}, {mark.outcome}: {mark.message}"
            for lab, marks in self.marks.items()
            for exercise, mark in marks.items()
            if mark.outcome in ("stopped", "refused", "not graded")
        ]


def printable(text: str, kept: str = "") -> str:
    """With escapes for control characters, and for the bytes of a name that is not UTF-8."""
    return "".join(c if c.isprintable() or c in kept else ascii(c)[1:-1] for c in text)
