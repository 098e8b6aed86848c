"""What the machine tells its listeners. `checker/listener.py` has a method for each event.

`threads` are slots of the event's wave, in running order. Accesses come in batches, and none spans
a barrier, a warp call or a fence.
"""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np

from casebook.checker.ir import operations as ops
from casebook.checker.ir.operations import Addressing, Operation, Scope
from casebook.checker.ir.program import Program
from casebook.checker.machine.access import Access
from casebook.checker.machine.address_space import Nowhere
from casebook.checker.machine.grid import Grid
from casebook.checker.machine.groups import Group
from casebook.checker.machine.memory import Allocation, Freed, Region
from casebook.checker.machine.taint import Origin, Use
from casebook.checker.machine.wave import Wave
from casebook.checker.stops import Site


class LaunchBegan(NamedTuple):
    number: int
    grid: Grid
    arguments: dict[str, Allocation]
    program: Program
    values: list[Any]  # one for each of its parameters. A listener may replace a number.


class LaunchEnded(NamedTuple):
    pass


class RegionReached(NamedTuple):
    """Comes before any access to it. A listener that wants those sets `region.watched`.

    An argument is reached as the launch begins, and a shared or local array after each WaveBegan.
    Other memory is reached in mid-launch, when a pointer first leads there.
    """

    region: Region


class WaveBegan(NamedTuple):
    wave: Wave


class WaveEnded(NamedTuple):
    wave: Wave


class Accesses(NamedTuple):
    wave: Wave
    batch: list[Access]


class OutOfBounds(NamedTuple):
    """An access outside its array. `indexed` gave the bad index: the same, or a row before it."""

    wave: Wave
    access: Access
    indexed: Access


class InvalidPointer(NamedTuple):
    """These threads' access is not made, and a read gives 0.

    Their pointers lead to no memory, or to a region that the operation cannot use: one in another
    space than it names, or constant memory for a store.
    """

    wave: Wave
    operation: Addressing
    threads: np.ndarray
    target: Region | Freed | Nowhere
    offset: int  # of the first thread's address, in bytes from the target's start or else from 0


class InvalidFree(NamedTuple):
    """A thread frees what is not the start of a live allocation that a kernel made."""

    wave: Wave
    site: Site
    thread: int
    target: Allocation | Freed | Nowhere
    offset: int  # as in InvalidPointer


class NegativeIndex(NamedTuple):
    """A negative index that was not a constant counted from the end."""

    wave: Wave
    access: Access


class Misaligned(NamedTuple):
    """Some of these addresses are not multiples of the item's size."""

    wave: Wave
    access: Access


class TaintUsed(NamedTuple):
    """Threads make a use of tainted values that `origin.taint` asked to hear of."""

    wave: Wave
    use: Use
    operation: Operation  # that uses them
    users: Group  # with that operation's operands, and their taint
    origin: Origin
    positions: np.ndarray  # for each user, where its value comes from in the origin's arrays
    store: Access | None = None  # if the use is one: of the users, and perhaps of others


class TaintLeft(NamedTuple):
    """A launch ends, with tainted values in global memory."""

    store: Operation  # the last to put them there
    origin: Origin
    positions: np.ndarray  # for each item, as in TaintUsed
    allocation: Allocation
    offsets: np.ndarray  # of each item, in bytes


class Narrowed(NamedTuple):
    """Integers, one or an array of them, are cast to a type of fewer bits. They may well fit."""

    site: Site
    dtype: np.dtype
    values: Any


class Arrival(NamedTuple):
    wave: Wave
    threads: np.ndarray
    sites: tuple[Site, ...]  # the calls that lead there, then the line itself
    is_aligned: bool = True  # every thread of the block must come to this very barrier


class BlockBarrier(NamedTuple):
    """These blocks go on. Threads that are `elsewhere` wait for a grid barrier instead."""

    wave: Wave
    blocks: np.ndarray
    arrivals: list[Arrival]
    elsewhere: list[Arrival]


class GridBarrier(NamedTuple):
    arrivals: list[Arrival]
    gone: int | None  # the id of a thread that finished without coming


class Signalled(NamedTuple):
    """Each thread arrives at a barrier for some of its block. A signal is one phase of that."""

    wave: Wave
    threads: np.ndarray
    signals: np.ndarray
    site: Site


class Awaited(NamedTuple):
    """Each thread goes on after all that gave its signal."""

    wave: Wave
    threads: np.ndarray
    signals: np.ndarray
    site: Site


class BarrierMisused(NamedTuple):
    """Of a named barrier, or for "unset" of a split one."""

    wave: Wave
    thread: int
    site: Site
    problem: Literal["invalid", "unequal", "stuck", "unset"]
    number: int = 0
    count: int = 0  # type: ignore[assignment]
    other_count: int = 0  # that an earlier warp gave, or of those that have come if it is stuck
    other_site: Site | None = None  # of that warp, or where others wait


class CopiesCompleted(NamedTuple):
    """These asynchronous accesses have been waited for."""

    wave: Wave
    accesses: list[Access]


class WarpCall(NamedTuple):
    """These threads go on. `present` has, for each, the lanes that it met."""

    wave: Wave
    name: str
    site: Site
    threads: np.ndarray
    masks: np.ndarray
    present: np.ndarray
    operations: tuple[ops.WarpCall, ...]  # more than one if lanes meet from different lines


class WarpStuck(NamedTuple):
    """A lane in this thread's mask waits somewhere else, in a warp call or at a barrier."""

    wave: Wave
    name: str
    site: Site
    thread: int
    mask: int
    other: int
    other_site: Site
    other_call: tuple[str, int] | None  # its name and mask


class Fence(NamedTuple):
    wave: Wave
    threads: np.ndarray
    scope: Scope
    site: Site


class Events:
    """Hands each event to the handlers of its type, in the order that they subscribed."""

    def __init__(self) -> None:
        self.accesses = 0  # so far, in watched regions
        self._handlers: dict[type, list[Callable[[Any], None]]] = {}

    def subscribe(self, kind: type, handler: Callable[[Any], None]) -> None:
        self._handlers.setdefault(kind, []).append(handler)

    def unsubscribe_all(self) -> None:
        self._handlers = {}

    def emit(self, event: object) -> None:
        for handler in self._handlers.get(type(event), ()):
            handler(event)
