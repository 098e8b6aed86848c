"""Find compute-sanitizer, and read what it prints, for a Python or a C++ program.

ended = process.run([*sanitizer.command("memcheck", log), "./a.out"], timeout=60)
findings, verdict = sanitizer.parse(
    "memcheck", log.read_text(), launched=True, timed_out=ended.status is None
)
"""

import functools
import os
import re
import shutil
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from casebook.hardware import process
from casebook.model.run import (
    OUT_OF_MEMORY,
    OUT_OF_TIME,
    Dim3,
    Finding,
    Kind,
    SanitizerPass,
    Severity,
)

TOOLS = ("memcheck", "racecheck", "initcheck", "synccheck")
MISSING = "compute-sanitizer was not found; it comes with the CUDA toolkit"
# As the runtime, the driver, CuPy and PyTorch put it.
NO_MEMORY = re.compile(r"cudaErrorMemoryAllocation|CUDA_ERROR_OUT_OF_MEMORY|OutOfMemoryError")
PRINT_LIMIT = 10_000  # by default 100, which one faulty line uses up

_ADDRESS_SPACE = "--initcheck-address-space"  # new in 2025.4; earlier releases refuse to start
_PREFIX = "========="
_KINDS: dict[str, Kind] = {
    r"Invalid __\w+__ |Out-of-range |Illegal address": "out-of-bounds",
    r"Misaligned ": "misaligned",
    r"(?i:Error|Warning): .*Race reported": "race",
    r"Potential invalid __shared__ ": "race",  # with the entry or the exit of another block
    r"Uninitialized |Host API (uninitialized )?memory access": "uninitialized",
    r"Barrier error.*Invalid arguments": "warp-misuse",
    r"Barrier error": "divergent-barrier",
    r"Program hit \w+(INVALID_VALUE|Invalid(Value|Configuration)|OUT_OF_RESOURCES|OutOfResources)"
    r" .* call to \w*Launch": "invalid-launch",
    # It does not say whether the pointer or the size was wrong.
    r"Program hit cudaErrorInvalidValue .* call to cuda(Memcpy|Memset|Free)": "invalid-pointer",
}
_API_ERROR = re.compile(r"Program hit |CUDA API (Error|Warning)")
_PROGRAM_FAILED = re.compile(
    r"Target application (returned an error|terminated)|process didn't terminate successfully"
)
_TOOL_FAILED = re.compile(r"Error: |Fatal: |Internal Sanitizer Error")
_SUMMARY = re.compile(r"(?:ERROR|RACECHECK) SUMMARY: (\d+) (?:errors?$|hazards? displayed)")
_PLACE = re.compile(
    r"(?:^at|Device Frame:|(?P<access>\w+) access at) (?P<function>.+?)(?:\+0x[0-9a-f]+)?"
    r"(?: in (?P<file>.+):(?P<line>\d+))?(?: \[(?P<hazards>\d+) hazards?\])?$"
)
_OLDER_PLACE = re.compile(  # `at 0xf0 in file.cu:17:k(int *)`, or without lines `at 0xf0 in k`
    r"(?:^at|(?P<access>\w+) access at) 0x[0-9a-f]+ in (?:(?P<file>.+?):(?P<line>\d+):)?"
    r"(?P<function>.+?)(?: \[(?P<hazards>\d+) hazards?\])?$"
)
_THREAD = re.compile(r"by thread \((\d+),(\d+),(\d+)\) in block \((\d+),(\d+),(\d+)\)")


class _Place(NamedTuple):
    function: str
    file: str
    line: int
    access: str  # "Read" or "Write", in a race
    hazards: int


def find() -> Path | None:
    """compute-sanitizer, on the PATH or in a CUDA toolkit."""
    toolkits = [os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH"), "/usr/local/cuda"]
    folders = [*os.get_exec_path(), *(str(Path(root, "bin")) for root in toolkits if root)]
    found = shutil.which("compute-sanitizer", path=os.pathsep.join(folders))
    return Path(found) if found else None


def command(tool: str, log: Path) -> list[str]:
    """The words to put before a program's own. Raises FileNotFoundError if it is not installed."""
    executable = find()
    if executable is None:
        raise FileNotFoundError(MISSING)
    shared_too = tool == "initcheck" and _ADDRESS_SPACE in _help(executable)
    return [
        str(executable),
        *("--tool", tool),
        *("--log-file", str(log)),
        *("--show-backtrace", "device"),
        *("--print-limit", str(PRINT_LIMIT)),
        *((_ADDRESS_SPACE, "all") if shared_too else ()),
    ]


@functools.cache
def _help(executable: Path) -> str:
    return process.run([executable, "--help"], timeout=60).stdout


def parse(
    tool: str,
    text: str,
    *,
    launched: bool,
    timed_out: bool = False,
    stopped: str | None = None,
    files: Collection[str] = (),
) -> tuple[tuple[Finding, ...], SanitizerPass]:
    """The findings in one run's log, one for each line and kind, and whether the run counts.

    The log says "0 errors" for a program that did nothing, so the caller says whether it
    `launched` a kernel, and why it `stopped` early if it did. A fault inside a library is
    blamed on the nearest caller in `files`, which are names without folders.
    """
    reports = list(_reports(text))
    findings = _merged(filter(None, (_finding(tool, report, files) for report in reports)))
    others = [report[0] for report in reports if _kind(report[0]) is None]
    failure = next((title for title in others if _PROGRAM_FAILED.search(title)), None)
    refusal = next(
        (t for t in others if _TOOL_FAILED.match(t) and not _PROGRAM_FAILED.search(t)), None
    )
    totals = [int(match[1]) for title in others if (match := _SUMMARY.match(title))]

    if timed_out:
        problem = OUT_OF_TIME
    elif refusal:
        problem = refusal.removeprefix("Error: ")
    elif NO_MEMORY.search(stopped or ""):
        problem = OUT_OF_MEMORY
    elif not launched:
        problem = "the program launched no kernel"
    elif stopped or failure:
        problem = f"the program stopped early: {stopped or failure}"
    elif "Warp assert" in others:
        problem = "an assert failed in a kernel"
    elif not totals:
        problem = "its log has no summary"
    elif not findings and totals[0] > sum(bool(_API_ERROR.match(title)) for title in others):
        problem = "it reported errors of a kind that casebook cannot read"
    elif totals[0] > PRINT_LIMIT:
        problem = f"it printed only {PRINT_LIMIT} of {totals[0]} errors"
    else:
        problem = ""
    # What it found before it was cut short stands. Only an error makes up for the rest.
    faulted = any(f.severity == "error" and f.kind != "invalid-launch" for f in findings)
    ran = faulted or not problem
    return findings, SanitizerPass(tool, "ran" if ran else "could not run", problem)


def _reports(text: str) -> Iterator[list[str]]:
    """Each title with its indented details. The program's own output may lie between them."""
    report: list[str] = []
    for line in text.splitlines():
        body = line.removeprefix(_PREFIX)
        if body == line or not body.strip():
            continue
        if report and not body.startswith("  "):
            yield report
            report = []
        report.append(body.strip())
    if report:
        yield report


def _kind(title: str) -> Kind | None:
    return next((kind for pattern, kind in _KINDS.items() if re.match(pattern, title)), None)


def _finding(tool: str, report: list[str], files: Collection[str]) -> Finding | None:
    title = report[0]
    kind = _kind(title)
    if kind is None:
        return None
    if any(line.endswith("is misaligned") for line in report):
        kind = "misaligned"
    places = [place for line in report if (place := _place(line))]
    # Copying a partly written array to the host is often harmless.
    severity: Severity = (
        "warning" if title.startswith(("Warning", "WARNING", "Host API")) else "error"
    )
    if not places:
        return Finding(kind, severity, "", 0, (), _message(report), found_by=tool)

    if kind == "race" and places[0].access:
        involved = places
        own = [place for place in places if place.file in files] or places
        blamed = next((place for place in own if place.access != "Read"), own[0])
        others = " and ".join(dict.fromkeys(place.access for place in places[1:]))
        message = f"Race reported between {places[0].access} access and {others} access"
    else:
        blamed = next((place for place in places if place.file in files), places[0])
        involved = [blamed]
        message = _message(report)
    thread, block = _thread_and_block(report)
    return Finding(
        kind,
        severity,
        blamed.file,
        blamed.line,
        lines=tuple(sorted({p.line for p in involved if p.line and p.file == blamed.file})),
        message=message,
        found_by=tool,
        kernel=_short_name(places[-1].function),
        block=block,
        thread=thread,
        count=sum(place.hazards for place in places) or 1,
        elsewhere=tuple(sorted({(p.file, p.line) for p in involved if p.file != blamed.file})),
    )


def _place(line: str) -> _Place | None:
    match = _OLDER_PLACE.search(line) or _PLACE.search(line)
    if match is None or match["function"].startswith("0x"):
        return None
    return _Place(
        match["function"],
        Path(match["file"] or "").name,
        int(match["line"] or 0),
        match["access"] or "",
        int(match["hazards"] or 0),
    )


def _thread_and_block(report: list[str]) -> tuple[Dim3 | None, Dim3 | None]:
    match = _THREAD.search("\n".join(report))
    if match is None:
        return None, None
    x, y, z, block_x, block_y, block_z = map(int, match.groups())
    return (x, y, z), (block_x, block_y, block_z)


def _message(report: list[str]) -> str:
    """The sanitizer's own words, without the addresses, which change from run to run."""
    details = [
        line for line in report[1:] if line.startswith(("Access", "Address", "and is", "Uninit"))
    ]
    text = report[0].rstrip(".") + (": " + " ".join(details) if details else "")
    return re.sub(r"(?: at| to)? 0x[0-9a-f]+", "", text).removesuffix(": Address")


def _short_name(function: str) -> str:
    """`scan` from `void ns::scan<int>(int *)`, or from numba's `module::scan[abi:v1](...)`."""
    return re.split(r"[<(\[]", function)[0].split("::")[-1].split(" ")[-1] or function


def _merged(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    merged: dict[tuple[str, str, int], Finding] = {}
    for finding in findings:
        key = (finding.kind, finding.file, finding.line)
        first = merged.setdefault(key, finding)
        if first is not finding:
            merged[key] = replace(
                first,
                severity="error" if finding.severity == "error" else first.severity,
                lines=tuple(sorted({*first.lines, *finding.lines})),
                elsewhere=tuple(sorted({*first.elsewhere, *finding.elsewhere})),
                count=first.count + finding.count,
            )
    return tuple(merged.values())
