"""What a thread can do in one step. Each reads some registers, and may set others.

A register is a number, which indexes `Program.registers`. `if i < n: out[i] = 1` becomes

    block 0:
      r7 = lt r5, r6
      branch r7 -> 1, 2
    block 1:
      store int32 out[r5], 1
      jump -> 2
    block 2:
      exit
"""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from casebook.checker.stops import Site
from casebook.model.trace import Space

Register = int
Registers = tuple[Register, ...]

# The threads that a fence or a strong access synchronises with. PTX calls them cta, gpu and sys.
Scope = Literal["block", "device", "system"]
# As in PTX's memory model. An ordinary access is weak, and all the others are strong.
Order = Literal["weak", "relaxed", "acquire", "release", "acq_rel"]
# A signed index counts from the end when it is negative, and a constant one is meant to.
# An unsigned one is added to the address as in C. A whole axis has no index to check.
AxisKind = Literal["signed", "constant", "unsigned", "whole"]


@dataclass(eq=False)
class Operation:
    """Two operations are equal only if they are the same one, so each can be a key."""

    has_effect: ClassVar[bool] = False  # it stays even if nothing uses its results

    _: KW_ONLY
    site: Site  # where a finding on it stands
    calls: tuple[Site, ...] = ()  # the calls that lead there, outermost first; see inlining.py

    @property
    def results(self) -> Registers:
        return ()

    @property
    def operands(self) -> Registers:
        return ()


@dataclass(eq=False)
class Value(Operation):
    """An operation that works out one number."""

    result: Register

    @property
    def results(self) -> Registers:
        return (self.result,)


@dataclass(eq=False)
class Compute(Value):
    function: str  # a name in `arithmetic.FUNCTIONS`
    arguments: Registers

    @property
    def operands(self) -> Registers:
        return self.arguments


@dataclass(eq=False)
class Conversion(Value):
    value: Register
    source: np.dtype
    target: np.dtype

    @property
    def operands(self) -> Registers:
        return (self.value,)


class Cast(Conversion):
    """The same number in another type, as far as it fits."""


class Bitcast(Conversion):
    """The same bits, taken as another type of the same size."""


@dataclass(eq=False)
class Special(Value):
    """A special register, such as threadIdx.x. `machine/places.py` has their names."""

    name: str
    axis: int = 0


@dataclass(eq=False)
class Undefined(Value):
    """The zero in a variable that this path has not set."""

    variable: str | None  # None if the compiler has lost its name


@dataclass(eq=False)
class AddressOf(Value):
    """Where a parameter's memory or a declared array starts. A shared address has 32 bits."""

    region: Register

    @property
    def operands(self) -> Registers:
        return (self.region,)


class SharedWindow(Value):
    """What to add to a shared address to make it generic. Any other address is generic already."""


@dataclass(eq=False)
class InSpace(Value):
    """Whether a generic address lies in this space."""

    address: Register
    space: Space

    @property
    def operands(self) -> Registers:
        return (self.address,)


@dataclass(eq=False)
class Move(Operation):
    """Copies each source to its target, all at once."""

    targets: Registers
    sources: Registers

    @property
    def results(self) -> Registers:
        return self.targets

    @property
    def operands(self) -> Registers:
        return self.sources


class Axis(NamedTuple):
    kind: AxisKind
    index: Register  # type: ignore[assignment]
    size: Register
    stride: Register  # in bytes


class Subscript(NamedTuple):
    """An address by an array and its indices, each of which is checked against its own axis."""

    region: Register
    start: Register  # in bytes from the start of the region
    bad_row: Register  # not 0 if the array is a row that was out of bounds; see `Locate`
    axes: tuple[Axis, ...]
    name: str | None = None  # as the source spells the array

    @property
    def registers(self) -> Registers:
        registers: Registers = self[:3]
        for axis in self.axes:
            registers += axis[1:]
        return registers


class Pointer(NamedTuple):
    """An address as a number, which names its allocation only when the kernel runs."""

    base: Register
    offset: int = 0  # in bytes
    space: Space | None = None  # None for a generic address, which may be in any
    name: str | None = None
    alignment: int = 0  # in bytes, if the item is the first of a vector

    @property
    def registers(self) -> Registers:
        return (self.base,)


@dataclass(eq=False)
class Addressing(Operation):
    """An operation on an address. It stays even if its result is unused, since it is checked."""

    has_effect = True
    verb: ClassVar[str]  # as a trace names it

    address: Subscript | Pointer
    dtype: np.dtype

    @property
    def stored(self) -> Registers:
        """The values that it takes to memory."""
        return ()

    @property
    def operands(self) -> Registers:
        return self.address.registers + self.stored


@dataclass(eq=False)
class Locate(Addressing):
    """The address of a row or a record. A bad index is a fault only once the row is touched."""

    verb = "locate"

    address: Subscript
    start: Register
    bad_row: Register

    @property
    def results(self) -> Registers:
        return self.start, self.bad_row


@dataclass(eq=False)
class MemoryAccess(Addressing):
    _: KW_ONLY
    order: Order = "weak"
    scope: Scope = "device"  # which matters only if it is strong
    is_async: bool = False  # part of a copy that its thread must wait for; see `AwaitCopies`
    is_volatile: bool = False  # relaxed to the hardware, but no atomic to its language

    @property
    def is_strong(self) -> bool:
        return self.order != "weak"


@dataclass(eq=False)
class Load(MemoryAccess):
    verb = "read"

    result: Register

    @property
    def results(self) -> Registers:
        return (self.result,)


@dataclass(eq=False)
class Store(MemoryAccess):
    verb = "write"

    value: Register

    @property
    def stored(self) -> Registers:
        return (self.value,)


@dataclass(eq=False)
class Atomic(MemoryAccess):
    """Reads an item, changes it and writes it back, in one step."""

    verb = "atomic"

    function: str  # such as "add"; `machine/atomics.py` has them all
    values: Registers
    result: Register | None  # for what was there before
    _: KW_ONLY
    order: Order = "relaxed"

    @property
    def stored(self) -> Registers:
        return self.values

    @property
    def results(self) -> Registers:
        return () if self.result is None else (self.result,)


@dataclass(eq=False)
class Fence(Operation):
    has_effect = True

    scope: Scope


class CommitCopies(Operation):
    """Makes a group of the asynchronous accesses that the thread has begun since the last."""

    has_effect = True


@dataclass(eq=False)
class AwaitCopies(Operation):
    has_effect = True

    most_left: int  # of the thread's latest groups, which may stay in flight


@dataclass(eq=False)
class SplitBarrier(Operation):
    """On a barrier in shared memory, which counts arrivals and passes from phase to phase.

    To `drop` is to arrive, and to leave the later phases. To `track` is to arrive once the thread's
    copies have landed. A `test` says whether the phase of the given parity is over.
    """

    has_effect = True

    action: Literal["init", "invalidate", "arrive", "drop", "track", "test"]
    address: Register
    value: Register  # a count, or a parity
    result: Register | None = None

    @property
    def operands(self) -> Registers:
        return self.address, self.value

    @property
    def results(self) -> Registers:
        return () if self.result is None else (self.result,)


@dataclass(eq=False)
class _OnValues(Operation):
    has_effect = True

    values: Registers

    @property
    def operands(self) -> Registers:
        return self.values


@dataclass(eq=False)
class Print(_OnValues):
    template: str  # for str.format


@dataclass(eq=False)
class Call(_OnValues):
    """Something that the front end carries out itself, such as a printf."""

    name: str
    routine: Callable[..., Any]  # of `machine.calls.Callers`, and of an array for each value
    result: Register | None = None

    @property
    def results(self) -> Registers:
        return () if self.result is None else (self.result,)


class Push(_OnValues):
    """Saves registers round a recursive call."""


@dataclass(eq=False)
class Pop(Operation):
    """Brings back what the latest Push saved."""

    has_effect = True

    targets: Registers

    @property
    def results(self) -> Registers:
        return self.targets


class Terminator(Operation):
    """The last operation of a block. It goes on to one of the block's `targets`."""

    target_count: ClassVar[int] = 1


class Jump(Terminator):
    pass


@dataclass(eq=False)
class Branch(Terminator):
    """To the first target if the condition holds, and otherwise to the second."""

    target_count = 2

    condition: Register

    @property
    def operands(self) -> Registers:
        return (self.condition,)


class Trips(NamedTuple):
    """How far a counted loop has come."""

    done: Register
    total: Register

    @property
    def registers(self) -> Registers:
        return tuple(self)


Terms = tuple[tuple[int, Register], ...]  # a sum of registers, each with its sign


class Induction(NamedTuple):
    """A loop that adds `step` to its counter for as long as `counter + lead <test> bound`."""

    start: Register  # what the counter held when the loop began
    counter: Register
    step: Terms
    lead: Terms
    test: str  # such as "lt"
    bound: Register
    dtype: np.dtype  # in which they are compared

    @property
    def registers(self) -> Registers:
        return self.start, self.counter, self.bound, *(each for _, each in self.step + self.lead)


@dataclass(eq=False)
class Loop(Terminator):
    """A jump back, as to the top of a loop. No other terminator may go to an earlier block."""

    may_wait: bool = True  # for another thread: a `while`, or a `for` that retries an atomic
    trips: Trips | Induction | None = None  # if its count was fixed when it began

    @property
    def operands(self) -> Registers:
        return self.trips.registers if self.trips else ()


@dataclass(eq=False)
class Exit(Terminator):
    target_count = 0

    error: BaseException | None = None  # that ends the thread, and of which no one is told


@dataclass(eq=False)
class Raise(Terminator):
    """Ends the whole launch, and the host gets the error."""

    target_count = 0

    error: BaseException


@dataclass(eq=False)
class Unmodelled(Terminator):
    """Stops the check, if a thread gets here."""

    target_count = 0

    feature: str


class Vote(NamedTuple):
    function: Literal["count", "and", "or"]
    predicate: Register
    result: Register


@dataclass(eq=False)
class Barrier(Terminator):
    """Waits for the whole block, unless it is a named one; see `machine/named_barriers.py`."""

    vote: Vote | None = None
    number: Register | None = None  # None for 0
    count: Register | None = None  # of the threads that it is for; None for all
    waits: bool = True  # or else it only counts the thread in
    is_aligned: bool = True  # every thread must come to this very one

    @property
    def is_named(self) -> bool:
        return self.number is not None or self.count is not None or not self.waits

    @property
    def operands(self) -> Registers:
        given = self.vote.predicate if self.vote else None, self.number, self.count
        return tuple(one for one in given if one is not None)

    @property
    def results(self) -> Registers:
        return (self.vote.result,) if self.vote else ()


class GridBarrier(Terminator):
    """Waits for the whole grid."""


@dataclass(eq=False)
class WarpCall(Terminator):
    """A shuffle, a vote or another call at which the lanes in a mask meet."""

    function: str  # such as "shfl_down_sync"; `machine/warps.py` has them all
    mask: Register
    value: Register | None = None  # what it sends, or its vote
    lane: Register | None = None  # a shuffle's source, or the distance to it
    answers: Registers = ()
    # A shuffle's furthest source in its segment, and from bit 8 the bits that number a segment.
    limits: Register | None = None
    is_a_librarys: bool = False  # which is trusted to use an activemask rightly

    @property
    def operands(self) -> Registers:
        given = self.mask, self.value, self.lane, self.limits
        return tuple(one for one in given if one is not None)

    @property
    def results(self) -> Registers:
        return self.answers


class Fragment(NamedTuple):
    """A warp's matrix, of which each lane holds some items."""

    registers: Registers
    places: np.ndarray  # by register and lane: the item's place, row by row


@dataclass(eq=False, kw_only=True)
class MatrixProduct(WarpCall):
    """A times B plus C. The answers are held as C is."""

    shape: tuple[int, int, int]  # the rows and columns of C, and the columns of A
    fragments: tuple[Fragment, ...]
    saturates: bool = False

    @property
    def operands(self) -> Registers:
        return self.mask, *(register for each in self.fragments for register in each.registers)
