"""Where a program's values may come from and go, whatever its input.

Apart from those that a `Move` sets, a register is set by one operation, so this needs no paths.
"""

import weakref
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from casebook.checker.ir import operations as ops
from casebook.checker.ir.program import Program


def reach(starts: Iterable[int], after: Callable[[int], Iterable[int]]) -> set[int]:
    reached, waiting = set(), list(starts)
    while waiting:
        if (node := waiting.pop()) not in reached:
            reached.add(node)
            waiting += after(node)
    return reached


class Dataflow:
    def __init__(self, program: Program) -> None:
        self.operations = list(program.operations())
        self.makers: dict[int, list[ops.Operation]] = defaultdict(list)
        self.sources: dict[int, list[int]] = defaultdict(list)  # not through memory
        for one in self.operations:
            for at, result in enumerate(one.results):
                self.makers[result].append(one)
                if isinstance(one, ops.Move):
                    self.sources[result].append(one.sources[at])
                elif not isinstance(one, ops.MemoryAccess):
                    self.sources[result] += one.operands

    def regions(self, access: ops.Addressing) -> set[int]:
        """The registers of the parameters and declarations whose memory it may touch."""

        def copied(register: int) -> Iterator[int]:
            for maker in self.makers.get(register, ()):
                picks = isinstance(maker, ops.Compute) and maker.function == "pick"
                yield from maker.operands[1:] if picks else self.sources[register]

        return {
            each for each in reach(access.address.registers[:1], copied) if each not in self.makers
        }


_known: weakref.WeakKeyDictionary[Program, Dataflow] = weakref.WeakKeyDictionary()


def of(program: Program) -> Dataflow:
    if program not in _known:
        _known[program] = Dataflow(program)
    return _known[program]
