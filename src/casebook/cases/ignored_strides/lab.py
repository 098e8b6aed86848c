from collections.abc import Iterator

import numpy as np

from casebook.book.bench import Bench
from casebook.cases.ignored_strides.lab_cpp import CPP
from casebook.cases.ignored_strides.slots import slots_of, slots_read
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
import numpy as np
from numba import cuda


@cuda.jit
def square(memory, first, out):
    i = cuda.grid(1)
    if i < len(out):
        value = memory[first + i]
        out[i] = value * value


def main(memory, first, rows, columns, row_stride, column_stride):
    out = np.zeros(rows * columns)
    square[-(-len(out) // 32), 32](memory, first, out)
    return {"out": out}


if __name__ == "__main__":
    # Rows 0 and 2 of a 4 by 3 matrix that counts from 0.
    view = {"first": 0, "rows": 2, "columns": 3, "row_stride": 6, "column_stride": 1}
    print(main(np.arange(12.0), **view)["out"])
"""

_SOLUTION = """\
@@
-def square(memory, first, out):
+def square(memory, first, columns, row_stride, column_stride, out):
@@
-        value = memory[first + i]
+        value = memory[first + i // columns * row_stride + i % columns * column_stride]
@@
-    square[-(-len(out) // 32), 32](memory, first, out)
+    square[-(-len(out) // 32), 32](memory, first, columns, row_stride, column_stride, out)
"""

_NEAR_MISS = """\
@@
-def square(memory, first, out):
+def square(memory, first, columns, row_stride, out):
@@
-        value = memory[first + i]
+        value = memory[first + i // columns * row_stride + i % columns]
@@
-    square[-(-len(out) // 32), 32](memory, first, out)
+    square[-(-len(out) // 32), 32](memory, first, columns, row_stride, out)
"""


def _trial(label: str, parent: np.ndarray, view: np.ndarray) -> Trial:
    arguments = {
        "memory": parent.ravel(),
        "first": (view.ctypes.data - parent.ctypes.data) // view.itemsize,
        "rows": view.shape[0],
        "columns": view.shape[1],
        "row_stride": view.strides[0] // view.itemsize,
        "column_stride": view.strides[1] // view.itemsize,
    }
    return Trial(label, arguments, view.ravel() ** 2)


def _trials(random: np.random.Generator) -> Iterator[Trial]:
    small, large = random_values(random, 4, 3), random_values(random, 40, 70)
    for label, parent, view in (
        ("a whole matrix of 4 by 3", small, small),
        ("every second row of that matrix", small, small[::2]),
        ("its last two columns", small, small[:, 1:]),
        ("its transpose", small, small.T),
        ("its last row, repeated five times", small, np.broadcast_to(small[-1], (5, 3))),
        ("its first column, repeated twice", small, np.broadcast_to(small[:, :1], (4, 2))),
        ("that matrix backwards, with negative strides", small, small[::-1, ::-1]),
        ("every second row and third column of a larger matrix", large, large[5::2, 1::3]),
        ("a part of that matrix's transpose", large, large.T[3:36, 2:37]),
    ):
        yield _trial(label, parent, view)


def _sized_trials(random: np.random.Generator, count: int) -> Iterator[Trial]:
    for rows, columns in wide_and_tall(count):
        matrix = random_values(random, rows, columns)
        yield _trial(f"a whole matrix of {rows:,} by {columns:,}", matrix, matrix)


def _read_rightly(bench: Bench) -> int:
    read = slots_read(bench.check(view="middle"))
    return int(np.count_nonzero(read == slots_of("middle").ravel()))


LAB = Description(
    Reproduce(
        text=(
            "It takes a *view* of a tensor of `batch` by `rows` by 6, such as every second row, "
            "and rounds the view's values to four bits. Its kernel is told the address of the "
            "first value and how many there are. Try the other views, and see which survive."
        ),
        parameters={"view": "stepped", "batch": 3, "rows": 4},
        notes={"view": 'or "whole", "last", "middle", "transposed" or "repeated"'},
    ),
    Predict(
        question=(
            "The tensor `x` is 3 by 4 by 6, and is stored row after row. The view `x[:, 1:3]` has "
            "36 values. How many of its 36 threads read the slot that they should?"
        ),
        hint=(
            "The view starts at slot 6, and the kernel reads 36 slots in a row from there. Where "
            "is the view's first gap? Does the kernel ever catch up?"
        ),
        answer=12,
        explanation=(
            "Rows 1 and 2 of `x[0]` lie side by side, in slots 6 to 17. The view then "
            "jumps to slot 30, but the kernel goes on to slot 18, and is behind from there on."
        ),
        measure=_read_rightly,
    ),
    Fix(
        task=(
            "This program squares each value of a view of `rows` by `columns`, and returns the "
            "squares row after row. The view's first value is `memory[first]`. The value below "
            "it is `row_stride` slots further on, and the value to its right is `column_stride` "
            "slots further on. A stride may be 0 or negative. Make the program right for any "
            "view. A kernel may follow the strides, or the host may pick the view's values out."
        ),
        starter=_STARTER,
        hint=(
            "Work out the row and the column that thread `i` stands for, and multiply each by "
            "its stride. Or do as bitsandbytes did, and first make a copy with no gaps."
        ),
        solution=_SOLUTION,
        near_miss=_NEAR_MISS,
        why_it_misses=(
            "Many kernels take the distance between rows, and assume that a row has no gaps. "
            "That mends the slices of rows, but not a transpose:"
        ),
        data="memory",
        trials=_trials,
        further=past_the_launch(_sized_trials),
        demands=(demands.launches(2), demands.share(32)),
        cpp=CPP,
    ),
    Expose(
        task=(
            "Go back to the reproducer. A test uses a batch of one, and takes every second row "
            "with `x[:, ::2]`. Find the smallest number of rows in `x` at which that test fails."
        ),
        hint="A stride matters only along an axis on which the view has more than one item.",
        explanation=(
            "With two rows, the view is row 0 alone, which has no gaps. With three, it is rows 0 "
            "and 2, and the kernel reads rows 0 and 1."
        ),
        answer={"rows": 3},
        allowed={"rows": range(2, 65)},
        sought="a value that comes back wrong",
        given={"view": "stepped", "batch": 1},
        extreme="smallest",
    ),
)
