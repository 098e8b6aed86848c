"""uninitialized, as a warning: items that nothing wrote reach the host.

Many a correct program copies a whole buffer back and uses the part that was filled. So where the
host's reads can be seen, a copy is excused if they all keep to written items.
"""

from casebook.checker.events import Excused, Fetched, ProgramEnded, UnwrittenUsed
from casebook.checker.findings import Check, Findings
from casebook.checker.stops import Site


class Unwritten(Check):
    def __init__(self, findings: Findings) -> None:
        super().__init__(findings)
        self._unexplained: dict[Site, Fetched] = {}

    def on_fetched(self, event: Fetched) -> None:
        self._unexplained.setdefault(event.site, event)

    def on_excused(self, event: Excused) -> None:
        self._unexplained.pop(event.copy.site, None)

    def on_unwritten_used(self, event: UnwrittenUsed) -> None:
        if event.copy:
            self._report_copy(event.copy, event.site)
        else:
            self.report(
                "uninitialized",
                "warning",
                event.site,
                f"the host reads {event.item}, but nothing has written it",
                "Managed and mapped memory are not cleared. Find what should have written this "
                "item, and why it did not.",
                item=event.item,
            )

    def on_program_ended(self, _: ProgramEnded) -> None:
        for copy in list(self._unexplained.values()):
            self._report_copy(copy)

    def _report_copy(self, copy: Fetched, *reads: Site) -> None:
        self._unexplained.pop(copy.site, None)
        message = (
            f"{copy.first} is copied to the host, but nothing has written it "
            f"({copy.unwritten:,} of the {copy.total:,} items copied are unwritten)"
        )
        if not copy.first.shape:  # such as a sum
            message = "a number is copied to the host, but it comes from unwritten memory"
        self.report(
            "uninitialized",
            "warning",
            copy.site,
            message,
            copy.cause
            or f"{self.language.allocate} does not clear memory. Look for a grid that was rounded "
            "down, or a thread that returns early. If only a part is meant to be filled, copy only "
            "that part.",
            others=reads,
            item=copy.first,
        )
