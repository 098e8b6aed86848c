"""How far a C++ kernel's read could go, given the widths of the numbers in its address."""

import math

import numpy as np

from casebook.checker.ir import dataflow
from casebook.checker.ir import operations as ops
from casebook.checker.listener import Listener
from casebook.checker.machine import events
from casebook.checker.machine.access import Access


class Reach(Listener):
    """`lines` has, for each line that read the item `last`, the most items that it could span."""

    def __init__(self, last: int) -> None:
        self._last = last
        self.lines: dict[int, float] = {}

    def on_launch_began(self, event: events.LaunchBegan) -> None:
        self._flow = dataflow.of(event.program)
        self._given = dict(zip(event.program.parameters, event.values, strict=True))

    def on_region_reached(self, event: events.RegionReached) -> None:
        event.region.watched = True

    def on_accesses(self, event: events.Accesses) -> None:
        for access in event.batch:
            address, line = access.operation.address, access.site.line
            is_last = access.verb == "read" and np.any(access.cells == self._last)
            if is_last and isinstance(address, ops.Pointer):
                items = self._bound(address.base, access) / access.itemsize
                self.lines[line] = max(self.lines.get(line, 0), items)

    def _bound(self, register: int, access: Access) -> float:
        """Of its size, with the array's own address left out. Infinite unless that is plain."""
        flow = self._flow
        if (constant := flow.constant(register)) is not None:
            return abs(float(constant))
        if flow.dtype(register).itemsize <= 4:
            return 2.0**32
        makers = flow.makers.get(register, [])
        if register in self._given:
            is_array = not makers and self._given[register] == access.region.allocation.pointer
            return 0 if is_array else math.inf
        if len(makers) != 1 or not isinstance(makers[0], ops.Conversion | ops.Compute):
            return math.inf
        bounds = [self._bound(each, access) for each in makers[0].operands]
        match getattr(makers[0], "function", "cast"):
            case "cast" | "add" | "sub":
                return sum(bounds)
            case "mul" if all(bounds):
                return math.prod(bounds)
            case "lshift" if bounds[1] < 64:
                return bounds[0] * 2 ** bounds[1]
        return math.inf
