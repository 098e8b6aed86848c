"""A block of operations, ready to run, and the threads that wait at one."""

from collections.abc import Callable

from casebook.checker.ir.operations import Induction, Loop, Trips
from casebook.checker.ir.program import Block
from casebook.checker.machine.groups import Group


class Code:
    """Groups at the lowest `place` go first. `steps.py` makes a step for each operation."""

    __slots__ = (
        "cost",
        "end",
        "is_counted",
        "live",
        "nest",
        "operations",
        "place",
        "spelt_out",
        "steps",
        "targets",
    )

    def __init__(
        self, block: Block, place: int, steps: list[Callable[..., None]], cost: float
    ) -> None:
        assert block.end is not None
        self.place, self.live, self.operations = place, block.live, block.operations
        self.end, self.steps, self.cost = block.end, steps, cost
        # Each operation with its step, and with every register that it reads or sets.
        self.spelt_out = [
            (one, step, one.operands + one.results)
            for one, step in zip(block.operations, steps, strict=True)
        ]
        self.targets: list[Code] = []
        # If it ends with a Loop: how far each loop round it has come, from the outermost to its
        # own. The list stops short at a loop with no fixed count, and then it is not `is_counted`.
        self.nest: tuple[Trips | Induction, ...] = ()
        self.is_counted = False


def nest_loops(codes: list[Code]) -> None:
    """Fill in `nest` and `is_counted`. A loop spans the places from its target to its own."""
    loops = [(code, code.end) for code in codes if isinstance(code.end, Loop)]
    enclosing: list[Code] = []
    for code, loop in sorted(loops, key=lambda each: (each[0].targets[0].place, -each[0].place)):
        while enclosing and enclosing[-1].place < code.place:
            enclosing.pop()
        code.nest = enclosing[-1].nest if enclosing else ()
        if loop.trips and (not enclosing or enclosing[-1].is_counted):
            code.nest, code.is_counted = (*code.nest, loop.trips), True
        enclosing.append(code)


Waiting = list[tuple[Code, Group]]
