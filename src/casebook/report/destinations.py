"""Where a check's report goes. It is settled before the program can move or redirect anything."""

import contextlib
import json
import os
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TextIO

from casebook.model import programs, storage
from casebook.model.run import Run
from casebook.report import terminal
from casebook.report.abridging import abridged

STANDARD_OUTPUT = "-"

_CODE = {".py", ".ipynb", *programs.SOURCES, *programs.HEADERS}


@contextlib.contextmanager
def own_copy(stream: TextIO, encoding: str | None = None) -> Iterator[TextIO]:
    """A stream that goes where this one does now, whatever is later done to this one."""
    try:
        descriptor = os.dup(stream.fileno())
    except (OSError, ValueError):  # it is no file, as in a notebook
        yield stream
        return
    with open(descriptor, "w", 1, encoding or stream.encoding, "backslashreplace") as copy:
        yield copy


@contextlib.contextmanager
def stdout_to_ourselves(for_good: bool) -> Iterator[TextIO]:
    """What the program and its children print goes to standard error instead.

    `for_good` is for a process that ends with the check, and may still print as it does.
    """
    theirs = sys.stdout
    theirs.flush()
    with own_copy(theirs, "utf-8") as ours, contextlib.redirect_stdout(sys.stderr):
        if ours is theirs:
            yield ours
            return
        descriptor = theirs.fileno()
        os.dup2(sys.stderr.fileno(), descriptor)
        try:
            yield ours
        finally:
            if not for_good:
                theirs.flush()
                os.dup2(ours.fileno(), descriptor)


class Destinations:
    stdout: TextIO  # given by the caller, if a report goes there

    def __init__(self, stream: TextIO, files: Mapping[str, str | None], program: Path) -> None:
        """`files` is by format. Raises ValueError for one that cannot be written."""
        self._stream, self._folder = stream, Path.cwd()
        self._names = {kind: name for kind, name in files.items() if name is not None}
        self._files = {
            kind: _settled(Path(name), program)
            for kind, name in self._names.items()
            if name != STANDARD_OUTPUT
        }
        printed = len(self._names) - len(self._files)
        if printed > 1 or len(set(self._files.values())) < len(self._files):
            raise ValueError("one report cannot be written over another; give each its own file")
        self.needs_stdout = bool(printed)

    def deliver(self, run: Run) -> bool:
        """Whether every report was written. If one was not, its earlier file is as it was."""
        for theirs in (sys.stdout, sys.stderr):
            with contextlib.suppress(AttributeError, OSError, ValueError):
                theirs.flush()
        print(terminal.report(run), file=self._stream, flush=True)
        whole = True
        for kind, name in self._names.items():
            try:
                self._write(kind, self._text(kind, run).encode(errors="replace").decode())
            except OSError as error:
                said = f"casebook check: {name} was not written: {error.strerror or error}"
                print(said, file=self._stream, flush=True)
                whole = False
        return whole

    def _write(self, kind: str, text: str) -> None:
        if kind not in self._files:
            print(text, end="", file=self.stdout, flush=True)
        elif _is_a_stream(file := self._files[kind]):
            with file.open("a", encoding="utf-8") as stream:
                stream.write(text)
        else:
            storage.write_text(file, text)

    def _text(self, kind: str, run: Run) -> str:
        from casebook.model import serialize
        from casebook.report import sarif

        if kind == "html":
            from casebook.report.viewer import run_page

            return run_page(run)
        data = sarif.log(run, self._folder) if kind == "sarif" else serialize.to_json(abridged(run))
        return json.dumps(data, indent=1) + "\n"


def _settled(file: Path, program: Path) -> Path:
    """Its links are followed now. A link that the program makes there is replaced, not followed."""
    real = Path(os.path.realpath(file))
    is_code = {file.suffix.lower(), real.suffix.lower()} & _CODE
    if is_code or (file.exists() and program.exists() and file.samefile(program)):
        raise ValueError(f"a report cannot be written over {file}")
    if _is_a_stream(file.absolute()):
        return file.absolute()
    if not real.parent.is_dir():
        raise ValueError(f"{file} cannot be written, since {file.parent} is not a folder")
    needed = [real.parent, real] if real.exists() else [real.parent]
    if real.is_dir() or not all(os.access(each, os.W_OK) for each in needed):
        raise ValueError(f"{file} cannot be written")
    return real


def _is_a_stream(file: Path) -> bool:
    """A pipe, a device or an open file of the caller's, which cannot be replaced."""
    is_open = str(file).startswith(("/dev/fd/", "/dev/stdout", "/dev/stderr"))
    return is_open or file.is_fifo() or file.is_char_device()
