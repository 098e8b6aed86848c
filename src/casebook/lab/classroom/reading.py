"""The answers in a notebook or a plain file. Nothing is run here, and no output is looked at.

Cells are known by their text, since editors drop tags and rewrite ids, and students copy cells.
"""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from casebook.lab.assignment import FIX, Assignment

SUFFIXES = (".ipynb", ".py", ".cu", ".cpp")
MOST_BYTES = 100 * 2**20  # of a file, with the outputs that a notebook has saved
MOST_CHARACTERS = 200_000  # of an answer

_DISGUISES = (".json", ".txt", "")  # what a browser or a mail program may make of a suffix
OPENING = re.compile(
    r"""(?m)^[^#\n]*\b(?:Lab|Investigation)\(\s*(?:name\s*=\s*)?["']([^"'\n]+)["']"""
)
_HEADING = re.compile(r"(?mi)^[ \t]*(?:#|//)[ \t]*Lab:[ \t]*([\w-]+)[ \t]*$")
_MAGIC = re.compile(r"\s*%%casebook\b.*\n?")
_NO_VALUES = r"(?:\s*+(?:\w+\s*=\s*)?None\s*+,?)*+\s*\)"


class Unreadable(Exception):
    """Its message follows the file's name."""


class NotWork(Unreadable):
    """A file of some other kind, which matters only if there is no work beside it."""


@dataclass(frozen=True)
class Answer:
    text: str  # a program, or Python that makes the exercise's call
    place: str  # such as "cell 9"; nothing for a whole file


@dataclass(frozen=True)
class Work:
    lab: str | None  # the one that it says it answers
    cells: list[Answer]  # a notebook's code
    program: str | None = None  # or else a plain file's text

    def answers(self, lab: Assignment) -> dict[str, Answer]:
        """For the exercises that were attempted."""
        found = {
            name: self._program(lab) if name == FIX else self._call(name) for name in lab.exercises
        }
        return {name: answer for name, answer in found.items() if answer}

    def unmarked_program(self, lab: Assignment) -> Answer | None:
        """A cell that would have been the answer, if it had kept its first line."""
        if self._program(lab):
            return None
        for cell in reversed(self.cells):
            text = re.sub(r"(?m)^[ \t]*%%casebook\b.*", "", cell.text)
            if not _MAGIC.match(cell.text) and lab.is_attempt(text) and _is_changed(text, lab):
                return cell
        return None

    def _program(self, lab: Assignment) -> Answer | None:
        if self.program is not None:
            return Answer(self.program, "") if _is_changed(self.program, lab) else None
        programs, graded = list[Answer](), None
        for cell in self.cells:
            if magic := _MAGIC.match(cell.text):
                # The magic's line stays as an empty one, so that line numbers match the cell's.
                text = "\n" * magic[0].count("\n") + cell.text[magic.end() :]
                if _is_changed(text, lab):
                    programs.append(Answer(text, cell.place))
            elif re.search(r"(?m)^[^#\n]*\.grade\(", cell.text):
                graded = _last_attempt(programs, lab)
        # As Run All would have it, so that scratch work further down does not count.
        return graded or _last_attempt(programs, lab)

    def _call(self, exercise: str) -> Answer | None:
        call = rf"\b\w+\.{exercise}\((?!{_NO_VALUES})"
        if self.program is not None:
            lines = re.findall(rf"(?m)^[ \t]*(?:#|//)[ \t]*({call}.*)", self.program)
            return Answer(lines[-1], "a comment") if lines else None
        cells = (cell for cell in reversed(self.cells) if not _MAGIC.match(cell.text))
        return next((cell for cell in cells if re.search(rf"(?m)^[^#\n]*{call}", cell.text)), None)


def read(file: Path) -> Work:
    suffix = file.suffix.lower()
    text = _text(file)
    if suffix == ".ipynb" or re.match(r'\s*\{\s*"(cells|metadata|nbformat)"', text):
        return _notebook(text)
    heading = _HEADING.search(text[:MOST_CHARACTERS])
    if suffix not in SUFFIXES and not heading:
        raise NotWork("is neither a notebook nor a program")
    if "\0" in text:
        raise Unreadable("is not UTF-8 text; save it again as UTF-8")
    if len(text) > MOST_CHARACTERS:
        raise Unreadable(f"has more than {MOST_CHARACTERS:,} characters")
    if OPENING.search(text):
        raise Unreadable("is a notebook that was exported as a script; hand in the .ipynb file")
    return Work(heading[1] if heading else None, [], text)


def _text(file: Path) -> str:
    if file.is_symlink():
        raise Unreadable("is a link, which is not followed")
    if file.suffix.lower() in (".zip", ".gz", ".tgz", ".tar", ".7z", ".rar"):
        raise Unreadable("is an archive; unpack it, and grade again")
    if file.suffix.lower() not in (*SUFFIXES, *_DISGUISES):
        raise NotWork("is neither a notebook nor a program")
    try:
        if not file.is_file():
            raise Unreadable("is not a file that can be read")
        if file.stat().st_size > MOST_BYTES:
            raise Unreadable(f"is larger than {MOST_BYTES // 2**20} MB")
        text = file.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise Unreadable(f"cannot be read: {error.strerror}") from None
    if not text.strip():
        raise (Unreadable if file.suffix.lower() in SUFFIXES else NotWork)("is empty")
    return text


def _notebook(text: str) -> Work:
    if "\0" in text[:100]:
        raise Unreadable("is not UTF-8 text; save it again from Jupyter")
    try:
        cells = [
            Answer(_source(cell), f"cell {number}")
            for number, cell in enumerate(json.loads(text)["cells"], 1)
            if cell["cell_type"] == "code"
        ]
    except json.JSONDecodeError as error:
        raise Unreadable(
            f"is damaged, or is no notebook: its JSON breaks off on line {error.lineno:,}"
        ) from None
    except (KeyError, TypeError, ValueError, RecursionError):
        raise Unreadable("is not a notebook of Jupyter's format 4") from None
    if long := next((cell for cell in cells if len(cell.text) > MOST_CHARACTERS), None):
        raise Unreadable(f"has more than {MOST_CHARACTERS:,} characters in {long.place}")
    opening = next(filter(None, (OPENING.search(cell.text) for cell in cells)), None)
    return Work(re.split(r"[/\\]", opening[1])[-1].removesuffix(".lab") if opening else None, cells)


def _source(cell: Any) -> str:
    return re.sub(r"\r\n?", "\n", "".join(cell["source"]))


def _last_attempt(programs: list[Answer], lab: Assignment) -> Answer | None:
    attempts = [one for one in programs if lab.is_attempt(one.text)]
    return (attempts or programs)[-1] if programs else None


def _is_changed(program: str, lab: Assignment) -> bool:
    return _code(program) not in ([], *map(_code, lab.starters))


def _code(program: str) -> list[str]:
    """Without the lines that are empty or only a comment."""
    lines = (line.rstrip() for line in program.splitlines())
    return [line for line in lines if not re.match(r"\s*($|//|#($|\s))", line)]
