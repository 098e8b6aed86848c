"""The squared L2 norm of each row, a block for each, after Faiss's l2NormRowMajor.

python partial_warp_shuffle.py --dimensions 33 --float4
"""

import argparse
from typing import Any

import numpy as np
from numba import cuda, float32

Array = Any
WARP = 32
ALL_LANES = 0xFFFFFFFF


@cuda.jit(device=True)
def warp_sum(value: float) -> float:
    for distance in (16, 8, 4, 2, 1):
        value += cuda.shfl_xor_sync(ALL_LANES, value, distance)  # SHUFFLE: add the partner's value
    return value


@cuda.jit
def squared_norm(vectors: Array, out: Array) -> None:
    partial = cuda.shared.array(WARP, float32)
    row, thread = cuda.blockIdx.x, cuda.threadIdx.x
    warp, lane = divmod(thread, WARP)
    total = float32(0)
    for load in range(thread, vectors.shape[1], cuda.blockDim.x):
        for item in range(vectors.shape[2]):
            total += vectors[row, load, item] * vectors[row, load, item]
    total = warp_sum(total)
    if lane == 0:
        partial[warp] = total
    cuda.syncthreads()
    if warp == 0:
        total = warp_sum(partial[lane] if lane * WARP < cuda.blockDim.x else float32(0))
        if lane == 0:
            out[row] = total


def norms(vectors: np.ndarray, float4: bool) -> np.ndarray:
    rows, dimensions = vectors.shape
    width = 4 if float4 and dimensions % 4 == 0 else 1  # floats in a load
    loads = dimensions // width
    threads = min(loads, 1024)  # FAULT: this need not be a whole number of warps
    out = cuda.device_array(rows, np.float32)
    squared_norm[rows, threads](cuda.to_device(vectors.reshape(rows, loads, width)), out)
    return out.copy_to_host()


def main(dimensions: Any = 33, rows: int = 1, float4: bool = False) -> dict[str, Any]:
    """`dimensions` is a number, or several to try in turn.

    With `float4`, a thread takes four floats where they divide the row, as in Faiss when the rows
    are aligned. Without it, a thread takes one, as in Faiss when they are not.
    """
    sizes, got, expected, wrong = np.atleast_1d(dimensions), [], [], []
    if rows < 1 or sizes.min() < 1:
        raise ValueError("dimensions and rows are at least 1")
    for size in sizes:
        vectors = np.random.default_rng(0).integers(1, 4, (rows, size), np.int64).astype(np.float32)
        found, right = norms(vectors, float4), np.square(vectors).sum(axis=1)
        got.append(found[0])
        expected.append(right[0])
        wrong.append(np.count_nonzero(found != right))
    return {"got": got, "expected": expected, "wrong": wrong, "tried": rows * len(sizes)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dimensions", type=int, nargs="+", default=33)
    parser.add_argument("--rows", type=int, default=1)
    parser.add_argument("--float4", action="store_true", help="load four floats at a time")
    result = main(**vars(parser.parse_args()))
    print(f"wrong norms: {sum(result['wrong'])} of {result['tried']}")
