"""A launch's threads, and the order in which they run.

Each block takes a whole number of warps of *slots*, in running order. A thread's *id* is its slot
counted from the launch's first block, so `id // 32` is its warp and `id // grid.slots` its block.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import prod
from typing import NamedTuple

import numpy as np

from casebook.checker.machine.memory import rounded_up
from casebook.model.run import Dim3, Launch, spell

WARP = 32
WAVE = 2**14  # threads that run together; their registers stay in the processor's cache


@dataclass(frozen=True)
class Schedule:
    interleave: str  # "blocks", "warps", "lanes" or "none": the most that take turns
    warp_order: str | Sequence[int]
    steps: int
    seed: int | None = None  # for a random order of blocks, warps and lanes, in place of those


class Thread(NamedTuple):
    block: int  # linear, x fastest
    index: int  # type: ignore[assignment]
    block_position: Dim3
    position: Dim3

    @property
    def lane(self) -> int:
        return self.index % WARP

    def __str__(self) -> str:
        return self.beside(self)

    def beside(self, other: "Thread") -> str:
        """For a message that names both, and so gives both the same axes."""
        block = spell(self.block_position, other.block_position)
        return f"thread {spell(self.position, other.position)} of block {block}"


class Grid:
    def __init__(self, launch: Launch, blocks: Sequence[int], schedule: Schedule) -> None:
        self.launch, self.blocks = launch, blocks  # the blocks that are run
        self.threads = prod(launch.block)
        self.slots = rounded_up(self.threads, WARP)
        order = schedule.warp_order
        self.warps = _running_order(
            self.slots // WARP, order if isinstance(order, str) else (*order,)
        )
        # RandomState, because numpy promises that its numbers will never change.
        self.random = None if schedule.seed is None else np.random.RandomState(schedule.seed)
        if self.random:
            self.blocks = self.random.permutation(np.array(blocks, np.int64)).tolist()
            self.warps = tuple(self.random.permutation(self.warps).tolist())
        self.index = thread_indices(self.warps)

    def thread(self, number: int) -> Thread:
        ordinal, slot = divmod(int(number), self.slots)
        block, index = self.blocks[ordinal], int(self.index[slot])
        places = position_in(self.launch.grid, block), position_in(self.launch.block, index)
        return Thread(block, index, *places)


@lru_cache(32)
def thread_indices(warps: tuple[int, ...]) -> np.ndarray:
    """For each of a block's slots, the thread's linear index; past the last if it is empty."""
    return (np.array(warps, np.int32)[:, None] * WARP + np.arange(WARP, dtype=np.int32)).ravel()


def choose_blocks(count: int, most: int | None) -> Sequence[int]:
    """The first, the last and an even spread."""
    if most is None or count <= most:
        return range(count)
    return [step * (count - 1) // (most - 1) for step in range(most)]


def position_in(extent: Dim3, index: int) -> Dim3:
    return index % extent[0], index // extent[0] % extent[1], index // (extent[0] * extent[1])


@lru_cache(32)
def _running_order(count: int, order: str | Sequence[int]) -> tuple[int, ...]:
    """Warps that a list leaves out come after it."""
    if isinstance(order, str):
        return tuple(range(count)[:: -1 if order == "reverse" else 1])
    return tuple(warp for warp in dict.fromkeys([*order, *range(count)]) if warp < count)
