"""GPU runs saved beside their programs, for readers who have no GPU.

    if run := case.recordings.get("as shipped"):
        print(run.where)  # NVIDIA H100 80GB HBM3, recorded 2026-12-25

A recording is current while its program's code, its parameters and its tools are unchanged.
`get` never returns any other.
"""

import html
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, ClassVar, Literal

from casebook.hardware.cpp_fingerprint import CppFingerprint
from casebook.hardware.fingerprint import Fingerprint, digest
from casebook.hardware.gpu import Job
from casebook.model import serialize, storage
from casebook.model.relocation import relocated
from casebook.model.run import Run

FORMAT = 1
FILE_NAME = "recordings.json"


class Unreadable(ValueError):
    """The file is damaged, or in a format that this version does not know."""


@dataclass(frozen=True)
class NoRecording:
    """Stands where a hardware Run would. It is false, so `if run := ...` passes over it."""

    name: str
    reason: str

    LABEL: ClassVar[str] = "no current GPU recording"  # in place of where it ran

    def __bool__(self) -> Literal[False]:
        return False

    def __str__(self) -> str:
        return f"There is no current GPU recording of “{self.name}”: {self.reason}."

    def _repr_html_(self) -> str:
        return f"<p><em>{html.escape(str(self))}</em></p>"


_fingerprint = lru_cache(256)(Fingerprint)  # a case has many experiments with one program


@dataclass(frozen=True)
class Subject:
    """What one recording is of."""

    program: Path
    job: Job
    text: str | None = None  # if `program` is only its name

    @cached_property
    def source(self) -> str:
        return self.program.read_text(encoding="utf-8") if self.text is None else self.text

    @cached_property
    def fingerprint(self) -> Fingerprint | CppFingerprint:
        return (CppFingerprint if self.program.suffix == ".cu" else _fingerprint)(self.source)

    @property
    def digest(self) -> str:
        parameters = serialize.plain(self.job.parameters)
        return digest([self.fingerprint.digest, parameters, sorted(self.job.tools)])


@dataclass(frozen=True)
class Recordings:
    """One JSON file, and by name what it should hold."""

    file: Path
    subjects: Mapping[str, Subject]

    @classmethod
    def of_folder(cls, folder: Path, job: Job) -> "Recordings":
        """Each program in `folder`, named by its stem."""
        subjects = {program.stem: Subject(program, job) for program in sorted(folder.glob("*.py"))}
        return cls(folder / FILE_NAME, subjects)

    def get(self, name: str) -> Run | NoRecording:
        """The current recording, with its lines moved to where their code is now."""
        if name not in self.subjects:
            known = ", ".join(map(repr, self.subjects))
            raise LookupError(f"there is no experiment {name!r}; there are: {known}")
        subject = self.subjects[name]
        try:
            entry = self._entries().get(name)
            if entry is None:
                return NoRecording(name, "it has not been recorded")
            if entry["digest"] != subject.digest or any(
                _file_digest(subject.program.parent / file) != then
                for file, then in entry["imports"].items()
            ):
                return NoRecording(name, "its program, parameters or tools have changed since")
            return _restored(entry, subject)
        except Unreadable as error:
            return NoRecording(name, str(error))
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            return NoRecording(name, f"its entry in {self.file.name} is damaged ({error!r})")

    def stale(self) -> list[NoRecording]:
        return [found for name in self.subjects if isinstance(found := self.get(name), NoRecording)]

    def save(self, runs: Mapping[str, Run]) -> None:
        """Add or replace these, keep the others, and drop those that are no longer wanted."""
        entries = self._entries()
        for name, run in runs.items():
            entries[name] = _stored(run, self.subjects[name])
        kept = {name: entries[name] for name in self.subjects if name in entries}
        storage.write_json(self.file, {"format": FORMAT, "recordings": kept})

    def require_readable(self) -> None:
        """Raises Unreadable if `save` would, which it does so as not to lose what is there."""
        self._entries()

    def _entries(self) -> dict[str, Any]:
        try:
            data = json.loads(self.file.read_bytes())
        except FileNotFoundError:
            return {}
        except ValueError as error:
            raise Unreadable(f"{self.file.name} is not JSON ({error})") from error
        known = isinstance(data, dict) and data.get("format") == FORMAT
        if not known or not isinstance(data.get("recordings"), dict):
            raise Unreadable(f"{self.file.name} is not in format {FORMAT}")
        return dict(data["recordings"])


def _stored(run: Run, subject: Subject) -> dict[str, Any]:
    if run.where.backend != "gpu":
        raise ValueError("only a run on a GPU can be recorded")
    folder = Path(os.path.abspath(subject.program.parent))
    anchors: dict[str, int] = {}

    def relative(file: str) -> str:
        path = Path(os.path.abspath(file))
        return path.relative_to(folder).as_posix() if path.is_relative_to(folder) else path.name

    def note(line: int) -> int:
        anchors[str(line)] = subject.fingerprint.anchor(line)
        return line

    portable = relocated(run, relative, note)
    # A run that repeats itself to count wrong answers has thousands of launches, and few kinds.
    numbers = {launch: number for number, launch in enumerate(dict.fromkeys(portable.launches))}
    portable_error = run.error and storage.without_folders(run.error)
    passes = [replace(one, detail=storage.without_folders(one.detail)) for one in run.sanitizer]
    compact = replace(
        portable, launches=tuple(numbers), error=portable_error, sanitizer=tuple(passes)
    )
    imports = [relative(file) for file in run.sources if file != run.program]
    return {
        "digest": subject.digest,
        "imports": {
            file: _file_digest(folder / file) for file in imports if (folder / file).is_file()
        },
        "anchors": dict(sorted(anchors.items(), key=lambda item: int(item[0]))),
        "launch_order": [numbers[launch] for launch in portable.launches],
        "run": serialize.to_json(compact),
    }


def _restored(entry: Mapping[str, Any], subject: Subject) -> Run:
    def absolute(file: str) -> str:
        beside = subject.program.parent / file
        return str(beside) if file in entry["imports"] else file

    run = serialize.from_json(entry["run"])
    program = str(subject.program)
    run = relocated(
        run,
        lambda file: program if file == run.program else absolute(file),
        lambda line: subject.fingerprint.line(entry["anchors"][str(line)]),
    )
    imported = {file: Path(file).read_text("utf-8") for file in map(absolute, entry["imports"])}
    return replace(
        run,
        where=replace(run.where, recorded=True),
        parameters=dict(subject.job.parameters or {}),
        launches=tuple(run.launches[number] for number in entry["launch_order"]),
        sources={program: subject.source, **imported},
    )


def _file_digest(file: Path) -> str | None:
    """Of the whole text: an imported file has no anchors, so no line of it may move."""
    return digest(file.read_text(encoding="utf-8")) if file.is_file() else None
