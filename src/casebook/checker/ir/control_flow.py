"""The order of a program's blocks, which is where threads that have parted meet again.

The machine runs the threads at the earliest block first, so the others wait for them at a later
one. A block must therefore come after all that lead to it, and a loop before what follows it. Only
a `Loop` goes back, and the machine counts its steps there.
"""

import heapq
from collections import Counter
from collections.abc import Iterator

from casebook.checker.ir import operations as ops
from casebook.checker.ir.program import Block


def unmarked_back_edges(blocks: list[Block]) -> Iterator[int]:
    """The places of blocks that go back, though they do not end with a `Loop`."""
    places = {block: place for place, block in enumerate(blocks)}
    for place, block in enumerate(blocks):
        if not isinstance(block.end, ops.Loop):
            yield from (place for target in block.targets if places[target] <= place)


def ordered(blocks: list[Block]) -> list[Block]:
    """With a `Loop` at the end of each cycle. Every block must be reachable from the first.

    A front end that has marked every back edge has chosen the order itself. Otherwise the given
    order only settles ties.
    """
    if next(unmarked_back_edges(blocks), None) is None:
        return blocks
    return _ordered(blocks)


def _ordered(blocks: list[Block]) -> list[Block]:
    """Edges to other blocks than these are ignored."""
    parts = _strong_components(blocks)
    part_of = {block: number for number, part in enumerate(parts) for block in part}
    edges = [
        [target for block in part for target in block.targets if part_of.get(target, n) != n]
        for n, part in enumerate(parts)
    ]
    entries = Counter(part_of[target] for targets in edges for target in targets)
    entered = {target for targets in edges for target in targets}
    ready, result = [n for n in range(len(parts)) if not entries[n]], []
    while ready:
        first, *others = part = parts[number := heapq.heappop(ready)]
        if others or first in first.targets:
            result += _loop(part, next((block for block in part if block in entered), first))
        else:
            result.append(first)
        for target in edges[number]:
            entries[part_of[target]] -= 1
            if not entries[part_of[target]]:
                heapq.heappush(ready, part_of[target])
    return result


def _loop(body: list[Block], top: Block) -> list[Block]:
    """Every way back leads through one new block, where the threads meet before the next turn."""
    last = [block.end for block in body if top in block.targets][-1]
    assert last is not None
    may_wait = any(
        (isinstance(one, ops.MemoryAccess) and one.is_strong) or isinstance(one, ops.SplitBarrier)
        for block in body
        for one in block.operations
    )
    end = ops.Loop(may_wait, site=last.site, calls=last.calls)
    latch = Block([], end, [top], top.live)
    for block in body:
        block.targets = [latch if target is top else target for target in block.targets]
    return [*_ordered([top, *(block for block in body if block is not top)]), latch]


def _strong_components(blocks: list[Block]) -> list[list[Block]]:
    """Sets of blocks that all lead to each other, in the given order. This is Kosaraju's method."""
    sources: dict[Block, list[Block]] = {block: [] for block in blocks}
    for block in blocks:
        for target in filter(sources.__contains__, block.targets):
            sources[target].append(block)
    roots: dict[Block, Block] = {}
    for root in reversed(_postorder(blocks)):
        waiting = [root]
        while waiting:
            if (block := waiting.pop()) not in roots:
                roots[block] = root
                waiting += sources[block]
    parts: dict[Block, list[Block]] = {}
    for block in blocks:
        parts.setdefault(roots[block], []).append(block)
    return list(parts.values())


def _postorder(blocks: list[Block]) -> list[Block]:
    unseen, order = set(blocks), []
    waiting = [(block, False) for block in reversed(blocks)]
    while waiting:
        block, is_done = waiting.pop()
        if is_done:
            order.append(block)
        elif block in unseen:
            unseen.remove(block)
            waiting += [(block, True), *((target, False) for target in block.targets)]
    return order
