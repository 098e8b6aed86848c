"""What depends on what in a kernel, by data and by control, and which of its loops wait.

A node is a register, a region's memory (~register), or the id of an operation or a block.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property, partial, reduce
from operator import and_
from typing import NamedTuple

from casebook.checker.checks.races import loops
from casebook.checker.ir import dataflow
from casebook.checker.ir import operations as ops
from casebook.checker.ir.program import Program


class Wait(NamedTuple):
    """A loop that ends on the result of a strong read."""

    later: set[int]  # the blocks in it and after it
    after_time_out: set[int]  # those that a thread also reaches by giving up
    is_search: bool  # the read's address changes from turn to turn


class Graph:
    def __init__(self, program: Program, flow: dataflow.Dataflow) -> None:
        self._blocks, self._flow, self._declared = program.blocks, flow, program.declarations
        self._loops = loops.Loops(program)
        self._after = self._loops.after
        self._inevitable = self._post_dominators()
        self._effects: dict[int, list[int]] = defaultdict(list)
        self._chosen: dict[int, set[int]] = {}  # by the place of a branch
        self.causes: dict[int, list[int]] = defaultdict(list)  # but for loops that wait
        self.waits: dict[int, list[Wait]] = defaultdict(list)  # by the read's result
        self.polls: set[ops.Operation] = set()  # the reads of those
        for result, sources in flow.sources.items():
            for source in sources:
                self._effects[source].append(result)
        for block, nodes in zip(self._blocks, self._by_block, strict=True):
            self._effects[id(block)] += nodes
        for one in flow.operations:
            if isinstance(one, ops.MemoryAccess):
                self._follow_memory(one, flow.regions(one))
        self._follow_branches()

    def influenced(self, nodes: Iterable[int], surely: bool = False) -> set[int]:
        """`surely` leaves out what follows a wait only if the wait did not time out."""

        def effects(node: int) -> Iterable[int]:
            yield from self._effects[node]
            for wait in self.waits.get(node, ()):
                yield from wait.later - wait.after_time_out if surely else wait.later

        return dataflow.reach(nodes, effects)

    @cached_property
    def deciding(self) -> set[int]:
        """The nodes that influence some access."""
        causes: dict[int, list[int]] = defaultdict(list)
        for node, effects in self._effects.items():
            for effect in effects:
                causes[effect].append(node)
        for node, waits in self.waits.items():
            for effect in set().union(*(wait.later for wait in waits)):
                causes[effect].append(node)
        accesses = (one for one in self._flow.operations if isinstance(one, ops.MemoryAccess))
        return dataflow.reach(map(id, accesses), causes.__getitem__)

    def plainly_influenced(self, nodes: Iterable[int]) -> set[int]:
        """Not by way of global memory, nor by the end of a search."""

        def effects(node: int) -> Iterable[int]:
            if node >= 0 or ~node in self._declared:
                yield from self._effects[node]
            for wait in self.waits.get(node, ()):
                yield from () if wait.is_search else wait.later

        return dataflow.reach(nodes, effects)

    @cached_property
    def awaited(self) -> set[int]:
        """The nodes in or after a loop that waits on one item."""
        waits = (wait for some in self.waits.values() for wait in some if not wait.is_search)
        blocks = set().union(*(wait.later for wait in waits))
        return {node for block in blocks for node in self._effects[block]}

    @cached_property
    def retried(self) -> set[int]:
        """The registers that decide whether a thread polls, or polls again."""
        blocks = self._blocks
        polling = {at for at, block in enumerate(blocks) if self.polls & {*block.operations}}
        ends = [blocks[at].end for at, chosen in self._chosen.items() if chosen & polling]
        conditions = [end.condition for end in ends if isinstance(end, ops.Branch)]
        tested = dataflow.reach(conditions, lambda node: self._flow.sources.get(node, ()))
        # One load of a vector may bring a flag and its data, as in CUB's scans.
        return self.with_whole_vectors(tested | self.waits.keys())

    def with_whole_vectors(self, nodes: set[int]) -> set[int]:
        """Adds the results that one load of several items gives along with any of these."""
        return nodes.union(*(each for each in self._vectors if not nodes.isdisjoint(each)))

    @cached_property
    def _vectors(self) -> list[list[int]]:
        every, found = self._flow.operations, []
        for at, one in enumerate(every):
            if isinstance(one, ops.Load) and (size := getattr(one.address, "alignment", 0)):
                parts = every[at : at + size // one.dtype.itemsize]
                found.append([result for part in parts for result in part.results])
        return found

    def _follow_memory(self, access: ops.Addressing, regions: set[int]) -> None:
        memory = [~region for region in regions]
        for register in access.address.registers:
            self._effects[register].append(id(access))
        self._effects[id(access)] += [*access.results, *(memory if access.stored else ())]
        for register in access.stored:
            self._effects[register] += memory
        for node in memory:
            self._effects[node] += access.results

    def _follow_branches(self) -> None:
        exits = []
        for place, block in enumerate(self._blocks):
            if isinstance(block.end, ops.Branch):
                self._chosen[place] = chosen = self._chosen_by(place)
                self._effects[block.end.condition] += self._ids(chosen)
                if place in chosen:
                    exits.append((place, block.end.condition))
        for node, effects in self._effects.items():
            for effect in effects:
                self.causes[effect].append(node)
        for place, condition in exits:
            self._follow_loop(place, condition)

    def _follow_loop(self, place: int, condition: int) -> None:
        """A loop waits only for what it looks at again. One that just counts orders nothing."""
        body = self._chosen[place]
        inside = self._ids(body).union(*(self._by_block[at] for at in body))
        tested = dataflow.reach([condition], partial(self._causes_among, inside))
        reads = [
            (at, one)
            for at in body
            for one in self._blocks[at].operations
            if isinstance(one, ops.MemoryAccess) and not tested.isdisjoint(one.results)
        ]
        if not reads:
            return
        later = self._ids(dataflow.reach([place], self._after.__getitem__))
        weak = (self._flow.regions(one) for _, one in reads if not one.is_strong)
        for region in set().union(*weak):
            self._effects[~region] += later
        for at, one in reads:
            if one.is_strong:
                is_search = self._loops.moves_on(one, place)
                given_up = set() if is_search else self._loops.after_time_out(place, at)
                self.waits[one.results[0]].append(Wait(later, self._ids(given_up), is_search))
                self.polls.add(one)

    def _causes_among(self, nodes: set[int], node: int) -> list[int]:
        return [cause for cause in self.causes[node] if cause in nodes or cause < 0]

    def _ids(self, places: set[int]) -> set[int]:
        return {id(self._blocks[at]) for at in places}

    @cached_property
    def _by_block(self) -> list[set[int]]:
        every = ([one for one in (*block.operations, block.end) if one] for block in self._blocks)
        return [{node for one in some for node in (id(one), *one.results)} for some in every]

    def _post_dominators(self) -> list[int]:
        """For each block, a bit for each block that every way from it to an exit goes through."""
        found, changed = [-1] * len(self._blocks), True
        while changed:
            changed = False
            for place in reversed(range(len(found))):
                onwards = [found[after] for after in self._after[place]]
                bits = 1 << place | (reduce(and_, onwards) if onwards else 0)
                changed |= bits != found[place]
                found[place] = bits
        return found

    def _chosen_by(self, branch: int) -> set[int]:
        """The blocks that a branch chooses among. If it ends a loop, its own is one of them."""
        inevitable = self._inevitable[branch] ^ 1 << branch

        def avoidable(place: int) -> list[int]:
            return [after for after in self._after[place] if not inevitable >> after & 1]

        return dataflow.reach(avoidable(branch), avoidable)
