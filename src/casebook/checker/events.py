"""What the runtime and the checks announce. `machine/events.py` has what happens in a launch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from casebook.checker.clocks import START, Clock
from casebook.checker.ir.program import Program
from casebook.checker.machine.memory import Allocation, Region
from casebook.checker.sightings import Item, Sighting
from casebook.checker.stops import Site
from casebook.model.run import Kind, Launch


@dataclass(eq=False)
class Asked:
    """The lines that have queried one event or stream."""

    busy: set[Site] = field(default_factory=set)  # whose last query found it busy
    done: set[Site] = field(default_factory=set)  # that have found it done without a wait


@dataclass(eq=False)
class Queue:
    """A stream. A blocking one waits for the legacy default stream, which waits for it."""

    name: str
    number: int  # by which a clock knows it
    blocking: bool = True
    length: int = 0
    clock: Clock = START  # once all that is in it has finished
    asked: Asked = field(default_factory=Asked)
    was_found_busy: bool = False  # by the latest query of it, or of an event in it


class Work(NamedTuple):
    """A launch, a copy, or with no queue something that the host does."""

    what: str
    site: Site
    queue: Queue | None
    number: int  # in its queue, from 1
    after: Clock
    known_to_any: Clock  # what some thread of the host had waited for by then
    may_have_heard: bool  # its own thread might know that too, in a way that was not seen

    def is_over_by(self, clock: Clock) -> bool:
        return self.queue is None or clock.of(self.queue.number) >= self.number


class KernelQueued(NamedTuple):
    """The launch that follows is this work. It may race on an allocation that it `exposes`."""

    work: Work
    exposes: Callable[[Allocation], bool]


class Touched(NamedTuple):
    """A copy or the host reads or writes these bytes: a slice, offsets or a Footprint."""

    work: Work
    allocation: Allocation
    where: Any
    verb: str
    is_certain: bool = True  # or else it may touch any of them, or none


@dataclass
class Probing:
    """Asks what such a touch would race with, and makes none. A listener fills in `rivals`."""

    touch: Touched
    rivals: list[Work] = field(default_factory=list)


class Changed(NamedTuple):
    """At some time before `work`, the host changed these bytes in a way not seen."""

    work: Work
    allocation: Allocation
    where: np.ndarray


class Waited(NamedTuple):
    """A thread of the host has waited. Each of them now knows that so much has finished."""

    threads: Sequence[Clock]
    for_everything: bool  # they all know that no work is left


class FoundBusy(NamedTuple):
    """A query is told that the work is not done, though a GPU could have said that it is."""

    site: Site
    asked: Asked


class FoundDone(NamedTuple):
    """A query is told that the work is done, and the host had not waited for it."""

    site: Site
    asked: Asked


class TimedEarly(NamedTuple):
    """The host asks for an event's time, and has not waited for the event."""

    site: Site
    recorded: Site
    is_behind_work: bool  # nor for the work before it


@dataclass(eq=False)
class PoolBlock:
    """Memory that a library's pool gives to one allocation after another, without a wait."""

    advice: str  # for a race between two of them


class Placed(NamedTuple):
    """A new allocation has this block, which earlier work may still be using."""

    allocation: Allocation
    block: PoolBlock


class CopiedOneWay(NamedTuple):
    """This is a copy of the host's array, made for one launch, and it will not be copied back."""

    allocation: Allocation
    advice: str


class CopiedFrom(NamedTuple):
    """A copy reads these bytes of an allocation that is `followed`."""

    allocation: Allocation
    where: Any
    cleans: bool = False  # it is a library's own kernel, and its result has no NaN


class Overlapped(NamedTuple):
    """A copy reads this item and writes it."""

    site: Site
    item: Item


class Undecided(NamedTuple):
    """Whether this line is at fault cannot be seen, so the run is not checked."""

    site: Site
    reason: str


class Refused(NamedTuple):
    """The compiler's reasons for not compiling a kernel."""

    kernel: str
    reason: str
    advice: str
    sites: Sequence[Site]


class Terms(NamedTuple):
    """What a kernel, or the call that launches it, has said of the launch."""

    bound: int | None = None  # the most threads a block, by the kernel's `launch_bounds`
    is_cooperative: bool = False  # every block must be on the card at once
    shared_opt_in: int | None = None  # the dynamic shared memory that it may have, if it has asked
    malformed: tuple[str, str] | None = None  # what is wrong with the sizes as given, and advice


@dataclass
class Launching:
    """Before a launch. A listener that sets `refusal` stops it."""

    launch: Launch
    site: Site
    program: Program | None
    terms: Terms
    refusal: str | None = None


class ProgramEnded(NamedTuple):
    """Or a cell or a test did: the findings are about to be read."""


class Fetched(NamedTuple):
    """A copy to the host held unwritten items."""

    site: Site
    first: Item
    unwritten: int
    total: int
    cause: str | None = None  # if it is not simply that new memory is not cleared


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
