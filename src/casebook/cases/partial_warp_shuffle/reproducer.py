"""The squared L2 norm of each row, a block for each, after Faiss's l2NormRowMajor.

python partial_warp_shuffle.py --variant shipped --dimensions 33
"""

import argparse
from typing import Any

import numpy as np
from numba import cuda, float32

WARP = 32
ALL_LANES = 0xFFFFFFFF


@cuda.jit(device=True)
def warp_sum(value: Any) -> Any:
    for distance in (16, 8, 4, 2, 1):
        value += cuda.shfl_xor_sync(ALL_LANES, value, distance)  # FAULT: are all 32 there?
    return value


@cuda.jit
def squared_norm(vectors: Any, out: Any) -> None:
    partial = cuda.shared.array(WARP, float32)
    row, thread = cuda.blockIdx.x, cuda.threadIdx.x
    warp, lane = divmod(thread, WARP)
    total = float32(0)
    for column in range(thread, vectors.shape[1], cuda.blockDim.x):
        total += vectors[row, column] * vectors[row, column]
    total = warp_sum(total)
    if lane == 0:
        partial[warp] = total
    cuda.syncthreads()
    if warp == 0:
        total = warp_sum(partial[lane] if lane * WARP < cuda.blockDim.x else float32(0))
        if lane == 0:
            out[row] = total


def norms(vectors: np.ndarray, fixed: bool) -> np.ndarray:
    rows, dimensions = vectors.shape
    threads = min(dimensions, 1024)
    if fixed:
        threads = -(-threads // WARP) * WARP
    out = cuda.device_array(rows, np.float32)
    squared_norm[rows, threads](cuda.to_device(vectors), out)
    return out.copy_to_host()


def main(variant: str = "shipped", dimensions: Any = 33, rows: int = 1) -> dict[str, Any]:
    """`dimensions` is a number, or several to try in turn."""
    fixed = {"shipped": False, "fixed": True}[variant]
    sizes, got, expected, wrong = np.atleast_1d(dimensions), [], [], []
    for size in sizes:
        vectors = np.random.default_rng(0).integers(1, 4, (rows, size)).astype(np.float32)
        found, right = norms(vectors, fixed), np.square(vectors).sum(axis=1)
        got.append(found[0])
        expected.append(right[0])
        wrong.append(np.count_nonzero(found != right))
    return {"got": got, "expected": expected, "wrong": wrong, "tried": rows * len(sizes)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--variant", choices=("shipped", "fixed"), default="shipped")
    parser.add_argument("--dimensions", type=int, nargs="+", default=33)
    parser.add_argument("--rows", type=int, default=1)
    result = main(**vars(parser.parse_args()))
    print(f"wrong norms: {sum(result['wrong'])} of {result['tried']}")
