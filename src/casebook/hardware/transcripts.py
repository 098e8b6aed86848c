"""Commands that were typed on a machine with a GPU, saved with all that they printed.

A transcript is current while its commands and the whole text of its files are unchanged, since
what a tool prints has line numbers in it.
"""

import functools
import json
import os
import re
import sys
import tempfile
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from casebook.hardware import gpu, process, sanitizer
from casebook.hardware.fingerprint import digest
from casebook.hardware.recordings import NoRecording, Unreadable
from casebook.model import storage
from casebook.model.run import Where

FORMAT = 1
_SECONDS = 90  # for one command
_NOT_FOUND = 127  # the shell's status
_TOOLS = {"nvcc": r"V(\d\S+)", "compute-sanitizer": r"Version (\S+)", "cuda-gdb": r"gdb (\d\S+)"}


class Exercise(NamedTuple):
    """Shell commands to run in turn, in a folder that holds just these files."""

    files: Mapping[str, str]
    commands: Sequence[str]

    @property
    def digest(self) -> str:
        return digest([dict(self.files), list(self.commands)])


class Step(NamedTuple):
    command: str
    printed: str  # its output and its errors together, with the folders left out of paths
    status: int


class Transcript(NamedTuple):
    steps: tuple[Step, ...]
    where: Where


@dataclass(frozen=True)
class Transcripts:
    """One JSON file, and by name what it should hold."""

    file: Path
    exercises: Mapping[str, Exercise]

    def get(self, name: str) -> Transcript | NoRecording:
        try:
            entry = self._entries().get(name)
        except Unreadable as error:
            return NoRecording(name, str(error))
        if entry is None:
            return NoRecording(name, "it has not been recorded")
        if entry["digest"] != self.exercises[name].digest:
            return NoRecording(name, "its files or commands have changed since")
        steps = (Step(s["command"], "\n".join(s["printed"]), s["status"]) for s in entry["steps"])
        return Transcript(tuple(steps), replace(Where(**entry["where"]), recorded=True))

    def stale(self) -> list[NoRecording]:
        return [one for name in self.exercises if isinstance(one := self.get(name), NoRecording)]

    def record(self, everything: bool, report: Callable[[str], None]) -> list[str]:
        """Returns the names of those that failed, which keep their earlier transcripts."""
        entries = self._entries()
        names = list(self.exercises) if everything else [one.name for one in self.stale()]
        if not names:
            return []
        where = gpu.require()
        where = replace(where, versions={**where.versions, **_versions()})
        saving = threading.Lock()

        def saved(name: str) -> bool:
            steps = typed(self.exercises[name])
            with saving:  # one at a time, so that Ctrl-C loses none that had finished
                if problem := _problem(steps):
                    report(f"{name}: NOT RECORDED: {problem}")
                    return False
                stored = [{**one._asdict(), "printed": one.printed.split("\n")} for one in steps]
                about = {"digest": self.exercises[name].digest, "where": asdict(where)}
                entries[name] = {**about, "steps": stored}
                kept = {one: entries[one] for one in self.exercises if one in entries}
                storage.write_json(self.file, {"format": FORMAT, "transcripts": kept})
                report(f"{name}: recorded")
                return True

        done = process.in_parallel([functools.partial(saved, name) for name in names])
        return [name for name, good in zip(names, done, strict=True) if not good]

    def _entries(self) -> dict[str, Any]:
        try:
            data = json.loads(self.file.read_bytes())
        except FileNotFoundError:
            return {}
        except ValueError as error:
            raise Unreadable(f"{self.file.name} is not JSON ({error})") from error
        if not isinstance(data, dict) or data.get("format") != FORMAT:
            raise Unreadable(f"{self.file.name} is not in format {FORMAT}")
        return dict(data["transcripts"])


def typed(exercise: Exercise) -> list[Step]:
    """Run it here. A command that runs out of time has the status -1."""
    tools = [Path(sys.executable).parent, *(one.parent for one in [sanitizer.find()] if one)]
    path = os.pathsep.join([*map(str, tools), *os.get_exec_path()])
    environment, steps = {**os.environ, "PATH": path, "PYTHONUNBUFFERED": "1"}, []
    with tempfile.TemporaryDirectory() as folder:
        for name, text in exercise.files.items():
            Path(folder, name).write_text(text, encoding="utf-8")
        for command in exercise.commands:
            shell = ["sh", "-c", f"exec 2>&1\n{command}"]
            ended = process.run(shell, _SECONDS, env=environment, cwd=Path(folder))
            printed = storage.without_folders(process.without_colour(ended.stdout)).rstrip()
            steps.append(Step(command, printed, -1 if ended.status is None else ended.status))
    return steps


def _problem(steps: Sequence[Step]) -> str | None:
    """Why this says more about the machine than about the program."""
    for command, printed, status in steps:
        lacks = re.search(r"ModuleNotFoundError.*|Device not supported", printed)
        if lacks or status in (-1, _NOT_FOUND) or (status and command.startswith("nvcc")):
            return f"`{command}`: {'it ran out of time' if status == -1 else printed[-300:]}"
    return None


def _versions() -> dict[str, str]:
    asked = typed(Exercise({}, [f"{tool} --version" for tool in _TOOLS]))
    found = map(re.search, _TOOLS.values(), (step.printed for step in asked))
    return {tool: one[1] for tool, one in zip(_TOOLS, found, strict=True) if one}
