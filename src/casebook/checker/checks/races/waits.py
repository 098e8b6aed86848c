"""What the test of a strong read really waits for.

`while read(count) < 3` goes on at 3, even if this run happened to show it 4. So the thread cannot
rely on what was released with the 4. The test is worked out again on the item's earlier values.
"""

from collections.abc import Callable, Iterator
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from casebook.checker.checks.races.messages import COMPARISONS, only_reads
from casebook.checker.ir import arithmetic, dataflow
from casebook.checker.ir import operations as ops
from casebook.checker.ir.program import Block, Program
from casebook.checker.machine import peeking
from casebook.checker.machine.access import part
from casebook.checker.machine.wave import Wave

_PURE = ops.Compute | ops.Conversion | ops.Special | ops.Move | ops.AddressOf
_MOST_FORKS = 4  # on one way through a test


class _End(NamedTuple):
    """Where a thread comes out of a test."""

    number: int  # 0 if it only goes back to read again
    outcomes: set[ops.Register]  # what it goes on with


class _Fork(NamedTuple):
    condition: ops.Register
    sides: tuple["_Way", ...]


class _Way(NamedTuple):
    steps: list[ops.Operation]
    then: _End | _Fork


class Test:
    """The arithmetic, loads and branches that follow a read, for as long as its result counts.

    Each method is for threads that are making the read just now.
    """

    def __init__(self, result: ops.Register, way: _Way) -> None:
        self._result, self._way = result, way

    def outcomes(self, wave: Wave, slots: np.ndarray, values: np.ndarray) -> list[Any] | None:
        """What each thread would do with its column of values, or None if that cannot be told.

        The first array is 0 where it would only read again.
        """
        known = _Registers(wave, slots, len(values))
        known[self._result] = values.ravel()
        found: dict[int, Any] = {}
        try:
            for chosen, end, registers in _followed(self._way, known, True):
                for key, value in ((-1, end.number), *((r, registers[r]) for r in end.outcomes)):
                    found[key] = np.where(chosen, value, found.get(key, 0))
        except peeking.Unknown:
            return None
        return [
            np.resize(x, values.shape) if x.size == 1 else x.reshape(values.shape)
            for x in found.values()
        ]

    def same_outcome(self, wave: Wave, slots: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Whether each row of values but the first gives what the first does."""
        if (found := self.outcomes(wave, slots, values)) is None:
            return np.zeros(values[1:].shape, bool)
        return np.logical_and.reduce([each[1:] == each[0] for each in found])

    def is_the_same_for(self, wave: Wave, slots: np.ndarray) -> bool:
        """Whether all of these threads compare the result with the same things."""
        known = _Registers(wave, slots, 1)
        known[self._result] = wave.program.registers[self._result]
        try:
            every = [registers for _, _, registers in _followed(self._way, known, True)]
        except peeking.Unknown:
            return False
        return all(np.all(x == part(x, 0)) for registers in every for x in registers.values())


class _Registers(dict[int, Any]):
    """Those of some threads, each repeated so many times. They are fetched as they are needed."""

    def __init__(self, wave: Wave, slots: np.ndarray, repeats: int) -> None:
        self.wave, self.slots = wave, slots if repeats == 1 else np.tile(slots, repeats)

    def __missing__(self, register: int) -> Any:
        group = self.wave.running
        assert group is not None
        if type(value := group.registers[register]) is np.ndarray:
            value = self[register] = value[group.threads.searchsorted(self.slots)]
        return value

    def branched(self) -> "_Registers":
        other = _Registers(self.wave, self.slots, 1)
        other.update(self)
        return other


def _followed(way: _Way, known: _Registers, chosen: Any) -> Iterator[tuple[Any, _End, _Registers]]:
    """Each end, after an array that says which values lead there."""
    for step in way.steps:
        given = [known[register] for register in step.operands]
        match step:
            case ops.Compute():
                given = [arithmetic.FUNCTIONS[step.function](*given)]
            case ops.Cast():
                given = [arithmetic.converter(step.source, step.target)(*given)]
            case ops.Bitcast():
                given = [arithmetic.bitcaster(step.target)(*given)]
            case ops.Special():
                given = [part(known.wave.places[step.name, step.axis], known.slots)]
            case ops.AddressOf():
                given = [peeking.address_of(known.wave, step, *given)]
            case ops.MemoryAccess():
                given = [peeking.value_at(known.wave, step, known.slots, known.__getitem__)]
        known.update(zip(step.results, given, strict=True))
    if isinstance(way.then, _End):
        yield chosen, way.then, known
        return
    taken = known[way.then.condition] != 0
    for side, goes in zip(way.then.sides, (taken, ~taken), strict=True):
        yield from _followed(side, known.branched() if side.steps else known, chosen & goes)


def test_of(
    read: ops.MemoryAccess,
    program: Program,
    flow: dataflow.Dataflow,
    matters: Callable[[ops.Operation], bool],
) -> Test | None:
    """`matters` says whether an operation may decide an access. None if the bare result does."""
    tracer, (result,) = _Tracer(read, program, flow), read.results
    start = _State({result}, {result}, set(), set(), set(), 0)
    way = tracer.trace(tracer.home, tracer.home.operations.index(read) + 1, start, set())
    users = [one for one in flow.operations if one not in tracer.traced]

    def counts(register: int) -> bool:
        return any(
            register in getattr(getattr(one, "address", None), "registers", ()) or matters(one)
            for one in users
            if register in one.operands
        )

    way = _trimmed(way, counts)[0]
    ends = list(_ends(way))
    if any(result in end.outcomes for end in ends) or not (len(ends) > 1 or ends[0].outcomes):
        return None
    return Test(result, way)


class _State(NamedTuple):
    from_result: set[ops.Register]  # worked out from it
    derived: set[ops.Register]  # those, and any that are set after a fork
    from_flags: set[ops.Register]  # worked out from other strong reads alone
    unknown: set[ops.Register]  # at the time of the read
    changed: set[int]  # regions that the thread has stored to since
    forks: int

    def after(self, one: ops.Operation, is_known: bool) -> "_State":
        results = {*one.results}

        def passed_on(marked: set[int]) -> set[int]:
            if isinstance(one, ops.Move):
                return marked - results | {
                    *compress(one.targets, (x in marked for x in one.sources))
                }
            return marked - results if marked.isdisjoint(one.operands) else marked | results

        is_strong = isinstance(one, ops.MemoryAccess) and one.is_strong
        from_flags = self.from_flags | results if is_strong else passed_on(self.from_flags)
        return self._replace(
            from_result=(from_result := passed_on(self.from_result)),
            from_flags=from_flags - from_result,
            derived=self.derived | results if self.forks else passed_on(self.derived),
            unknown=self.unknown - results if is_known else self.unknown | results,
        )


class _Tracer:
    def __init__(self, read: ops.MemoryAccess, program: Program, flow: dataflow.Dataflow) -> None:
        self._read, self._flow = read, flow
        self.home = next(block for block in program.blocks if read in block.operations)
        self.traced: set[ops.Operation] = set()
        self._numbers: dict[tuple[Block, int], int] = {}

    def trace(self, block: Block, start: int, state: _State, seen: set[Block]) -> _Way:
        steps: list[ops.Operation] = []
        while True:
            for at, one in enumerate(block.operations[start:], start):
                if is_known := self._is_known(one, state):
                    steps.append(one)
                    self.traced.add(one)
                elif state.forks or one is self._read or state.derived.intersection(one.operands):
                    return _Way(steps, self._end(block, at, state))
                elif isinstance(one, ops.MemoryAccess) and one.stored:
                    state = state._replace(changed=state.changed | self._flow.regions(one))
                state = state.after(one, is_known)
            if not isinstance(block.end, ops.Jump | ops.Loop) or block.targets[0] in seen:
                return _Way(steps, self._fork(block, state, seen))
            block, start = block.targets[0], 0
            seen = seen | {block}

    def _fork(self, block: Block, state: _State, seen: set[Block]) -> _End | _Fork:
        end = block.end
        if not isinstance(end, ops.Branch) or end.condition in state.unknown | state.from_flags:
            return self._end(block, len(block.operations), state)
        self.traced.add(end)
        state = state._replace(forks=state.forks + 1)
        sides = [
            self.trace(target, 0, state, seen | {target})
            if state.from_result & target.live and state.forks < _MOST_FORKS and target not in seen
            else _Way([], self._end(target, 0, state))
            for target in block.targets
        ]
        return _Fork(end.condition, tuple(sides))

    def _is_known(self, one: ops.Operation, state: _State) -> bool:
        """Whether it can be worked out at the time of the read."""
        if one is self._read or not state.unknown.isdisjoint(one.operands):
            return False
        uses_result = not state.from_result.isdisjoint(one.operands)
        if isinstance(one, ops.MemoryAccess):
            is_in_time = state.changed.isdisjoint(self._flow.regions(one))
            is_made = not (one.is_strong and state.forks)
            return only_reads(one, self._flow) and is_in_time and is_made and not uses_result
        # Another strong read may give a bound. But if either of two flags will do, each would
        # seem needless beside the other.
        if uses_result and not state.from_flags.isdisjoint(one.operands):
            return isinstance(one, ops.Compute) and one.function in COMPARISONS
        return isinstance(one, _PURE)

    def _end(self, block: Block, at: int, state: _State) -> _End:
        assert block.end is not None
        live = set().union(*(target.live for target in block.targets))
        for one in reversed([*block.operations[at:], block.end]):
            live = live.difference(one.results).union(one.operands)
        number = self._numbers.setdefault((block, at), len(self._numbers) + 1)
        return _End(0 if self._only_reads_again(block, at) else number, state.derived & live)

    def _only_reads_again(self, block: Block, at: int) -> bool:
        for _ in range(_MOST_FORKS):
            for one in block.operations[at:]:
                if one is self._read or isinstance(one, ops.MemoryAccess):
                    return one is self._read
            if not isinstance(block.end, ops.Jump | ops.Loop):
                break
            block, at = block.targets[0], 0
        return False


def _trimmed(way: _Way, counts: Callable[[int], bool]) -> tuple[_Way, set[int]]:
    """Without what decides nothing. Also returns the registers that it then needs."""
    then: _End | _Fork
    if isinstance(way.then, _End):
        then = way.then._replace(outcomes={*filter(counts, way.then.outcomes)})
        wanted = then.outcomes
    else:
        sides, needs = zip(*(_trimmed(side, counts) for side in way.then.sides), strict=True)
        then, wanted = way.then._replace(sides=sides), {way.then.condition}.union(*needs)
    kept = []
    for one in reversed(way.steps):
        if not wanted.isdisjoint(one.results):
            wanted = wanted - {*one.results} | {*one.operands}
            kept.append(one)
    return _Way(kept[::-1], then), wanted


def _ends(way: _Way) -> Iterator[_End]:
    if isinstance(way.then, _End):
        yield way.then
    else:
        for side in way.then.sides:
            yield from _ends(side)
