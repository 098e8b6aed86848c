"""Marks the paths on which a register is read before anything has set it.

Compilers leave many registers unset on paths that never use them, so this finds no fault. It gives
such a register an `Undefined` value, which a check can follow. That is done as late as can be, and
only on those paths, since the machine is slower while it follows one.
"""

from collections.abc import Collection

from casebook.checker.ir import operations as ops
from casebook.checker.ir.program import Block


def marked(blocks: list[Block], zeros: Collection[ops.Register]) -> list[Block]:
    """The blocks must have been tidied. The `zeros` are registers that are meant to start at 0."""
    if not (unset := blocks[0].live.difference(zeros)):
        return blocks
    named = {block: unset.intersection(_named(block)) for block in blocks}
    before = dict.fromkeys(blocks, unset)  # what no path to each block has touched
    changed = True
    while changed:
        changed = False
        for block in blocks:
            for target in block.targets:
                if (left := before[target] & before[block] - named[block]) != before[target]:
                    before[target], changed = left, True
    leading: dict[Block, list[Block]] = {block: [] for block in blocks}
    for block in blocks:
        assert block.end
        block.operations[:0] = _undefined(before[block] & named[block] & block.live, block.end)
        after = before[block] - named[block]
        for at, target in enumerate(block.targets):
            if lost := (after - before[target]) & target.live:
                jump = ops.Jump(site=block.end.site, calls=block.end.calls)
                block.targets[at] = Block(_undefined(lost, jump), jump, [target], target.live)
                leading[target].append(block.targets[at])
    return [each for block in blocks for each in (*leading[block], block)]


def _named(block: Block) -> set[ops.Register]:
    operations = (*block.operations, *filter(None, [block.end]))
    return {register for one in operations for register in one.operands + one.results}


def _undefined(registers: Collection[ops.Register], beside: ops.Operation) -> list[ops.Operation]:
    return [ops.Undefined(r, None, site=beside.site, calls=beside.calls) for r in sorted(registers)]
