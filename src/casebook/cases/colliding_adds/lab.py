from collections.abc import Iterator
from typing import Any

import numpy as np

from casebook.cases.colliding_adds.lab_cpp import CPP
from casebook.lab import demands, inputs
from casebook.lab.description import (
    Description,
    Expose,
    Fix,
    Predict,
    Reproduce,
    Trial,
    random_values,
)
from casebook.lab.outgrowing import past_the_launch

_STARTER = """\
import numpy as np
from numba import cuda


@cuda.jit
def scatter_add(cells, values, out):
    i = cuda.grid(1)
    if i < len(cells):
        out[cells[i]] += values[i]


def main(cells, values, size):
    out = np.zeros(size)
    scatter_add[-(-len(cells) // 32), 32](cells, values, out)
    return {"out": out}


if __name__ == "__main__":
    print(main(np.array([0, 1, 1, 2], np.int64), np.ones(4), 3)["out"])
"""

_SOLUTION = """\
@@
     if i < len(cells):
-        out[cells[i]] += values[i]
+        cuda.atomic.add(out, cells[i], values[i])
"""

_NEAR_MISS = """\
@@
     i = cuda.grid(1)
-    if i < len(cells):
-        out[cells[i]] += values[i]
+    for turn in range(32):
+        if i < len(cells) and cuda.threadIdx.x == turn:
+            out[cells[i]] += values[i]
+        cuda.syncthreads()
"""

_FIVE_ONES = ([1.0] * 5, [0] * 5, [0, 5])


def _trials(random: np.random.Generator) -> Iterator[Trial]:
    entry = np.arange(1100, dtype=np.int64)
    for label, cells, size in (
        ("no two values in one cell", entry[:8], 8),
        ("neighbouring values in one cell", entry[:20] // 4, 8),
        ("70 values in one cell", entry[:70] * 0, 1),
        ("values 32 places apart in one cell", entry[:64] % 32, 32),
        ("cells chosen at random", random.integers(8, size=100, dtype=np.int64), 8),
        ("1,100 values", entry % 32, 32),
    ):
        values = random_values(random, len(cells))
        expected = np.zeros(size)
        np.add.at(expected, cells, values)
        yield Trial(label, {"cells": cells, "values": values, "size": size}, expected)


def _sized_trials(random: np.random.Generator, count: int) -> Iterator[Trial]:
    cells, values = np.arange(count, dtype=np.int64) // 2, random_values(random, count)
    expected = np.bincount(cells, values)
    arguments = {"cells": cells, "values": values, "size": len(expected)}
    yield Trial(f"{count:,} values, two in each cell", arguments, expected)


def _is_matrix(matrix: Any) -> bool:
    def is_place(item: Any) -> bool:
        return type(item) is int and 0 <= item <= inputs.MOST_ITEMS

    match matrix:
        case [data, indices, indptr]:
            return (
                inputs.is_list(data, lambda item: type(item) is bool or inputs.is_finite(item))
                and inputs.is_list(indices, is_place)
                and inputs.is_list(indptr, is_place)
                and (indptr[0], indptr[-1], len(indices)) == (0, len(data), len(data))
                and indptr == sorted(indptr)
            )
    return False


_MATRIX = inputs.Form(
    (
        "three lists, (data, indices, indptr): the values of up to 1,000 entries, a column for "
        "each, and row boundaries that rise from 0 to the number of entries"
    ),
    _is_matrix,
)

LAB = Description(
    Reproduce(
        text=(
            "It turns a sparse matrix, which is a list of entries, into a dense one. Try its other "
            "matrices. The checker runs one thread at a time here, so the answer is right even "
            "when it finds a *race*: two threads that use one cell with nothing to put them in "
            "order."
        ),
        parameters={"matrix": "report"},
        notes={"matrix": 'or "canonical", "neighbours" or "far apart"'},
        order={"interleave": "none"},
    ),
    Predict(
        question=(
            "Five entries of 1.0 belong in the same cell, which starts at 0. Their five threads "
            "run in step, each doing the same instruction at the same time. What does the shipped "
            "kernel leave in the cell?"
        ),
        hint=(
            "`+=` is a read, an add and a write. All five threads read before any of them writes."
        ),
        answer=1,
        explanation="Each thread reads 0, adds 1 and writes 1, so four of the adds are lost.",
        measure=lambda bench: (
            bench.check(matrix=_FIVE_ONES, interleave="lanes").outputs["got"].item()
        ),
    ),
    Fix(
        task=(
            "This program adds `values[i]` to the cell of `out` that `cells[i]` names. When two "
            "values share a cell, it is right only if their threads happen to take turns. Make it "
            "right in any order of the threads."
        ),
        starter=_STARTER,
        hint=(
            "No other thread may come between the read and the write. Which kind of operation does "
            "both as one step?"
        ),
        solution=_SOLUTION,
        near_miss=_NEAR_MISS,
        why_it_misses=(
            "Taking turns between barriers puts the threads of one block in order, but different "
            "blocks still race:"
        ),
        data="values",
        trials=_trials,
        further=past_the_launch(_sized_trials),
        demands=(demands.launches(2), demands.share(64)),
        cpp=CPP,
    ),
    Expose(
        task=(
            "Write a matrix of your own on which the reproducer races, as `(data, indices, "
            "indptr)`. `data` holds the entries' values, and `indices` their columns. Row `r` has "
            "the entries from `indptr[r]` up to `indptr[r + 1]`. For example, `([1.0, 2.0], [0, "
            "0], [0, 1, 2])` has two rows with one entry each."
        ),
        hint=("Two entries share a cell only if they have the same column and the same row."),
        explanation="This matrix has one row, with two entries in column 0.",
        answer={"matrix": ([1.0, 2.0], [0, 0], [0, 2])},
        allowed={"matrix": _MATRIX},
        sought="a race that can lose an add",
        shows=lambda run: run.errors,
    ),
)
