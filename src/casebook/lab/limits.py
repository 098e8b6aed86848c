"""What ends a reader's program if it would not end by itself, and what a lab then shows.

run = for_a_lab(cpu.run(CELL, source=source, **options()))
"""

import re
import time
from dataclasses import replace
from typing import Any

from casebook.book.variants import unmarked
from casebook.checker.events import Launching
from casebook.checker.frontends.python import ambient
from casebook.checker.listener import Listener
from casebook.checker.stops import LimitReached, Site
from casebook.model import programs
from casebook.model.run import Run

# Each is many times what any lab's solution needs.
MOST_STEPS = 2_000_000  # of a kernel, as for `--steps`
MOST_TURNS = 1_000_000  # of the host's loops
MOST_LAUNCHES = 200
MOST_SECONDS = 20
QUIET_SECONDS = 5  # of host code in C++, with no call of CUDA's

# A lab has no box for the checker's flags, and it chooses the input itself.
_WITHOUT_FLAGS = {
    r"\.? If the loop does end, raise --steps": "",
    r"\. If it needs longer, raise --timeout": ", and may never end",
    r"\. The checker keeps the GPU's arrays in this machine's memory: use a smaller input": (
        ". The answer allocates more memory than it may have: look at the sizes of its arrays"
    ),
    r", or check a sample with --blocks \d+": "",
    r"with --order (\d+)": r"in random order \1",
}


class _Budget(Listener):
    """For one run."""

    _site: Site  # of the latest launch

    def __init__(self) -> None:
        self._deadline = time.monotonic() + MOST_SECONDS
        self._turns = self._launches = 0

    def count_turn(self, site: Site) -> None:
        self._turns += 1
        if self._turns > MOST_TURNS or time.monotonic() > self._deadline:
            message = f"this loop on the host was still running after {self._turns - 1:,} turns"
            raise ambient.stopping(LimitReached(f"{message}, and may never end", site))

    def on_launching(self, event: Launching) -> None:
        self._launches, self._site = self._launches + 1, event.site
        if self._launches == 1 and event.program and event.program.is_optimised:
            self._deadline = time.monotonic() + MOST_SECONDS  # nvcc's time is not the program's
        if self._launches > MOST_LAUNCHES:
            message = f"it has made {MOST_LAUNCHES} launches, which is the most that a lab allows"
            stop = LimitReached(message, event.site)
            # Python could catch it, so its session is told at once.
            raise stop if programs.is_cpp(event.site.file) else ambient.stopping(stop)

    def progress(self, kernel: str, *_: int) -> None:
        if time.monotonic() > self._deadline:
            message = f"{kernel} was still running after {MOST_SECONDS} seconds"
            raise LimitReached(message, self._site)


def options(*listeners: Listener) -> dict[str, Any]:
    """The checker's, for one run."""
    budget = _Budget()
    return {
        "steps": MOST_STEPS,
        "on_host_loop": budget.count_turn,
        "progress": budget.progress,
        "listeners": (budget, *listeners),
    }


def for_a_lab(run: Run) -> Run:
    """Naming no flag, and without the advice and the FAULT comments that give answers away."""

    def reworded(text: str) -> str:
        for flag, plain in _WITHOUT_FLAGS.items():
            text = re.sub(flag, plain, text)
        return text

    findings = (replace(one, cause=None, message=reworded(one.message)) for one in run.findings)
    sources = {file: unmarked(text) for file, text in run.sources.items()}
    error = run.error and reworded(run.error)
    return replace(run, findings=tuple(findings), error=error, sources=sources)
