"""What a student is told: as a page that needs no other file, or in a terminal."""

from collections.abc import Mapping
from html import escape

from casebook.lab.assignment import Assignment
from casebook.lab.classroom.marks import Mark, Student, printable

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif; }
body { max-width: 50rem; margin: 0 auto; padding: 1rem; overflow-wrap: anywhere; }
h1 { font-size: 1.5rem; } h2 { font-size: 1.2rem; } h3 { font-size: 1rem; margin: 0; }
section { margin: 1rem 0; padding-left: 0.8rem; border-left: 4px solid #8888; }
section p { margin: 0.3rem 0; }
.passed { border-color: #1a9c6b; } .failed, .stopped, .refused { border-color: #d9561f; }
pre { margin: 0.5rem 0; padding: 0.6rem; background: #8882; font-size: 0.85rem; overflow-x: auto; }
.report { white-space: pre-wrap; }
summary { cursor: pointer; }
</style>
"""


def page(student: Student, labs: Mapping[str, Assignment]) -> str:
    name = _text(student.name)
    parts = [_HEAD, f"<title>Feedback for {name}</title>", f"<h1>Feedback for {name}</h1>"]
    parts.append(f"<p>Exercises passed: {student.score}.</p>")
    parts += (f"<p>{_text(note)}</p>" for note in student.notes)
    for lab, marks in student.marks.items():
        parts.append(f"<h2>{_text(labs[lab].title.replace('`', ''))}</h2>")
        parts += (_section(exercise, mark) for exercise, mark in marks.items())
    parts.append("<p><small>Graded on GPU Casebook's checker, a CPU model of a GPU.</small></p>")
    return "\n".join(parts) + "\n"


def in_a_terminal(student: Student) -> str:
    lines = list(student.notes)
    for lab, marks in student.marks.items():
        for exercise, mark in marks.items():
            said = f". {mark.message}" if mark.attempt else "."
            lines += filter(None, (f"{lab} {exercise}: {mark.outcome}{said}", mark.report))
    return printable("\n".join(lines), "\n\t")


def _section(exercise: str, mark: Mark) -> str:
    body = f"<h3>{_text(exercise.capitalize())}: {mark.outcome}</h3><p>{_text(mark.message)}</p>"
    if mark.report:
        body += f'<pre class="report">{_text(mark.report)}</pre>'
    if mark.attempt:
        lines = enumerate(mark.attempt.text.rstrip().split("\n"), 1)
        listing = "\n".join(f"{number:>3}  {line}" for number, line in lines)
        body += (
            f"<details><summary>Your answer, from {_text(mark.attempt.place)}</summary>"
            f"<pre>{_text(listing)}</pre></details>"
        )
    return f'<section class="{mark.outcome.replace(" ", "-")}">{body}</section>'


def _text(text: str) -> str:
    return escape(printable(text, "\n\t"))
