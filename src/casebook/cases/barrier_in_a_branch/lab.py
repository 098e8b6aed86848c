from collections.abc import Iterator

import numpy as np

from casebook.book.case import wrong_items
from casebook.cases.barrier_in_a_branch import OTHERS_FIRST
from casebook.cases.barrier_in_a_branch.lab_cpp import CPP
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
from numba import cuda, float64

THREADS = 128


@cuda.jit
def total(values, out):
    sums, t = cuda.shared.array(THREADS, float64), cuda.threadIdx.x
    sums[t] = 0
    for i in range(t, len(values), THREADS):
        sums[t] += values[i]
    cuda.syncthreads()
    width = THREADS // 2
    while width:
        if t < width:
            sums[t] += sums[t + width]
            cuda.syncthreads()
        width //= 2
    cuda.syncthreads()
    if t == 0:
        out[0] = sums[0]


def main(values):
    out = np.zeros(1)
    total[1, THREADS](values, out)
    return {"out": out}


if __name__ == "__main__":
    print(main(np.arange(200.0))["out"])
"""

_SOLUTION = """\
@@
-            cuda.syncthreads()
+        cuda.syncthreads()
         width //= 2
"""

_NEAR_MISS = """\
@@
             cuda.syncthreads()
+        else:
+            cuda.syncthreads()
         width //= 2
"""


def _trials(random: np.random.Generator) -> Iterator[Trial]:
    for count in (128, 5, 129, 1000):
        values = random_values(random, count)
        yield Trial(f"{count:,} values", {"values": values}, values.sum(keepdims=True))


LAB = Description(
    Reproduce(
        text=(
            "Its one block has four *warps*, or groups of 32 threads. `parallel` of them work "
            "together on each column of the result, and they pass their values through a *tile* of "
            "shared memory, which is filled `tiles` times. Change both numbers, and see when the "
            "outputs go wrong."
        ),
        parameters={"parallel": 4, "tiles": 3},
        notes={"parallel": "1, 2 or 4"},
        order=OTHERS_FIRST,
    ),
    Predict(
        question=(
            "The shipped kernel combines five tiles, and each gives 32 outputs. Suppose that after "
            "every barrier, warp 0 is the last warp to run. How many of the 160 outputs are wrong?"
        ),
        hint=(
            "Warp 0 is one barrier behind the others, so they overwrite a tile before it has read "
            "it. Does that happen to every tile?"
        ),
        answer=128,
        explanation=(
            "Each of the first four tiles is overwritten by the next, which spoils 128 outputs. "
            "Nothing comes after the fifth, so that one is right."
        ),
        measure=lambda bench: len(wrong_items(bench.check("shipped", tiles=5))),
    ),
    Fix(
        task=(
            "This program adds up its values in rounds, with half as many threads at work in each "
            "round. `cuda.syncthreads()` is a *barrier*: a thread waits there until the whole "
            "block has arrived. Make every thread of the block reach the same barriers."
        ),
        starter=_STARTER,
        hint=("The `if` should decide which threads add. It should not decide which threads wait."),
        solution=_SOLUTION,
        near_miss=_NEAR_MISS,
        why_it_misses=(
            "A second barrier in an `else` makes every thread wait equally often, but the two "
            "groups of threads wait at different barriers, which CUDA does not allow:"
        ),
        data="values",
        trials=_trials,
        demands=(demands.launches(1), demands.share(128)),
        cpp=CPP,
    ),
    Expose(
        task=(
            "Go back to the reproducer, in which warp 0 is again the last to run. Find the fewest "
            "tiles with which the shipped kernel gives a wrong result."
        ),
        hint=(
            "The warps wait at different barriers however many tiles there are. What else must "
            "happen before an output is spoilt?"
        ),
        explanation="It takes one tile for warp 0 to read, and a second to overwrite it.",
        answer={"tiles": 2},
        allowed={"tiles": range(1, 33)},
        sought="a wrong output",
        given=OTHERS_FIRST,
        shows=wrong_items,
        extreme="smallest",
    ),
)
