"""Reverse each block's stretch of an array, through shared memory."""

from typing import Any

import numpy as np
from numba import cuda, int64

Array = Any
THREADS = 64  # in each block


@cuda.jit
def reverse(values: Array, out: Array) -> None:
    tile = cuda.shared.array(THREADS, int64)
    thread = cuda.threadIdx.x
    i = cuda.blockIdx.x * cuda.blockDim.x + thread
    tile[thread] = values[i]
    cuda.syncthreads()
    out[i] = tile[THREADS - 1 - thread]


def main() -> dict[str, Any]:
    values = np.arange(3 * THREADS, dtype=np.int64)
    out = cuda.device_array(len(values), np.int64)
    reverse[3, THREADS](cuda.to_device(values), out)
    expected = values.reshape(3, THREADS)[:, ::-1].ravel()
    return {"got": out.copy_to_host(), "expected": expected}


if __name__ == "__main__":
    result = main()
    for block, items in enumerate(result["got"].reshape(3, THREADS)):
        print(f"block {block} wrote", *items[:3], "...", *items[-3:])
    print("wrong items:", np.count_nonzero(result["got"] != result["expected"]))
