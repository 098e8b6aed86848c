"""The faults that nvcc warns of, and that no run shows."""

import os
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from pathlib import Path

from casebook.model.run import Finding, Kind, Run
from casebook.toolkit import braces

_UNSET: tuple[Kind, str] = (
    "uninitialized",
    "Give it a first value. The compiler may choose any, so the result can look right.",
)
_DANGLING: tuple[Kind, str] = (
    "use-after-free",
    "The variable ends when its function returns. Return it by value, or have the caller own it.",
)
_NO_RETURN: tuple[Kind, str] = (
    "uninitialized",
    "Return a value, or make the function void. The compiler may invent one, or drop code nearby.",
)
_FORMAT: tuple[Kind, str] = (
    "argument-mismatch",
    "A kernel's printf finds each argument by the sizes in the format, so one wrong conversion can "
    "spoil those after it. Use %f for a float, %lld for a 64-bit integer and %p for a pointer.",
)
_FAULTS = {"549": _UNSET, "836": _DANGLING, "1056": _DANGLING, "940": _NO_RETURN}
_FAULTS |= {"181": _FORMAT, "224": _FORMAT}
# Under it the compiler shows the line, and under that a caret.
WARNING = re.compile(
    rf"(?m)^(.+)\((\d+)\): warning #({'|'.join(_FAULTS)})-D: (.*)(?:\n(.*)\n(\s*)\^)?"
)
_TYPES = re.compile(r'expected type "(.*?)".* has type "(.*?)"')
_ON_DEVICE = re.compile(r"\b__(?:global|device)__\b")
_MAY_LEAVE = re.compile(r"return|throw|assert|trap|abort|exit|unreachable|asm|\b[A-Z]\w+\s*\(")


def text(file: str) -> str:
    return os.fsdecode(Path(file).read_bytes()) if os.path.isfile(file) else ""


def findings(warnings: str, read: Callable[[str], str] = text) -> Iterator[Finding]:
    """Their files are as the compiler named them."""
    for file, digits, number, said, shown, indent in WARNING.findall(warnings):
        (kind, advice), line = (fault := _FAULTS[number]), int(digits)
        if fault in (_NO_RETURN, _FORMAT):
            blocks = braces.around(read(file), line)
            functions = [each for each in blocks if _ON_DEVICE.search(each.head)]
            if not functions or _prints_right(said, shown[len(indent) :]):
                continue
            # nvcc also warns of an end that cannot be reached, as after a switch over an enum.
            if fault is _NO_RETURN and any(_MAY_LEAVE.search(each.body) for each in functions):
                continue
        yield Finding(kind, "warning", file, line, (line,), said, "nvcc", cause=advice)


def _prints_right(said: str, rest: str) -> bool:
    """Like for like, or the low half of the last argument, as with %d for a size_t."""
    if not (types := _TYPES.search(said)):
        return False
    wanted, given = map(_passed_as, types.groups())
    is_last = "," not in rest and ";" in rest
    return wanted == given or ((wanted, given) == ("int", "long") and is_last)


def _passed_as(spelt: str) -> str:
    if "double" in spelt and "*" not in spelt:
        return "double"
    return "long" if re.search(r"\*|\blong\b|size_t|ptr|64", spelt) else "int"


def with_warnings(run: Run, warnings: str, own_files: Collection[str]) -> Run:
    """But for lines on which the checker has seen the fault for itself."""
    known = {(one.kind, os.path.abspath(one.file), one.line) for one in run.findings}
    found = []
    for one in findings(warnings):
        file = os.path.abspath(one.file)
        if file in own_files and (key := (one.kind, file, one.line)) not in known:
            known.add(key)
            found.append(replace(one, file=file))
    trace = run.trace and replace(run.trace, witnesses=run.trace.witnesses + [()] * len(found))
    return replace(run, findings=(*run.findings, *found), trace=trace)
