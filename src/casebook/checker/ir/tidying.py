"""Tidies a kernel's blocks, and works out what the machine needs to know of them."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace

from casebook.checker.ir import control_flow
from casebook.checker.ir import operations as ops
from casebook.checker.ir.program import Block


def tidied(blocks: list[Block], constants: Collection[int]) -> list[Block]:
    """In running order, and without operations or blocks that make no difference."""
    blocks = control_flow.ordered(_reachable(blocks))
    # Every target comes later unless there is a loop, so without one a single pass will do.
    has_loop, changed, kept = any(type(block.end) is ops.Loop for block in blocks), True, {}
    while changed:
        changed = False
        for block in reversed(blocks):
            kept[block], needed = _needed(block)
            live = frozenset(needed.difference(constants))
            changed |= has_loop and live != block.live
            block.live = live
    for block in blocks:
        block.operations = kept[block]
    for block in blocks:
        block.targets = [_destination(target) for target in block.targets]
    return _fused(_reachable(blocks))


def changed_regions(blocks: Iterable[Block]) -> frozenset[int]:
    """Every register whose region may reach a store or an atomic by subscript."""
    sources: dict[int, list[int]] = defaultdict(list)
    waiting = []
    for block in blocks:
        for one in block.operations:
            match one:
                case ops.Store() | ops.Atomic() if isinstance(one.address, ops.Subscript):
                    waiting.append(one.address.region)
                case ops.Move():
                    for target, source in zip(one.targets, one.sources, strict=True):
                        sources[target].append(source)
                case ops.Compute(function="pick"):
                    sources[one.result] += one.arguments
    reached: set[int] = set()
    while waiting:
        reached.add(register := waiting.pop())
        waiting += sources.pop(register, ())
    return frozenset(reached)


def _needed(block: Block) -> tuple[list[ops.Operation], set[int]]:
    """The operations that matter, and the registers that they need at the block's start."""
    assert block.end is not None
    live = set().union(*(target.live for target in block.targets))
    live = live.difference(block.end.results).union(block.end.operands)
    kept = []
    for one in reversed(block.operations):
        if live.isdisjoint(one.results):
            if not one.has_effect:
                continue
            if isinstance(one, ops.Atomic):  # which is far quicker with no result to give
                one = replace(one, result=None)
        elif isinstance(one, ops.Move) and not live.issuperset(one.targets):
            pairs = [pair for pair in zip(one.targets, one.sources, strict=True) if pair[0] in live]
            targets, sources = zip(*pairs, strict=True)
            one = replace(one, targets=targets, sources=sources)
        live.difference_update(one.results)
        live.update(one.operands)
        kept.append(one)
    return kept[::-1], live


def _destination(block: Block) -> Block:
    while not block.operations and isinstance(block.end, ops.Jump):
        block = block.targets[0]
    return block


def _reachable(blocks: list[Block]) -> list[Block]:
    reached, waiting = set(), [blocks[0]]
    while waiting:
        if (block := waiting.pop()) not in reached:
            reached.add(block)
            waiting += block.targets
    return [block for block in blocks if block in reached]


def _fused(blocks: list[Block]) -> list[Block]:
    """A block that only one jump leads to joins the block of that jump."""
    entries: dict[Block, int] = defaultdict(int)
    for block in blocks:
        for target in block.targets:
            entries[target] += 1
    gone = set()
    for block in blocks:
        while block not in gone and isinstance(block.end, ops.Jump):
            if entries[after := block.targets[0]] > 1:
                break
            block.operations += after.operations
            block.end, block.targets = after.end, after.targets
            gone.add(after)
    return [block for block in blocks if block not in gone]
