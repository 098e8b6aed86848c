"""The checker gives 0 for a read that is out of bounds or of unwritten memory. What that 0 then
does in a division is no fault of its own, so checks on arithmetic leave it out."""

from dataclasses import dataclass
from typing import Any

from casebook.checker.findings import Check, Findings
from casebook.checker.ir import dataflow
from casebook.checker.ir import operations as ops
from casebook.checker.machine.events import LaunchBegan, LaunchEnded
from casebook.checker.machine.taint import Origin
from casebook.checker.sightings import maker
from casebook.checker.stops import Site
from casebook.model.run import Kind

_BAD_READS: tuple[Kind, ...] = ("out-of-bounds", "uninitialized")


@dataclass
class Note:
    """The first value from one operation that mattered on one line, and how many did."""

    origin: Origin
    position: int
    used: ops.Operation
    count: int = 0

    @property
    def site(self) -> Site:
        return self.origin.operation.site

    @property
    def operands(self) -> list[Any]:
        return [each[self.position] for each in self.origin.operands]


class ArithmeticCheck(Check):
    """Holds its findings until the launch ends, by when the bad reads have been reported."""

    kind: Kind

    def __init__(self, findings: Findings) -> None:
        super().__init__(findings)
        self._notes: dict[tuple[ops.Operation, Site], Note] = {}

    def words(self, note: Note) -> tuple[str, str]:
        """The message and the advice."""
        raise NotImplementedError

    def note(self, origin: Origin, positions: Any, used: ops.Operation) -> None:
        if origin.taint in self.taints:
            first = Note(origin, positions[0], used)
            self._notes.setdefault((origin.operation, used.site), first).count += len(positions)

    def on_launch_began(self, event: LaunchBegan) -> None:
        self._program, self._notes = event.program, {}

    def on_launch_ended(self, _: LaunchEnded) -> None:
        for note in self._notes.values():
            if not (0 in note.operands and self._follows_a_bad_read(note.origin.operation)):
                self.report(
                    self.kind,
                    "warning",
                    note.site,
                    *self.words(note),
                    maker(note.origin, note.position),
                    others=[note.used.site],
                    count=note.count,
                )

    def _follows_a_bad_read(self, operation: ops.Operation) -> bool:
        flow = dataflow.of(self._program)
        return any(
            isinstance(one, ops.MemoryAccess) and self.findings.has_error(kind, one.site)
            for register in dataflow.reach(operation.operands, flow.feeding)
            for one in flow.makers.get(register, ())
            for kind in _BAD_READS
        )
