"""A block of operations, ready to run, and the threads that wait at one."""

from collections.abc import Callable

from casebook.checker.ir.program import Block
from casebook.checker.machine.groups import Group


class Code:
    """Groups at the lowest `place` go first. `steps.py` makes a step for each operation."""

    __slots__ = ("cost", "end", "live", "operations", "place", "steps", "targets")

    def __init__(
        self, block: Block, place: int, steps: list[Callable[..., None]], cost: float
    ) -> None:
        assert block.end is not None
        self.place, self.live, self.operations = place, block.live, block.operations
        self.end, self.steps, self.cost = block.end, steps, cost
        self.targets: list[Code] = []


Waiting = list[tuple[Code, Group]]
