"""Three kernels to time: `python kernels.py NAME [SCALE]`. It prints the launch's seconds."""

import sys
import time
from typing import Any

import numpy as np
from numba import cuda, float32

TILE = 16
BLOCK = 256


@cuda.jit
def add(a: Any, b: Any, out: Any) -> None:
    i = cuda.grid(1)
    if i < out.size:
        out[i] = a[i] + b[i]


@cuda.jit
def multiply(a: Any, b: Any, out: Any) -> None:
    left = cuda.shared.array((TILE, TILE), float32)
    right = cuda.shared.array((TILE, TILE), float32)
    x, y = cuda.grid(2)
    tx, ty = cuda.threadIdx.x, cuda.threadIdx.y
    total = float32(0)
    for base in range(0, a.shape[1], TILE):
        left[ty, tx] = a[y, base + tx]
        right[ty, tx] = b[base + ty, x]
        cuda.syncthreads()
        for k in range(TILE):
            total += left[ty, k] * right[k, tx]
        cuda.syncthreads()
    out[y, x] = total


@cuda.jit
def add_up(values: Any, out: Any) -> None:
    slots = cuda.shared.array(BLOCK, float32)
    t = cuda.threadIdx.x
    slots[t] = values[cuda.grid(1)]
    cuda.syncthreads()
    half = BLOCK // 2
    while half > 0:
        if t < half:
            slots[t] += slots[t + half]
        cuda.syncthreads()
        half //= 2
    if t == 0:
        out[cuda.blockIdx.x] = slots[0]


def job(name: str, scale: int) -> tuple[Any, list[np.ndarray], np.ndarray]:
    """The configured kernel, its inputs and the right answer."""
    random = np.random.default_rng(0).random
    if name == "elementwise":
        a, b = random((2, 65_536 * scale), np.float32)
        return add[a.size // BLOCK, BLOCK], [a, b], a + b
    if name == "product":
        a, b = random((64 * scale, 64), np.float32), random((64, 64), np.float32)
        return multiply[(4, 4 * scale), (TILE, TILE)], [a, b], a @ b
    values = random(16_384 * scale, np.float32)
    return add_up[values.size // BLOCK, BLOCK], [values], values.reshape(-1, BLOCK).sum(axis=1)


if __name__ == "__main__":
    kernel, inputs, expected = job(sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else 1)
    arrays = [*map(cuda.to_device, inputs), cuda.device_array(expected.shape, np.float32)]
    start = time.perf_counter()
    kernel(*arrays)
    cuda.synchronize()
    seconds = time.perf_counter() - start
    assert np.allclose(arrays[-1].copy_to_host(), expected, rtol=1e-4)
    print(seconds)
