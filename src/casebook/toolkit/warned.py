"""The faults that nvcc warns of and then optimises away, so that no run shows them."""

import os
import re
from collections.abc import Collection, Iterator
from dataclasses import replace

from casebook.model.run import Finding, Kind, Run

_UNSET: tuple[Kind, str] = (
    "uninitialized",
    "Give it a first value. The compiler may choose any, so the result can look right.",
)
_DANGLING: tuple[Kind, str] = (
    "use-after-free",
    "The variable ends when its function returns. Return it by value, or have the caller own it.",
)
_FAULTS = {"549": _UNSET, "836": _DANGLING, "1056": _DANGLING}
WARNING = re.compile(rf"(?m)^(.+)\((\d+)\): warning #({'|'.join(_FAULTS)})-D: (.*)")


def findings(warnings: str) -> Iterator[Finding]:
    """Their files are as the compiler named them."""
    for file, digits, number, said in WARNING.findall(warnings):
        (kind, advice), line = _FAULTS[number], int(digits)
        yield Finding(kind, "warning", file, line, (line,), said, "nvcc", cause=advice)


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
