"""The marks as a CSV file, with a row for each student."""

import csv
import io
import re
from collections.abc import Sequence

from casebook.lab.classroom.marks import Mark, Student, printable

# What a spreadsheet would take for a formula, a number, a truth value or a date.
_NOT_TEXT = re.compile(
    r"[\W\d]|(true|false)\s*$|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[\W\d]*\d\s*$",
    re.IGNORECASE,
)


def table(students: Sequence[Student], pages: Sequence[str]) -> str:
    """`pages` are the students' feedback. The byte order mark tells Excel that it is UTF-8."""
    exercises = [f"{lab} {name}" for lab, marks in students[0].marks.items() for name in marks]
    rows: list[list[str | int]] = [
        ["student", "passed", "out of", *exercises, "notes", "files", "feedback"]
    ]
    for student, page in zip(students, pages, strict=True):
        marks = [_points(mark) for mark in student.all_marks]
        notes, files = " ".join(student.remarks), " | ".join(student.files)
        rows.append([student.name, student.passed, len(marks), *marks, notes, files, page])
    stream = io.StringIO()
    csv.writer(stream).writerows(
        [_as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return f"\ufeff{stream.getvalue()}"


def _points(mark: Mark) -> int | str:
    return "" if mark.outcome == "not graded" else int(mark.outcome == "passed")


def _as_text(text: str) -> str:
    # Where the decimal sign is a comma, Excel starts a new cell at each semicolon.
    text = re.sub(r';(?=[\s"]*[-+=@])', ";'", printable(text[:10_000]))
    return f"'{text}" if _NOT_TEXT.match(text) else text
