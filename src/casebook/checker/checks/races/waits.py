"""What the test of a strong read really waits for.

`while read(count) < 3` goes on at 3, even if this run happened to show it 4. So the thread cannot
rely on what was released with the 4. The test is worked out again on the item's earlier values.
"""

from collections import deque
from collections.abc import Iterator
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from casebook.checker.ir import arithmetic
from casebook.checker.ir import operations as ops
from casebook.checker.ir.program import Block, Program
from casebook.checker.machine.access import part
from casebook.checker.machine.wave import Wave

_PURE = ops.Compute | ops.Conversion | ops.Special | ops.Move


class Test(NamedTuple):
    """Arithmetic on a read's result, such as a comparison. Nothing else uses the result."""

    result: ops.Register  # the read's
    steps: list[ops.Operation]
    outcomes: set[ops.Register]  # what the thread goes on with

    def same_outcome(self, wave: Wave, slots: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Whether each row of values but the first gives what the first does.

        There is a column for each of these threads, which are making the read just now.
        """
        group = wave.running
        assert group is not None
        slots, known = np.tile(slots, len(values)), {self.result: values.ravel()}
        positions = group.threads.searchsorted(slots)

        def value(register: int) -> Any:
            if register in known:
                return known[register]
            return part(group.registers[register], positions)

        for step in self.steps:
            given = [value(register) for register in step.operands]
            match step:
                case ops.Compute():
                    given = [arithmetic.FUNCTIONS[step.function](*given)]
                case ops.Cast():
                    given = [arithmetic.converter(step.source, step.target)(*given)]
                case ops.Bitcast():
                    given = [arithmetic.bitcaster(step.target)(*given)]
                case ops.Special():
                    given = [part(wave.places[step.name, step.axis], slots)]
            known.update(zip(step.results, given, strict=True))
        found = [np.resize(known[each], values.shape) for each in self.outcomes]
        return np.logical_and.reduce([each[1:] == each[0] for each in found])


def tests_in(program: Program) -> dict[ops.Operation, Test]:
    found = {}
    for block in program.blocks:
        for at, one in enumerate(block.operations):
            is_read = isinstance(one, ops.MemoryAccess) and one.is_strong and one.results
            if is_read and (test := _test_after(block, at)):
                found[one] = test
    return found


def _test_after(block: Block, at: int) -> Test | None:
    (result,) = block.operations[at].results
    way = list(_straight_on(block))
    assert way[-1].end is not None
    following = deque([*(one for each in way for one in each.operations), way[-1].end][at + 1 :])
    # What is derived from the result, and what cannot be known at the time of the read.
    derived, unknown, steps = {result}, set[ops.Register](), list[ops.Operation]()
    while len(following) > 1:
        one = following[0]
        uses_result = not derived.isdisjoint(one.operands)
        if isinstance(one, _PURE) and unknown.isdisjoint(one.operands):
            is_move = isinstance(one, ops.Move)
            reached = [uses_result and (not is_move or x in derived) for x in one.operands]
            derived = derived - {*one.results} | {*compress(one.results, reached)}
            unknown -= {*one.results}
            steps.append(one)
        elif uses_result:
            break
        else:
            derived, unknown = derived - {*one.results}, unknown | {*one.results}
        following.popleft()
    used = {register for one in following for register in one.operands}
    outcomes = derived & used.union(*(target.live for target in way[-1].targets))
    if not outcomes or result in outcomes:
        return None
    return Test(result, _needed(steps, outcomes), outcomes)


def _needed(steps: list[ops.Operation], wanted: set[ops.Register]) -> list[ops.Operation]:
    kept = []
    for one in reversed(steps):
        if not wanted.isdisjoint(one.results):
            wanted = wanted - {*one.results} | {*one.operands}
            kept.append(one)
    return kept[::-1]


def _straight_on(block: Block) -> Iterator[Block]:
    """This block and those that it jumps to, up to the first that does something else."""
    seen = set()
    while block not in seen:
        seen.add(block)
        yield block
        if isinstance(block.end, ops.Jump | ops.Loop):
            block = block.targets[0]
