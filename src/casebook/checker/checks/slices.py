"""aliasing: two slices of one dynamic shared array overlap, and one overwrites the other's item.

Slices also serve as second names for the same data, such as a tile and its interior. So two count
as arrays of their own only if one function makes both, every thread has the same ones, and the
kernel reads through each.
"""

import weakref
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from casebook.checker.checks.aliasing import report_overwritten
from casebook.checker.findings import Check, Findings
from casebook.checker.ir import dataflow
from casebook.checker.ir import operations as ops
from casebook.checker.ir.program import Program
from casebook.checker.machine.access import Access, part
from casebook.checker.machine.events import Accesses, WaveBegan, WaveEnded
from casebook.checker.machine.wave import Wave

_ADVICE = (
    "The two are slices of one dynamic shared array, and they overlap. Start one where the other "
    "ends, and give the launch enough bytes for both."
)
_OWN = ("threadIdx", "laneid", "grid")  # the special registers that differ within a block


class _Use(NamedTuple):
    """One operation on dynamic shared memory."""

    operation: ops.MemoryAccess
    number: int  # from 1
    slice: int  # from 1, or 0 if it may be another in each thread or in each turn of a loop
    family: Hashable  # only slices of one family can be at fault
    fills: bool  # it stores a constant


class _Bytes:
    """For each byte of a wave's dynamic shared memory."""

    def __init__(self, count: int) -> None:
        # The use that last wrote it, the slice that lost its value, and the use that took it.
        self.writer, self.victim, self.culprit = np.zeros((3, count), np.int32)
        self.was_read = np.zeros(count, bool)


class Slices(Check):
    def __init__(self, findings: Findings) -> None:
        super().__init__(findings)
        self._bytes: dict[Wave, _Bytes] = {}
        self._extents: dict[int, range] = {}  # by slice, in bytes

    def on_wave_began(self, event: WaveBegan) -> None:
        wave = event.wave
        if wave.ordinal == 0:
            self._bytes = {}
        if not wave.dynamic_shared:
            return
        if wave.program not in _known:
            _known[wave.program] = _uses(wave.program)
        self._uses = _known[wave.program]
        self._slices = np.array([0, *(use.slice for use in self._uses)])  # by a use's number
        self._by_operation: dict[ops.Operation, _Use] = {use.operation: use for use in self._uses}
        self._read_through = {use.slice for use in self._uses if use.operation.verb != "write"}
        if len(self._read_through - {0}) > 1:
            wave.dynamic_shared.watched = True
            self._bytes[wave] = _Bytes(len(wave.dynamic_shared.allocation.data))

    def on_wave_ended(self, event: WaveEnded) -> None:
        self._bytes.pop(event.wave, None)

    def on_accesses(self, event: Accesses) -> None:
        wave = event.wave
        for access in event.batch if wave in self._bytes else ():
            use = self._by_operation.get(access.operation)
            if use and access.region is wave.dynamic_shared and not access.out_of_bounds:
                cells = access.each(access.covered(1))
                if access.verb != "write":
                    self._read(wave, access, use, cells)
                if access.verb != "read":
                    self._write(wave, access, use, cells)

    def _read(self, wave: Wave, access: Access, use: _Use, cells: np.ndarray) -> None:
        state = self._bytes[wave]
        state.was_read[cells] = True
        # What one slice wrote and another reads is meant to be shared.
        state.writer[cells] *= self._slices[state.writer[cells]] == use.slice
        if use.slice and (lost := state.victim[cells] == use.slice).any():
            store = self._uses[state.culprit[cells[lost.argmax()]] - 1].operation
            report_overwritten(self, wave, store, access, lost, _ADVICE)

    def _write(self, wave: Wave, access: Access, use: _Use, cells: np.ndarray) -> None:
        state = self._bytes[wave]
        # A loss stands only while the slice that caused it holds the bytes.
        state.victim[cells] *= self._slices[state.culprit[cells]] == use.slice
        if use.slice:
            self._extents[use.slice] = _extent(wave, access)
        writers = state.writer[cells]
        for number in np.flatnonzero(np.bincount(writers)[1:]):
            earlier = self._uses[number]
            if self._are_apart(earlier, use):
                lost = cells[writers == earlier.number]
                if _nest(self._extents[earlier.slice], self._extents[use.slice]):
                    lost = lost[~state.was_read[lost]]  # or else it is an update of a part
                state.victim[lost], state.culprit[lost] = earlier.slice, use.number
        state.writer[cells], state.was_read[cells] = use.number, False

    def _are_apart(self, earlier: _Use, later: _Use) -> bool:
        """Whether the code takes them for different arrays."""
        if earlier.slice in (0, later.slice) or not later.slice or earlier.family != later.family:
            return False
        # It is usual to clear a whole tile before a part of it is filled, or between two phases.
        old, new = self._extents[earlier.slice], self._extents[later.slice]
        clears = (earlier.fills and old != new) or (
            later.fills and _nest(old, new) and len(new) > len(old)
        )
        return later.slice in self._read_through and not clears


def _nest(one: range, other: range) -> bool:
    return one != other and (one.start - other.start) * (one.stop - other.stop) <= 0


def _extent(wave: Wave, access: Access) -> range:
    """The bytes of the slice, as the access's first thread has it."""
    first = last = int(wave.offsets(access)[0])
    numbers = [int(part(each, 0)) for each in access.axes]
    for index, size, stride in zip(numbers[::3], numbers[1::3], numbers[2::3], strict=True):
        ends = -(index % size) * stride, (size - 1 - index % size) * stride
        first, last = first + min(ends), last + max(ends)
    return range(first, last + access.itemsize)


_known: weakref.WeakKeyDictionary[Program, list[_Use]] = weakref.WeakKeyDictionary()


def _uses(program: Program) -> list[_Use]:
    flow = dataflow.of(program)
    dynamic = {register for register, each in program.declarations.items() if each.is_dynamic}
    accesses = [
        (one, one.address)
        for one in flow.operations
        if isinstance(one, ops.MemoryAccess) and flow.regions(one) & dynamic
    ]
    shapes = {
        one: (address.region, address.start, *(axis.size for axis in address.axes))
        for one, address in accesses
        if isinstance(address, ops.Subscript) and address.axes
    }
    shapes = {one: shape for one, shape in shapes.items() if _is_fixed(flow, shape)}

    def is_same(one: ops.MemoryAccess, other: ops.MemoryAccess) -> bool:
        """A function knows a slice by its name, and passes it to another as its registers."""
        if one.calls == other.calls:
            return one.address.name == other.address.name
        return shapes[one] == shapes[other]

    slices: dict[ops.Operation, int] = {}
    for number, one in enumerate(shapes, 1):
        waiting = [] if one in slices else [one]
        for each in waiting:
            slices[each] = number
            same = [other for other in shapes if other not in slices and is_same(each, other)]
            slices |= dict.fromkeys(same, number)
            waiting += same

    def family(one: ops.MemoryAccess) -> Hashable:
        shape = shapes.get(one, (None,))
        made = [maker.calls for register in shape[1:] for maker in flow.makers.get(register, ())]
        return shape[0], one.dtype, max(made, key=len, default=())

    return [
        _Use(one, number, slices.get(one, 0), family(one), _fills(flow, one))
        for number, (one, _) in enumerate(accesses, 1)
    ]


def _fills(flow: dataflow.Dataflow, access: ops.MemoryAccess) -> bool:
    return isinstance(access, ops.Store) and flow.constant(access.value) is not None


def _is_fixed(flow: dataflow.Dataflow, registers: tuple[int, ...]) -> bool:
    """Whether they are the same for all of a block's threads, and from first to last."""

    def before(register: int) -> list[int]:
        return [each for maker in flow.makers.get(register, ()) for each in maker.operands]

    return all(
        isinstance(maker, ops.Value | ops.Load)
        and not (isinstance(maker, ops.Special) and maker.name in _OWN)
        for register in dataflow.reach(registers, before)
        for maker in flow.makers.get(register, ())
    )
