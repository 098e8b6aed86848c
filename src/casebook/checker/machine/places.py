"""What a thread can ask about its own place, for each of a wave's slots or for all of them."""

from collections.abc import Sequence
from functools import lru_cache
from math import prod
from typing import Any

import numpy as np

from casebook.checker import card
from casebook.checker.machine.grid import WARP, Grid, thread_indices
from casebook.model.run import Dim3


class Places(dict[tuple[str, int], Any]):
    """By name and axis, such as ("threadIdx", 0)."""

    def __init__(
        self,
        grid: Dim3,
        block: Dim3,
        shared_bytes: int,
        warps: tuple[int, ...],
        blocks: Sequence[int],
    ) -> None:
        self._grid, self._block, self._shared_bytes = grid, block, shared_bytes
        self._index, self._blocks = thread_indices(warps), blocks
        self.exists = np.tile(self._index < prod(block), len(blocks))  # the slot has a thread
        self.threads = np.flatnonzero(self.exists)

    def of(self, threads: np.ndarray, name: str, axis: int) -> Any:
        by_slot = self[name, axis]
        if type(by_slot) is not np.ndarray:
            return by_slot
        if len(threads) == 1:
            return by_slot[threads[0]]
        return by_slot if len(threads) == len(by_slot) else by_slot[threads]

    def __missing__(self, key: tuple[str, int]) -> Any:
        return self.setdefault(key, self._work_out(*key))

    def _work_out(self, name: str, axis: int) -> Any:
        threads, blocks = self._block[axis], self._grid[axis]
        match name:
            case "threadIdx":
                own = self._index // prod(self._block[:axis]) % threads
                return np.tile(own, len(self._blocks)) if threads > 1 else np.int32(0)
            case "blockIdx":
                numbers = np.array(self._blocks, np.int64)
                own = (numbers // prod(self._grid[:axis]) % blocks).astype(np.int32)
                return own.repeat(len(self._index)) if (own != own[0]).any() else own[0]
            case "grid":
                return self["blockIdx", axis] * np.int64(threads) + self["threadIdx", axis]
            case "laneid":
                return np.tile(self._index % WARP, len(self._blocks))
            case "warpid":
                return np.tile(self._index // WARP, len(self._blocks))
            case "smid":  # as if blocks were dealt out in turn
                numbers = np.array(self._blocks, np.int64) % card.MULTIPROCESSORS
                return numbers.astype(np.int32).repeat(len(self._index))
            case "blockDim" | "gridDim":
                return np.int32(threads if name == "blockDim" else blocks)
        return np.int64(threads * blocks if name == "gridsize" else self._shared_bytes)


_remembered = lru_cache(4)(Places)  # a program tends to repeat a few shapes of launch


def of_wave(grid: Grid, ordinal: int, count: int) -> Places:
    launch, blocks = grid.launch, grid.blocks[ordinal : ordinal + count]
    key = blocks if isinstance(blocks, range) else tuple(blocks)
    return _remembered(launch.grid, launch.block, launch.shared_bytes, grid.warps, key)
