"""`numba.cuda.random`: xoroshiro128+, giving the same numbers as on a GPU. The prelude draws them.

A state is one integer here, s0 in the low 64 bits and s1 in the high.
"""

from functools import cache, reduce
from operator import xor
from typing import Any

import numpy as np

from casebook.checker.frontends.numba.api import arrays
from casebook.checker.frontends.numba.compiler import prelude

DTYPE = np.dtype([("s0", np.uint64), ("s1", np.uint64)], align=True)

_WORD = 2**64 - 1
_JUMP = 0xD86B048B86AA9922_BEAC0467EBA5FACB  # the generator's polynomial for 2**64 steps


def _step(state: int) -> int:
    low = state & _WORD
    mixed = state >> 64 ^ low
    s0 = (low << 55 | low >> 9) ^ mixed ^ mixed << 14
    s1 = mixed << 36 | mixed >> 28
    return s0 & _WORD | (s1 & _WORD) << 64


@cache
def _jump_tables() -> list[list[int]]:
    """A jump is linear in the state's bits, so it can be looked up a byte at a time."""
    tables = []
    for byte in range(16):
        table = [0]
        for bit in range(8):
            state, jumped = 1 << 8 * byte + bit, 0
            for power in range(128):
                jumped ^= state * (_JUMP >> power & 1)
                state = _step(state)
            table += [entry ^ jumped for entry in table]
        tables.append(table)
    return tables


def _jump(state: int) -> int:
    return reduce(xor, map(list.__getitem__, _jump_tables(), state.to_bytes(16, "little")))


def _seeded(seed: int) -> int:
    word = int(seed) + 0x9E3779B97F4A7C15 & _WORD  # SplitMix64
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        word = (word ^ word >> shift) * factor & _WORD
    word ^= word >> 31
    return word | word << 64


def _init_states(states: Any, seed: int, subsequence_start: int = 0, stream: Any = 0) -> None:
    state, words = _seeded(seed), []
    for number in range(subsequence_start + states.size):
        if number >= subsequence_start:
            words.append((state & _WORD, state >> 64))
        state = _jump(state)
    states.copy_to_device(np.array(words, DTYPE), stream)


def _create_states(n: int, seed: int, subsequence_start: int = 0, stream: Any = 0) -> Any:
    states = arrays.device_array(n, DTYPE, stream=stream)
    _init_states(states, seed, subsequence_start, stream)
    return states


CALLS: dict[str, Any] = {
    "xoroshiro128p_dtype": DTYPE,
    "create_xoroshiro128p_states": _create_states,
    "init_xoroshiro128p_states": _init_states,
    **{name: call for name, call in vars(prelude).items() if name.startswith("xoroshiro128p")},
}
