"""A Run as SARIF 2.1.0, which code-review tools show beside the lines of a pull request."""

import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import quote

from casebook.model.run import Finding, Run
from casebook.report import wording
from casebook.report.abridging import abridged

SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)

Json = dict[str, Any]


def log(run: Run, root: Path) -> Json:
    """Files under `root`, the folder that the check began in, are named relative to it."""
    run = abridged(run)
    results = [_result(run, group, root) for group in run.groups]
    # As notes, for the tools that pay no heed to a suppression.
    accepted = {"level": "note", "suppressions": [{"kind": "inSource"}]}
    results += [_result(run, [finding], root) | accepted for finding in run.ignored]
    rules = {found.kind: _rule(found) for found in (*run.findings, *run.ignored)}
    level = "error" if run.unchecked else "warning" if run.partial else "note"
    notes: list[Json] = [
        {"level": level, "message": _text(f"{wording.summary(run)} [{run.where}]")}
    ]
    notes += [
        {
            "level": "warning",
            "message": _text(one.reason),
            "locations": [_location(run, one.file, one.line, root)],
        }
        for one in run.notes
    ]
    invocation = {
        "executionSuccessful": not run.unchecked or _ended_by_its_fault(run),
        "toolExecutionNotifications": notes,
    }
    only = {
        "tool": {"driver": {"name": "casebook", "rules": list(rules.values())}},
        "originalUriBaseIds": {"SRCROOT": {"uri": root.as_uri().rstrip("/") + "/"}},
        "invocations": [invocation],
        "results": results,
    }
    return {"$schema": SCHEMA, "version": "2.1.0", "runs": [only]}


def _ended_by_its_fault(run: Run) -> bool:
    refused = bool(run.found("invalid-launch") or run.found("does-not-compile"))
    if run.where.backend == "gpu":
        return refused or (run.ending == "crashed" and bool(run.errors))
    # The launch was skipped, so the program went on with outputs that nothing had written.
    return refused and run.ending == "exception"


def _rule(finding: Finding) -> Json:
    return {
        "id": finding.kind,
        "shortDescription": _text(f"{finding.kind} in a CUDA kernel or its launch"),
        "help": _text(f"Read {wording.further_reading(finding)}"),
    }


def _result(run: Run, group: list[Finding], root: Path) -> Json:
    first, *rest = group
    related = dict.fromkeys(
        ((file, line) for file, line, _ in wording.source_lines(run, first)), "also involved"
    )
    related |= dict.fromkeys(first.calls, "called from here")
    related |= {(other.file, other.line): other.message for other in rest}
    related.pop((first.file, first.line), None)
    said = [f"{first.message} ({wording.first_seen(first)}).", first.cause]
    if rest:
        said += [
            f"{wording.SAME_CAUSE.capitalize()}:",
            *(f"line {f.line}: {f.message}" for f in rest),
        ]
    return {
        "ruleId": first.kind,
        "level": first.severity,
        "message": _text("\n".join(filter(None, said))),
        "locations": [_location(run, first.file, first.line, root)],
        "relatedLocations": [
            {"id": number, **_location(run, *place, root), "message": _text(message)}
            for number, (place, message) in enumerate(related.items(), 1)
        ],
        "occurrenceCount": max(first.count, 1),
        "suppressions": [],  # on every result or on none (section 3.27.23)
        "properties": {"foundBy": first.found_by},
    }


def _text(text: str) -> Json:
    """Braces mark a placeholder (section 3.11.5), and `[text](address)` a link (3.11.6)."""
    if "](" in text:
        text = re.sub(r"[\\[\]]", r"\\\g<0>", text)
    return {"text": text.replace("{", "{{").replace("}", "}}")}


def _location(run: Run, file: str, line: int, root: Path) -> Json:
    location: Json = {}
    if cell := re.fullmatch(r"(.*\.ipynb):cell (\d+)", file, re.IGNORECASE):
        location["message"] = _text(f"cell {cell[2]}, line {line}")
        file, line = cell[1], _line_in_notebook(root / cell[1], int(cell[2]), line)
    elif file.startswith("<"):  # generated code has no file
        location["message"] = _text(f"{file}, line {line}")
        file, line = run.program, 0
    path = Path(os.path.abspath(root / file))
    artifact = {"uri": path.as_uri()}
    if path.is_relative_to(root):
        artifact = {
            "uri": quote(os.fsencode(path.relative_to(root).as_posix())),
            "uriBaseId": "SRCROOT",
        }
    region = {"startLine": max(line, 1)}
    return {"physicalLocation": {"artifactLocation": artifact, "region": region}, **location}


def _line_in_notebook(file: Path, cell: int, line: int) -> int:
    """Jupyter saves each line of a cell on a line of its own. In any other layout, this is 0."""
    lines = file.read_bytes().splitlines() if file.is_file() else []
    starts = [at for at, text in enumerate(lines, 1) if re.match(rb' {3,6}"source": ', text)]
    if len(starts) != sum(bool(re.match(rb' {3,6}"cell_type": ', text)) for text in lines):
        return 0
    if cell > len(starts):
        return 0
    start = starts[cell - 1]
    return start + line if lines[start - 1].endswith(b"[") else start
