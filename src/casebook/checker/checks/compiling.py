"""does-not-compile: a kernel that the real compiler refuses. The front end has the reasons."""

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
