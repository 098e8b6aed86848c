"""Smooth a map of heights with a 3 by 3 mean, after xarray-spatial's focal.mean.

python swapped_grid_axes.py --rows 30 --columns 60
"""

import argparse
import math
from typing import Any

import numpy as np
from numba import cuda

Array = Any
STARTS = ("zeros", "nan", "unwritten")


@cuda.jit(device=True)
def mean_around(heights: Array, row: int, column: int) -> float:
    """Of a cell and its neighbours, but for any that are NaN, which stands for "no data"."""
    total, count = 0.0, 0
    for r in range(max(row - 1, 0), min(row + 2, heights.shape[0])):
        for c in range(max(column - 1, 0), min(column + 2, heights.shape[1])):
            if not math.isnan(heights[r, c]):
                total += heights[r, c]
                count += 1
    return total / count


@cuda.jit
def focal_mean(heights: Array, out: Array) -> None:
    column, row = cuda.grid(2)  # FAULT kernel: x is the column
    if row < heights.shape[0] and column < heights.shape[1]:
        own = heights[row, column]
        out[row, column] = own if math.isnan(own) else mean_around(heights, row, column)


def smooth(heights: Array, out: Array, side: int) -> None:
    """Launches a thread for every cell, in blocks of `side` by `side`."""
    grid = tuple(math.ceil(length / side) for length in heights.shape)
    focal_mean[grid, (side, side)](heights, out)  # FAULT launch: x is sized for the rows


def exact_means(heights: Array) -> Array:
    padded = np.pad(heights, 1, constant_values=np.nan)
    return np.nanmean(np.lib.stride_tricks.sliding_window_view(padded, (3, 3)), axis=(2, 3))


def main(rows: int = 30, columns: int = 60, side: int = 22, start: str = "zeros") -> dict[str, Any]:
    """`start` is what the output holds before the kernel runs."""
    if not (min(rows, columns) >= 1 and max(rows, columns) <= 4096 and 1 <= side <= 22):
        raise ValueError("rows and columns are 1 to 4,096, and side is 1 to 22")
    if start not in STARTS:
        raise ValueError(f"start is one of: {', '.join(STARTS)}")
    down, across = np.indices((rows, columns), np.float32)
    heights = np.round(150 + 100 * np.sin(down / 7) * np.cos(across / 9))  # hills, in metres
    out = cuda.device_array((rows, columns), np.float32)
    if start != "unwritten":
        out.copy_to_device(np.full_like(heights, 0 if start == "zeros" else np.nan))
    smooth(cuda.to_device(heights), out, side)
    got = out.copy_to_host()
    return {"got": got, "expected": exact_means(heights)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=30)
    parser.add_argument("--columns", type=int, default=60)
    parser.add_argument("--side", type=int, default=22)
    parser.add_argument("--start", choices=STARTS, default="zeros")
    result = main(**vars(parser.parse_args()))
    got, expected = result["got"], result["expected"]
    print(f"the first cell: {got[0, 0]:.1f}, expected {expected[0, 0]:.1f}")
    print(f"the last cell: {got[-1, -1]:.1f}, expected {expected[-1, -1]:.1f}")
    print(f"wrong cells: {np.sum(~np.isclose(got, expected))} of {got.size}")
