"""Where a program's values may come from and go, whatever its input.

Any number of operations may set a register, and a parameter too. Paths are not followed, so a
register is taken to hold whatever any of them puts there.
"""

import weakref
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any, TypeVar

from casebook.checker.ir import operations as ops
from casebook.checker.ir.program import Program

Node = TypeVar("Node")


def reach(starts: Iterable[Node], after: Callable[[Node], Iterable[Node]]) -> set[Node]:
    reached, waiting = set(), list(starts)
    while waiting:
        if (node := waiting.pop()) not in reached:
            reached.add(node)
            waiting += after(node)
    return reached


class Dataflow:
    def __init__(self, program: Program) -> None:
        self.operations = list(program.operations())
        # Not the program itself, which would then never leave the cache below.
        self._registers, self._declarations = program.registers, program.declarations
        self._parameters = program.parameters
        self._inputs = {*program.parameters, *program.declarations}
        self.makers: dict[int, list[ops.Operation]] = defaultdict(list)
        self.sources: dict[int, list[int]] = defaultdict(list)  # not through memory
        for one in self.operations:
            for at, result in enumerate(one.results):
                self.makers[result].append(one)
                if isinstance(one, ops.Move):
                    self.sources[result].append(one.sources[at])
                elif not isinstance(one, ops.MemoryAccess):
                    self.sources[result] += one.operands

    def constant(self, register: int) -> Any:
        """Its value, if that is the same in every launch and at every point. Otherwise None."""
        varies = register in self._inputs or register in self.makers
        return None if varies else self._registers[register]

    def dtype(self, register: int) -> Any:
        return self._registers[register].dtype

    def feeding(self, register: int) -> list[int]:
        """Its sources, and for a load or an atomic, whatever may have been stored there."""
        found = list(self.sources.get(register, ()))
        for maker in self.makers.get(register, ()):
            if isinstance(maker, ops.MemoryAccess):
                found += [each for region in self.regions(maker) for each in self._stored[region]]
        return found

    @cached_property
    def _stored(self) -> dict[int, list[int]]:
        stored: dict[int, list[int]] = defaultdict(list)
        for one in self.operations:
            if isinstance(one, ops.MemoryAccess) and one.stored:
                for region in self.regions(one):
                    stored[region] += one.stored
        return stored

    def bases(self, access: ops.Addressing) -> set[int]:
        """As `regions`, but for a pointer only the arrays from whose addresses it is worked out."""
        if not isinstance(access.address, ops.Pointer):
            return self.regions(access)
        return reach([access.address.base], lambda r: self.sources.get(r, ())) & {
            *self._declarations
        }

    def regions(self, access: ops.Addressing) -> set[int]:
        """The registers of the parameters and declarations whose memory it may touch.

        A pointer may lead to any in its space. One number past the last register stands for all
        the memory that no register names.
        """
        if isinstance(access.address, ops.Pointer):
            space, declared = access.address.space, self._declarations
            found = {r for r, each in declared.items() if space in (None, each.space)}
            if space not in ("shared", "local"):
                found |= {*self._parameters, len(self._registers)}
            return found

        def copied(register: int) -> Iterator[int]:
            for maker in self.makers.get(register, ()):
                picks = isinstance(maker, ops.Compute) and maker.function == "pick"
                yield from maker.operands[1:] if picks else self.sources[register]

        return reach([access.address.region], copied) & self._inputs


_known: weakref.WeakKeyDictionary[Program, Dataflow] = weakref.WeakKeyDictionary()


def of(program: Program) -> Dataflow:
    if program not in _known:
        _known[program] = Dataflow(program)
    return _known[program]
