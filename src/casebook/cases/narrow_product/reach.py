"""How far a kernel's read could go, given the widths and masks of the numbers in its address."""

import math

import numpy as np

from casebook.checker.ir import dataflow
from casebook.checker.ir import operations as ops
from casebook.checker.listener import Listener
from casebook.checker.machine import events
from casebook.checker.machine.access import Access


class Reach(Listener):
    """`lines` has, for each line that read the item `last`, the most items that it could span.

    That is in a video of any length whose frames still have so many `pixels`.
    """

    def __init__(self, last: int, pixels: int) -> None:
        self._last, self._pixels = last, pixels
        self.lines: dict[int, float] = {}

    def on_launch_began(self, event: events.LaunchBegan) -> None:
        self._flow = dataflow.of(event.program)
        self._given = dict(zip(event.program.parameters, event.values, strict=True))

    def on_region_reached(self, event: events.RegionReached) -> None:
        event.region.watched = True

    def on_accesses(self, event: events.Accesses) -> None:
        for access in event.batch:
            if access.verb == "read" and np.any(access.cells == self._last):
                line = access.site.line
                self.lines[line] = max(self.lines.get(line, 0), self._items(access))

    def _items(self, access: Access) -> float:
        address, size = access.operation.address, access.itemsize
        self._array, self._bounds = access.region.allocation.pointer, dict[int, float]()
        if isinstance(address, ops.Pointer):
            return self._bound(address.base) / size
        # A slice has a start of its own, and with several axes the product is numba's.
        start = 0 if address.start in self._given else self._bound(address.start)
        if len(address.axes) != 1 or np.any(access.axes[2] != size):
            return math.inf
        return start / size + self._bound(address.axes[0].index)

    def _bound(self, register: int) -> float:
        """Of its size, with the array's own address left out. Infinite unless that is plain."""
        if register not in self._bounds:
            self._bounds[register] = widest = self._widest(register)  # for one that feeds itself
            self._bounds[register] = min(widest, self._by_its_makers(register))
        return self._bounds[register]

    def _widest(self, register: int) -> float:
        return 2.0**32 if self._flow.dtype(register).itemsize <= 4 else math.inf

    def _by_its_makers(self, register: int) -> float:
        if (constant := self._flow.constant(register)) is not None:
            return abs(float(constant))
        bounds = [self._made(one, register) for one in self._flow.makers.get(register, [])]
        if register in self._given:
            value = self._given[register]
            is_size = value in (self._pixels, self._pixels - 1)
            is_array = self._array and value == self._array
            bounds.append(0 if is_array else float(value) if is_size else math.inf)
        return max(bounds, default=math.inf)

    def _made(self, maker: ops.Operation, register: int) -> float:
        if isinstance(maker, ops.Move):
            return self._bound(maker.sources[maker.targets.index(register)])
        if not isinstance(maker, ops.Conversion | ops.Compute):
            return math.inf
        bounds = [self._bound(each) for each in maker.operands]
        # Only these are known not to be negative, which would keep a mask's high bits.
        constants = [self._flow.constant(each) for each in maker.operands]
        limits = [float(each) for each in constants if each is not None and each >= 0]
        match getattr(maker, "function", "cast"):
            case "cast" | "add" | "sub":
                return sum(bounds)
            case "mul" if all(bounds):
                return math.prod(bounds)
            case "lshift" if bounds[1] < 64:
                return bounds[0] * 2 ** bounds[1]
            case "rshift" if constants[1] is not None:
                return min(bounds[0], 2.0**64) / 2 ** bounds[1]
            case "and_" | "minimum" | "fmin":
                return min(limits, default=math.inf)
            case "mod" | "truncmod":
                return bounds[1]
            case "select":
                return max(bounds[1:])
        return math.inf
