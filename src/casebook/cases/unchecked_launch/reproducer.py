"""Encode a table a row group at a time, after cuDF's ORC writer.

numba raises an exception when a launch is refused. This program discards it on purpose, as a
model of CUDA C++, where nothing is raised.

python unchecked_launch.py --groups 65536 --columns 1
"""

import argparse
from contextlib import suppress
from typing import Any

import numpy as np
from numba import cuda

Array = Any
ROWS = 2  # in a row group; cuDF's have 10,000
SHOWN = 6  # rows


@cuda.jit
def encode(table: Array, groups: int, encoded: Array) -> None:
    """Keeps a group's first value, and then each value's step from the one before."""
    column, group = cuda.blockIdx.x, cuda.blockIdx.y
    at = (column * groups + group) * ROWS + cuda.threadIdx.x
    encoded[at] = table[at] - (table[at - 1] if cuda.threadIdx.x else 0)


def write_file(table: Array, buffer: Array) -> Array:
    columns, groups = len(table), table.shape[1] // ROWS
    on_device = cuda.to_device(table.ravel())
    with suppress(Exception):  # FAULT check: a refusal is discarded
        encode[(columns, groups), ROWS](on_device, groups, buffer)  # FAULT grid: y ends at 65,535
    cuda.synchronize()
    return buffer[: table.size].copy_to_host()


def read_file(file: Array) -> Array:
    return file.reshape(-1, ROWS).cumsum(axis=1, dtype=np.int32).ravel()


def counting(start: int, columns: int, groups: int) -> Array:
    return np.arange(start, start + columns * groups * ROWS, dtype=np.int32).reshape(columns, -1)


def main(groups: int = 65536, columns: int = 1) -> dict[str, Any]:
    if min(groups, columns) < 1 or groups * columns > 1_000_000:
        raise ValueError("groups and columns are at least 1, and their product at most a million")
    earlier, table = counting(901, 1, 2), counting(1, columns, groups)
    # One buffer serves both files, as memory from a pool would.
    buffer = cuda.to_device(np.zeros(max(earlier.size, table.size), np.int32))
    write_file(earlier, buffer)
    got, expected = read_file(write_file(table, buffer)), table.ravel()
    wrong = np.count_nonzero(got != expected)
    return {"got": got[:SHOWN], "expected": expected[:SHOWN], "wrong": wrong, "values": len(got)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--groups", type=int, default=65536, help="row groups in the table")
    parser.add_argument("--columns", type=int, default=1)
    result = main(**vars(parser.parse_args()))
    print("the table begins:", *result["expected"])
    print("the file begins: ", *result["got"])
    print(f"values that read back wrong: {result['wrong']} of {result['values']}")
