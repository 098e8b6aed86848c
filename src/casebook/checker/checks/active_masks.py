"""warp-misuse: a mask from `activemask` is used as if it were the whole warp.

The checker's mask has every lane that reaches the call, and a GPU's only those that happen to be
together. Code that is right for any such mask has to look at it: it picks its leader from the mask,
or tests that a lane is in it. So this check reads the kernel, and warns of calls that do neither.
"""

import weakref
from collections.abc import Iterable

from casebook.checker.findings import Check, Findings
from casebook.checker.ir import dataflow
from casebook.checker.ir import operations as ops
from casebook.checker.ir.program import Program
from casebook.checker.machine.events import LaunchBegan, WarpCall
from casebook.checker.sightings import line_of, sighting
from casebook.checker.stops import Site

_MAKING_MASKS = ("ballot_sync", "match_any_sync", "match_all_sync")
_COMPARISONS = ("lt", "le", "gt", "ge", "eq", "ne")


class ActiveMasks(Check):
    def __init__(self, findings: Findings) -> None:
        super().__init__(findings)
        # By the line of a call: the activemask that it trusts, and what it takes for granted.
        self._trusting: dict[Site, tuple[Site, str]] = {}
        self._asked: set[Site] = set()

    def on_launch_began(self, event: LaunchBegan) -> None:
        if event.program not in _known:
            _known[event.program] = _trusting_calls(event.program)
        self._trusting, self._asked = _known[event.program], set()

    def on_warp_call(self, event: WarpCall) -> None:
        if event.name == "activemask":
            self._asked.add(event.site)
        elif event.site in self._trusting:
            site, assumption = self._trusting[event.site]
            if site in self._asked:
                prefix = self.language.warp_prefix
                self.report(
                    "warp-misuse",
                    "warning",
                    site,
                    f"{prefix}activemask names only the lanes that happen to be together, but "
                    f"{prefix}{event.name} on {line_of(event.site, site)} {assumption}",
                    "Lanes need not join up again after a branch. Name the lanes that must take "
                    "part: all 32, or those that a ballot of the whole warp found before the "
                    "branch.",
                    sighting(event.wave, event.threads[0], event.site),
                    others=[event.site],
                    count=len(event.threads),
                )


_known: weakref.WeakKeyDictionary[Program, dict[Site, tuple[Site, str]]] = (
    weakref.WeakKeyDictionary()
)


def _trusting_calls(program: Program) -> dict[Site, tuple[Site, str]]:
    calls = [block.end for block in program.blocks if isinstance(block.end, ops.WarpCall)]
    found = {}
    for asking in calls:
        if asking.function == "activemask" and not asking.is_a_librarys:
            mask = _Mask(program, asking)
            for call in calls:
                if call.mask in mask.derived and (assumption := mask.assumed_by(call)):
                    found[call.site] = asking.site, assumption
    return found


class _Mask:
    """What a kernel does with the result of one activemask."""

    def __init__(self, program: Program, asking: ops.WarpCall) -> None:
        self._program, self._flow = program, dataflow.of(program)
        self._users: dict[int, list[int]] = {}
        for register in list(self._flow.makers):
            for source in self._feeding(register):
                self._users.setdefault(source, []).append(register)
        self.derived = self._after(asking.answers)
        # The first lane in the mask, or a lane's rank in it.
        self._elected = self._after(
            one.result for one in self._computing(self.derived) if self._elects(one)
        )

    def assumed_by(self, call: ops.WarpCall) -> str | None:
        if call.function == "syncwarp":
            blind = not self._elected and not self._is_tested(call)
            return "has to wait for every lane" if blind and self._shares_memory() else None
        if call.lane is not None:
            blind = call.lane not in self.derived and not self._is_tested(call)
            is_used = any(one.operands.count(call.answers[0]) for one in self._flow.operations)
            return "reads a lane that may not be among them" if blind and is_used else None
        if self._is_stored_by_a_fixed_lane(call) and not self._is_tested(call):
            return "gives one lane an answer that it stores for the whole warp"
        return None

    def _feeding(self, register: int) -> list[int]:
        """A shuffle's result tells nothing of its mask, and nor does a vote of yes or no."""
        for one in self._flow.makers[register]:
            if isinstance(one, ops.WarpCall) and one.function not in _MAKING_MASKS:
                return [] if one.value is None else [one.value]
        return self._flow.feeding(register)

    def _after(self, registers: Iterable[int]) -> set[int]:
        return dataflow.reach(registers, lambda register: self._users.get(register, ()))

    def _computing(self, registers: set[int]) -> list[ops.Compute]:
        operations = self._flow.operations
        return [
            one for one in operations if isinstance(one, ops.Compute) and one.result in registers
        ]

    def _elects(self, operation: ops.Compute) -> bool:
        if operation.function != "and_":
            return operation.function in ("ffs", "clz", "bfind", "fns")
        # As in `mask & lanemask_lt()`, whose second operand is (1 << lane) - 1.
        others = dataflow.reach(set(operation.arguments) - self.derived, self._flow.feeding)
        return any(
            one.function == "sub"
            and any(shift.function == "lshift" for shift in self._computing({one.arguments[0]}))
            for one in self._computing(others)
        )

    def _is_tested(self, call: ops.WarpCall) -> bool:
        """Whether the kernel asks which lanes are in the mask, other than to pick a leader."""
        answers = self._after(call.answers)
        facts = self.derived - self._elected
        if call.function in _MAKING_MASKS:
            facts -= answers
        return any(
            isinstance(one, ops.Branch) and one.condition in facts for one in self._flow.operations
        ) or any(
            one.function in ("select", "mul", *_COMPARISONS) and facts.intersection(one.arguments)
            for one in self._computing(answers)
        )

    def _shares_memory(self) -> bool:
        """Whether it reads any memory that it writes, which is what a warp barrier is for."""
        flow, touched = self._flow, {"read": set[int](), "write": set[int]()}
        for one in flow.operations:
            if isinstance(one, ops.Load | ops.Store):
                touched[one.verb] |= flow.regions(one)
        local = {r for r, each in self._program.declarations.items() if each.space == "local"}
        return bool(touched["read"] & touched["write"] - local)

    def _is_stored_by_a_fixed_lane(self, vote: ops.WarpCall) -> bool:
        """As in `if lane == 0: words[warp] = ballot`."""
        answers = self._after(vote.answers)
        return any(
            isinstance(one, ops.Addressing) and answers.intersection(one.stored)
            for block in self._program.blocks
            if isinstance(block.end, ops.Branch) and self._names_a_lane(block.end.condition)
            for one in block.targets[0].operations
        )

    def _names_a_lane(self, condition: int) -> bool:
        flow = self._flow
        inputs = dataflow.reach([condition], lambda register: flow.sources.get(register, ()))
        makers = [one for register in inputs for one in flow.makers.get(register, ())]
        return (
            any(one.function == "eq" for one in self._computing({condition}))
            and any(isinstance(one, ops.Special) for one in makers)
            and all(isinstance(one, ops.Value) for one in makers)
        )
