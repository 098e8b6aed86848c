"""A softmax with one block for each row, after llama.cpp's soft_max_f32.

python reused_reduction_buffer.py --columns 128
"""

import argparse
import math
from typing import Any

import numpy as np
from numba import cuda, float32

Array = Any
WARP = 32
ALL_LANES = 0xFFFFFFFF


@cuda.jit(device=True)
def warp_max(value: float) -> float:
    for distance in (16, 8, 4, 2, 1):
        value = max(value, cuda.shfl_xor_sync(ALL_LANES, value, distance))
    return value


@cuda.jit(device=True)
def warp_sum(value: float) -> float:
    for distance in (16, 8, 4, 2, 1):
        value += cuda.shfl_xor_sync(ALL_LANES, value, distance)
    return value


@cuda.jit
def softmax(scores: Array, out: Array) -> None:
    slots = cuda.shared.array(WARP, float32)
    row, column = cuda.blockIdx.x, cuda.threadIdx.x
    warp, lane = divmod(column, WARP)
    score = scores[row, column] if column < scores.shape[1] else float32(-math.inf)

    top = warp_max(score)
    if cuda.blockDim.x > WARP:
        if warp == 0:
            slots[lane] = -math.inf  # CLEAR 1
        cuda.syncthreads()
        if lane == 0:
            slots[warp] = top  # STORE 1
        cuda.syncthreads()
        top = warp_max(slots[lane])  # READ 1

    weight = math.exp(score - top)
    total = warp_sum(weight)
    if cuda.blockDim.x > WARP:
        if warp == 0:  # FAULT: no barrier since READ 1
            slots[lane] = 0  # CLEAR 2
        cuda.syncthreads()
        if lane == 0:
            slots[warp] = total  # STORE 2
        cuda.syncthreads()
        total = warp_sum(slots[lane])  # READ 2

    if column < scores.shape[1]:
        out[row, column] = weight / total


def main(columns: int = 128, rows: int = 1, repeats: int = 1) -> dict[str, Any]:
    if not 1 <= columns <= 1024:
        raise ValueError("this softmax takes from 1 to 1,024 columns")
    if rows < 1 or repeats < 1:
        raise ValueError("rows and repeats are at least 1")
    scores = np.random.default_rng(0).uniform(1, 3, (rows, columns)).astype(np.float32)
    expected = np.exp(scores, dtype=np.float64)
    expected /= expected.sum(axis=1, keepdims=True)
    threads = WARP
    while threads < columns:
        threads *= 2
    device_scores, out = cuda.to_device(scores), cuda.device_array_like(scores)
    wrong = 0
    for _ in range(repeats):
        softmax[rows, threads](device_scores, out)
        got = out.copy_to_host()
        wrong += rows - int((np.abs(got - expected) <= 1e-4 * expected).all(axis=1).sum())
    return {"got": got[0], "expected": expected[0], "wrong": wrong, "tried": repeats * rows}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"columns": 128, "rows": 1, "repeats": 1}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    result = main(**vars(parser.parse_args()))
    print(f"wrong rows: {result['wrong']} of {result['tried']}")
