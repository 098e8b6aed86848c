from collections.abc import Iterator

import numpy as np

from casebook.book.bench import Bench
from casebook.cases.unchecked_launch import MOST, growth
from casebook.cases.unchecked_launch.lab_cpp import CPP
from casebook.lab import demands
from casebook.lab.description import (
    Description,
    Expose,
    Fix,
    Predict,
    Reproduce,
    Trial,
    random_values,
)

_STARTER = """\
import numpy as np
from numba import cuda


@cuda.jit
def shares(table, out):
    column, group, row = cuda.blockIdx.x, cuda.blockIdx.y, cuda.threadIdx.x
    total = table[column, group, 0] + table[column, group, 1]
    out[column, group, row] = table[column, group, row] / total


def main(table):
    columns, groups, rows = table.shape
    out = np.zeros(table.shape)
    shares[(columns, groups), rows](table, out)
    return {"out": out}


if __name__ == "__main__":
    print(main(np.ones((1, 70_000, 2)))["out"][0, 0])
"""

_SOLUTION = """\
@@
-    column, group, row = cuda.blockIdx.x, cuda.blockIdx.y, cuda.threadIdx.x
+    groups = table.shape[1]
+    column, group, row = cuda.blockIdx.x // groups, cuda.blockIdx.x % groups, cuda.threadIdx.x
@@
-    shares[(columns, groups), rows](table, out)
+    shares[columns * groups, rows](table, out)
"""

_NEAR_MISS = """\
@@
-    column, group, row = cuda.blockIdx.x, cuda.blockIdx.y, cuda.threadIdx.x
+    column, group, row = cuda.blockIdx.y, cuda.blockIdx.x, cuda.threadIdx.x
@@
-    shares[(columns, groups), rows](table, out)
+    shares[(groups, columns), rows](table, out)
"""


def _trials(random: np.random.Generator) -> Iterator[Trial]:
    for shape in ((4, 6), (1, MOST + 2), (MOST + 2, 1)):
        table = random_values(random, *shape, 2)
        yield Trial(growth.label(*shape), {"table": table}, growth.shares(table))


_ANY_SIZE = demands.Demand(
    "The grid must suit every such table, and not only those that the grader can run. If it stops "
    "growing, it must still cover the rest, as with a loop that steps by the grid's size.",
    lambda *_: None,
    probe=growth.falls_short,
)


def _read_back_right(bench: Bench) -> int:
    outputs = bench.check(trace=False, groups=70_000).outputs
    return int(outputs["values"] - outputs["wrong"])


LAB = Description(
    Reproduce(
        text=(
            "It encodes a table with one block for each column and each group of rows, and reads "
            "the file back. It discards numba's exception for a launch that CUDA refuses, as a "
            "model of C++ that never asks. Its outputs here are only the file's first six values. "
            "Shorten the table until they are right."
        ),
        parameters={"groups": 100_000, "columns": 1},
    ),
    Predict(
        question=(
            "A table has one column of 70,000 row groups, each of two values. The shipped writer "
            "asks for a grid of 1 by 70,000 blocks, and a grid's y axis ends at 65,535. How many "
            "of the 140,000 values read back right?"
        ),
        hint="Does CUDA cut a grid down to the size that it allows?",
        answer=0,
        explanation=(
            "CUDA refuses the whole launch, so no block runs, not even the first 65,535. The "
            "file holds whatever the buffer held before."
        ),
        measure=_read_back_right,
    ),
    Fix(
        task=(
            "A table is cut into columns, and each column into groups of two rows. This program "
            "divides each value by the total of its group, with one block for each group of each "
            "column. CUDA refuses its launch for a long table. Make it right for a table of any "
            f"length or width, with up to {growth.MOST_GROUPS:,} groups in all."
        ),
        starter=_STARTER,
        hint="A grid may be 65,535 blocks long in y and in z, but 2,147,483,647 in x.",
        solution=_SOLUTION,
        near_miss=_NEAR_MISS,
        why_it_misses=(
            "Swapping the axes mends a long table, and gives the same fault to a wide one:"
        ),
        data="table",
        trials=_trials,
        demands=(demands.launches(4), demands.share(32), _ANY_SIZE),
        cpp=CPP,
    ),
    Expose(
        task=(
            "Go back to the reproducer. Its table now has two columns, so it needs twice as many "
            "blocks. Find the smallest number of row groups at which its launch is refused."
        ),
        hint="Is the limit on the number of blocks, or on each axis of the grid?",
        explanation=(
            "Each axis has a limit of its own. The columns lie along x, so a grid of 2 by 65,535 "
            "runs, and one of 2 by 65,536 does not."
        ),
        answer={"groups": MOST + 1},
        allowed={"groups": range(1, 200_001)},
        sought="a launch that is refused",
        given={"columns": 2},
        extreme="smallest",
    ),
)
