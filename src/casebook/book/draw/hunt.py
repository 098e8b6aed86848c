"""What the pages on method show: terminals with notes on their lines, and the files typed about."""

import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from casebook import toolkit
from casebook.book import hunt, shell
from casebook.book.draw import listings
from casebook.book.markup import render
from casebook.hardware.recordings import NoRecording
from casebook.hardware.transcripts import Step
from casebook.model import storage
from casebook.model.run import Where
from casebook.report.markup import Html, Source

Notes = Mapping[str, str]  # a pattern for a line, and Markdown on how to read the first such line

_NEAR = 2  # lines kept on each side of a note, where output is folded
_LONGEST = 16  # lines of one command's output, beyond which it is folded


@dataclass(frozen=True)
class _Line:
    text: str
    note: int = 0
    folded: bool = False


def terminal(name: str, notes: Notes | None = None, *, steps: Sequence[int] = ()) -> Html:
    """A recorded transcript, or these of its commands. Each note's pattern must match a line."""
    if isinstance(transcript := hunt.TRANSCRIPTS.get(name), NoRecording):
        text = "There is no current GPU recording of these commands."
        return render("note.html", text=text)
    chosen = [transcript.steps[at] for at in steps] or transcript.steps
    return annotated(chosen, transcript.where, notes or {})


def on_the_checker(file: str, *words: str, notes: Notes) -> Html:
    """`casebook check` on one of the programs, typed now. `words` follow the file's name."""
    if file.endswith(".cu") and (problem := toolkit.missing()):
        return render("note.html", text=f"The checker did not run {file} here, since {problem}.")
    folder = toolkit.staged(file, hunt.source(file)).parent
    for data in (word for word in words if word.endswith(".txt")):
        storage.write_text(folder / data, hunt.source(data))
    step = shell.casebook("check", file, *words, folder=folder)
    return annotated([step], Where("cpu"), notes, longest=sys.maxsize)


def annotated(steps: Sequence[Step], where: Source, notes: Notes, longest: int = _LONGEST) -> Html:
    """Notes are numbered in the order of their lines, which is the order to give them in."""
    waiting, shown = list(notes), []
    for step in steps:
        lines = []
        for text in step.printed.splitlines():
            noted = bool(waiting and re.search(waiting[0], text))
            lines.append(_Line(text, len(notes) - len(waiting) + 1 if noted else 0))
            del waiting[:noted]
        shown.append((step, _runs(lines if len(lines) <= longest else _folded(lines))))
    assert not waiting, f"no line is left that matches {waiting[0]!r}"
    drawn = render("transcript.html", steps=shown, notes=list(notes.values()), where=where)
    return drawn + Html("", ("book/draw/transcript.css",))


def listing(file: str, *functions: str) -> Html:
    return listings.still_listing(file, hunt.source(file), *functions)


def excerpt(file: str, first: int, last: int) -> Html:
    return listings.lines_of(file, hunt.source(file), first, last)


def change(file: str) -> Html:
    """What the file's patch does."""
    earlier = hunt.base(file)
    return listings.diff_between(earlier, hunt.source(earlier), file, hunt.source(file))


def downloads(*files: str) -> Html:
    return render("downloads.html", files={name: hunt.source(name) for name in files})


def _folded(lines: list[_Line]) -> list[_Line]:
    marks = [at for at, line in enumerate(lines) if line.note] + [0, len(lines) - 1]
    return [
        _Line(line.text, line.note, all(abs(at - mark) > _NEAR for mark in marks))
        for at, line in enumerate(lines)
    ]


def _runs(lines: list[_Line]) -> list[tuple[bool, list[_Line]]]:
    """A fold of one or two lines would save nothing."""
    runs = [(folded, list(run)) for folded, run in groupby(lines, lambda line: line.folded)]
    return [(folded and len(run) > _NEAR, run) for folded, run in runs]
