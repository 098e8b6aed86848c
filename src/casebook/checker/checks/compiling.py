"""does-not-compile: a kernel that numba-cuda refuses. The compiler has the reasons."""

from casebook.checker.events import Refused
from casebook.checker.findings import Check


class Compiling(Check):
    def on_refused(self, event: Refused) -> None:
        self.report(
            "does-not-compile",
            "error",
            event.sites[-1],
            event.reason,
            event.advice or None,
            others=event.sites,
            kernel=event.kernel,
        )
