"""Kernels to time: `python kernels.py NAME [SCALE]`.

It prints the seconds that the launch took, compiling included: on the clock, and then of CPU time.
"""

import runpy
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numba import cuda, float32

TILE = 16
BLOCK = 256
WARPS = BLOCK // 32

# The configured kernel, its inputs, and what it should leave in an array of zeros.
Job = tuple[Callable[..., None], list[np.ndarray], np.ndarray]

random = np.random.default_rng(0).random


@cuda.jit
def add(a: Any, b: Any, out: Any) -> None:
    i = cuda.grid(1)
    if i < out.size:
        out[i] = a[i] + b[i]


def elementwise(scale: int) -> Job:
    a, b = random((2, 65_536 * scale), np.float32)
    return add[a.size // BLOCK, BLOCK], [a, b], a + b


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


def product(scale: int) -> Job:
    a, b = random((64 * scale, 64), np.float32), random((64, 64), np.float32)
    return multiply[(4, 4 * scale), (TILE, TILE)], [a, b], np.einsum("ij,jk", a, b, order="C")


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


def reduction(scale: int) -> Job:
    values = random(16_384 * scale, np.float32)
    return add_up[values.size // BLOCK, BLOCK], [values], values.reshape(-1, BLOCK).sum(axis=1)


@cuda.jit
def count_up(lengths: Any, out: Any) -> None:
    i = cuda.grid(1)
    total = 0
    for turn in range(lengths[i]):
        total += turn if turn % 2 else 1
    out[i] = total


def uneven_loop(scale: int) -> Job:
    lengths = (random(16_384 * scale) * 200).astype(np.int64)
    return (
        count_up[lengths.size // BLOCK, BLOCK],
        [lengths],
        (lengths // 2) ** 2 + (lengths + 1) // 2,
    )


@cuda.jit
def count_bins(bins: Any, out: Any) -> None:
    cuda.atomic.add(out, bins[cuda.grid(1)], 1)


def histogram(scale: int) -> Job:
    bins = (random(65_536 * scale) * 64).astype(np.int32)
    return count_bins[bins.size // BLOCK, BLOCK], [bins], np.bincount(bins).astype(np.int32)


@cuda.jit
def accumulate(values: Any, out: Any) -> None:
    total = 0.0
    for i in range(len(values)):
        total += values[i]
        out[i] = total


def one_thread(scale: int) -> Job:
    values = random(10_000 * scale)
    return accumulate[1, 1], [values], values.cumsum()


@cuda.jit
def add_under_locks(locks: Any, out: Any) -> None:
    for turn in range(len(out) // 64):
        cell = (cuda.grid(1) + 64 * turn) % len(out)
        while cuda.atomic.cas(locks, cell, 0, 1):
            pass
        cuda.threadfence()
        out[cell] += 1
        cuda.threadfence()
        cuda.atomic.exch(locks, cell, 0)


def fenced_cells(scale: int) -> Job:
    count = 1024 * scale
    return add_under_locks[2, 64], [np.zeros(count, np.int32)], np.full(count, 2, np.int32)


@cuda.jit
def add_under_one_lock(lock: Any, out: Any) -> None:
    while cuda.atomic.cas(lock, 0, 0, 1):
        pass
    cuda.threadfence()
    out[0] += 1
    cuda.threadfence()
    cuda.atomic.exch(lock, 0, 0)


def one_lock(scale: int) -> Job:
    expected = np.array([BLOCK * scale], np.int32)
    return add_under_one_lock[scale, BLOCK], [np.zeros(1, np.int32)], expected


@cuda.jit(device=True)
def warp_sum(value: Any) -> Any:
    distance = 16
    while distance > 0:
        value += cuda.shfl_down_sync(0xFFFFFFFF, value, distance)
        distance //= 2
    return value


@cuda.jit
def add_up_by_shuffles(values: Any, out: Any) -> None:
    sums = cuda.shared.array(WARPS, float32)
    t = cuda.threadIdx.x
    total = warp_sum(values[cuda.grid(1)])
    if t % 32 == 0:
        sums[t // 32] = total
    cuda.syncthreads()
    if t < 32:
        total = warp_sum(sums[t] if t < WARPS else float32(0))
        if t == 0:
            out[cuda.blockIdx.x] = total


def shuffle_reduction(scale: int) -> Job:
    values = random(1_048_576 * scale, np.float32)
    kernel = add_up_by_shuffles[values.size // BLOCK, BLOCK]
    return kernel, [values], values.reshape(-1, BLOCK).sum(axis=1)


@cuda.jit
def last_one_adds_up(values: Any, parts: Any, counter: Any, out: Any) -> None:
    i = cuda.grid(1)
    parts[i] = 2 * values[i]
    cuda.threadfence()
    if cuda.atomic.add(counter, 0, 1) == len(values) - 1:
        cuda.threadfence()
        for at in range(0, len(parts), BLOCK):
            out[0] += parts[at]


def fenced_counter(scale: int) -> Job:
    values = random(16_384 * scale)
    inputs = [values, np.zeros_like(values), np.zeros(1, np.int32)]
    kernel = last_one_adds_up[values.size // BLOCK, BLOCK]
    return kernel, inputs, 2 * values[::BLOCK].sum(keepdims=True)


def tiny_launches(scale: int) -> Job:
    def launch_all(step: Any, out: Any) -> None:
        for _ in range(1000 * scale):
            add[1, 32](step, out, out)

    return launch_all, [np.ones(32, np.float32)], np.full(32, 1000 * scale, np.float32)


def _from_file(source: str) -> dict[str, Any]:
    file = Path(FOLDER.name, "generated.py")
    file.write_text(f"from numba import cuda\n{source}", encoding="utf-8")
    return runpy.run_path(str(file))


def many_lines(scale: int) -> Job:
    lines = "    out[i] += 1\n" * 200 * scale
    kernel = _from_file(f"@cuda.jit\ndef k(out):\n    i = cuda.grid(1)\n{lines}")["k"]
    return kernel[1, BLOCK], [], np.full(BLOCK, 200 * scale, np.int32)


def many_kernels(scale: int) -> Job:
    names = [f"k{number}" for number in range(100 * scale)]
    made = _from_file(
        "".join(f"@cuda.jit\ndef {n}(out):\n    out[cuda.grid(1)] += 1\n" for n in names)
    )

    def launch_each(out: Any) -> None:
        for name in names:
            made[name][1, 32](out)

    return launch_each, [], np.full(32, len(names), np.int32)


def untouched(scale: int) -> Job:
    """A tenth of a gigabyte for each unit of scale."""

    def launch(values: Any, out: Any) -> None:
        large = cuda.device_array(25_000_000 * scale, np.float32)
        add[1, BLOCK](values, values, large[:BLOCK])
        add[1, BLOCK](values, large, out)

    values = random(BLOCK, np.float32)
    return launch, [values], 3 * values


if __name__ == "__main__":
    with (FOLDER := tempfile.TemporaryDirectory()):
        kernel, inputs, expected = globals()[sys.argv[1]](int(sys.argv[2]) if sys.argv[2:] else 1)
        arrays = [cuda.to_device(array) for array in (*inputs, np.zeros_like(expected))]
        start, cpu_start = time.perf_counter(), time.process_time()
        kernel(*arrays)
        cuda.synchronize()
        seconds = time.perf_counter() - start, time.process_time() - cpu_start
    assert np.allclose(arrays[-1].copy_to_host(), expected, rtol=1e-4)
    print(*seconds)
