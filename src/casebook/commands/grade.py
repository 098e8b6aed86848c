"""Grade one file, or a folder with a class's work. This runs students' code, and is no sandbox."""

import argparse
import os
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from casebook.commands import needs_dependencies, say

if TYPE_CHECKING:
    from casebook.lab.assignment import Assignment
    from casebook.lab.classroom.marks import Student

# A container may see many more cores than it can use, and a crowded run would meet the time limit.
_MOST_JOBS = 4

_EPILOG = """For a file, the verdicts are printed, and the exit status is 0 if every answer in it
passes, 1 if one does not or there is none, and 2 if it could not be graded. For a folder,
grades.csv and a page of feedback for each student go into a new folder, and the status is 2 if
anything could not be graded on this machine."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EPILOG
    add = parser.add_argument
    add("path", type=Path, metavar="PATH", help="a notebook, a .py or .cu file, or a folder")
    add(
        "--lab",
        action="append",
        default=[],
        help="grade only this lab: its name, or a teacher's .py or .lab file; may be repeated",
    )
    add("--out", type=Path, metavar="DIR", help="for the results (default: FOLDER-grades)")
    add("--seconds", type=_positive, default=60, metavar="N", help="for each answer (default: 60)")
    add("--memory", type=_positive, default=2000, metavar="MB", help="likewise (default: 2000)")
    add(
        "--jobs", type=_positive, metavar="N", help="students at once (default: the cores, up to 4)"
    )


def _positive(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < 10**9:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


@needs_dependencies
def run(arguments: argparse.Namespace) -> int:
    from casebook.lab import shelf
    from casebook.lab.classroom.marks import printable

    try:
        if not hasattr(os, "fork"):
            raise OSError("it needs Linux or macOS; on Windows, use WSL")
        if not arguments.path.exists():
            raise OSError(f"there is no file or folder {arguments.path}")
        chosen = shelf.find(arguments.lab)
        return (_folder if arguments.path.is_dir() else _file)(arguments, chosen)
    except (OSError, LookupError, ValueError) as error:
        print("casebook grade:", printable(str(error), "\n"), file=sys.stderr)
        return 2


def _file(arguments: argparse.Namespace, chosen: Mapping[str, "Assignment"]) -> int:
    from casebook.lab import shelf
    from casebook.lab.classroom import feedback, marking, results

    file = arguments.path.resolve()
    student = marking.collect(file.stem, [file], file.parent, chosen)
    if not student.files:
        raise ValueError(" ".join(student.notes))
    labs = {name: chosen.get(name) or shelf.load(name) for name in student.attempts}
    _mark(arguments, [student], labs, lambda _: None)
    say(feedback.in_a_terminal(student))
    if arguments.out:
        out = results.prepare(arguments.out.resolve())
        say(f"The results are in {results.write(out, [student], labs)}.")
    outcomes = {mark.outcome for mark in student.all_marks} - {"not attempted"}
    return 2 if "not graded" in outcomes else int(outcomes != {"passed"})


def _folder(arguments: argparse.Namespace, chosen: Mapping[str, "Assignment"]) -> int:
    from casebook.lab import shelf
    from casebook.lab.classroom import marking, results, roster
    from casebook.lab.classroom.marks import printable
    from casebook.report.markup import plural

    folder = arguments.path
    own_files = {Path(name).resolve() for name in arguments.lab}
    found = roster.students(folder, [*chosen, *shelf.names()], own_files)
    if not found:
        raise ValueError(f"{folder} holds no submissions")
    students = [marking.collect(name, files, folder, chosen) for name, files in found.items()]
    labs = chosen or {name: shelf.load(name) for name in marking.answered(students)}
    if not labs:
        notes = [note for student in students for note in student.notes]
        raise ValueError("\n".join([f"nothing in {folder} can be graded.", *notes[:5]]))
    out = results.prepare((arguments.out or Path(f"{folder.resolve().name}-grades")).resolve())
    say(f"Grading {plural(len(students), 'student')} on {', '.join(labs)}.")
    say("This runs their code with your rights, and is no sandbox.")
    numbers, width = iter(range(1, len(students) + 1)), len(str(len(students)))

    def progress(student: "Student") -> None:
        remarks = "".join(f"  {remark}" for remark in student.remarks[:1])
        line = f"[{next(numbers):>{width}}/{len(students)}] {student.name}: {student.score}"
        say(printable(line + remarks))

    _mark(arguments, students, labs, progress)
    written = os.path.relpath(results.write(out, students, labs))
    say(printable(f"Wrote {written}/{results.TABLE}, and the pages in {written}/{results.PAGES}."))
    ungraded = sum(mark.outcome == "not graded" for one in students for mark in one.all_marks)
    if ungraded:
        say(f"{plural(ungraded, 'answer')} could not be graded here. The notes say why.")
    return 2 if ungraded else 0


def _mark(
    arguments: argparse.Namespace,
    students: list["Student"],
    labs: Mapping[str, "Assignment"],
    done: Callable[["Student"], None],
) -> None:
    from casebook.lab.classroom import isolation, marking

    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    limits = isolation.Limits(arguments.seconds, arguments.memory)
    marking.mark(students, labs, limits, arguments.jobs or min(cores, _MOST_JOBS), done)
