from collections.abc import Iterator

import numpy as np

from casebook.cases.mismatched_row_counts.lab_cpp import CPP
from casebook.cases.mismatched_row_counts.reads import rows_read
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
def sum_rows(table, out):
    rows, width = table.shape
    rows_per_block = 4 if width <= 16 else 2 if width <= 64 else 1
    first, lane = rows_per_block * cuda.blockIdx.x, cuda.threadIdx.x
    for row in range(first, first + rows_per_block):
        total = 0.0
        for column in range(lane, width, 32):
            total += table[row, column]
        for distance in (16, 8, 4, 2, 1):
            total += cuda.shfl_xor_sync(0xFFFFFFFF, total, distance)
        if lane == 0 and row < rows:
            out[row] = total


def main(table):
    rows, width = table.shape
    rows_per_block = 4 if width <= 8 else 2 if width <= 128 else 1
    out = np.zeros(rows)
    sum_rows[(rows + rows_per_block - 1) // rows_per_block, 32](table, out)
    return {"out": out}


if __name__ == "__main__":
    print(main(np.ones((8, 12)))["out"])
"""

_SOLUTION = """\
@@
-def sum_rows(table, out):
+def sum_rows(table, rows_per_block, out):
     rows, width = table.shape
-    rows_per_block = 4 if width <= 16 else 2 if width <= 64 else 1
     first, lane = rows_per_block * cuda.blockIdx.x, cuda.threadIdx.x
-    for row in range(first, first + rows_per_block):
+    for row in range(first, min(first + rows_per_block, rows)):
@@
-    sum_rows[(rows + rows_per_block - 1) // rows_per_block, 32](table, out)
+    sum_rows[(rows + rows_per_block - 1) // rows_per_block, 32](table, rows_per_block, out)
"""

_NEAR_MISS = """\
@@
-    rows_per_block = 4 if width <= 16 else 2 if width <= 64 else 1
+    rows_per_block = 4 if width <= 8 else 2 if width <= 128 else 1
"""


def _trial(random: np.random.Generator, rows: int, width: int) -> Trial:
    table = random_values(random, rows, width)
    return Trial(f"a table of {rows:,} by {width}", {"table": table}, table.sum(axis=1))


def _trials(random: np.random.Generator) -> Iterator[Trial]:
    # Too many blocks, too few, a last block that is not full, and then each formula's edges.
    shapes = [(8, 12), (8, 100), (5, 3), (1, 1), (7, 8), (7, 9), (7, 16), (7, 17), (3, 64), (3, 65)]
    for rows, width in (*shapes, (3, 128), (3, 129), (2, 500), (301, 2)):
        yield _trial(random, rows, width)


def _sized_trials(random: np.random.Generator, threads: int) -> Iterator[Trial]:
    # A warp takes four short rows.
    yield _trial(random, threads // 8 + 1, 2)


LAB = Description(
    Reproduce(
        text=(
            "It multiplies some `tokens`, which are vectors, by one of 256 matrices, called "
            "*experts*. Each expert has 64 rows. The host and the kernel each work out how many "
            "rows a block takes. Change the number of tokens, or the expert, and see whether the "
            "results or the findings change."
        ),
        parameters={"tokens": 2, "expert": 0},
    ),
    Predict(
        question=(
            "The host launches enough blocks for each to take `1 if tokens < 4 else 2` rows, but "
            "in the shipped kernel a block takes `1 if tokens == 1 else 2`. An expert has 10 rows, "
            "numbered from 0, and is given 3 tokens. What is the highest row that the kernel reads?"
        ),
        hint=(
            "Use the host's formula to count the blocks. Then use the kernel's to find the rows of "
            "the last block."
        ),
        answer=19,
        explanation=(
            "The host expects a block to take one row, so it launches 10 blocks. Each takes two, "
            "so block 9 reads rows 18 and 19."
        ),
        measure=lambda bench: max(
            row
            for rows in rows_read(bench.check(tokens=3, rows=10, expert=0, experts=2))
            for row in rows
        ),
    ),
    Fix(
        task=(
            "This program adds up each row of a table. A block is one warp, and it takes several "
            "rows if they are short. For some widths the sums are right, but the kernel reads past "
            "the table. For others, some sums are missing. Make it right for any number of rows, "
            "and any width up to 500."
        ),
        starter=_STARTER,
        hint=(
            "Work out `rows_per_block` in one place, and hand it to the other. Then ask what the "
            "last block reads when the rows do not divide evenly among the blocks."
        ),
        solution=_SOLUTION,
        near_miss=_NEAR_MISS,
        why_it_misses=(
            "The two formulas now agree. But the last block may have fewer rows than the others, "
            "and only its store is guarded:"
        ),
        data="table",
        trials=_trials,
        further=past_the_launch(_sized_trials),
        cpp=CPP,
    ),
    Expose(
        task=(
            "Go back to the reproducer, which now has 3 experts of 4 rows, numbered from 0. Most "
            "of its stray reads stay inside the allocation, where a GPU does not notice them. Find "
            "a number of tokens, and an expert, with which a read leaves the allocation."
        ),
        hint="For which numbers of tokens do the formulas differ? And what lies after each expert?",
        explanation=(
            "With 2 or 3 tokens, the kernel reads as many rows again as the expert has. After "
            "experts 0 and 1, those rows are the next expert's. After expert 2, there is none."
        ),
        answer={"tokens": 3, "expert": 2},
        allowed={"tokens": range(1, 9), "expert": range(3)},
        sought="a read past the end of the allocation",
        given={"experts": 3, "rows": 4},
        # The overrun is one expert long, so only the last expert's leaves the allocation.
        shows=lambda run: run.found("out-of-bounds") and run.parameters["expert"] == 2,
    ),
)
