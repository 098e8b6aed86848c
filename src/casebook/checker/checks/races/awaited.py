"""Which version of an item a strong read can rely on, given what its test waits for."""

import numpy as np

from casebook.checker.checks.races.releases import Releases, Turns
from casebook.checker.checks.races.waits import Test
from casebook.checker.machine.wave import Wave

_VALUES_AT_FIRST = 16  # tried for every reader at once. Few tests pass on so many.
MOST_TRIALS = 2**20  # of the further values of one item, times the tests that are tried on them


class Awaited:
    """For the threads that are making one read just now."""

    def __init__(
        self, test: Test, wave: Wave, releases: Releases, slots: np.ndarray, turns: Turns
    ) -> None:
        self._test, self._wave, self._releases = test, wave, releases
        self._slots, self._found, self._writes = slots, turns.before, turns.writes

    def earliest(self, versions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The earliest version at which each thread's test would have gone the same way.

        That is 0 for a thread that only reads again. The second array has the rows of those that
        go on, and that could have gone on sooner. A read that changes its item stays where it is:
        with a lock or a ticket, an earlier value would have changed what other threads did.
        """
        rows = (versions * ~self._writes).nonzero()[0]
        if not len(rows):
            return versions, rows
        values = self._found[rows], self._releases.replaced(versions[rows], self._found.dtype)
        if (found := self._test.outcomes(self._wave, self._slots[rows], np.array(values))) is None:
            return versions, rows[:0]
        versions, goes_on = versions.copy(), found[0][0] != 0
        versions[rows[~goes_on]] = 0
        early = rows[goes_on & np.logical_and.reduce([each[0] == each[1] for each in found])]
        if len(early):
            self._go_back(versions, early)
        return versions, early

    def made_a_difference(self, versions: np.ndarray) -> np.ndarray:
        """Whether each thread's test would have gone another way just before that version."""
        values = self._found, self._releases.replaced(versions, self._found.dtype)
        return ~self._test.same_outcome(self._wave, self._slots, np.array(values))[0]

    def _go_back(self, versions: np.ndarray, rows: np.ndarray) -> None:
        releases, latest = self._releases, versions.copy()
        versions[rows], unsettled = self._along(
            rows, releases.recent(versions[rows], _VALUES_AT_FIRST)
        )
        rows = rows[unsettled]
        for version in np.unique(latest[rows]).tolist():
            theirs = tried = rows[latest[rows] == version]
            if self._test.is_the_same_for(self._wave, self._slots[theirs]):
                tried = theirs[:1]
            history = releases.history(version, max(MOST_TRIALS // len(tried), _VALUES_AT_FIRST))
            versions[theirs] = self._along(tried, history[:, None].repeat(len(tried), 1))[0]

    def _along(self, rows: np.ndarray, history: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where each stops in its column of ever older versions, and whether that is the end."""
        releases, found = self._releases, self._found[rows]
        values = np.vstack([found, releases.replaced(history[:-1], found.dtype)])
        same = self._test.same_outcome(self._wave, self._slots[rows], values)
        steps = np.logical_and.accumulate(same & releases.moves_one_way(history[:-1]))
        return history[steps.sum(axis=0), np.arange(len(rows))], steps[-1] & (history[-1] != 0)
