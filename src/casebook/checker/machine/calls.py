"""What a routine of a front end's own, such as its printf, may do for the threads that call it."""

from typing import Any

import numpy as np

from casebook.checker.ir import operations as ops
from casebook.checker.machine import pointers, propagation
from casebook.checker.machine.events import InvalidFree
from casebook.checker.machine.groups import Group
from casebook.checker.machine.memory import Allocation
from casebook.checker.machine.running_wave import RunningWave, Step

_ALLOCATION_STEPS = 40


class Callers:
    """The threads that are making one call just now. An address is a generic one."""

    def __init__(
        self, wave: RunningWave, call: ops.Call, threads: np.ndarray, loads: dict[Any, Any]
    ) -> None:
        self.wave, self.site, self.threads = wave, call.site, threads
        self._call, self._loads = call, loads
        assert wave.execution.addresses is not None
        self._range_of = wave.execution.addresses.range_of

    def allocation_at(self, address: int) -> tuple[Allocation | None, int]:
        """One that outlasts the launch, and the offset in it."""
        owner, start, _ = self._range_of(address)
        return owner if isinstance(owner, Allocation) else None, address - start

    def read_to_print(self, chosen: np.ndarray, addresses: np.ndarray, dtype: np.dtype) -> Any:
        """A load by the threads at these positions, which is checked as any other is."""
        if dtype not in self._loads:
            load = ops.Load(ops.Pointer(0), dtype, 1, site=self.site, calls=self._call.calls)
            self._loads[dtype] = load, pointers.prepare(load)
        load, step = self._loads[dtype]
        template = [np.int64(0), dtype.type(0)]
        group = Group(template, self.threads[chosen], [addresses, template[1]])
        propagation.load_to_print(self.wave, group, load, step)
        return group.each(1)

    def allocate(self, sizes: np.ndarray, name: str) -> np.ndarray:
        """An address for each, which is 0 where the heap has no room."""
        heap = self.wave.execution.heap
        self.wave.execution.budget.steps += _ALLOCATION_STEPS * len(sizes)
        found = [heap.allocate_in_kernel(size, name, self.site) for size in sizes.tolist()]
        return np.array(found, np.int64)

    def free(self, addresses: np.ndarray) -> None:
        for thread, address in zip(self.threads.tolist(), addresses.tolist(), strict=True):
            if not address:
                continue
            owner, start, _ = self._range_of(address)
            if isinstance(owner, Allocation) and owner.is_a_kernels and address == start:
                self.wave.execution.heap.free(owner, self.site)
                continue
            if isinstance(owner, int):
                owner = self.wave.regions[len(self.wave.execution.regions) + owner].allocation
            self.wave.announce(InvalidFree(self.wave, self.site, thread, owner, address - start))


def prepare(call: ops.Call) -> Step:
    loads: dict[Any, Any] = {}

    def step(r: list[Any], group: Group, wave: RunningWave) -> None:
        callers = Callers(wave, call, group.threads, loads)
        outcome = call.routine(callers, *map(group.each, call.values))
        if call.result is not None:
            r[call.result] = outcome if len(outcome) > 1 else outcome[0]

    return step
