"""What a listener can be told. One that wants `BlockBarrier`s has `on_block_barrier(event)`.

`threads` are slots of the event's wave, in running order. Accesses come in batches, and none spans
a barrier, a warp call or a fence.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from casebook.checker.instructions import Instruction, Program
from casebook.checker.machine.grid import Grid
from casebook.checker.machine.memory import Allocation, Region
from casebook.checker.stops import Site
from casebook.model.run import Launch

if TYPE_CHECKING:
    from casebook.checker.machine.doubts import Wrap
    from casebook.checker.machine.wave import Wave

OPERATIONS: dict[str, Any] = {
    "load": "read",
    "store": "write",
    "atomic": "atomic",
    "locate": "locate",
}


def part(value: Any, positions: Any) -> Any:
    """Some threads' items of a value that may be the same for all."""
    return value[positions] if type(value) is np.ndarray else value


@dataclass(slots=True, eq=False)
class Access:
    """One instruction's accesses to one region. A field is an array, or one value for all."""

    instruction: Instruction
    region: Region
    threads: np.ndarray
    cells: Any  # addresses within the region's allocation, in units
    unit: int  # the item's size, or 1 if an address is not a multiple of that
    axes: tuple[Any, ...]  # the index as it was written, the size and the stride, for each axis
    values: Any = None  # what was read or left there
    before: Any = None  # what a store replaced
    numbers: Any = 0  # among all of the check's accesses; of the first, if they follow each other
    stray: bool = False
    order: Any = None  # in which the threads of an atomic took their turns

    @property
    def operation(self) -> Any:
        return OPERATIONS[self.instruction.op]

    @property
    def site(self) -> Site:
        return self.instruction.site

    @property
    def itemsize(self) -> int:
        return self.instruction.detail.dtype.itemsize

    def each(self, value: Any) -> np.ndarray:
        return value if type(value) is np.ndarray else np.full(len(self.threads), value)

    def numbered(self) -> np.ndarray:
        if type(self.numbers) is np.ndarray:
            return self.numbers
        return np.arange(self.numbers, self.numbers + len(self.threads), dtype=np.int64)

    def covered(self, grain: int) -> Any:
        """The cells of `grain` bytes, which divides the unit. An item's cells lie together."""
        if grain == self.itemsize:
            return self.cells
        first = self.each(self.cells) * (self.unit // grain)
        return (first[:, None] + np.arange(self.itemsize // grain)).ravel()

    def take(self, positions: np.ndarray) -> "Access":
        axes = tuple(part(each, positions) for each in self.axes)
        place = self.region, self.threads[positions], part(self.cells, positions), self.unit, axes
        contents = part(self.values, positions), part(self.before, positions)
        return Access(self.instruction, *place, *contents, self.numbered()[positions], self.stray)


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


class LaunchBegan(NamedTuple):
    number: int
    grid: Grid
    arguments: dict[str, Allocation]
    program: Program
    values: list[Any]  # one for each of its parameters. A listener may replace a number.


class LaunchEnded(NamedTuple):
    pass


class ProgramEnded(NamedTuple):
    """Or a cell or a test did: the findings are about to be read."""


class WaveBegan(NamedTuple):
    """A listener sets `watched` on each region whose accesses it wants."""

    wave: "Wave"


class WaveEnded(NamedTuple):
    wave: "Wave"


class Accesses(NamedTuple):
    wave: "Wave"
    batch: list[Access]


class Strayed(NamedTuple):
    """An access outside its array. `indexed` gave the bad index: the same, or a row before it."""

    wave: "Wave"
    access: Access
    indexed: Access


class Wrapped(NamedTuple):
    """A negative index that was not a constant counted from the end."""

    wave: "Wave"
    access: Access


class Unaligned(NamedTuple):
    """Some of these addresses are not multiples of the item's size."""

    wave: "Wave"
    access: Access


class WrapUsed(NamedTuple):
    """These threads index with a value that lost bits in a cast."""

    wave: "Wave"
    wrap: "Wrap"
    site: Site
    threads: np.ndarray


class Narrowed(NamedTuple):
    """Integers, one or an array of them, are cast to a type of fewer bits. They may well fit."""

    site: Site
    dtype: np.dtype
    values: Any


class UnsetUsed(NamedTuple):
    """These threads act on a variable that nothing has set for them."""

    wave: "Wave"
    name: str
    site: Site
    threads: np.ndarray


class HalfOverflowed(NamedTuple):
    wave: "Wave"
    site: Site
    threads: np.ndarray
    value: float  # the first that did not fit


class Arrival(NamedTuple):
    wave: "Wave"
    threads: np.ndarray
    sites: tuple[Site, ...]  # the calls that lead there, then the line itself


class BlockBarrier(NamedTuple):
    """These blocks go on. Threads that are `elsewhere` wait for a grid barrier instead."""

    wave: "Wave"
    blocks: np.ndarray
    arrivals: list[Arrival]
    elsewhere: list[Arrival]


class GridBarrier(NamedTuple):
    arrivals: list[Arrival]
    gone: int | None  # the id of a thread that finished without coming


class WarpCall(NamedTuple):
    """These threads go on. `present` has, for each, the lanes that it met."""

    wave: "Wave"
    name: str
    site: Site
    threads: np.ndarray
    masks: np.ndarray
    present: np.ndarray


class WarpStuck(NamedTuple):
    """A lane in this thread's mask waits somewhere else, in a warp call or at a barrier."""

    wave: "Wave"
    name: str
    site: Site
    thread: int
    mask: int
    other: int
    other_site: Site
    other_call: tuple[str, int] | None  # its name and mask


class AbsentLane(NamedTuple):
    """A shuffle that took values from lanes that were not in it."""

    name: str
    site: Site
    threads: np.ndarray
    lanes: np.ndarray
    masks: np.ndarray


class AbsentUsed(NamedTuple):
    """`count` threads act on such values. The first is that of `origin.threads[position]`."""

    wave: "Wave"
    origin: AbsentLane
    position: int
    site: Site
    count: int  # type: ignore[assignment]


class Fence(NamedTuple):
    wave: "Wave"
    threads: np.ndarray
    scope: str  # "block" or "device"
    site: Site


class Events:
    def __init__(self, listeners: Iterable[object] = ()) -> None:
        self.listeners = list(listeners)
        self.accesses = 0  # so far, in watched regions
        self._handlers: dict[type, list[Callable[[Any], None]]] = {}

    def emit(self, event: object) -> None:
        kind = type(event)
        if kind not in self._handlers:
            found = (getattr(listener, _handler(kind), None) for listener in self.listeners)
            self._handlers[kind] = [handler for handler in found if handler]
        for handler in self._handlers[kind]:
            handler(event)


def _handler(kind: type) -> str:
    return "on" + re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", kind.__name__)
