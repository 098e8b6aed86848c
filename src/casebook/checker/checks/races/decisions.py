"""Which accesses an atomic's result decides. Only those can be ordered by it.

An access is decided if the result chooses whether it is made, or where, or ends a loop that waits
before it. The result may get there through variables, memory, shuffles and votes.
"""

from collections import defaultdict
from functools import reduce
from operator import and_

from casebook.checker.ir import dataflow
from casebook.checker.ir import operations as ops
from casebook.checker.ir.program import Program


class Decisions:
    def __init__(self, program: Program) -> None:
        flow, self._blocks = dataflow.of(program), program.blocks
        places = {block: place for place, block in enumerate(self._blocks)}
        self._after = [[places[target] for target in block.targets] for block in self._blocks]
        self._inevitable = self._post_dominators()
        # A node is a register, the memory of a region (~register), or the id of an access.
        self._edges: dict[int, list[int]] = defaultdict(list)
        for result, sources in flow.sources.items():
            for source in sources:
                self._edges[source].append(result)
        self._awaited: set[int] = set()  # the nodes in or after a loop that waits on an atomic
        accesses = [one for one in flow.operations if isinstance(one, ops.MemoryAccess)]
        for one in accesses:
            self._follow_memory(one, flow.regions(one))
        self._follow_branches(flow)
        reached = {
            id(one): dataflow.reach(one.results, self._edges.__getitem__).intersection(
                map(id, accesses)
            )
            for one in accesses
            if isinstance(one, ops.Atomic)
        }
        self._deciding = {atomic for atomic, decided in reached.items() if decided}
        self._decided = set().union(*reached.values())

    def decides(self, atomic: ops.Addressing) -> bool:
        return id(atomic) in self._deciding

    def is_decided(self, access: ops.Addressing) -> bool:
        return id(access) in self._decided

    def is_awaited(self, access: ops.Addressing) -> bool:
        return id(access) in self._awaited

    def _follow_memory(self, access: ops.Addressing, regions: set[int]) -> None:
        memory = [~region for region in regions]
        for register in access.address.registers:
            self._edges[register].append(id(access))
        self._edges[id(access)] += [*access.results, *(memory if access.stored else ())]
        for register in access.stored:
            self._edges[register] += memory
        for node in memory:
            self._edges[node] += access.results

    def _follow_branches(self, flow: dataflow.Dataflow) -> None:
        loops = []
        for place, block in enumerate(self._blocks):
            if isinstance(block.end, ops.Branch):
                condition, chosen = block.end.condition, self._chosen_by(place)
                self._edges[condition] += self._nodes(chosen)
                if place in chosen:
                    loops.append((place, condition, chosen))
        causes: dict[int, list[int]] = defaultdict(list)
        for node, effects in self._edges.items():
            for effect in effects:
                causes[effect].append(node)
        # A loop waits only for what it looks at again. One that just counts orders nothing.
        for place, condition, body in loops:
            tested = dataflow.reach([condition], causes.__getitem__)
            later = self._nodes(dataflow.reach([place], self._after.__getitem__))
            for one in (one for at in body for one in self._blocks[at].operations):
                if isinstance(one, ops.Atomic) and tested.intersection(one.results):
                    self._edges[one.results[0]] += later
                    self._awaited.update(later)
                elif isinstance(one, ops.Load) and tested.intersection(one.results):
                    for region in flow.regions(one):
                        self._edges[~region] += later

    def _nodes(self, places: set[int]) -> list[int]:
        instructions = (one for at in places for one in self._blocks[at].operations)
        return [node for one in instructions for node in (id(one), *one.results)]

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
