from collections.abc import Iterator

import numpy as np

from casebook.cases.misaligned_vector_store.lab_cpp import CPP
from casebook.cases.misaligned_vector_store.readings import start_of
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
def larger_of_two(values, out, start):
    t, n = cuda.threadIdx.x, len(values)
    pool = cuda.shared.array(0, np.uint8)
    flags = pool[:n]
    copies = pool[start : start + 8 * n].view(np.float64)
    copies[t] = values[t]
    flags[t] = t + 1 < n
    cuda.syncthreads()
    out[t] = max(copies[t], copies[t + 1]) if flags[t] else copies[t]


def main(values):
    n = len(values)
    out = np.zeros(n)
    start = n
    larger_of_two[1, n, 0, start + 8 * n](values, out, start)
    return {"out": out}


if __name__ == "__main__":
    print(main(np.array([3.0, 1.0, 2.0]))["out"])
"""

_SOLUTION = """\
@@
-    start = n
+    start = (n + 7) // 8 * 8
"""

_NEAR_MISS = """\
@@
-    start = n
+    start = (n + 3) // 4 * 4
"""


def _trials(random: np.random.Generator) -> Iterator[Trial]:
    # The last three are the largest with each kind of misalignment, so no bound steps round them.
    for count in (32, 30, 100, 33, 2, 1020, 1022, 1023):
        values = random_values(random, count)
        expected = np.maximum(values, np.append(values[1:], values[-1]))
        yield Trial(f"{count:,} values", {"values": values}, expected)


LAB = Description(
    Reproduce(
        text=(
            "It keeps a row of `hidden` items in shared memory, and stores them four at a time. "
            "Such a store must be *aligned*: it must start at a multiple of four items. Change "
            "`hidden`, and see which sizes are lucky."
        ),
        parameters={"hidden": 3584},
        notes={"hidden": "a multiple of 4, up to 8,192"},
    ),
    Predict(
        question=(
            "Shared memory holds one sum for each *warp*, or group of 32 threads, and the row "
            "starts right after those sums. When `hidden` is 2,560, at which item of shared memory "
            "does the shipped kernel start the row?"
        ),
        hint="The block has one thread for every 8 items of the row.",
        answer=10,
        explanation=(
            "The block has 320 threads, which make 10 warps. So the row starts at item 10, which "
            "is not a multiple of 4."
        ),
        measure=lambda bench: start_of(bench.check(hidden=2560)),
    ),
    Fix(
        task=(
            "This program gives the larger of each value and the next. It divides one pool of "
            "shared memory in two: first a byte for each thread, and then a float64 for each "
            "thread. It works with 32 values, but with 30 a GPU stops it with a misaligned "
            "address. Make it right for any number of values up to 1,024."
        ),
        starter=_STARTER,
        hint=(
            "An item's address must be a multiple of the item's size in bytes. Where does the "
            "first float64 start?"
        ),
        solution=_SOLUTION,
        near_miss=_NEAR_MISS,
        why_it_misses=(
            "Rounding up to a multiple of 4 bytes would suit a float32, but a float64 takes 8:"
        ),
        data="values",
        trials=_trials,
        demands=(demands.launches(1), demands.share(64)),
        cpp=CPP,
    ),
    Expose(
        task=(
            "Go back to the reproducer. It works when `hidden` is 4,096, a size that the project "
            "tested. Find the largest multiple of 8 below that at which it fails."
        ),
        hint=(
            "Each warp takes 256 items, and a warp that is only partly used still counts. For "
            "which numbers of warps is the row misaligned?"
        ),
        explanation=(
            "3,840 items fill exactly 15 warps. Any more need a 16th, and 16 is a multiple of 4."
        ),
        answer={"hidden": 3840},
        allowed={"hidden": range(8, 4097, 8)},
        sought="a misaligned store",
        extreme="largest",
    ),
)
