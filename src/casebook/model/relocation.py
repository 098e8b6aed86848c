"""Move a Run's files and lines, for a program that ran somewhere else."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TypeVar

from casebook.model.run import Run
from casebook.model.trace import Access, Barrier, Witness, as_access

_FILE = Access._fields.index("file")
_Placed = TypeVar("_Placed", Access, Barrier, Witness)


def relocated(run: Run, rename: Callable[[str], str], move: Callable[[int], int] = int) -> Run:
    """`run` with every file renamed, and every line of the program itself moved."""

    def moved(file: str, line: int) -> int:
        return move(line) if line and file == run.program else line

    findings = [
        replace(
            finding,
            file=rename(finding.file),
            line=moved(finding.file, finding.line),
            lines=tuple(dict.fromkeys(moved(finding.file, line) for line in finding.lines)),
            elsewhere=tuple((rename(file), moved(file, line)) for file, line in finding.elsewhere),
            calls=tuple((rename(file), moved(file, line)) for file, line in finding.calls),
        )
        for finding in run.findings
    ]
    launches = {one: replace(one, line=moved(run.program, one.line)) for one in set(run.launches)}
    return replace(
        run,
        program=rename(run.program),
        sources={rename(file): text for file, text in run.sources.items()},
        findings=tuple(findings),
        launches=tuple(launches[launch] for launch in run.launches),
        untried_answers=tuple(
            replace(one, file=rename(one.file), line=moved(one.file, one.line))
            for one in run.untried_answers
        ),
    )


def renamed(run: Run, names: Mapping[str, str]) -> Run:
    """`run` with these files under other names, in its trace and its sentences too."""
    names = {old: new for old, new in names.items() if old != new}
    if not names:
        return run
    pattern = re.compile("|".join(map(re.escape, sorted(names, key=len, reverse=True))))

    def said(text: str) -> str:
        return pattern.sub(lambda found: names[found[0]], text)

    def name(file: str) -> str:
        return names.get(file, file)

    def placed(event: _Placed) -> _Placed:
        return event._replace(file=names[event.file]) if event.file in names else event

    run = relocated(run, name)
    trace = run.trace and replace(
        run.trace,
        accesses=[
            as_access((*one[:_FILE], names[one.file], *one[_FILE + 1 :]))
            if one.file in names
            else one
            for one in run.trace.accesses
        ],
        barriers=list(map(placed, run.trace.barriers)),
        witnesses=[
            tuple(placed(one)._replace(access=one.access and placed(one.access)) for one in sides)
            for sides in run.trace.witnesses
        ],
    )
    findings = tuple(
        replace(one, message=said(one.message), cause=one.cause and said(one.cause))
        for one in run.findings
    )
    error, unseen = run.error and said(run.error), tuple(map(said, run.unseen))
    return replace(run, findings=findings, trace=trace, error=error, unseen=unseen)
