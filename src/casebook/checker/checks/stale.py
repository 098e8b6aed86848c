"""stale-global: a kernel is launched after a global that it froze has changed."""

from casebook.checker.events import Launching
from casebook.checker.findings import Check


class StaleGlobals(Check):
    def on_launching(self, event: Launching) -> None:
        kernel = event.launch.kernel
        named = set()
        for name, site, change in event.program.frozen if event.program else ():
            if name not in named and (how := change()):
                named.add(name)
                self.report(
                    "stale-global",
                    "warning",
                    site,
                    f"{name} {how} since {kernel} was compiled, and the launch on line "
                    f"{event.site.line} still uses the old value",
                    f"{self.language.frozen_global} Pass it as an argument, "
                    "or make a new kernel for each value.",
                    others=[event.site],
                    kernel=kernel,
                )
