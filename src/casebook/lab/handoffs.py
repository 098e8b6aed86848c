"""Finds a value that passes between blocks with too few fences, though the read is atomic.

The checker reports no race on such a read. Yet atomics on two places are not kept in order, so a
block that has seen another's count may still miss what that block stored before it counted.
The same holds for a volatile or a relaxed load in C++.
"""

from collections import defaultdict
from collections.abc import Hashable

from casebook.checker.ir.operations import MemoryAccess
from casebook.checker.listener import Listener
from casebook.checker.machine import events
from casebook.checker.machine.access import Access

Place = tuple[Hashable, int]  # an allocation, and an offset in bytes


class _Block:
    """The times of what its threads did. A fence by any of them counts for all."""

    def __init__(self) -> None:
        self.fences: list[int] = []
        self.signalled: dict[Place, int] = {}  # by its latest atomic there
        self.heard: dict[Place, int] = {}  # by the latest whose result it used

    def fenced(self, after: int, before: int) -> bool:
        return any(after < time < before for time in self.fences)


class Handoffs(Listener):
    def __init__(self) -> None:
        self.unfenced: str | None = None  # the first such read, in words
        self._time = 0

    def on_launch_began(self, event: events.LaunchBegan) -> None:
        self._blocks: dict[int, _Block] = defaultdict(_Block)
        self._stored: dict[Place, dict[_Block, int]] = defaultdict(dict)

    def on_region_reached(self, event: events.RegionReached) -> None:
        event.region.watched |= event.region.space == "global"

    def on_fence(self, event: events.Fence) -> None:
        self._time += 3
        if event.scope != "block":
            for block in set(self._blocks_of(event, event.threads.tolist())):
                block.fences.append(self._time)

    def on_accesses(self, event: events.Accesses) -> None:
        for access in event.batch:
            if (access.verb != "read" or access.is_strong) and access.region.space == "global":
                self._time += 3  # which leaves room for a fence on either side
                offsets = access.each(access.cells * access.unit).tolist()
                blocks = self._blocks_of(event, access.threads.tolist())
                for block, offset in zip(blocks, offsets, strict=True):
                    self._note(access, block, (access.region.allocation, offset))

    def _blocks_of(self, event: events.Accesses | events.Fence, slots: list[int]) -> list[_Block]:
        return [self._blocks[event.wave.ordinal + slot // event.wave.grid.slots] for slot in slots]

    def _note(self, access: Access, block: _Block, place: Place) -> None:
        operation = access.operation
        if isinstance(operation, MemoryAccess) and operation.scope != "block":
            # In C++, an atomic can carry its own fence.
            if operation.order in ("release", "acq_rel"):
                block.fences.append(self._time - 1)
            if operation.order in ("acquire", "acq_rel"):
                block.fences.append(self._time + 1)
        if access.verb == "atomic":
            block.signalled[place] = self._time
        if not access.operation.results:
            self._stored[place][block] = self._time
            return
        if not self.unfenced and any(
            writer is not block and self._lacks_a_fence(writer, stored, block)
            for writer, stored in self._stored[place].items()
        ):
            kind = "atomic" if access.verb == "atomic" else "load"
            self.unfenced = (
                f"the {kind} on line {access.site.line} may read a value from before another "
                "block's store, since nothing keeps both in order with the count"
            )
        block.heard[place] = self._time

    def _lacks_a_fence(self, writer: _Block, stored: int, reader: _Block) -> bool:
        """Whether the reader heard from the writer after the store, and never by way of fences."""
        ways = [
            writer.fenced(stored, sent) and reader.fenced(reader.heard[place], self._time)
            for place, sent in writer.signalled.items()
            if stored < sent <= reader.heard.get(place, 0)
        ]
        return bool(ways) and not any(ways)
