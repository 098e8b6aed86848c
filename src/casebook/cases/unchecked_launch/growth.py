"""Whether a lab's answer suits a table that is far larger than any trial can be.

Giving each block more groups only puts the refusal off. So the host is asked which launches it
would make for a larger table, and hardly any of their blocks are run.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import prod
from typing import NamedTuple

import numpy as np

from casebook.cases.unchecked_launch import MOST
from casebook.checker.events import Launching
from casebook.checker.listener import Listener
from casebook.checker.machine.events import LaunchBegan
from casebook.lab.demands import Arguments, Rerun
from casebook.model.run import Launch, Run, agrees
from casebook.report.markup import plural

MOST_GROUPS = 10**9  # in all the columns, as the task says
_TIMES = 16  # the largest table that is really made is so many times a trial's
# numpy refuses a longer array of pairs even if it is empty. In a browser, its sizes have 32 bits.
_LONGEST_EMPTY = np.iinfo(np.intp).max // 16


def label(columns: int, groups: int) -> str:
    return f"{plural(columns, 'column')} of {plural(groups, 'group')}"


def shares(table: np.ndarray) -> np.ndarray:
    return np.asarray(table / table.sum(axis=2, keepdims=True))


class _Asked(Listener):
    """Notes each launch, and runs none of its blocks."""

    def __init__(self, length: int) -> None:
        self.length = length  # of the table
        self.launches: list[Launch] = []
        self.numbers: set[int] = set()  # that the kernels were given

    def on_launching(self, event: Launching) -> None:
        self.launches.append(event.launch)
        event.refusal = None  # which would end the program before its later launches

    def on_launch_began(self, event: LaunchBegan) -> None:
        self.numbers |= {int(each) for each in event.values if isinstance(each, np.integer)}
        event.grid.blocks = ()

    @property
    def threads(self) -> int:
        return sum(prod(launch.grid) * prod(launch.block) for launch in self.launches)

    def largest(self, axis: int) -> int:
        return max((launch.grid[axis] for launch in self.launches), default=0)


class _Halved(Listener):
    """Leaves out half of each grid along one axis, which a grid-stride loop makes up for."""

    def __init__(self, axis: int) -> None:
        self._axis = axis

    def on_launch_began(self, event: LaunchBegan) -> None:
        grid = event.grid
        x, y, z = (
            -(-size // 2) if axis == self._axis else size
            for axis, size in enumerate(grid.launch.grid)
        )
        grid.launch, grid.blocks = replace(grid.launch, grid=(x, y, z)), range(x * y * z)


class _Direction(NamedTuple):
    """A trial's table of one column or of one group, and tables that are larger in the same way."""

    rerun: Rerun
    table: np.ndarray

    def shape(self, length: int, across: int = 1) -> tuple[int, int]:
        return (across, length) if len(self.table) == 1 else (length, across)

    def label(self, length: int) -> str:
        return label(*self.shape(length))

    def asked(self, length: int, across: int = 1) -> _Asked:
        self.rerun(
            asked := _Asked(length), data=np.ones((*self.shape(length, across), 2)), blocks=2
        )
        return asked

    def is_right(self, length: int, *listeners: Listener) -> bool:
        table = np.resize(self.table, (*self.shape(length), 2))
        return _gave(self.rerun(*listeners, data=table), shares(table))

    def loops(self, axis: int) -> bool:
        return self.is_right(max(self.table.shape), _Halved(axis))


def falls_short(rerun: Rerun, arguments: Arguments) -> str | None:
    table = arguments["table"]
    if (length := max(table.shape)) <= MOST:
        return None
    direction = _Direction(rerun, table)
    small, large = direction.asked(length), direction.asked(_TIMES * length)
    return (
        _refused(large.launches, direction.label(large.length))
        or _too_few_threads(direction, small, large)
        or _further_out(direction, small, large, axis=1)
        or _further_out(direction, small, large, axis=2)
    )


def _too_few_threads(direction: _Direction, small: _Asked, large: _Asked) -> str | None:
    past = large.threads + 1
    if past <= small.length:  # so its threads have been seen to take several groups each
        return None
    if past <= large.length:
        if direction.is_right(past):
            return None
        return f"its grid stops growing, and the answer is wrong for {direction.label(past)}"
    is_fixed = large.threads == small.threads
    return _no_loop(direction, small, large, axis=0) if is_fixed else None


def _further_out(direction: _Direction, small: _Asked, large: _Asked, axis: int) -> str | None:
    blocks = large.largest(axis)
    if blocks < max(_TIMES * (small.largest(axis) - 1), 2):
        return None  # it does not keep pace with the table
    far = min(large.length * MOST // (blocks - 1) + 1, MOST_GROUPS)
    # A table with no columns, or with no groups, may have any length and take no memory.
    empty = direction.asked(far, across=0) if far <= _LONGEST_EMPTY else _Asked(far)
    if refused := _refused(empty.launches, direction.label(far)):
        return refused
    if empty.largest(axis) < blocks:  # as when the host skips an empty table
        # A loop suggests that the grid stops growing, further out than the host can be asked.
        if far == MOST_GROUPS or direction.loops(axis):
            return None
        return (
            f"its grid grows along {'xyz'[axis]}, to {blocks:,} blocks for "
            f"{direction.label(large.length)}. At that rate it passes CUDA's limit of {MOST:,} "
            f"at about {direction.label(far)}"
        )
    keeps_pace = empty.largest(axis) * large.length >= (blocks - 1) * far
    if keeps_pace or empty.largest(3 - axis) > large.largest(3 - axis):
        return None
    return _no_loop(direction, large, empty, axis)


def _no_loop(direction: _Direction, shorter: _Asked, longer: _Asked, axis: int) -> str | None:
    """For an axis that has stopped growing. The host may make up for that, or else a kernel."""
    if (
        len(longer.launches) > len(shorter.launches)
        # Sizes and strides are multiples of the length. Any other new number may be a share of it.
        or any(number % longer.length for number in longer.numbers - shorter.numbers)
        or direction.loops(axis)
    ):
        return None
    return (
        f"its grid has stopped growing by {direction.label(longer.length)}, and no loop makes up "
        "for blocks that are missing"
    )


def _refused(launches: Sequence[Launch], table: str) -> str | None:
    for launch in launches:
        for axis, blocks in zip("yz", launch.grid[1:], strict=True):
            if blocks > MOST:
                return (
                    f"the limit has only moved. For {table}, “{launch.kernel}” would need "
                    f"{blocks:,} blocks along {axis}, and CUDA allows more than {MOST:,} only "
                    "along x"
                )
    return None


def _gave(run: Run, expected: np.ndarray) -> bool:
    got = run.outputs.get("out")
    if got is None or got.size != expected.size:
        return False
    return bool(agrees(got.ravel(), expected.ravel()).all())
