"""Whose files are whose, in a folder as a learning platform exports it."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

from casebook.lab.classroom import reading, results

_CLUTTER = {"__macosx", "__pycache__", "thumbs.db", "desktop.ini", "index.html", "venv"}

# Names that hold the student's name or number, and differ between one student's files.
_PLATFORMS = [
    re.compile(pattern)
    for pattern in (
        r"(.+_\d+)_assignsubmission_.*",  # Moodle
        r"[^_]*_(.+?)_attempt_\d{4}(?:-\d\d){5}.*",  # Blackboard
        r"([^_]+)(?:_LATE|_late)?(_\d{3,})_\d{5,}_.+",  # Canvas
        r"(\d+)-\d+( - .+?) - .*\d{4}.*",  # Brightspace
    )
]


def students(
    folder: Path, labs: Collection[str], skipped: Collection[Path] = ()
) -> dict[str, list[Path]]:
    """Each student's files. A folder is a student, and so is a file that is in no folder."""
    entries = [one for one in _entries(folder) if one.resolve() not in skipped]
    if len(entries) == 1 and _holds_a_class(entries[0], labs):
        return students(entries[0], labs, skipped)
    # If all seem to be one student's, the names only happen to look like a platform's.
    is_export = len({*map(_on_a_platform, entries)} - {None}) > 1
    found = defaultdict[str, list[Path]](list)
    for entry in entries:
        own_name = entry.name if entry.is_dir() else entry.stem
        name = (is_export and _on_a_platform(entry)) or own_name
        found[unicodedata.normalize("NFC", name)] += _files(entry)
    return dict(sorted(found.items(), key=lambda item: (item[0].casefold(), item[0])))


def _entries(folder: Path) -> list[Path]:
    return [
        one
        for one in sorted(folder.iterdir())
        if not one.name.startswith(".")
        and one.name.lower() not in _CLUTTER
        and not results.are_in(one)
    ]


def _is_folder(entry: Path) -> bool:
    """One that can be entered. Any other is read as a file, which says what is wrong with it."""
    return entry.is_dir() and not entry.is_symlink() and os.access(entry, os.R_OK | os.X_OK)


def _files(entry: Path) -> Iterator[Path]:
    if _is_folder(entry):
        for inner in _entries(entry):
            yield from _files(inner)
    else:
        yield entry


def _on_a_platform(entry: Path) -> str | None:
    matches = (pattern.fullmatch(entry.name) for pattern in _PLATFORMS)
    return next(("".join(match.groups()) for match in matches if match), None)


def _holds_a_class(entry: Path, labs: Collection[str]) -> bool:
    """Unpacking an archive often makes one more folder, which is no student's."""
    if not _is_folder(entry) or _on_a_platform(entry):
        return False
    inner = [one for one in _entries(entry) if one.is_dir() or one.suffix in reading.SUFFIXES]
    return sum(one.stem not in labs for one in inner) > 1
