"""stream-race: launches, copies or the host touch the same bytes, and nothing orders them.

The finding is on the later one's line, where a wait is missing.
"""

import os
import weakref
from dataclasses import dataclass
from typing import Any

import numpy as np

from casebook.checker.events import Changed, KernelQueued, Touched, Waited, Work
from casebook.checker.findings import Check, Findings
from casebook.checker.machine.events import Accesses, LaunchEnded, RegionReached
from casebook.checker.machine.memory import Allocation
from casebook.checker.sightings import Item
from casebook.checker.stops import Site

_VERBS = {"read": "reads", "write": "writes", "atomic": "updates"}
_STILL = {"read": "reading", "write": "writing", "atomic": "updating"}
_PAIRS_THAT_AGREE = {("read", "read"), ("atomic", "atomic")}


@dataclass
class _Use:
    """What one line has done to one allocation, in one queue."""

    work: Work  # the latest
    site: Site  # inside the kernel, or the same as the work's
    operation: str
    numbers: np.ndarray  # for each byte, that of the latest work to touch it
    raced_with_host: bool = False


class StreamRaces(Check):
    def __init__(self, findings: Findings) -> None:
        super().__init__(findings)
        self._uses: weakref.WeakKeyDictionary[Allocation, dict[Any, _Use]] = (
            weakref.WeakKeyDictionary()
        )
        self._kernel: KernelQueued | None = None
        self._reported: Work | None = None

    def on_kernel_queued(self, event: KernelQueued) -> None:
        self._kernel = event if event.exposed else None

    def on_region_reached(self, event: RegionReached) -> None:
        event.region.watched |= self._is_exposed(event.region.allocation)

    def on_accesses(self, event: Accesses) -> None:
        if self._kernel:
            for access in event.batch:
                if (
                    self._is_exposed(allocation := access.region.allocation)
                    and not access.out_of_bounds
                ):
                    where = access.covered(1)
                    touch = Touched(self._kernel.work, allocation, where, access.verb)
                    self.on_touched(touch, access.site)

    def on_launch_ended(self, _: LaunchEnded) -> None:
        self._kernel = None

    def on_touched(self, event: Touched, inside: Site | None = None) -> None:
        work, allocation, where, operation = event
        site = inside or work.site
        for use, offset in self._rivals(event):
            self._report(event, site, f"{_named(work)} {_VERBS[operation]} {{}}", use, offset)
        if work.queue:
            uses = self._uses.setdefault(allocation, {})
            key = work.queue, work.site, site, operation
            if key not in uses:
                uses[key] = _Use(work, site, operation, np.zeros(len(allocation.data), np.int32))
            uses[key].work, uses[key].numbers[where] = work, work.number

    def on_changed(self, event: Changed) -> None:
        touch = Touched(*event, "write")
        for use, offset in self._rivals(touch):
            if not use.raced_with_host:
                words = "before this line, the host writes {}"
                self._report(touch, event.work.site, words, use, offset)

    def on_waited(self, event: Waited) -> None:
        for allocation, uses in list(self._uses.items()):
            left = {k: u for k, u in uses.items() if u.work.number > event.clock.get(k[0], 0)}
            if left:
                self._uses[allocation] = left
            else:
                del self._uses[allocation]

    def _is_exposed(self, allocation: Allocation) -> bool:
        return self._kernel is not None and allocation in self._kernel.exposed

    def _rivals(self, touch: Touched) -> list[tuple[_Use, int]]:
        """Each with the first byte that both touch."""
        found = []
        for (queue, *_), use in self._uses.get(touch.allocation, {}).items():
            done = touch.work.after.get(queue, 0)
            if use.work.number > done and (use.operation, touch.operation) not in _PAIRS_THAT_AGREE:
                shared = np.flatnonzero(use.numbers[touch.where] > done)
                if len(shared) and isinstance(touch.where, slice):
                    found.append((use, touch.where.start + int(shared[0])))
                elif len(shared):
                    found.append((use, int(np.ravel(touch.where)[shared[0]])))
        return found

    def _report(self, touch: Touched, site: Site, words: str, use: _Use, offset: int) -> None:
        work, earlier, item = touch.work, use.work, Item.at(touch.allocation, offset)
        use.raced_with_host |= work.queue is None
        place = f"line {earlier.site.line}"
        if earlier.site.file != work.site.file:
            place += f" of {os.path.basename(earlier.site.file)}"
        self.report(
            "stream-race",
            "error",
            work.site,
            f"{words.replace('{}', str(item))} while {_named(earlier)}, queued on {place}, may "
            f"still be {_STILL[use.operation]} it",
            _advice(work, earlier),
            others=(site, earlier.site, use.site),
            item=item,
            count=int(work is not self._reported),
        )
        self._reported = work


def _named(work: Work) -> str:
    return f"{work.what} (in {work.queue.name})" if work.queue else work.what


def _advice(work: Work, earlier: Work) -> str:
    if work.queue is None:
        return (
            "A launch returns before its work is done, and so does a copy that is given a stream "
            "and pinned memory. Synchronize the stream, or an event recorded after that work, "
            "before the host touches this memory."
        )
    cure = (
        "Put both in one stream, or record an event after the first and have the second's stream "
        "wait for it."
    )
    if work.queue.blocking and earlier.queue and earlier.queue.blocking:
        return f"Work in different streams may run in any order, or at once. {cure}"
    return (
        "A non-blocking stream does not wait for the default stream, nor the default stream for "
        f"it, and even a plain copy to the device may return before the data has arrived. {cure}"
    )
