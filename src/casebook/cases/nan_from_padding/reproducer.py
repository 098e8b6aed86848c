"""Attention over a cache that is kept in pages, after vLLM's paged attention kernel.

python nan_from_padding.py --length 17
"""

import argparse
import math
from typing import Any

import numpy as np
from numba import cuda, float32

Array = Any
HEAD = 8  # numbers in a query, in a key and in a value
PAGE = 16  # slots in a page, each for one token
VECTOR = 8  # slots that vLLM loads at once: 16 bytes of float16
TABLE = (2, 0, 3, 1)  # the pages of the cache that our text is given, in order
LONGEST = PAGE * len(TABLE)


@cuda.jit
def store(tokens: Array, table: Array, cache: Array) -> None:
    token, i = cuda.blockIdx.x, cuda.threadIdx.x
    cache[table[token // PAGE], i, token % PAGE] = tokens[token, i]


@cuda.jit(device=True)
def weight_of(query: Array, keys: Array, slot: int) -> Any:
    score = float32(0)
    for i in range(HEAD):
        score += query[i] * float32(keys[i, slot])
    return math.exp(score)


@cuda.jit
def attend(query: Array, keys: Array, values: Array, table: Array, length: int, out: Array) -> None:
    """Thread i works out number i of the output, from whole pages."""
    i, slots = cuda.threadIdx.x, (length + PAGE - 1) // PAGE * PAGE
    weights = cuda.shared.array(LONGEST, float32)
    for token in range(i, slots, HEAD):
        weight = weight_of(query, keys[table[token // PAGE]], token % PAGE)
        weights[token] = weight if token < length else float32(0)
    cuda.syncthreads()

    vector = cuda.local.array(VECTOR, float32)
    total = all_weights = float32(0)
    for first in range(0, slots, VECTOR):
        for j in range(VECTOR):
            vector[j] = float32(values[table[first // PAGE], i, first % PAGE + j])
        for j in range(VECTOR):
            total += weights[first + j] * vector[j]  # FAULT: the padding, times a weight of 0
            all_weights += weights[first + j]
    out[i] = total / all_weights


def main(length: int = 17, leftover: float | None = None, fresh: bool = False) -> dict[str, Any]:
    """The cache's memory last held ordinary float32 numbers, or `leftover` in every slot.

    If it is `fresh`, nothing has written it.
    """
    if not 1 <= length <= LONGEST:
        raise ValueError(f"the length is from 1 to {LONGEST}")
    random = np.random.default_rng(0)
    query = random.uniform(-1, 1, HEAD).astype(np.float32)
    keys, values = random.uniform(-1, 1, (2, LONGEST, HEAD)).astype(np.float16)[:, :length]
    old = random.uniform(-1, 1, (len(TABLE), HEAD, PAGE // 2)).astype(np.float32).view(np.float16)
    if leftover is not None:
        old[:] = leftover

    table, caches = cuda.to_device(np.array(TABLE, np.int32)), []
    for tokens in (keys, values):
        caches.append(cuda.device_array_like(old) if fresh else cuda.to_device(old))
        store[length, HEAD](cuda.to_device(tokens), table, caches[-1])
    out = cuda.device_array(HEAD, np.float32)
    attend[1, HEAD](cuda.to_device(query), *caches, table, length, out)

    weights = np.exp(keys.astype(np.float64) @ query)
    return {"got": out.copy_to_host(), "expected": weights @ values / weights.sum()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--length", type=int, default=17)
    parser.add_argument("--leftover", type=float, help="fill the cache with this first")
    parser.add_argument("--fresh", action="store_true", help="use memory that was never written")
    result = main(**vars(parser.parse_args()))
    for name in ("got", "expected"):
        print(f"{name:8}", *(f"{number:6.3f}" for number in result[name]))
