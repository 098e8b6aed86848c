"""nvcc's warning of a variable with no value. Its optimiser invents one, so no run shows that."""

import os
import re
from collections.abc import Collection
from dataclasses import replace

from casebook.model.run import Finding, Run

WARNING = re.compile(r"(?m)^(.+)\((\d+)\): warning #549-D: (.*)")
ADVICE = "Give it a first value. The compiler may choose any, so the result can look right."


def with_warnings(run: Run, warnings: str, own_files: Collection[str]) -> Run:
    """But for lines on which the checker has seen the read for itself."""
    known = {(os.path.abspath(one.file), one.line) for one in run.found("uninitialized")}
    found = []
    for name, number, said in WARNING.findall(warnings):
        file, line = place = os.path.abspath(name), int(number)
        if file in own_files and place not in known:
            known.add(place)
            found.append(
                Finding("uninitialized", "warning", *place, (line,), said, "nvcc", cause=ADVICE)
            )
    trace = run.trace and replace(run.trace, witnesses=run.trace.witnesses + [()] * len(found))
    return replace(run, findings=(*run.findings, *found), trace=trace)
