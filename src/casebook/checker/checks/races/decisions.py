"""What the values that a kernel reads go on to decide, whatever its input.

A strong read acquires only if its result decides some access, and it orders only such accesses. An
access is decided if the result chooses whether it is made, or where, or ends a loop that waits
before it. The result may get there through variables, memory, shuffles and votes.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property

from casebook.checker.checks.races import messages, waits
from casebook.checker.checks.races.dependence import Graph
from casebook.checker.checks.races.shadow import Kind
from casebook.checker.ir import dataflow
from casebook.checker.ir import operations as ops
from casebook.checker.ir.program import Program
from casebook.checker.stops import Site


class Decisions:
    """Each answer is worked out when it is first needed, and most kernels need none."""

    def __init__(self, program: Program) -> None:
        self._program = program
        every = list(program.operations())
        self._accesses = [one for one in every if isinstance(one, ops.MemoryAccess)]
        self._strong = [one for one in self._accesses if one.is_strong]
        self.fences = [one for one in every if isinstance(one, ops.Fence)]
        self._calls = [one for one in every if isinstance(one, ops.WarpCall)]
        self.has_warp_calls = bool(self._calls)
        self.has_block_scope = any(
            one.scope == "block" for ones in (self._strong, self.fences) for one in ones
        )
        self.has_releasing_write = any(one.order in ("release", "acq_rel") for one in self._strong)
        self.has_release = bool(self.fences) or self.has_releasing_write
        self._sent: dict[ops.WarpCall, list[ops.Load]] = {}
        self._tests: dict[ops.Operation, waits.Test | None] = {}
        self._kinds: dict[tuple[ops.Addressing, str], Kind] = {}
        self._plain: dict[ops.Operation, set[int]] = {}

    @cached_property
    def has_handoffs(self) -> bool:
        """Whether a strong read or a signal may order anything."""
        if self._program.has_signals:
            return True
        reads = [one for one in self._strong if one.results]
        return bool(self.flags_of) or any(
            (self.has_release or self.shares_memory_with_weak(one)) and self.decides(one)
            for one in reads
        )

    @cached_property
    def flags_of(self) -> dict[ops.Addressing, list[ops.MemoryAccess]]:
        """The strong accesses that may fetch a message, each with the reads that tell it to."""
        if not any(one.results for one in self._strong):
            return {}
        found = {
            one: [read for read in self._may_be_flags if id(one) in self._plainly_by(read)]
            for one in self._strong
            if self.senders_to(one) and self._graph.retried.isdisjoint(one.results)
        }
        return {one: flags for one, flags in found.items() if flags}

    @cached_property
    def flags(self) -> set[ops.MemoryAccess]:
        return {read for reads in self.flags_of.values() for read in reads}

    def senders_to(self, access: ops.Addressing) -> list[ops.MemoryAccess]:
        """The strong writes for which it matters that they come before this access."""
        assert isinstance(access, ops.MemoryAccess)
        flow = self._flow
        return [
            one
            for one in self._strong
            if messages.order_matters(one, access, flow)
            and not flow.regions(one).isdisjoint(flow.regions(access))
        ]

    def may_raise_flag(self, write: ops.MemoryAccess) -> bool:
        return bool(self.flags_of) and messages.may_raise_flag(write, self._flow)

    def kind_of(self, access: ops.Addressing, space: str) -> Kind:
        if (kind := self._kinds.get((access, space))) is None:
            assert isinstance(access, ops.MemoryAccess)
            kind = self._kinds[access, space] = Kind.of(access, self._takes_data(access, space))
        return kind

    def _takes_data(self, access: ops.MemoryAccess, space: str) -> bool:
        """Whether it is a volatile load that takes a value, where another would watch a flag."""
        if not (access.is_volatile and isinstance(access, ops.Load)):
            return False
        if access.result in self._graph.retried:
            return False
        return space == "shared" or not self._plainly_by(access)

    def decides(self, read: ops.Addressing, access: ops.Addressing | None = None) -> bool:
        """That access, or else any."""
        if access is None:
            return not self._graph.deciding.isdisjoint(read.results)
        return id(access) in self._graph.influenced(read.results)

    def is_decided(self, access: ops.Addressing) -> bool:
        return self._program.has_signals or id(access) in self._decided

    def may_follow_time_out(self, access: ops.Addressing) -> bool:
        """Whether it is decided only by waits that give up, and is made even then."""
        return id(access) in self._decided and id(access) not in self._surely_decided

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
            self._sent[call] = self._reads_behind(call.operands)
        return self._sent[call]

    def sent_at(self, access: ops.Addressing) -> tuple[Site, ...]:
        """The lines of the shuffles and votes that it goes into, if its line has other reads."""
        if not (self._calls and isinstance(access, ops.Load) and self._reads_on[access.site] > 1):
            return ()
        return tuple(site for site, reads in self._sent_by_line.items() if access in reads)

    @cached_property
    def _reads_on(self) -> Counter[Site]:
        return Counter(one.site for one in self._accesses if isinstance(one, ops.Load))

    @cached_property
    def _sent_by_line(self) -> dict[Site, set[ops.Load]]:
        operands: dict[Site, list[int]] = defaultdict(list)
        for call in self._calls:
            if call.function not in ("syncwarp", "activemask"):
                operands[call.site] += call.operands
        return {site: set(self._reads_behind(some)) for site, some in operands.items()}

    def _reads_behind(self, registers: Iterable[int]) -> list[ops.Load]:
        causes, declared = self._graph.causes, self._program.declarations
        local = {~region for region, each in declared.items() if each.space == "local"}
        nodes = dataflow.reach(
            registers, lambda node: causes[node] if node >= 0 or node in local else ()
        )
        nodes = self._graph.with_whole_vectors(nodes)
        return [one for one in self._accesses if isinstance(one, ops.Load) and one.result in nodes]

    def test_of(self, read: ops.MemoryAccess) -> waits.Test | None:
        if read not in self._tests:
            self._tests[read] = waits.test_of(read, self._program, self._flow, self._matters)
        return self._tests[read]

    def _matters(self, user: ops.Operation) -> bool:
        """Whether the values that it uses may decide an access."""
        if isinstance(user, ops.Print):
            return False
        if not isinstance(user, ops.Store | ops.Value | ops.Move):
            return True
        stored = self._flow.regions(user) if isinstance(user, ops.Store) else ()
        return not self._graph.deciding.isdisjoint([*user.results, *(~each for each in stored)])

    def _plainly_by(self, read: ops.MemoryAccess) -> set[int]:
        if read not in self._plain:
            self._plain[read] = self._graph.plainly_influenced(read.results) & self._ids
        return self._plain[read]

    @cached_property
    def _may_be_flags(self) -> list[ops.MemoryAccess]:
        """The strong reads that are waited on, or whose results are only compared."""
        found = []
        for one in (one for one in self._strong if one.results):
            loops = self._graph.waits.get(one.results[0], []) if one in self._graph.polls else []
            if loops and all(loop.is_search for loop in loops):
                continue
            is_watched = loops and messages.only_reads(one, self._flow)
            if is_watched or messages.is_only_compared(one, self._program, self._flow):
                found.append(one)
        return found

    @cached_property
    def _ids(self) -> set[int]:
        return set(map(id, self._accesses))

    @cached_property
    def _flow(self) -> dataflow.Dataflow:
        return dataflow.of(self._program)

    @cached_property
    def _graph(self) -> Graph:
        return Graph(self._program, self._flow)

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
    def _results(self) -> list[int]:
        return [result for one in self._strong for result in one.results]

    @cached_property
    def _decided(self) -> set[int]:
        return self._graph.influenced(self._results) & self._ids

    @cached_property
    def _surely_decided(self) -> set[int]:
        return self._graph.influenced(self._results, surely=True) & self._ids
