"""Where a copy stands in the timeline: what it touches, and whether the host waits for it.

numba-cuda makes the asynchronous call whenever it has a stream object. The rest is from the driver
API's page "API synchronization behavior".
"""

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from casebook.checker.events import Touched
from casebook.checker.frontends.numba.api import ambient, streams
from casebook.checker.frontends.numba.api.host_memory import HostMemory, bytes_in
from casebook.checker.machine.memory import Allocation


class End(NamedTuple):
    """A copy's source or target. Pageable memory has no allocation."""

    items: np.ndarray
    allocation: Allocation | None = None

    @classmethod
    def on_host(cls, items: np.ndarray) -> "End":
        memory = HostMemory.under(items)
        return cls(items, memory.allocation if memory and memory.page_locked else None)


@contextlib.contextmanager
def copying(target: End, source: End, stream: Any) -> Iterator[None]:
    timeline, site = ambient.session().timeline, ambient.caller_site()
    queue = streams.queue_of(stream)
    if source.allocation is None and not stream:
        streams.wait_for(stream)  # and then it returns once the data is staged, not delivered
    ends = [
        (end.allocation, end.items, operation)
        for end, operation in ((source, "read"), (target, "write"))
        if end.allocation
    ]
    with timeline.queued("a copy", site, queue, [allocation for allocation, *_ in ends]) as work:
        for allocation, items, operation in ends:
            if timeline.is_exposed(queue, allocation):
                where = bytes_in(allocation, items)
                timeline.events.emit(Touched(work, allocation, where, operation))
        yield
    locked = any(allocation in timeline.page_locked for allocation, *_ in ends)
    # The driver only says that it "might" wait for a copy to pageable memory. Programs count on it.
    if target.allocation is None or (locked and not stream):
        streams.wait_for(stream)
