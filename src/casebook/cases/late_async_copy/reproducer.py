"""A model of a matrix product whose tiles arrive by cp.async, after CUTLASS's loop for Ampere.

numba.cuda has no asynchronous copy. Here a copy is only counted when it begins, and is made when
it is waited for. One that nobody waits for is made at the moment that --lands names.

python late_async_copy.py --tiles 5 --lands between
"""

import argparse
from typing import Any

import numpy as np
from numba import cuda, float32

Array = Any
SIDE = 8  # the product is 8 by 8, with a thread for each number
TILE = SIDE * SIDE  # a tile is DEPTH columns of A, and then DEPTH rows of B
DEPTH = SIDE // 2
STAGES = 3
MOMENTS = ("before", "between", "after")  # the epilogue's store and its load


@cuda.jit(device=True)
def wait(ring: Array, source: Array, begun: int, landed: int, left: int) -> int:
    """Make this thread's copies, but for the last `left`. It returns how many have landed."""
    first = 4 * cuda.threadIdx.x  # a copy is of 4 numbers
    for tile in range(landed, begun - left):
        for at in range(first, min(first + 4, TILE)):
            ring[tile % STAGES, at] = source[min(tile, len(source) - 1), at]  # LAND
    return begun - left


@cuda.jit(device=True)
def time_passes(ring: Array, source: Array, begun: int, landed: int) -> None:
    """The hardware's part. These barriers only make the moment exact."""
    if landed < begun:
        cuda.syncthreads()
        wait(ring, source, begun, landed, 0)
        cuda.syncthreads()


@cuda.jit(device=True)
def multiply(tile: Array) -> Any:
    row, column = cuda.threadIdx.x % SIDE, cuda.threadIdx.x // SIDE
    total = float32(0)
    for k in range(DEPTH):
        total += tile[k * SIDE + row] * tile[(DEPTH + k) * SIDE + column]
    return total


@cuda.jit(device=True)
def main_loop(ring: Array, source: Array) -> Any:
    begun = STAGES - 1
    landed = wait(ring, source, begun, 0, STAGES - 2)
    cuda.syncthreads()
    total = float32(0)
    for tile in range(len(source)):
        begun += 1
        total += multiply(ring[tile % STAGES])
        landed = wait(ring, source, begun, landed, STAGES - 2)
        cuda.syncthreads()
    return total, begun, landed  # FAULT return: the last copy is still in flight


@cuda.jit
def product(source: Array, lands: int, out: Array) -> None:
    ring = cuda.shared.array((STAGES, TILE), float32)
    total, begun, landed = main_loop(ring, source)
    row, column = cuda.threadIdx.x % SIDE, cuda.threadIdx.x // SIDE
    if lands == 0:
        time_passes(ring, source, begun, landed)
    ring[0, row * SIDE + column] = total  # FAULT store: that copy may land on this
    if lands == 1:
        time_passes(ring, source, begun, landed)
    cuda.syncthreads()
    out[cuda.threadIdx.x] = ring[0, cuda.threadIdx.x]  # LOAD
    if lands == 2:
        time_passes(ring, source, begun, landed)


def main(tiles: int = 5, lands: str = "between") -> dict[str, Any]:
    if not 1 <= tiles <= 1024:
        raise ValueError("tiles is from 1 to 1,024")
    if lands not in MOMENTS:
        raise ValueError("lands is before, between or after")
    numbers = 2 + np.arange(tiles * TILE, dtype=np.int32) % 7  # so that every sum is exact
    source = numbers.astype(np.float32).reshape(tiles, TILE)
    a, b = (half.reshape(-1, SIDE) for half in np.hsplit(source, 2))
    out = cuda.device_array(TILE, np.float32)
    product[1, TILE](cuda.to_device(source), MOMENTS.index(lands), out)
    got, expected = out.copy_to_host(), (a.T @ b).ravel()
    return {"got": got, "expected": expected, "wrong": np.sum(got != expected)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tiles", type=int, default=5)
    parser.add_argument("--lands", choices=MOMENTS, default="between")
    result = main(**vars(parser.parse_args()))
    print(f"wrong numbers: {result['wrong']} of {TILE}")
