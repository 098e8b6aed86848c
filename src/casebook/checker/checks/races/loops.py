"""A kernel's loops: which of them search, and which give up. A block is known by its place."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from casebook.checker.ir import dataflow
from casebook.checker.ir import operations as ops
from casebook.checker.ir.program import Block, Program

_CLOCKS = ("clock", "globaltimer")  # how the names of such special registers begin


class Loops:
    def __init__(self, program: Program) -> None:
        self._blocks = program.blocks
        places = {block: place for place, block in enumerate(self._blocks)}
        self.after = [[places[target] for target in block.targets] for block in self._blocks]
        self._before: dict[int, list[int]] = defaultdict(list)
        for place, targets in enumerate(self.after):
            for target in targets:
                self._before[target].append(place)
        tops = [top for top, sources in self._before.items() if max(sources) >= top]
        self._bodies = [self._body(top) for top in sorted(tops, reverse=True)]  # inner ones first

    def moves_on(self, access: ops.MemoryAccess, place: int) -> bool:
        """Whether its address changes from turn to turn of the loop round that place."""
        loop = self._round(place)
        return any(loop.is_counter(each) for each in loop.inputs(access.address.registers))

    def after_time_out(self, place: int, read: int) -> set[int]:
        """Where a thread can go without reading again, if a count ends the loop round `place`."""
        loop = self._round(place)
        exits = [
            target
            for at in loop.places
            if isinstance(end := self._blocks[at].end, ops.Branch) and loop.is_on_every_turn(at)
            for outcome, target in zip((True, False), self.after[at], strict=True)
            if target not in loop.places and loop.time_can_make(end.condition, outcome)
        ]
        return dataflow.reach(exits, lambda at: () if at == read else self.after[at]) - loop.places

    def _body(self, top: int) -> set[int]:
        def before(place: int) -> list[int]:
            return [source for source in self._before[place] if source >= top]

        return dataflow.reach([top], before)

    def _round(self, place: int) -> "_Loop":
        places = next((body for body in self._bodies if place in body), {place})
        return _Loop({at: self._blocks[at] for at in places}, self.after)


class _Loop:
    def __init__(self, blocks: dict[int, Block], after: list[list[int]]) -> None:
        self.places, self._after = blocks.keys(), after
        self._makers: dict[int, list[tuple[int, ops.Operation]]] = defaultdict(list)
        self._sources: dict[int, list[int]] = defaultdict(list)  # within the loop
        for at, block in blocks.items():
            for one in filter(None, (*block.operations, block.end)):
                for position, result in enumerate(one.results):
                    self._makers[result].append((at, one))
                    if isinstance(one, ops.Move):
                        self._sources[result].append(one.sources[position])
                    elif not isinstance(one, ops.MemoryAccess):
                        self._sources[result] += one.operands

    def inputs(self, registers: Iterable[int], fixed: Collection[int] = ()) -> set[int]:
        """With those registers, and without any that are `fixed`, nor their own inputs."""
        found = dataflow.reach(registers, lambda each: () if each in fixed else self._sources[each])
        return found.difference(fixed)

    def is_counter(self, register: int) -> bool:
        """Whether arithmetic makes it from its own value on the turn before."""
        is_computed = any(isinstance(one, ops.Compute) for _, one in self._makers[register])
        return is_computed and register in self.inputs(self._sources[register])

    def is_on_every_turn(self, place: int) -> bool:
        def onwards(at: int) -> list[int]:
            return [target for target in self._after[at] if target in self.places and at != place]

        top = min(self.places)
        return top not in dataflow.reach(onwards(top), onwards)

    def time_can_make(self, condition: int, outcome: bool, fixed: tuple[int, ...] = ()) -> bool:
        """Whether a count of the turns, or a clock, is enough to give it that value.

        `fixed` are conditions that hold on every turn but the last, and a count may add those up.
        """
        match self._makers[condition]:
            case [(_, ops.Compute(function="and_" | "or_" | "invert" as name) as one)] if (
                not self.is_counter(condition)
            ):
                if name == "invert":
                    return self.time_can_make(one.arguments[0], not outcome, fixed)
                first, last = one.arguments
                if outcome != (name == "or_"):
                    return all(self.time_can_make(each, outcome, fixed) for each in (first, last))
                sides = (first, last), (last, first)
                return any(self.time_can_make(x, outcome, (*fixed, other)) for x, other in sides)
        makers = [(x, *maker) for x in self.inputs([condition], fixed) for maker in self._makers[x]]
        return not any(isinstance(one, ops.MemoryAccess) for _, _, one in makers) and any(
            (self.is_counter(register) and self.is_on_every_turn(at))
            or (isinstance(one, ops.Special) and one.name.startswith(_CLOCKS))
            for register, at, one in makers
        )
