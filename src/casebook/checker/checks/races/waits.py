"""What the test of a strong read really waits for.

`while read(count) < 3` goes on at 3, even if this run happened to show it 4. So the thread cannot
rely on what was released with the 4. The test is worked out again on the item's earlier values.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from casebook.checker.ir import arithmetic
from casebook.checker.ir import operations as ops
from casebook.checker.ir.program import Block, Program
from casebook.checker.machine.access import part
from casebook.checker.machine.wave import Wave

_PURE = ops.Compute | ops.Conversion | ops.Special | ops.Move


class Test(NamedTuple):
    """Arithmetic that leads from a read to a branch, which is all that the value is used for."""

    result: ops.Register  # the read's
    steps: list[ops.Operation]
    condition: ops.Register

    def outcomes(self, wave: Wave, slots: np.ndarray, values: np.ndarray) -> np.ndarray:
        """`values` has a column for each of these threads, which are making the read just now."""
        group = wave.running
        assert group is not None
        positions, known = group.threads.searchsorted(slots), {self.result: values}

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
        return np.broadcast_to(known[self.condition], values.shape)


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
    if not isinstance(end := way[-1].end, ops.Branch):
        return None
    following = [one for each in way for one in each.operations][at + 1 :]
    derived = {result}
    for one in following:
        if isinstance(one, ops.Move):
            pairs = zip(one.targets, one.sources, strict=True)
            derived = derived - {*one.targets} | {to for to, source in pairs if source in derived}
        elif derived.isdisjoint(one.operands):
            derived -= {*one.results}
        elif isinstance(one, _PURE):
            derived |= {*one.results}
        else:
            return None
    if end.condition not in derived or any(derived & each.live for each in way[-1].targets):
        return None
    needed, steps = {end.condition}, []
    for one in reversed(following):
        if not needed.isdisjoint(one.results):
            if not isinstance(one, _PURE):
                return None
            needed = needed - {*one.results} | {*one.operands}
            steps.append(one)
    return Test(result, steps[::-1], end.condition)


def _straight_on(block: Block) -> Iterator[Block]:
    """This block and those that it jumps to, up to the first that does something else."""
    seen = set()
    while block not in seen:
        seen.add(block)
        yield block
        if isinstance(block.end, ops.Jump | ops.Loop):
            block = block.targets[0]
