from collections.abc import Iterator
from math import prod

import numpy as np

from casebook.book.case import wrong_items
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
from casebook.lab.outgrowing import past_the_launch, wide_and_tall

_STARTER = """\
import math

import numpy as np
from numba import cuda

BLOCK = (16, 4)


@cuda.jit
def rises(heights, out):
    column, row = cuda.grid(2)
    if row < out.shape[0] and column < out.shape[1]:
        out[row, column] = heights[row, column + 1] - heights[row, column]


def main(heights):
    rows, columns = len(heights), heights.shape[1] - 1
    out = np.zeros((rows, columns))
    grid = (math.ceil(rows / BLOCK[0]), math.ceil(columns / BLOCK[1]))
    rises[grid, BLOCK](heights, out)
    return {"out": out}


if __name__ == "__main__":
    print(main(np.arange(42.0).reshape(2, 21))["out"])
"""

_SOLUTION = """\
@@
-    grid = (math.ceil(rows / BLOCK[0]), math.ceil(columns / BLOCK[1]))
+    grid = (math.ceil(columns / BLOCK[0]), math.ceil(rows / BLOCK[1]))
"""

_NEAR_MISS = """\
@@
-    rises[grid, BLOCK](heights, out)
+    rises[grid[::-1], BLOCK](heights, out)
"""

_ALWAYS_ALLOWED = 256  # blocks, which leaves room for a grid-stride loop on a small map


def _trial(random: np.random.Generator, rows: int, columns: int) -> Trial:
    heights = random_values(random, rows, columns)
    return Trial(f"a map of {rows:,} by {columns:,}", {"heights": heights}, np.diff(heights))


def _trials(random: np.random.Generator) -> Iterator[Trial]:
    for shape in ((13, 14), (2, 21), (21, 3), (1, 2), (37, 51), (2, 701), (700, 3)):
        yield _trial(random, *shape)


def _sized_trials(random: np.random.Generator, cells: int) -> Iterator[Trial]:
    for rows, columns in wide_and_tall(cells):
        yield _trial(random, rows, columns + 1)


def _oversized(seen: demands.Launches, arguments: demands.Arguments) -> str | None:
    for launch in seen:
        blocks = prod(launch.grid.launch.grid)
        if blocks > max(arguments["heights"].size, _ALWAYS_ALLOWED):
            return f"“{launch.kernel}” was launched with {blocks:,} blocks"
    return None


LAB = Description(
    Reproduce(
        text=(
            "It smooths a map of heights, with one thread for each cell, in blocks of 22 by 22 "
            "threads. A cell that no thread reaches stays 0. Change the map's shape, and see how "
            "many cells are wrong."
        ),
        parameters={"rows": 30, "columns": 60},
    ),
    Predict(
        question="A map has 40 rows and 100 columns. How many of its cells stay 0?",
        hint=(
            "The launch works out the number of blocks along x from the rows. The kernel then "
            "uses x as the column. How many columns do those blocks reach?"
        ),
        answer=2240,
        explanation=(
            "The 40 rows need 2 blocks, so x runs from 0 to 43. The other 56 columns get no "
            "thread, and each has 40 cells."
        ),
        measure=lambda bench: len(wrong_items(bench.check(trace=False, rows=40, columns=100))),
    ),
    Fix(
        task=(
            "This program finds how far the ground rises from each cell of a map to the cell on "
            "its right. It works for a map of 8 by 8, but leaves zeros in a wide one. Make it "
            "work for a map of any shape, with up to 65,535 rows and as many columns."
        ),
        starter=_STARTER,
        hint=(
            "The first number of the grid and the first number of the block are both along x. "
            "What does the kernel use x for?"
        ),
        solution=_SOLUTION,
        near_miss=_NEAR_MISS,
        why_it_misses=(
            "Reversing the finished grid would do if the blocks were square. Here the rows have "
            "already been divided by 16, and each block covers only 4 of them:"
        ),
        data="heights",
        trials=_trials,
        further=past_the_launch(_sized_trials),
        demands=(
            demands.launches(1),
            demands.share(64),
            demands.Demand(
                f"The grid must suit the map. If it has more than {_ALWAYS_ALLOWED} blocks, it "
                "may not have more blocks than the map has cells.",
                _oversized,
            ),
        ),
    ),
    Expose(
        task=(
            "Go back to the reproducer. It is now given a map of 50 rows, and at most 50 columns. "
            "Find the largest number of columns at which some cells are wrong."
        ),
        hint="The kernel takes y as the row. How many blocks along y does it need for 50 rows?",
        explanation=(
            "The 50 rows need 3 blocks. With 44 columns the launch asks for only 2 along y, so "
            "the last 6 rows get no thread."
        ),
        answer={"columns": 44},
        allowed={"columns": range(1, 51)},
        sought="a cell that no thread wrote",
        given={"rows": 50},
        shows=wrong_items,
        extreme="largest",
    ),
)
