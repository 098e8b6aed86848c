"""Turn a CSR matrix into a dense one, a thread for each stored entry, after CuPy's csr2dense.

python colliding_adds.py --variant shipped --matrix report
"""

import argparse
from typing import Any

import numpy as np
from numba import cuda

THREADS = 128


@cuda.jit(device=True)
def row_of(entry: int, indptr: Any) -> int:
    row = 0
    for boundary in range(1, len(indptr) - 1):
        row += indptr[boundary] <= entry
    return row


@cuda.jit
def add_entries(data: Any, indices: Any, indptr: Any, dense: Any, fixed: bool) -> None:
    entry = cuda.grid(1)
    if entry < len(data):
        row, column, value = row_of(entry, indptr), indices[entry], data[entry]
        if fixed:
            cuda.atomic.add(dense, (row, column), value)
        else:
            dense[row, column] += value  # FAULT numbers: a read, an add, then a write


@cuda.jit
def add_booleans(data: Any, indices: Any, indptr: Any, dense: Any, fixed: bool) -> None:
    entry = cuda.grid(1)
    if entry < len(data):
        row, column, value = row_of(entry, indptr), indices[entry], data[entry]
        if fixed:
            if value:
                dense[row, column] = True  # SAME VALUE: threads still collide here
        else:
            dense[row, column] |= value  # FAULT booleans


def example(matrix: str) -> tuple[Any, Any, Any]:
    """The data, the column indices and the row boundaries."""
    entries = np.arange(96)
    return {
        "report": ([True, True, True, False, True], [1, 0, 0, 1, 1], [0, 2, 5]),
        "canonical": (entries + 1.0, entries % 48, [0, 48, 96]),
        "neighbours": (entries % 4 + 1.0, entries // 4 % 12, [0, 48, 96]),
        "far apart": (entries // 32 + 1.0, entries % 32, [0, 96]),
    }[matrix]


def main(variant: str = "shipped", matrix: Any = "report", repeats: int = 1) -> dict[str, Any]:
    """`matrix` is the name of an example, or (data, indices, indptr)."""
    data, indices, indptr = map(np.array, example(matrix) if isinstance(matrix, str) else matrix)
    rows = np.repeat(np.arange(len(indptr) - 1), np.diff(indptr))
    expected = np.zeros((len(indptr) - 1, indices.max() + 1), data.dtype)
    np.add.at(expected, (rows, indices), data)

    kernel = add_booleans if data.dtype == bool else add_entries
    arrays = [cuda.to_device(array) for array in (data, indices, indptr)]
    fixed, wrong = {"shipped": False, "fixed": True}[variant], 0
    answers = set()
    for _ in range(repeats):
        dense = cuda.to_device(np.zeros_like(expected))
        kernel[-(-len(data) // THREADS), THREADS](*arrays, dense, fixed)
        got = dense.copy_to_host()
        wrong += not np.allclose(got, expected)
        answers.add(got.tobytes())
    counts = {"wrong": wrong, "tried": repeats, "answers": len(answers)}
    return {"got": got, "expected": expected, **counts}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--variant", choices=("shipped", "fixed"), default="shipped")
    names = ("report", "canonical", "neighbours", "far apart")
    parser.add_argument("--matrix", choices=names, default="report")
    parser.add_argument("--repeats", type=int, default=1)
    result = main(**vars(parser.parse_args()))
    print(result["got"], f"wrong runs: {result['wrong']} of {result['tried']}", sep="\n")
