"""A Run: the one value that a backend returns, and that every report and figure is made from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from casebook.model.trace import Trace

Dim3 = tuple[int, int, int]
Severity = Literal["error", "warning"]
Kind = Literal[
    "out-of-bounds",
    "use-after-free",
    "invalid-pointer",
    "race",
    "uninitialized",
    "divergent-barrier",
    "invalid-launch",
    "grid-mismatch",
    "warp-misuse",
    "does-not-compile",
    "argument-mismatch",
    "stream-race",
    "lost-write",
    "stale-global",
    "misaligned",
    "overflow",
    "nan",
    "division-by-zero",
    "aliasing",
    "order-dependent",
]
Ending = Literal[
    "finished",
    "exception",  # the program raised, or exited with a status other than 0
    "crashed",  # the GPU faulted, or the process died
    "limit",  # out of time or steps, a deadlock, or a launch too large to check
    "unsupported",  # it uses something that the checker does not model
    "interrupted",
]


def spell(position: Dim3, beside: Dim3 = (0, 0, 0)) -> str:
    """A thread's or a block's place, without the zeros at its end that `beside` has too."""
    x, y, z = position
    return f"({x}, {y}, {z})" if z or beside[2] else f"({x}, {y})" if y or beside[1] else str(x)


def cell_name(notebook: str, number: int) -> str:
    """What stands for a file's name in a notebook. Cells of every type count, from 1."""
    return f"{notebook}:cell {number}"


def agrees(got: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """For each item: equal, or for floats, equal but for float32's rounding."""
    if got.dtype.kind in "biu":
        return np.asarray(got == expected)
    return np.asarray(np.isclose(got, expected, rtol=1e-4, atol=1e-7, equal_nan=True))


@dataclass(frozen=True)
class Finding:
    """A fault, whoever found it. The details describe its first occurrence."""

    kind: Kind
    severity: Severity
    file: str
    line: int  # the faulty line; for a race, the write. 0 if the finder gave none.
    lines: tuple[int, ...]  # every line of `file` involved, in order
    message: str
    found_by: str = "checker"  # or a compute-sanitizer tool, or "driver" for a refused launch
    kernel: str | None = None
    block: Dim3 | None = None
    thread: Dim3 | None = None
    array: str | None = None
    index: tuple[int, ...] | None = None
    shape: tuple[int, ...] | None = None
    count: int = 1
    cause: str | None = None  # the likely cause, as advice
    elsewhere: tuple[tuple[str, int], ...] = ()  # lines involved in other files
    group: int = 0  # findings that have one likely cause share a number other than 0
    calls: tuple[tuple[str, int], ...] = ()  # that led to `line` in the kernel, innermost first


@dataclass(frozen=True)
class UnusedIgnore:
    """A `# casebook: ignore[...]` that accepted nothing."""

    file: str
    line: int
    reason: str


@dataclass(frozen=True)
class UntriedAnswer:
    """A query of an event or a stream that a GPU could have answered in another way."""

    file: str
    line: int
    reason: str


@dataclass(frozen=True)
class Launch:
    kernel: str
    grid: Dim3
    block: Dim3
    shared_bytes: int = 0  # dynamic shared memory
    line: int = 0  # of the call
    error: str | None = None  # why it was refused
    blocks_skipped: int = 0
    threads_dropped: int = 0  # since they would act on what was skipped
    unchecked: str | None = None  # why a lack of findings in it would mean nothing


@dataclass(frozen=True)
class Where:
    """Where a run happened. `str()` of it is the label that every result carries."""

    backend: Literal["cpu", "gpu"]
    device: str = ""
    driver: str = ""
    versions: Mapping[str, str] = field(default_factory=dict)
    date: str = ""  # ISO 8601
    recorded: bool = False

    def __str__(self) -> str:
        if self.backend == "cpu":
            return "checker (CPU model)" + f", recorded {self.date}" * self.recorded
        return f"{self.device}, recorded {self.date}" if self.recorded else f"{self.device}, live"


OUT_OF_TIME = "it ran out of time"
OUT_OF_MEMORY = "the card ran out of memory"


@dataclass(frozen=True)
class SanitizerPass:
    """One run under compute-sanitizer. Only `ran` with no findings means clean."""

    tool: str
    status: Literal["ran", "could not run"]
    detail: str = ""  # why it could not, or what cut it short

    @property
    def broken(self) -> bool:
        """Whether it failed through the tool or the machine, and not through the program."""
        if self.detail in (OUT_OF_TIME, OUT_OF_MEMORY):
            return True  # it may have found some faults, but they must not pass for all
        return self.status != "ran" and not self.detail.startswith("the program ")


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    program: str
    where: Where
    parameters: Mapping[str, Any] = field(default_factory=dict)
    outputs: Mapping[str, np.ndarray] = field(default_factory=dict)
    launches: tuple[Launch, ...] = ()
    findings: tuple[Finding, ...] = ()
    ending: Ending = "finished"
    error: str | None = None  # why it did not finish
    sanitizer: tuple[SanitizerPass, ...] = ()
    trace: Trace | None = None
    sources: Mapping[str, str] = field(default_factory=dict)  # by file, as they were when run
    unseen: tuple[str, ...] = ()  # a sentence for each part of the program that was not checked
    ignored: tuple[Finding, ...] = ()  # accepted by a comment, and so not among `findings`
    unused_ignores: tuple[UnusedIgnore, ...] = ()
    untried_answers: tuple[UntriedAnswer, ...] = ()

    @property
    def errors(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.severity == "error")

    @property
    def groups(self) -> list[list[Finding]]:
        """All of the findings, with those of one likely cause together."""
        groups: dict[int, list[Finding]] = {}
        for position, finding in enumerate(self.findings):
            groups.setdefault(finding.group or -1 - position, []).append(finding)
        return list(groups.values())

    @property
    def notes(self) -> tuple[UnusedIgnore | UntriedAnswer, ...]:
        """What a report says of a line, beside its findings."""
        return self.unused_ignores + self.untried_answers

    @property
    def partial(self) -> bool:
        return any(launch.blocks_skipped or launch.threads_dropped for launch in self.launches)

    @property
    def unchecked(self) -> str | None:
        """Why an absence of findings would mean nothing, or None if the run was checked."""
        if self.ending != "finished":
            return "\n".join([self.error or self.ending, *self.unseen])
        if self.unseen:
            return "\n".join(self.unseen)
        if not self.launches:
            return "the program launched no kernel"
        if reason := next(filter(None, (launch.unchecked for launch in self.launches)), None):
            return reason
        if self.where.backend == "gpu":
            for attempt in self.sanitizer:
                if attempt.status != "ran":
                    outcome = "was cut short" if self.found_by(attempt.tool) else "could not run"
                    return f"{attempt.tool} {outcome}: {attempt.detail}"
                # An error made up for the rest of the pass, unless it has been ignored since.
                if attempt.detail and not any(e.found_by == attempt.tool for e in self.errors):
                    return f"{attempt.tool} was cut short: {attempt.detail}"
            if not self.sanitizer:
                return "it was not run under compute-sanitizer"
        return None

    @property
    def clean(self) -> bool:
        """Checked to the end, with no finding of any severity."""
        return self.unchecked is None and not self.findings

    def found(self, kind: Kind, line: int | None = None) -> tuple[Finding, ...]:
        """The findings of this kind, or only those that involve `line`."""
        return tuple(
            finding
            for finding in self.findings
            if finding.kind == kind and (line is None or line in finding.lines)
        )

    def found_by(self, tool: str) -> tuple[Finding, ...]:
        """What a sanitizer tool reported, ignored or not. A pass that was cut short may have."""
        return tuple(one for one in self.findings + self.ignored if one.found_by == tool)

    def __repr__(self) -> str:
        return (
            f"<Run of {self.program} on {self.where}: {self.ending}, "
            f"{len(self.launches)} launches, {len(self.findings)} findings>"
        )

    def _repr_html_(self) -> str:
        # Imported here because drawing depends on runs, and only a notebook asks for this.
        from casebook.report.viewer import run_html

        return run_html(self)
