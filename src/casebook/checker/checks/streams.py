"""stream-race: launches, copies or the host touch the same bytes, and nothing orders them.

The finding is on the later one's line, where a wait is missing.
"""

import itertools
import os
import weakref
from collections.abc import Sequence

from casebook.checker.checks.footprints import Footprint, Gatherer, History, Use
from casebook.checker.clocks import START, Clock
from casebook.checker.events import (
    Changed,
    KernelQueued,
    Placed,
    PoolBlock,
    Probing,
    TimedEarly,
    Touched,
    Undecided,
    Waited,
    Work,
)
from casebook.checker.findings import Check, Findings
from casebook.checker.machine.events import Accesses, LaunchEnded, RegionReached
from casebook.checker.machine.memory import Allocation
from casebook.checker.sightings import Item
from casebook.checker.stops import Site

_VERBS = {"read": "reads", "write": "writes", "atomic": "updates"}
_STILL = {"read": "reading", "write": "writing", "atomic": "updating"}
_PAIRS_THAT_AGREE = {("read", "read"), ("atomic", "atomic")}
_MOST_RIVALS = 32  # that are named for one touch; they are the latest


class StreamRaces(Check):
    spans_launches = True

    def __init__(self, findings: Findings) -> None:
        super().__init__(findings)
        self._histories = weakref.WeakKeyDictionary[Allocation | PoolBlock, dict[str, History]]()
        # Each block, and the serial from which the uses of it are this allocation's.
        self._blocks = weakref.WeakKeyDictionary[Allocation, tuple[PoolBlock, int]]()
        self._threads: Sequence[Clock] = [START]
        self._serials = itertools.count()
        self._kernel: KernelQueued | None = None
        self._exposed: set[Allocation] = set()
        self._gathered: dict[tuple[Allocation, Site, str, int, bool], Gatherer] = {}
        self._signalled = START  # kernels that may have told the host, while they ran, to go on
        self._reported: Work | None = None

    def on_placed(self, event: Placed) -> None:
        self._blocks[event.allocation] = event.block, next(self._serials)

    def on_kernel_queued(self, event: KernelQueued) -> None:
        self._kernel = event

    def on_region_reached(self, event: RegionReached) -> None:
        region = event.region
        if self._kernel and region.space == "global" and self._kernel.exposes(region.allocation):
            region.watched = True
            self._exposed.add(region.allocation)

    def on_accesses(self, event: Accesses) -> None:
        for access in event.batch if self._exposed else ():
            if access.region.allocation in self._exposed and not access.out_of_bounds:
                allocation = access.region.allocation
                key = allocation, access.site, access.verb, access.itemsize, access.is_system_wide
                if key not in self._gathered:
                    self._gathered[key] = Gatherer(access.itemsize)
                self._gathered[key].add(access.each(access.cells) * access.unit)

    def on_launch_ended(self, _: LaunchEnded) -> None:
        kernel, gathered = self._kernel, self._gathered
        self._kernel, self._exposed, self._gathered = None, set(), {}
        for (allocation, site, verb, _width, is_system), each in gathered.items():
            if kernel and (footprint := each.footprint()):
                use = self._use(kernel.work, site, verb, footprint)
                use.is_system_wide = is_system
                self._judge(allocation, use)

    def on_touched(self, event: Touched) -> None:
        work, allocation, where, verb, is_certain = event
        if not (footprint := Footprint.of(where)):
            return
        use = self._use(work, work.site, verb, footprint)
        if is_certain:
            self._judge(allocation, use)
        elif rivals := self._rivals(allocation, use, work.after):
            earlier, byte = rivals[0]
            self._undecided(
                work,
                f"the checker cannot see whether {work.what} {_VERBS[verb]} "
                f"{Item.at(allocation, byte)} here, {_meanwhile(earlier, work)}",
            )

    def on_probing(self, event: Probing) -> None:
        work, allocation, where, verb, _ = event.touch
        if footprint := Footprint.of(where):
            use = self._use(work, work.site, verb, footprint)
            event.rivals += [each.work for each, _ in self._rivals(allocation, use, work.after)]

    def on_changed(self, event: Changed) -> None:
        work, allocation, where = event
        if footprint := Footprint.of(where):
            use = self._use(work, work.site, "write", footprint)
            # There is no telling which thread made the store.
            for earlier, byte in self._rivals(allocation, use, work.known_to_any):
                if not earlier.raced_with_host:
                    item = Item.at(allocation, byte)
                    self._report(use, f"before this line, the host writes {item}", earlier, item)

    def on_waited(self, event: Waited) -> None:
        self._threads = event.threads
        if event.for_everything:
            self._histories.clear()

    def on_timed_early(self, event: TimedEarly) -> None:
        self.report(
            "stream-race",
            "error" if event.is_behind_work else "warning",
            event.site,
            f"the host asks for the time of the event recorded on line {event.recorded.line}, "
            "which its stream may not have reached",
            "That fails, as not ready, unless the GPU happens to be ahead. Synchronize the event "
            "first.",
            others=[event.recorded],
        )

    def _use(self, work: Work, site: Site, verb: str, footprint: Footprint) -> Use:
        return Use(work, site, verb, footprint, next(self._serials))

    def _memory(self, allocation: Allocation) -> Allocation | PoolBlock:
        return self._blocks[allocation][0] if allocation in self._blocks else allocation

    def _judge(self, allocation: Allocation, use: Use) -> None:
        work = use.work
        block, since = self._blocks.get(allocation, (None, 0))
        for earlier, byte in self._rivals(allocation, use, work.after):
            item = Item.at(allocation, byte)
            doing = f"{_named(work)} {_VERBS[use.verb]} {item}"
            if work.may_have_heard and earlier.work.is_over_by(work.known_to_any):
                self._undecided(
                    work,
                    f"{doing} {_meanwhile(earlier, work)}. Another thread or a callback has "
                    "waited for that, but the checker cannot see whether this thread was told. "
                    f"{self.language.tell_thread}",
                )
            else:
                reused = block.advice if block and earlier.serial < since else None
                self._report(use, doing, earlier, item, reused)
        if work.queue:
            histories = self._histories.setdefault(self._memory(allocation), {})
            histories.setdefault(use.verb, History()).add(use, self._threads)

    def _rivals(self, allocation: Allocation, use: Use, after: Clock) -> list[tuple[Use, int]]:
        """Earliest first, each with a byte that both touch."""
        found: list[tuple[Use, int]] = []
        for verb, history in self._histories.get(self._memory(allocation), {}).items():
            if (verb, use.verb) not in _PAIRS_THAT_AGREE:
                found += itertools.islice(history.unordered(use.footprint, after), _MOST_RIVALS)
        return sorted(found, key=lambda pair: pair[0].serial)

    def _undecided(self, work: Work, reason: str) -> None:
        self.findings.events.emit(Undecided(work.site, reason))

    def _doubt(self, work: Work, earlier: Use) -> str | None:
        """A running kernel may talk with the host, whose atomics look like any other access."""
        if work.queue is None and earlier.is_system_wide:
            if earlier.verb != "read":
                self._signalled |= earlier.work.after
            return (
                "The kernel's access is volatile or a system-wide atomic, and the checker cannot "
                "see whether the host's is atomic too"
            )
        if earlier.work.is_over_by(self._signalled):
            return "The checker cannot see whether a kernel's flag has told the host to go on"
        return None

    def _report(
        self, use: Use, doing: str, earlier: Use, item: Item, advice: str | None = None
    ) -> None:
        work = use.work
        earlier.raced_with_host |= work.queue is None
        if doubt := self._doubt(work, earlier):
            self._undecided(work, f"{doing} {_meanwhile(earlier, work)}. {doubt}")
            return
        self.report(
            "stream-race",
            "error",
            work.site,
            f"{doing} {_meanwhile(earlier, work)}",
            advice or _advice(work, earlier.work),
            others=(use.site, earlier.work.site, earlier.site),
            item=item,
            count=int(work is not self._reported),
        )
        self._reported = work


def _named(work: Work) -> str:
    return f"{work.what} (in {work.queue.name})" if work.queue else work.what


def _meanwhile(earlier: Use, later: Work) -> str:
    file, line = earlier.work.site[:2]
    place = f"line {line}" + f" of {os.path.basename(file)}" * (file != later.site.file)
    return (
        f"while {_named(earlier.work)}, queued on {place}, may still be {_STILL[earlier.verb]} it"
    )


def _advice(work: Work, earlier: Work) -> str:
    if earlier.is_over_by(work.known_to_any):
        return (
            "Another thread of the host, or a callback, has waited for that work, but nothing "
            "makes this thread wait in turn. Synchronize here, or wait for word from the other."
        )
    if earlier.queue and earlier.queue.was_found_busy:
        return (
            "A query does not wait: it may answer that the work is not done. Ask until it is, or "
            "synchronize."
        )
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
