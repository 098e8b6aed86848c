"""The folder of results. It is always a new one, and appears whole or not at all."""

import itertools
import os
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from casebook.lab.assignment import Assignment
from casebook.lab.classroom import feedback, gradebook
from casebook.lab.classroom.marks import Student

TABLE, PAGES = "grades.csv", "feedback"


def are_in(folder: Path) -> bool:
    return os.path.isfile(folder / TABLE) and os.path.isdir(folder / PAGES)


def unused(folder: Path) -> Path:
    """It, or else the first of `folder-2`, `folder-3` and so on that is free.

    A teacher may have typed marks into the earlier results.
    """
    later = (folder.with_name(f"{folder.name}-{number}") for number in itertools.count(2))
    return next(one for one in itertools.chain([folder], later) if not os.path.lexists(one))


def prepare(folder: Path) -> Path:
    """Where the results will go. Raises OSError now if they could not be written later."""
    if folder.is_dir() and not are_in(folder):  # such as one that a container has mounted
        folder /= "grades"
    folder.parent.mkdir(parents=True, exist_ok=True)
    try:
        os.rmdir(tempfile.mkdtemp(prefix=".casebook-", dir=folder.parent))
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(folder)) from None
    return folder


def write(folder: Path, students: Sequence[Student], labs: Mapping[str, Assignment]) -> Path:
    pages = list(_page_names(students))
    files = {TABLE: gradebook.table(students, pages)}
    files |= {page: feedback.page(one, labs) for page, one in zip(pages, students, strict=True)}
    with tempfile.TemporaryDirectory(prefix=".casebook-", dir=folder.parent) as scratch:
        draft = Path(scratch, "results")
        (draft / PAGES).mkdir(parents=True)
        for name, text in files.items():
            (draft / name).write_bytes(text.encode())
        return draft.rename(unused(folder))


def _page_names(students: Sequence[Student]) -> Iterator[str]:
    """Names that any system takes, and that differ even where capitals do not count."""
    taken = {"con", "prn", "aux", "nul"}  # which Windows keeps for itself
    for student in students:
        stem = re.sub(r"\W+", "-", student.name).strip("-")[:50] or "student"
        names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
        name = next(one for one in names if one.casefold() not in taken)
        taken.add(name.casefold())
        yield f"{PAGES}/{name}.html"
