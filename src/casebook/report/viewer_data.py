"""What the trace viewer's script is given: a Run, in the words of the program and of its report."""

from dataclasses import asdict
from functools import lru_cache
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from casebook.model.run import Finding, Run
from casebook.model.trace import Access, Trace, Witness
from casebook.report import wording
from casebook.report.abridging import abridged
from casebook.report.markup import roles_for_scripts

_OPERATIONS = ("read", "write", "atomic")


def viewer_data(run: Run, trace: Trace) -> dict[str, Any]:
    run = abridged(run)
    files = _Files(run)
    accesses = list(trace.accesses)
    findings = [
        _finding(run, finding, files) | {"sides": _sides(finding, witnesses, accesses, files)}
        for finding, witnesses in zip(run.findings, trace.witnesses, strict=True)
    ]
    return {
        "roles": roles_for_scripts(),
        "accesses": _columns(accesses, trace, files),
        "findings": findings,
        "buffers": [asdict(buffer) for buffer in trace.buffers.values()],
        "barriers": [[b.launch, b.block, b.phase, files[b.file], b.line] for b in trace.barriers],
        "launches": [
            asdict(launch) | {"arguments": list(trace.arguments.get(number, {}).items())}
            for number, launch in enumerate(run.launches)
        ],
        "files": files.described(),
        "dropped": trace.dropped,
    }


class _Files(dict[str, int]):
    """Numbers each file as it is first asked for."""

    def __init__(self, run: Run) -> None:
        self._sources = run.sources

    def __missing__(self, file: str) -> int:
        return self.setdefault(file, len(self))

    def described(self) -> list[dict[str, Any]]:
        names = [Path(file).name for file in self]
        return [
            {
                "name": name if names.count(name) == 1 else file,
                "lines": self._sources.get(file, "").rstrip("\n").split("\n"),
            }
            for file, name in zip(self, names, strict=True)
        ]


def _finding(run: Run, finding: Finding, files: _Files) -> dict[str, Any]:
    return {
        "kind": finding.kind + " (warning)" * (finding.severity == "warning"),
        "message": finding.message,
        "seen": wording.first_seen(finding),
        "file": files[finding.file],
        "line": finding.line,
        "lines": [
            {"file": files[file], "line": line}
            for file, line, _ in wording.source_lines(run, finding)
        ],
    }


def _sides(
    finding: Finding, witnesses: tuple[Witness, ...], accesses: list[Access], files: _Files
) -> list[dict[str, Any]]:
    """Each side's access is marked among `accesses`, and is added if the trace lacks it."""
    sides, named = [], None
    for witness in witnesses:
        side = witness._asdict() | {"file": files[witness.file]}
        if witness.access is not None:
            at = side["access"] = _position(witness, witness.access, accesses, named)
            accesses[at] = accesses[at]._replace(fault=accesses[at].fault or finding.kind)
            side["phase"] = accesses[at].phase
            named = at if named is None else named
        sides.append(side)
    return sides


def _position(witness: Witness, access: Access, accesses: list[Access], named: int | None) -> int:
    """`named` is the position of the access that the finding names, if this is another side."""
    launch, block, thread, phase, operation, buffer, index, _, file, line, *_ = access
    wanted = launch, block, operation, buffer, file, line
    alike = [
        at
        for at, a in enumerate(accesses)
        if a.thread == thread
        and a.index == index
        and (a.launch, a.block, a.operation, a.buffer, a.file, a.line) == wanted
        and (witness.phase is None or a.phase == phase)
    ]
    if named is None:
        alike = [at for at in alike if accesses[at].fault][:1] or alike[:1]
    elif witness.phase is None:
        # The checker remembers a thread's latest access, which a full trace may have left out.
        here = accesses[named]
        alike = [
            at
            for at in alike
            if at < named and (block != here.block or accesses[at].phase in (here.phase, None))
        ]
    else:
        alike = [at for at in alike if str(accesses[at].value) == str(access.value)]
    if alike:
        return alike[-1]
    unknown: dict[str, Any] = dict.fromkeys(("phase", "value")) | {"name": "", "subscript": ()}
    accesses.append(access._replace(**unknown) if witness.phase is None else access)
    return len(accesses) - 1


def _columns(accesses: list[Access], trace: Trace, files: _Files) -> dict[str, list[Any]]:
    """Columns compress far better than rows. A script would round 64 bits, so some are text."""
    columns = {name: list(map(itemgetter(at), accesses)) for at, name in enumerate(Access._fields)}
    spelt = {index: ", ".join(map(str, index)) for index in set(columns["subscript"])}
    dtypes = [trace.buffers[buffer].dtype for buffer in columns["buffer"]]
    return columns | {
        "operation": list(map(_OPERATIONS.index, columns["operation"])),
        "file": list(map(files.__getitem__, columns["file"])),
        "value": list(map(_in_full, columns["value"], dtypes)),
        "subscript": list(map(spelt.__getitem__, columns["subscript"])),
    }


def _in_full(value: object, dtype: str) -> str:
    """With as many digits as tell it from its neighbours."""
    if value is None:
        return "not kept"
    is_short = dtype in ("float16", "float32", "items of 2 bytes", "items of 4 bytes")
    if isinstance(value, float) and is_short and abs(value) < 1e38:
        return _as_single(value) if value else repr(value)  # a cache takes -0.0 for 0.0
    return str(value)


@lru_cache(4096)  # a value is often read many times
def _as_single(value: float) -> str:
    single = np.float32(value)
    # Through a view of another type, it may be no float32.
    return repr(float(str(single)) if float(single) == value else value)
