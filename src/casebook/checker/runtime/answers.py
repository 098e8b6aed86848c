"""The queries that were only ever told "not done", so that what follows "done" was not checked.

Trying that answer would take a second run of the whole program, which would do again whatever it
does to files or to other programs. So the report names the line, and the user chooses.
"""

from casebook.checker.events import Asked, FoundBusy, FoundDone
from casebook.checker.listener import Listener
from casebook.checker.stops import Site
from casebook.model.run import UntriedAnswer

_REASON = (
    'this query was answered "not done", but a GPU may answer "done". To check what the program '
    "does then, run it again with --queries done"
)


class UntriedAnswers(Listener):
    """By event or stream as well as by line, since a pool asks about all of its own on one."""

    def __init__(self) -> None:
        self._untried: set[tuple[Site, Asked]] = set()

    def on_found_busy(self, event: FoundBusy) -> None:
        if event.site not in event.asked.done:
            self._untried.add((event.site, event.asked))

    def on_found_done(self, event: FoundDone) -> None:
        self._untried.discard((event.site, event.asked))

    def clear(self) -> None:
        self._untried = set()

    def in_order(self) -> tuple[UntriedAnswer, ...]:
        places = {(site.file, site.line) for site, _ in list(self._untried)}
        return tuple(UntriedAnswer(*place, _REASON) for place in sorted(places))
