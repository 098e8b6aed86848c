"""Commands for a reader to type, and what they print. The tests type them too."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from casebook.book.markup import render
from casebook.book.program import Program
from casebook.book.variants import unmarked
from casebook.hardware import cpp
from casebook.hardware.recordings import NoRecording
from casebook.model.run import Run
from casebook.report.markup import Html, Source


def for_python(program: Program) -> Html:
    return _commands(program, [["python", program.name, *program.flags], _check(program)])


def for_cpp(program: Program, tools: Sequence[str]) -> Html:
    start = [f"./{Path(program.name).stem}", *program.flags]
    checks = [["compute-sanitizer", "--tool", tool, *start] for tool in tools]
    return _commands(program, [_check(program), cpp.build_command(program.name), start, *checks])


def prints(
    printed: str, where: Source, error: str | None = None, lead: str = "The program"
) -> Html:
    return render("printed.html", printed=printed.rstrip(), where=where, error=error, lead=lead)


def cpp_prints(run: Run | NoRecording) -> Html:
    if isinstance(run, NoRecording):
        return render("note.html", text=str(run))
    lead = "On the checker, the C++ program" if run.where.backend == "cpu" else "On a GPU, it"
    return prints(str(run.outputs.get(cpp.PRINTED, run.error)), run, lead=lead)


def _check(program: Program) -> list[str]:
    tail = ["--", *program.flags] if program.flags else []
    return ["casebook", "check", program.name, *program.options, *tail]


def _commands(program: Program, commands: Sequence[Sequence[str]]) -> Html:
    return render(
        "commands.html",
        name=program.name,
        source=unmarked(program.source),
        commands=map(_groups, commands),
    )


def _groups(words: Sequence[str]) -> list[str]:
    """A command wraps between these, so that a flag stays with its values."""
    groups: list[list[str]] = []
    for word in words:
        if groups and groups[-1][0].startswith("--") and not word.startswith("--"):
            groups[-1].append(word)
        else:
            groups.append([word])
    return list(map(shlex.join, groups))
