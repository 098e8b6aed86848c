"""Turn a CSR matrix into a dense one, a thread for each stored entry, after CuPy's csr2dense.

python colliding_adds.py --matrix report
"""

import argparse
from typing import Any

import numpy as np
from numba import cuda

Array = Any
THREADS = 128


@cuda.jit(device=True)
def row_of(entry: int, indptr: Array) -> int:
    row = 0
    for boundary in range(1, len(indptr) - 1):
        row += indptr[boundary] <= entry
    return row


@cuda.jit
def add_entries(data: Array, indices: Array, indptr: Array, dense: Array) -> None:
    entry = cuda.grid(1)
    if entry < len(data):
        row, column = row_of(entry, indptr), indices[entry]
        dense[row, column] += data[entry]  # FAULT: another thread may have this cell too


def to_dense(data: Array, indices: Array, indptr: Array, dense: Array) -> None:
    blocks = (len(data) + THREADS - 1) // THREADS
    add_entries[blocks, THREADS](data, indices, indptr, dense)


# The data, the column indices and the row boundaries of each.
ENTRIES = np.arange(96, dtype=np.int32)
MATRICES = {
    "report": ([True, True, True, False, True], [1, 0, 0, 1, 1], [0, 2, 5]),
    "two trues": ([True, True], [0, 0], [0, 2]),
    "canonical": (ENTRIES + 1.0, ENTRIES % 48, [0, 48, 96]),
    "neighbours": (ENTRIES % 4 + 1.0, ENTRIES // 4 % 12, [0, 48, 96]),
    "far apart": (ENTRIES // 32 + 1.0, ENTRIES % 32, [0, 96]),
}


def main(matrix: Any = "report", repeats: int = 1) -> dict[str, Any]:
    """`matrix` is one of MATRICES, by name, or (data, indices, indptr)."""
    if isinstance(matrix, str) and matrix not in MATRICES:
        raise ValueError(f"the named matrices are: {', '.join(MATRICES)}")
    if repeats < 1:
        raise ValueError("repeats is at least 1")
    data, indices, indptr = MATRICES[matrix] if isinstance(matrix, str) else matrix
    data, indices, indptr = np.array(data), np.array(indices, np.int32), np.array(indptr, np.int32)
    rows = np.repeat(np.arange(len(indptr) - 1, dtype=np.int32), np.diff(indptr))
    expected = np.zeros((len(indptr) - 1, indices.max() + 1), data.dtype)
    np.add.at(expected, (rows, indices), data)

    data, indices, indptr = map(cuda.to_device, (data, indices, indptr))
    wrong, answers = 0, set()
    for _ in range(repeats):
        dense = cuda.to_device(np.zeros_like(expected))
        to_dense(data, indices, indptr, dense)
        got = dense.copy_to_host()
        wrong += not np.allclose(got, expected)
        answers.add(got.tobytes())
    counts = {"wrong": wrong, "tried": repeats, "answers": len(answers)}
    return {"got": got, "expected": expected, **counts}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--matrix", choices=MATRICES, default="report")
    parser.add_argument("--repeats", type=int, default=1)
    result = main(**vars(parser.parse_args()))
    print("got", result["got"], "expected", result["expected"], sep="\n")
    print(f"wrong runs: {result['wrong']} of {result['tried']}")
