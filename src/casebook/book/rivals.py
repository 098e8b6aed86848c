"""The gallery's faulty programs under the checker, compute-sanitizer and numba's simulator."""

import contextlib
import io
import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from casebook.book import catalogue
from casebook.checker import cpu
from casebook.hardware import process
from casebook.model.run import Finding, Run

_MARK = re.compile(r"# FAULT: ([\w-]+)")
_POINTING = ("IndexError", "OverflowError", "UnboundLocalError")  # at the fault itself


@dataclass(frozen=True)
class Entry:
    name: str
    kind: str
    checker: str
    sanitizer: str
    simulator: str
    hardware: Run | None


def marked_fault(program: Path) -> tuple[str, int]:
    """The kind and the line that the program's `# FAULT:` comment gives."""
    lines = program.read_text(encoding="utf-8").splitlines()
    return next((m[1], number) for number, text in enumerate(lines, 1) if (m := _MARK.search(text)))


def checked(program: Path) -> Run:
    """With `--orders 2` if its fault is one that only that finds."""
    orders = 2 * (marked_fault(program)[0] == "order-dependent")
    with contextlib.redirect_stdout(io.StringIO()):
        return cpu.run(program, trace=False, orders=orders)


def compare() -> list[Entry]:
    """The sanitizer's runs are recorded on either backend: live, each program takes five runs."""
    recordings = catalogue.recordings(["gallery"])["gallery"]
    programs = {name: subject.program for name, subject in recordings.subjects.items()}
    simulated = _simulate(programs.values())
    entries = []
    for (name, program), simulator in zip(programs.items(), simulated, strict=True):
        on_gpu = recordings.get(name) or None
        kind, line = marked_fault(program)
        run = checked(program)
        ours = _verdict(run, run.found(kind, line))  # type: ignore[arg-type]
        theirs = _verdict(on_gpu, on_gpu.findings) if on_gpu else "not recorded"
        entries.append(Entry(name, kind, ours, theirs, simulator, on_gpu))
    return entries


def _verdict(run: Run, findings: tuple[Finding, ...]) -> str:
    if findings:
        return "found" if findings[0].severity == "error" else "warns"
    return "cannot run it" if run.unchecked else "missed"


def _simulate(programs: Iterable[Path]) -> list[str]:
    child = Path(__file__).with_name("simulator_child.py")
    ended = process.run([sys.executable, "-P", child, *programs], 600)
    if ended.status != 0:
        raise RuntimeError(f"numba's simulator did not finish: {ended.stderr}")
    verdicts = {"": "missed", **dict.fromkeys(_POINTING, "found")}
    return [verdicts.get(ending, "cannot run it") for ending in ended.stdout.splitlines()]
