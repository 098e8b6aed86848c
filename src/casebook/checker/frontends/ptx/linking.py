"""What a name means among the files of one program, and where its variables lie."""

import re
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from casebook.checker.frontends.ptx import names
from casebook.checker.frontends.ptx.faults import Unsupported
from casebook.checker.frontends.ptx.syntax import SIZES, Bits, Function, Reference, Unit, Variable
from casebook.checker.machine.memory import Allocation, Heap, constant_copy, middle_of

_MOVED = re.compile(r"mov\.[ub]64\s+[%\w]+,\s*([\w$]+)\s*;")


class Linked:
    def __init__(self, units: Sequence[Unit], heap: Heap) -> None:
        self.units, self._heap = units, heap
        self._allocations: dict[Variable, Allocation] = {}
        self.callees: dict[Function, set[Function]] = {}  # of those that have been looked at
        self._addresses: dict[Function, int] = {}
        self._visible: dict[str, Function | Variable] = {}
        for unit in reversed(units):
            named: dict[str, Function | Variable] = {**unit.functions, **unit.variables}
            self._visible |= {
                name: each for name, each in named.items() if each.is_visible and is_defined(each)
            }

    def find(self, name: str, unit: Unit) -> Function | Variable | None:
        name = unit.aliases.get(name, name)
        own = unit.functions.get(name) or unit.variables.get(name)
        return own if own and not own.is_visible else self._visible.get(name, own)

    def allocation(self, variable: Variable) -> Allocation:
        """Of a variable in global or constant memory. It is made when it is first wanted."""
        if variable not in self._allocations:
            if variable.is_extern or variable.type.endswith("ref"):
                raise Unsupported(f"the variable {names.of_variable(variable.name)}")
            if variable.space == "const":
                allocation = constant_copy(np.zeros(variable.size, np.uint8))
            else:
                allocation = self._heap.allocate((variable.size,), np.dtype(np.uint8))
            allocation.name, allocation.written = names.of_variable(variable.name), None
            self._allocations[variable] = allocation  # first, since it may hold its own address
            self._heap.pointer_to(allocation)
            initial = b"".join(self._bytes(variable, each) for each in variable.initial)
            allocation.data[: len(initial)] = np.frombuffer(initial, np.uint8)
        return self._allocations[variable]

    def address(self, target: Function | Variable) -> int:
        if isinstance(target, Variable):
            if target.space not in ("global", "const"):
                raise Unsupported(f"the address of {names.of_variable(target.name)} as a constant")
            return self.allocation(target).pointer
        if target not in self._addresses:
            self._addresses[target] = middle_of(self._heap.take_ranges(1))
        return self._addresses[target]

    @cached_property
    def pointed_to(self) -> list[Function]:
        """The functions whose address is taken, and which an indirect call may so reach."""
        found = []
        for unit in self.units:
            initial = (each for variable in unit.variables.values() for each in variable.initial)
            taken = [each.name for each in initial if isinstance(each, Reference)]
            found += [self.find(name, unit) for name in taken + _MOVED.findall(unit.text)]
        return [one for one in dict.fromkeys(found) if isinstance(one, Function)]

    def _bytes(self, variable: Variable, given: int | float | Bits | Reference) -> bytes:
        size = SIZES[variable.type]
        if isinstance(given, Reference):
            unit = next(u for u in self.units if u.variables.get(variable.name) is variable)
            if (target := self.find(given.name, unit)) is None:
                raise Unsupported(f"the address of {given.name}")
            address, mask = self.address(target) + given.offset, given.mask
            given = (address & mask) // (mask & -mask) if mask else address
        if isinstance(given, Bits) and given.size == size:
            given = given.bits
        elif isinstance(given, Bits | float) or variable.type[0] == "f":
            if variable.type not in ("f32", "f64"):
                raise Unsupported(f"the initial value of {names.of_variable(variable.name)}")
            return np.array(real(given), f"f{size}").tobytes()
        return (given % 256**size).to_bytes(size, "little")


def is_defined(one: Function | Variable) -> bool:
    return one.parse_body is not None if isinstance(one, Function) else not one.is_extern


def real(number: int | float | Bits) -> np.floating:
    if isinstance(number, Bits):
        return np.array(number.bits, f"u{number.size}").view(f"f{number.size}").flat[0]
    return np.float64(number)
