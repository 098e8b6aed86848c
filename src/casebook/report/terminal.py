"""A Run as text, in the manner of a compiler."""

import re
import sys
import time

from casebook.model.run import Finding, Run
from casebook.report import wording
from casebook.report.abridging import abridged

_DELAY = 2.0  # seconds before progress is shown
_INTERVAL = 5.0  # and between its lines


def report(run: Run) -> str:
    run = abridged(run)
    parts = [_finding(run, *group) for group in run.groups]
    parts += filter(None, ["\n".join(wording.notes(run))])
    last = [f"{run.program}: {wording.summary(run)} [{run.where}]"]
    last += (run.unchecked or "").splitlines()[1:]
    if run.partial and run.ending == "exception":
        last.append("  Skipped blocks leave their outputs unwritten, which may be why it failed.")
    return _printable("\n\n".join([*parts, "\n".join(last)]))


def _finding(run: Run, finding: Finding, *followers: Finding) -> str:
    finder = "" if finding.found_by == "checker" else f" [{finding.found_by}]"
    lines = [
        f"{finding.file}:{finding.line}: {finding.severity}: {finding.kind}: "
        f"{finding.message}{finder}"
    ]
    lines += _code(run, finding)
    for file, number, text in wording.calls(run, finding):
        lines.append(f"        = called from {file}:{number}: {text}".removesuffix(": "))
    notes = {
        "seen": wording.first_seen(finding),
        "advice": finding.cause,
        "read": wording.further_reading(finding),
    }
    lines += [f"        = {label}: {note}" for label, note in notes.items() if note]
    lines += [f"        = {wording.SAME_CAUSE}:"] if followers else []
    for each in followers:
        lines.append(f"          {each.file}:{each.line}: {each.message}")
        lines += [f"        {line}" for line in _code(run, each)]
    return "\n".join(lines)


def _code(run: Run, finding: Finding) -> list[str]:
    return [
        f"{number if file == finding.file else f'{file}:{number}':>7} | {text}"
        for file, number, text in wording.source_lines(run, finding)
        if text
    ]


def _printable(text: str) -> str:
    """A program's source may hold escape sequences, which a terminal would obey."""
    return "".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in text)


def without_progress(printed: str) -> str:
    """What a check printed, less the lines of `Progress`, which depend on the machine's speed."""
    return re.sub(r"(?m)^checking .* blocks, after \d+ s.*\n", "", printed)


class Progress:
    """Now and then, a line on stderr for a check that is taking a while."""

    def __init__(self) -> None:
        self._stream = sys.stderr  # the program may put another in its place
        self._started: float | None = None  # at the first launch, so no compiler's time counts
        self._due = _DELAY
        self._finished = 0  # launches. Many short ones would otherwise look like one that hangs

    def __call__(self, kernel: str, done: int, total: int) -> None:
        now = time.monotonic()
        if self._started is None:
            self._started = now
        elapsed = now - self._started
        self._finished += done == total
        if elapsed >= self._due and not self._stream.closed:
            self._due = elapsed + _INTERVAL
            line = f"checking {kernel}: {done:,}/{total:,} blocks, after {elapsed:.0f} s"
            if self._finished > 1:
                line += f" and {self._finished:,} launches"
            print(_printable(line), file=self._stream, flush=True)
