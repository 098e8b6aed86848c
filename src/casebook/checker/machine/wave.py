"""Some blocks that run together, with their shared and local memory. Listeners see this much."""

from math import prod

import numpy as np

from casebook.checker.ir.program import Declaration, Program
from casebook.checker.machine import places
from casebook.checker.machine.access import Access
from casebook.checker.machine.grid import Grid, Thread
from casebook.checker.machine.groups import Group
from casebook.checker.machine.memory import WIDEST_ITEM, Allocation, Region, rounded_up


class Wave:
    def __init__(
        self, program: Program, grid: Grid, regions: list[Region], ordinal: int, blocks: int
    ) -> None:
        """`regions` are the launch's own, which every wave shares."""
        self.program, self.grid, self.blocks = program, grid, blocks
        self.ordinal = ordinal  # of its first block, among those that are run
        self.first = ordinal * self.grid.slots  # the id of the thread in slot 0
        self.places = places.of_wave(grid, ordinal, blocks)
        self.exists = self.places.exists
        self.alive, self.living = self.exists.copy(), blocks * self.grid.threads
        self.phases = np.zeros(blocks, np.int64)  # barriers passed
        self.unsure = np.zeros(blocks, bool)  # it lost a thread to data from a skipped block
        # A listener sets this to get each strong access at once, in a batch of its own and with
        # the values before and after. `running` is then the group that makes it.
        self.singles_out_strong = False
        self.running: Group | None = None
        self.dynamic_shared: Region | None = None
        self.regions = [*regions, *map(self._declared, program.declarations.values())]

    def thread(self, slot: int) -> Thread:
        return self.grid.thread(self.first + slot)

    def living_lanes(self) -> np.ndarray:
        """A mask for each warp."""
        return np.packbits(self.alive, bitorder="little").view("<u4").astype(np.int64)

    def offsets(self, access: Access) -> np.ndarray:
        """In bytes from the start of the array, as each thread's block or the thread has it."""
        region, threads = access.region, access.threads
        owners = threads // self.grid.slots if region.space == "shared" else threads
        return access.cells * np.int64(access.unit) - owners * np.int64(region.stride)

    def _declared(self, declared: Declaration) -> Region:
        size, shape = prod(declared.shape) * declared.dtype.itemsize, declared.shape
        if declared.is_dynamic:
            if self.dynamic_shared:  # they all start at one address
                return self.dynamic_shared
            size = self.grid.launch.shared_bytes
            shape = (size // declared.dtype.itemsize,)
        stride = max(WIDEST_ITEM, rounded_up(size, WIDEST_ITEM))
        owners = self.blocks if declared.space == "shared" else len(self.alive)
        allocation = Allocation(declared.space, shape, declared.dtype, owners * stride)
        allocation.name, allocation.identity = declared.name, (declared.identity, shape)
        allocation.size = size
        if declared.is_reserved:
            allocation.written, allocation.is_reserved = None, True
        region = Region(allocation, True, stride)
        if declared.is_dynamic:
            self.dynamic_shared = region
        return region
