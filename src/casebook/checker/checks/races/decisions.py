"""What the values that a kernel reads go on to decide, whatever its input.

A strong read acquires only if its result decides some access, and it orders only such accesses. An
access is decided if the result chooses whether it is made, or where, or ends a loop that waits
before it. The result may get there through variables, memory, shuffles and votes.
"""

from collections import defaultdict
from functools import cached_property, partial, reduce
from operator import and_

from casebook.checker.checks.races import waits
from casebook.checker.ir import dataflow
from casebook.checker.ir import operations as ops
from casebook.checker.ir.program import Program


class Decisions:
    """Each answer is worked out when it is first needed, and most kernels need none."""

    def __init__(self, program: Program) -> None:
        self._program = program
        every = list(program.operations())
        self._accesses = [one for one in every if isinstance(one, ops.MemoryAccess)]
        self._strong = [one for one in self._accesses if one.is_strong]
        self.fences = [one for one in every if isinstance(one, ops.Fence)]
        self.has_warp_calls = any(isinstance(one, ops.WarpCall) for one in every)
        self.has_block_scope = any(
            one.scope == "block" for ones in (self._strong, self.fences) for one in ones
        )
        self.has_releasing_write = any(one.order in ("release", "acq_rel") for one in self._strong)
        self.has_release = bool(self.fences) or self.has_releasing_write
        self._sent: dict[ops.WarpCall, list[ops.Load]] = {}

    @cached_property
    def has_handoffs(self) -> bool:
        """Whether a strong read may order anything."""
        reads = [one for one in self._strong if one.results]
        return any(
            (self.has_release or self.shares_memory_with_weak(one)) and self.decides(one)
            for one in reads
        )

    def decides(self, read: ops.Addressing, access: ops.Addressing | None = None) -> bool:
        """That access, or else any."""
        decided = self._decided_by.get(read, set())
        return id(access) in decided if access else bool(decided)

    def is_decided(self, access: ops.Addressing) -> bool:
        return id(access) in self._decided

    def is_awaited(self, access: ops.Addressing) -> bool:
        """Whether it is in or after a loop that waits on a strong read of one item."""
        return any(one.results for one in self._strong) and id(access) in self._graph.awaited

    def shares_memory_with_weak(self, access: ops.Addressing) -> bool:
        return access in self._beside_weak

    def may_be_awaited(self, write: ops.Addressing) -> bool:
        """Whether a strong read that decides anything may be of the same array."""
        return write in self._beside_deciding

    def reads_sent_by(self, call: ops.WarpCall) -> list[ops.Load]:
        """Those whose values go into a shuffle or a vote, and not by way of shared memory."""
        if call not in self._sent:
            causes, declared = self._graph.causes, self._program.declarations
            local = {~region for region, each in declared.items() if each.space == "local"}
            nodes = dataflow.reach(
                call.operands, lambda node: causes[node] if node >= 0 or node in local else ()
            )
            self._sent[call] = [
                one for one in self._accesses if isinstance(one, ops.Load) and one.result in nodes
            ]
        return self._sent[call]

    @cached_property
    def tests(self) -> dict[ops.Operation, waits.Test]:
        return waits.tests_in(self._program)

    @cached_property
    def _flow(self) -> dataflow.Dataflow:
        return dataflow.of(self._program)

    @cached_property
    def _graph(self) -> "_Graph":
        return _Graph(self._program, self._flow)

    @cached_property
    def _beside_weak(self) -> set[ops.Addressing]:
        return self._strong_beside([one for one in self._accesses if not one.is_strong])

    @cached_property
    def _beside_deciding(self) -> set[ops.Addressing]:
        return self._strong_beside([one for one in self._strong if self.decides(one)])

    def _strong_beside(self, others: list[ops.MemoryAccess]) -> set[ops.Addressing]:
        """The strong accesses that may be of the same array as any of these."""
        regions = self._flow.regions
        theirs = {region for one in others for region in regions(one)}
        return {one for one in self._strong if not theirs.isdisjoint(regions(one))}

    @cached_property
    def _decided_by(self) -> dict[ops.Addressing, set[int]]:
        accesses = set(map(id, self._accesses))
        return {
            one: dataflow.reach(one.results, self._graph.effects.__getitem__) & accesses
            for one in self._strong
        }

    @cached_property
    def _decided(self) -> set[int]:
        return set().union(*self._decided_by.values())


class _Graph:
    """What depends on what. A node is a register, a region's memory (~register) or an access."""

    def __init__(self, program: Program, flow: dataflow.Dataflow) -> None:
        self._blocks = program.blocks
        places = {block: place for place, block in enumerate(self._blocks)}
        self._after = [[places[target] for target in block.targets] for block in self._blocks]
        self._inevitable = self._post_dominators()
        self.effects: dict[int, list[int]] = defaultdict(list)
        self.causes: dict[int, list[int]] = defaultdict(list)  # but for loops that wait
        self.awaited: set[int] = set()
        for result, sources in flow.sources.items():
            for source in sources:
                self.effects[source].append(result)
        for one in flow.operations:
            if isinstance(one, ops.MemoryAccess):
                self._follow_memory(one, flow.regions(one))
        self._follow_branches(flow)

    def _follow_memory(self, access: ops.Addressing, regions: set[int]) -> None:
        memory = [~region for region in regions]
        for register in access.address.registers:
            self.effects[register].append(id(access))
        self.effects[id(access)] += [*access.results, *(memory if access.stored else ())]
        for register in access.stored:
            self.effects[register] += memory
        for node in memory:
            self.effects[node] += access.results

    def _follow_branches(self, flow: dataflow.Dataflow) -> None:
        loops = []
        for place, block in enumerate(self._blocks):
            if isinstance(block.end, ops.Branch):
                condition, chosen = block.end.condition, self._chosen_by(place)
                self.effects[condition] += self._nodes(chosen)
                if place in chosen:
                    loops.append((place, condition, chosen))
        for node, effects in self.effects.items():
            for effect in effects:
                self.causes[effect].append(node)
        # A loop waits only for what it looks at again. One that just counts orders nothing.
        for place, condition, body in loops:
            inside = {*self._nodes(body)}
            tested = dataflow.reach([condition], partial(self._causes_among, inside))
            later = self._nodes(dataflow.reach([place], self._after.__getitem__))
            for one in (one for at in body for one in self._blocks[at].operations):
                if not isinstance(one, ops.MemoryAccess) or tested.isdisjoint(one.results):
                    continue
                if one.is_strong:
                    self.effects[one.results[0]] += later
                    if not _moves_on(one, inside, flow):
                        self.awaited.update(later)
                else:
                    for region in flow.regions(one):
                        self.effects[~region] += later

    def _causes_among(self, nodes: set[int], node: int) -> list[int]:
        return [cause for cause in self.causes[node] if cause in nodes or cause < 0]

    def _nodes(self, places: set[int]) -> list[int]:
        blocks = [self._blocks[at] for at in places]
        operations = (one for block in blocks for one in (*block.operations, block.end) if one)
        return [node for one in operations for node in (id(one), *one.results)]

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


def _moves_on(access: ops.MemoryAccess, loop: set[int], flow: dataflow.Dataflow) -> bool:
    """Whether its address changes from turn to turn, as in a search for an empty slot."""

    def sources(register: int) -> list[int]:
        return flow.sources[register] if register in loop else []

    inputs = dataflow.reach(access.address.registers, sources)
    return any(
        isinstance(maker, ops.Compute) and each in dataflow.reach(sources(each), sources)
        for each in inputs & loop
        for maker in flow.makers[each]
    )
