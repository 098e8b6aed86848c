"""A program's PTX, loaded for one check: its variables, and its kernels ready to launch."""

from collections.abc import Sequence
from functools import cached_property
from math import prod
from typing import Any

import numpy as np

from casebook.checker.checks.launches import static_shared_bytes
from casebook.checker.events import Queue, Terms
from casebook.checker.frontends.ptx import linking, names, parser, syntax, translator
from casebook.checker.frontends.ptx.context import Slot
from casebook.checker.frontends.ptx.faults import Unreadable, Unsupported
from casebook.checker.ir.program import Program
from casebook.checker.machine.memory import Allocation, constant_copy
from casebook.checker.runtime import launch
from casebook.checker.runtime.session import Session
from casebook.checker.stops import NotModelled, Site, Stop
from casebook.model.run import Dim3

_NOWHERE = Site("PTX", 0)


class Module:
    def __init__(
        self, session: Session, texts: str | Sequence[str], locate: translator.Locate | None = None
    ) -> None:
        """Several texts are linked together. `locate` may move the place that a `.loc` gives."""
        self.session, self.locate = session, locate or Site
        try:
            units = [parser.parse(text) for text in ([texts] if isinstance(texts, str) else texts)]
        except Unreadable as error:
            raise session.stopping(NotModelled(f"this PTX: {error}", _NOWHERE)) from None
        self.linked = linking.Linked(units, session.heap)
        self._kernels: dict[syntax.Function, Kernel] = {}

    def _find(self, name: str) -> syntax.Function | syntax.Variable | None:
        found = (self.linked.find(name, unit) for unit in self.linked.units)
        return next((each for each in found if each and linking.is_defined(each)), None)

    def kernel(self, name: str) -> "Kernel | None":
        function = self._find(name)
        if not (isinstance(function, syntax.Function) and function.is_kernel):
            return None
        return self._kernels.setdefault(function, Kernel(self, function))

    def variable(self, name: str) -> Allocation | None:
        variable = self._find(name)
        if not (isinstance(variable, syntax.Variable) and variable.space in ("global", "const")):
            return None
        try:
            return self.linked.allocation(variable)
        except Unsupported as error:
            raise self.session.stopping(NotModelled(str(error), _NOWHERE)) from None


class Kernel:
    def __init__(self, module: Module, function: syntax.Function) -> None:
        self._module, self._function, self._session = module, function, module.session
        self.parameter_sizes = [each.size for each in function.parameters]
        bound = function.limits.get("maxntid") or function.limits.get("reqntid")
        self.most_threads = prod(bound) if bound else None

    @cached_property
    def name(self) -> str:
        return names.of_function(self._function.name)

    @cached_property
    def _translated(self) -> translator.Translated:
        try:
            return translator.translate(self._function, self._module.linked, self._module.locate)
        except Unreadable as error:
            stop: Stop = NotModelled(f"the PTX of {self.name}: {error}", _NOWHERE)
        except Stop as error:
            stop = error
        raise self._session.stopping(stop)

    @property
    def program(self) -> Program:
        return self._translated.program

    @property
    def static_shared_bytes(self) -> int:
        return static_shared_bytes(self.program)

    def launch(
        self,
        site: Site,
        queue: Queue,
        grid: Dim3,
        block: Dim3,
        shared_bytes: int,
        arguments: Sequence[bytes],
        cooperative: bool = False,
        shared_opt_in: int | None = None,
    ) -> bool:
        """Returns whether it ran. `shared_opt_in` is the dynamic shared memory that it may have."""
        session = self._session
        with session.launching, session.attempt(self.name):
            program, slots = self._translated
            session.files |= program.files
            workspace = self._workspace() if cooperative else None
            address = session.heap.pointer_to(workspace) if workspace else 0
            special = {
                "%envreg1": address >> 32,
                "%envreg2": address % 2**32,
                "%dynamic_smem_size": shared_bytes % 2**32,
            }
            values = [_value(slot, arguments, special) for slot in slots]
            return launch.launch(
                session,
                site,
                queue,
                launch.described(self.name, grid, block, shared_bytes),
                program,
                launch.Arguments(values, self._pointed_to(arguments)),
                Terms(self.most_threads, cooperative, shared_opt_in),
            )

    def _workspace(self) -> Allocation:
        """Where `grid.sync()` counts the blocks, as cooperative_groups' driver_abi.h has it."""
        allocation = self._session.heap.allocate((2,), np.dtype(np.uint32))
        allocation.name, allocation.written = "the grid's barrier", None
        return allocation

    def _pointed_to(self, arguments: Sequence[bytes]) -> dict[str, Allocation]:
        """A pointer is aligned, even inside a struct."""
        found: dict[str, Allocation] = {}
        heap = self._session.heap
        for argument in arguments:
            for at in range(0, len(argument) - 7, 8):
                address = int.from_bytes(argument[at : at + 8], "little")
                if (one := heap.by_range.get(heap.range_at(address))) and one.space == "global":
                    name = one.name or "array"
                    while found.setdefault(name, one) is not one:
                        name += "'"
        return found


def _value(slot: Slot, arguments: Sequence[bytes], special: dict[str, int]) -> Any:
    if slot.source == "bytes":
        return np.frombuffer(arguments[slot.argument], slot.dtype, 1, slot.offset)[0]
    if slot.source != "memory":
        return np.uint32(special[slot.source]).view(slot.dtype)
    allocation = constant_copy(np.frombuffer(arguments[slot.argument], np.uint8))
    allocation.name = f"parameter {slot.argument + 1}"
    return allocation
