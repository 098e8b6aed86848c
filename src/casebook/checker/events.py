"""What the runtime and the checks announce. `machine/events.py` has what happens in a launch."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from casebook.checker.ir.program import Program
from casebook.checker.machine.memory import Allocation, Region
from casebook.checker.sightings import Item, Sighting
from casebook.checker.stops import Site
from casebook.model.run import Kind, Launch

Clock = dict["Queue", int]  # how many of each queue's pieces of work have finished


@dataclass(eq=False)
class Queue:
    """A stream. A blocking one waits for the legacy default stream, which waits for it."""

    name: str
    blocking: bool = True
    length: int = 0
    clock: Clock = field(default_factory=dict)  # once all that is in it has finished


class Work(NamedTuple):
    """A launch, a copy, or with no queue something that the host does."""

    what: str
    site: Site
    queue: Queue | None
    number: int  # in its queue, from 1
    after: Clock


class KernelQueued(NamedTuple):
    """The launch that follows is this work, and may race on these allocations."""

    work: Work
    exposed: list[Allocation]


class Touched(NamedTuple):
    """A copy or the host reads or writes these bytes, a slice or an array of offsets."""

    work: Work
    allocation: Allocation
    where: Any
    operation: str


class Changed(NamedTuple):
    """At some time before `work`, the host changed these bytes in a way not seen."""

    work: Work
    allocation: Allocation
    where: np.ndarray


class Waited(NamedTuple):
    """The host knows that this much has finished."""

    clock: Clock


class Refused(NamedTuple):
    """The compiler's reasons for not compiling a kernel."""

    kernel: str
    reason: str
    advice: str
    sites: Sequence[Site]


@dataclass
class Launching:
    """Before a launch. A listener that sets `refusal` stops it."""

    launch: Launch
    site: Site
    program: Program | None
    bound: int | None = None  # the most threads a block, by the kernel's `launch_bounds`
    refusal: str | None = None


class ProgramEnded(NamedTuple):
    """Or a cell or a test did: the findings are about to be read."""


class Fetched(NamedTuple):
    """A copy to the host held unwritten items."""

    site: Site
    first: Item
    unwritten: int
    total: int


class Excused(NamedTuple):
    """The host used a part of that copy, and the part was written."""

    copy: Fetched


class UnwrittenUsed(NamedTuple):
    """The host read an unwritten item, of a copy or else of managed or mapped memory."""

    site: Site
    item: Item
    copy: Fetched | None


class Reported(NamedTuple):
    """These accesses raised a finding. It has `sightings` if it is the first there."""

    kind: Kind
    site: Site
    accesses: Any  # their numbers
    sightings: Sequence[Sighting] = ()


class Overtaken(NamedTuple):
    """These threads' stores race with earlier reads or atomics of these bytes."""

    region: Region
    offsets: np.ndarray
    writers: np.ndarray
