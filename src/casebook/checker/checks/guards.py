"""A kernel's guards, such as `if row < rows`, and how many threads each of them lets in.

A guard is a branch, one side of which stores nothing more. It is read from the operations alone, so
it does not matter whether the limit is an array's shape, an argument or a constant.
"""

import weakref
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from casebook.checker.ir import arithmetic, dataflow
from casebook.checker.ir import operations as ops
from casebook.checker.ir.program import Block, Program
from casebook.checker.stops import Site
from casebook.model.run import Launch

# For each comparison and outcome: which operand is then the lesser, and 1 if they may be equal.
_ORDERS = {
    **{("lt", True): (0, 0), ("le", True): (0, 1), ("gt", True): (1, 0), ("ge", True): (1, 1)},
    **{("lt", False): (1, 1), ("le", False): (1, 0), ("gt", False): (0, 1), ("ge", False): (0, 0)},
}
_OWN = ("threadIdx", "blockIdx", "grid")
_MOST_STEPS = 40  # in working out an index or a limit


class Guard(NamedTuple):
    axis: int
    index: int  # type: ignore[assignment]
    limit: int
    slack: int  # 1 if the index may equal the limit
    site: Site


class Guards:
    def __init__(self, program: Program) -> None:
        self._flow, self._parameters = dataflow.of(program), program.parameters
        specials = [one for one in self._flow.operations if isinstance(one, ops.Special)]
        # Along these axes a thread may well step on by the size of the grid.
        self.strided = {one.axis for one in specials if one.name in ("gridDim", "gridsize")}
        self.all: list[Guard] = []
        if len({one.axis for one in specials if one.name in _OWN}) > 1:
            storing, self._cut_short = _storing(program.blocks), _short_circuits(program.blocks)
            for block in program.blocks:
                works = [target in storing for target in block.targets]
                if isinstance(block.end, ops.Branch) and works[0] != works[1]:
                    self.all += self._required(block.end.condition, works[0], _MOST_STEPS)
        self.strided |= {guard.axis for guard in self.all if self._starts_a_loop(guard.index)}

    def room(self, guard: Guard, launch: Launch, given: Mapping[int, Any]) -> int | None:
        """How many threads along its axis it would let in. None unless they are evenly spaced."""
        threads = launch.block[guard.axis]
        with np.errstate(all="ignore"):
            first, second, later, limit = (
                int(self._value(register, launch, given, position))
                for register, position in (
                    *((guard.index, each) for each in (0, 1, threads)),
                    (guard.limit, 0),
                )
            )
        if (step := second - first) <= 0 or later != first + threads * step:
            return None
        return max(0, -((first - limit - guard.slack) // step))

    def _required(self, condition: int, outcome: bool, depth: int) -> Iterator[Guard]:
        """The upper bounds that hold whenever the condition has this outcome."""
        makers = self._flow.makers.get(condition, ())
        if not depth or not makers:
            return
        if (one := self._maker(condition)) is None:
            # As in `inside = x < w and y < h`, where only the last term can give this outcome.
            if sum((each, not outcome) not in self._cut_short for each in makers) == 1:
                for source in self._flow.sources.get(condition, ()):
                    yield from self._required(source, outcome, depth // 2)
            return
        sources, name = self._flow.sources[condition], getattr(one, "function", "")
        if isinstance(one, ops.Move | ops.Cast) or name == ("and_" if outcome else "or_"):
            for source in sources:
                yield from self._required(source, outcome, depth - 1)
        elif name == "invert":
            yield from self._required(sources[0], not outcome, depth - 1)
        elif (name, outcome) in _ORDERS:
            lesser, slack = _ORDERS[name, outcome]
            index, limit = sources[lesser], sources[1 - lesser]
            own, uniform = self._places(index, is_index=True), self._places(limit, is_index=False)
            if own and uniform == set() and len(axes := {axis for _, axis in own}) == 1:
                yield Guard(axes.pop(), index, limit, slack, one.site)

    def _maker(self, register: int) -> ops.Operation | None:
        makers = self._flow.makers.get(register, ())
        return makers[0] if len(makers) == 1 and register not in self._parameters else None

    def _places(self, register: int, is_index: bool) -> set[tuple[str, int]] | None:
        """What it takes from the thread's place. None if the launch alone does not give its value.

        An index with an argument in it may be for one tile of many, so that does not count.
        """
        found: set[tuple[str, int]] = set()
        waiting = [register]
        for _ in range(_MOST_STEPS):
            if not waiting:
                return found
            one = self._maker(register := waiting.pop())
            if isinstance(one, ops.Special) and one.name in (*_OWN, "blockDim"):
                found |= {(one.name, one.axis)} if one.name in _OWN else set()
            elif isinstance(one, ops.Compute | ops.Conversion | ops.Move):
                waiting += self._flow.sources[register]
            elif register in self._flow.makers or (is_index and register in self._parameters):
                return None
        return None

    def _value(self, register: int, launch: Launch, given: Mapping[int, Any], at: int) -> Any:
        """For the thread so far along the grid, which need not exist."""
        if (one := self._maker(register)) is None:
            return given.get(register, self._flow.constant(register))
        if isinstance(one, ops.Special):
            threads = launch.block[one.axis]
            places = {"threadIdx": at % threads, "blockIdx": at // threads, "blockDim": threads}
            return np.int64(at) if one.name == "grid" else np.int32(places[one.name])
        values = [self._value(each, launch, given, at) for each in self._flow.sources[register]]
        if isinstance(one, ops.Cast):
            return arithmetic.converter(one.source, one.target)(values[0])
        if isinstance(one, ops.Bitcast):
            return values[0].view(one.target)
        return (
            arithmetic.FUNCTIONS[one.function](*values) if type(one) is ops.Compute else values[0]
        )

    def _starts_a_loop(self, index: int) -> bool:
        """As in `for (row = y; row < rows; row += 8)`, whose first test looks like a guard."""

        def before(register: int) -> list[int]:
            makers = self._flow.makers.get(register, ())
            passes = any(
                isinstance(one, ops.Move | ops.Conversion) or getattr(one, "function", "") == "add"
                for one in makers
            )
            return self._flow.sources.get(register, []) if passes else []

        compared = [
            register
            for one in self._flow.operations
            if isinstance(one, ops.Compute) and (one.function, True) in _ORDERS
            for register in one.operands
        ]
        counters = [
            r for r in dataflow.reach(compared, before) if len(self._flow.makers.get(r, ())) > 1
        ]
        return index in dataflow.reach(counters, before)


def _short_circuits(blocks: list[Block]) -> set[tuple[ops.Operation, bool]]:
    """Each move of a condition that a branch has just tested, with the outcome that it had."""
    return {
        (one, outcome)
        for block in blocks
        if isinstance(block.end, ops.Branch)
        for target, outcome in zip(block.targets, (True, False), strict=True)
        for one in target.operations
        if isinstance(one, ops.Move) and one.sources == (block.end.condition,)
    }


def _storing(blocks: list[Block]) -> set[Block]:
    """Those from which a store or an atomic can be reached."""
    found = {b for b in blocks if any(isinstance(o, ops.Store | ops.Atomic) for o in b.operations)}
    count = 0
    while count < (count := len(found)):
        for block in reversed(blocks):
            if not found.isdisjoint(block.targets):
                found.add(block)
    return found


_known: weakref.WeakKeyDictionary[Program, Guards] = weakref.WeakKeyDictionary()


def of(program: Program) -> Guards:
    if program not in _known:
        _known[program] = Guards(program)
    return _known[program]
