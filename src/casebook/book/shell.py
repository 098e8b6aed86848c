"""A `casebook` command that a page types, with what a terminal would show of it."""

import subprocess
import sys
from pathlib import Path

from casebook.hardware.transcripts import Step
from casebook.report.terminal import without_progress


def casebook(*words: str, folder: Path) -> Step:
    done = subprocess.run(
        [sys.executable, "-u", "-m", "casebook", *words],
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    printed = without_progress(done.stdout).rstrip()
    return Step(" ".join(["casebook", *words]), printed, done.returncode)
