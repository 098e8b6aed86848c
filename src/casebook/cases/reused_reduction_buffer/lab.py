from collections.abc import Iterator

import numpy as np

from casebook.book.case import wrong_items
from casebook.cases.reused_reduction_buffer.lab_cpp import CPP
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


@cuda.jit(device=True)
def block_max(value, slots):
    for distance in (16, 8, 4, 2, 1):
        value = max(value, cuda.shfl_xor_sync(0xFFFFFFFF, value, distance))
    if cuda.laneid == 0:
        slots[cuda.threadIdx.x // 32] = value
    cuda.syncthreads()
    for warp in range(cuda.blockDim.x // 32):
        value = max(value, slots[warp])
    return value


@cuda.jit
def rescale(values, out):
    slots = cuda.shared.array(32, float64)
    mine = values[cuda.threadIdx.x]
    high = block_max(mine, slots)
    low = -block_max(-mine, slots)
    out[cuda.threadIdx.x] = (mine - low) / (high - low)


def main(values):
    out = np.zeros_like(values)
    rescale[1, len(values)](values, out)
    return {"out": out}


if __name__ == "__main__":
    print(main(np.arange(64.0)[::-1].copy())["out"][[0, 32, 63]])
"""

_SOLUTION = """\
@@
         value = max(value, slots[warp])
+    cuda.syncthreads()
     return value
"""

_NEAR_MISS = """\
@@
         slots[cuda.threadIdx.x // 32] = value
+    cuda.syncthreads()
     cuda.syncthreads()
"""


def _trials(random: np.random.Generator) -> Iterator[Trial]:
    for n in (64, 32, 96, 128, 1024):
        values = random_values(random, n)
        yield Trial(f"{n:,} values", {"values": values}, (values - values.min()) / np.ptp(values))


LAB = Description(
    Reproduce(
        text=(
            "It does two *reductions* of a row, each of which combines many values into one: first "
            "their maximum, and then a sum. Its *warps*, or groups of 32 threads, pass their "
            "results through the same shared buffer both times. Change the number of columns, "
            "which sets the number of warps."
        ),
        parameters={"columns": 128},
    ),
    Predict(
        question=(
            "The shipped kernel has four warps for 128 columns. Suppose that they run in reverse "
            "order, warp 3 first, and that each runs until it reaches a barrier. How many of the "
            "128 outputs are wrong?"
        ),
        hint=(
            "Which warp clears the buffer for the second reduction? Have the others read the "
            "maxima by then?"
        ),
        answer=0,
        explanation=(
            "Warp 0 clears the buffer, and it runs last, when the others have read it. The race is "
            "still there, but this order hides it."
        ),
        measure=lambda bench: len(
            wrong_items(bench.check(interleave="lanes", warp_order="reverse"))
        ),
    ),
    Fix(
        task=(
            "This program scales its values to lie from 0 to 1. It calls `block_max` twice, to "
            "find the largest value and the smallest. Each call is sound by itself, but together "
            "they race. Remove the race. The number of values is a multiple of 32, up to 1,024."
        ),
        starter=_STARTER,
        hint=(
            "What can a fast warp do in the second call while a slow warp is still in the first?"
        ),
        solution=_SOLUTION,
        near_miss=_NEAR_MISS,
        why_it_misses=(
            "This barrier comes before the first call's reads of `slots`, so nothing yet stands "
            "between those reads and the second call's writes:"
        ),
        data="values",
        trials=_trials,
        demands=(demands.launches(1), demands.share(64), demands.spread("warp", 512)),
        cpp=CPP,
    ),
    Expose(
        task=("Go back to the reproducer. Find the fewest columns with which it has the race."),
        hint="When does the kernel use the shared buffer at all?",
        explanation=(
            "One warp needs no buffer, and 33 columns are the fewest that need a second warp."
        ),
        answer={"columns": 33},
        allowed={"columns": range(1, 1025)},
        sought="a race",
        extreme="smallest",
    ),
)
