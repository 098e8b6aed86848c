"""Sum gradients into bins, and choose a tree's split by them, after XGBoost's gpu_hist.

python float_atomics.py --rows 1024 --repeats 1000
"""

import argparse
from typing import Any

import numpy as np
from numba import cuda

Array = Any
THREADS = 128
SLOTS = 4  # two features, each with a bin for no and a bin for yes


@cuda.jit
def add_gradients(slots: Array, gradients: Array, histogram: Array) -> None:
    partial = cuda.shared.array(SLOTS, histogram.dtype)
    row, thread = cuda.grid(1), cuda.threadIdx.x
    if thread < SLOTS:
        partial[thread] = 0
    cuda.syncthreads()
    if row < len(gradients):
        gradient = gradients[row]
        for slot in slots[row]:
            cuda.atomic.add(partial, slot, gradient)  # FAULT A: threads add in any order
    cuda.syncthreads()
    if thread < SLOTS:
        cuda.atomic.add(histogram, thread, partial[thread])  # FAULT B: blocks do too


def histograms(slots: Array, gradients: Array, dtype: str, repeats: int) -> Array:
    blocks = -(-len(gradients) // THREADS)
    inputs = cuda.to_device(slots), cuda.to_device(gradients)
    results = np.zeros((repeats, SLOTS), dtype)
    for result in results:
        histogram = cuda.to_device(result)
        add_gradients[blocks, THREADS](*inputs, histogram)
        result[:] = histogram.copy_to_host()
    return results


def tied_rows(rows: int) -> tuple[Array, Array]:
    """The second half is the first with its features swapped, so both are exactly as good."""
    draws = np.random.default_rng(0).uniform(0, 1, (rows // 2, 3))
    features = draws[:, :2] < 0.5
    gradients = draws[:, 2] + features[:, 0] + features[:, 1] - 1.5
    return np.vstack([features, features[:, ::-1]]), np.tile(gradients, 2).astype(np.float32)


def main(
    rows: int = 1024, dtype: str = "float32", repeats: int = 1, gradients: Any = None
) -> dict[str, Any]:
    """`dtype` is the histogram's. `gradients` replace the rows, and all share their bins."""
    if rows < 2 or rows % 2 or repeats < 1 or dtype not in ("float32", "float64"):
        raise ValueError("rows is even and positive, repeats positive, dtype float32 or float64")
    if gradients is None:
        features, gradients = tied_rows(rows)
    else:
        features, gradients = np.zeros((len(gradients), 2), bool), np.array(gradients, np.float32)
    slots = features + np.array([0, 2], np.int32)
    expected = np.bincount(slots.ravel(), np.repeat(gradients, 2), SLOTS)
    sums = histograms(slots, gradients, dtype, repeats)

    scores = sums.astype(np.float64) ** 2 / (np.bincount(slots.ravel(), minlength=SLOTS) + 1)
    gains = scores[:, ::2] + scores[:, 1::2]
    wins = np.bincount(gains.argmax(axis=1), minlength=2)  # a tie goes to feature 0
    answers = len(np.unique(sums, axis=0))
    return {"got": sums[0], "expected": expected, "answers": answers, "wins": wins}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1024)
    parser.add_argument("--dtype", choices=("float32", "float64"), default="float32")
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--gradients", type=float, nargs="+")
    result = main(**vars(parser.parse_args()))
    print("first histogram:", *(f"{total:.9g}" for total in result["got"]))
    print("different histograms:", result["answers"])
    print("splits on feature 0: {}, on feature 1: {}".format(*result["wins"]))
