"""Combine the results of several warps, after the end of llama.cpp's flash attention kernel.

python barrier_in_a_branch.py --parallel 4 --tiles 3
"""

import argparse
import math
from typing import Any

import numpy as np
from numba import cuda, float32

Array = Any
WARP = 32
WARPS = 4


@cuda.jit
def combine(maxima: Array, values: Array, out: Array, parallel: int) -> None:
    scales = cuda.shared.array(WARPS, float32)
    tile = cuda.shared.array((WARPS, WARP), float32)
    warp, lane = divmod(cuda.threadIdx.x, WARP)
    leads = warp % parallel == 0
    value = values[warp, lane]
    if lane == 0:
        scales[warp] = maxima[warp]
    cuda.syncthreads()

    top = float32(-math.inf)
    if leads:
        for other in range(warp, warp + parallel):
            top = max(top, scales[other])
        cuda.syncthreads()  # FAULT: only the leading warps come here
        if lane < parallel:
            scales[warp + lane] = math.exp(scales[warp + lane] - top)

    for step in range(out.shape[0]):
        tile[warp, lane] = value + step  # STORE: this thread's next result
        cuda.syncthreads()  # FULL: the tile may be read
        if leads:
            total = float32(0)
            for other in range(warp, warp + parallel):
                total += scales[other] * tile[other, lane]
            out[step, warp // parallel, lane] = total
        cuda.syncthreads()  # FREE: the tile may be overwritten


def main(parallel: int = 4, tiles: int = 3, repeats: int = 1) -> dict[str, Any]:
    """`parallel` warps share each column of the result."""
    if parallel not in (1, 2, 4):
        raise ValueError("parallel is 1, 2 or 4")
    if tiles < 1 or repeats < 1:
        raise ValueError("tiles and repeats are at least 1")
    maxima = np.arange(WARPS, dtype=np.float32)
    values = np.arange(WARPS * WARP, dtype=np.float32).reshape(WARPS, WARP) % 7 + 1
    groups = maxima.reshape(-1, parallel, 1)
    scales = np.exp(groups - groups.max(axis=1, keepdims=True))
    parts = values.reshape(-1, parallel, WARP)
    expected = np.stack([(scales * (parts + step)).sum(axis=1) for step in range(tiles)])

    maxima, values, out = map(cuda.to_device, (maxima, values, np.zeros_like(expected)))
    wrong = 0
    for _ in range(repeats):
        combine[1, WARPS * WARP](maxima, values, out, parallel)
        got = out.copy_to_host()
        wrong += not np.allclose(got, expected, rtol=1e-5, atol=0)
    return {"got": got, "expected": expected, "wrong": wrong, "tried": repeats}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"parallel": 4, "tiles": 3, "repeats": 1}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    result = main(**vars(parser.parse_args()))
    print(f"first item: got {result['got'].flat[0]:.2f}, expected {result['expected'].flat[0]:.2f}")
    print(f"wrong runs: {result['wrong']} of {result['tried']}")
