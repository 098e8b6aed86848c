"""The real libraries on the checker, which is run as a user would: `casebook check DRIVER`.

A case takes part by having an `on_checker.py` with a `CHECKED`.
"""

import datetime
import json
import os
import shlex
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from casebook import toolkit
from casebook.hardware import process
from casebook.hardware.fingerprint import digest
from casebook.hardware.recordings import NoRecording
from casebook.hardware.upstream import UpstreamError, workshop
from casebook.hardware.upstream.study import Results, Study
from casebook.model import serialize, storage
from casebook.model.run import Run, Where

# Raise this with a change that could alter what the checker says of these libraries.
EDITION = 1
PTX_ONLY = "80-virtual"
CHECK_SECONDS = 1800.0


@dataclass(frozen=True)
class NoResult(NoRecording):
    def __str__(self) -> str:
        return f"The checker has no current result for {self.name}: {self.reason}."


@dataclass(frozen=True)
class CheckedStudy(Study):
    """It also goes stale with the GPU's drivers, and with `EDITION`.

    The checker's own code is left out, or every edit of it would call for a long run.
    """

    stem: str = "on_checker"
    borrowed: Any = None  # whatever else it depends on, such as another case's edits

    ABSENT = NoResult
    CHANGED = "its drivers, edits or packages, or the checker's rules, have changed since"

    @property
    def digest(self) -> str:
        return digest([super().digest, self.code("upstream"), self.borrowed, EDITION])

    def beside(self, other: Study, draw: Callable[[Results, Results], object]) -> object:
        """For a notebook: what `draw` makes of these results and a GPU's, or a note."""
        return self.show(lambda checked: other.show(lambda on_gpu: draw(checked, on_gpu)))


@dataclass(frozen=True)
class CheckerShop(workshop.Workshop):
    architecture: str = PTX_ONLY

    def where(self) -> Where:
        today = datetime.date.today().isoformat()
        return Where("cpu", versions={"nvcc": self.nvcc_version()}, date=today)

    def nvcc_version(self) -> str:
        return toolkit.require().version

    def check(
        self,
        label: str,
        driver: Path,
        words: Sequence[str],
        *,
        nvcc: Sequence[str] = (),
        env: Mapping[str, str] | None = None,
    ) -> dict[str, Any]:
        """What the driver reported, and under "checker" what was found in it."""
        began = time.monotonic()
        flags = [f"--nvcc={shlex.join(nvcc)}"] if nvcc else []
        with tempfile.TemporaryDirectory() as folder:
            report = Path(folder, "run.json")
            command = [sys.executable, "-m", "casebook", "check", "--json", str(report), *flags]
            ended = process.run(
                [*command, str(driver), "--", *words],
                CHECK_SECONDS,
                env={**os.environ, **(env or {})},
            )
            if not report.is_file():
                said = "it timed out" if ended.status is None else ended.stderr.strip()[-2000:]
                raise UpstreamError(f"the check of {label} gave no report: {said}")
            run = serialize.from_json(json.loads(report.read_bytes()))
        # Launching nothing is an outcome too: it is how CUB now sorts on no bits.
        is_idle = run.ending == "finished" and not (run.launches or run.unseen)
        if run.unchecked and not (run.errors or is_idle):
            raise UpstreamError(f"{label} was not checked: {run.unchecked}")
        places = [f"{one.kind} at {Path(one.file).name}:{one.line}" for one in run.findings]
        seconds = time.monotonic() - began
        said = ", ".join(places) or ("no kernel" if is_idle else "clean")
        self.report(f"  {label} ({seconds:.0f} s): {said}")
        return {**workshop.reported(ended.stdout), "checker": summary(run)}


def summary(run: Run) -> dict[str, Any]:
    """All that a page needs of a run, with no path of this machine."""
    findings = [
        {
            "kind": one.kind,
            "severity": one.severity,
            "file": Path(one.file).name,
            "line": one.line,
            "lines": one.lines,
            "kernel": one.kernel,
            "message": storage.without_folders(one.message),
            "count": one.count,
        }
        for one in run.findings
    ]
    unchecked = run.unchecked and storage.without_folders(run.unchecked)
    return {"unchecked": unchecked, "launches": len(run.launches), "findings": findings}
