"""Sum each block's 128 values in shared memory, after the kernel behind Numba's cuda.reduce.

python assumed_lockstep.py --blocks 1
"""

import argparse
from typing import Any

import numpy as np
from numba import cuda, int32

Array = Any
WARP = 32
THREADS = 128


@cuda.jit
def block_sums(values: Array, out: Array) -> None:
    slots = cuda.shared.array(THREADS, int32)
    block, me = cuda.blockIdx.x, cuda.threadIdx.x
    lane = me % WARP

    # Each warp folds its 32 slots into the first of them.
    slots[me] = values[block, me]
    for gap in (16, 8, 4, 2, 1):
        if lane < gap:
            slots[me] += slots[me + gap]  # FAULT fold: has that slot's lane written it yet?
    cuda.syncthreads()

    # The warps' sums are in slots 0, 32, 64 and 96. Threads 0 and 1 fold those.
    mine = me * WARP
    for gap in (64, 32):
        if mine < gap:
            slots[mine] += slots[mine + gap]  # FAULT last: has thread 1 added to slot 32 yet?
    if me == 0:
        out[block] = slots[0]


def main(blocks: int = 1, repeats: int = 1) -> dict[str, Any]:
    if blocks < 1 or repeats < 1:
        raise ValueError("blocks and repeats are at least 1")
    values = np.arange(blocks * THREADS, dtype=np.int32).reshape(blocks, -1) % 3 + 1
    expected = values.sum(axis=1, dtype=np.int32)
    values, out = cuda.to_device(values), cuda.device_array_like(expected)
    wrong = 0
    for _ in range(repeats):
        block_sums[blocks, THREADS](values, out)
        got = out.copy_to_host()
        wrong += int((got != expected).sum())
    return {"got": got[:1], "expected": expected[:1], "wrong": wrong, "tried": repeats * blocks}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--blocks", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=1)
    result = main(**vars(parser.parse_args()))
    print(f"block 0: got {result['got'][0]}, expected {result['expected'][0]}")
    print(f"wrong sums: {result['wrong']} of {result['tried']}")
