from collections.abc import Iterator

import numpy as np

from casebook.book.case import wrong_items
from casebook.cases.shared_buffer_oob.lab_cpp import CPP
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
from casebook.report.markup import plural

_STARTER = """\
import numpy as np
from numba import cuda, float64


@cuda.jit
def running_total(weights, out):
    totals = cuda.shared.array(32, float64)
    thread = cuda.threadIdx.x
    warp, lane = thread // 32, thread % 32
    value = weights[thread] if thread < len(weights) else 0.0
    for step in (1, 2, 4, 8, 16):
        earlier = cuda.shfl_up_sync(0xFFFFFFFF, value, step)
        if lane >= step:
            value += earlier
    if lane == 31:
        totals[warp] = value
    value += totals[thread]
    if thread < len(weights):
        out[thread] = value


def main(weights):
    out = np.zeros_like(weights)
    running_total[1, 256](weights, out)
    return {"out": out}


if __name__ == "__main__":
    print(main(np.ones(40))["out"][28:36])
"""

_SOLUTION = """\
@@
         totals[warp] = value
-    value += totals[thread]
+    cuda.syncthreads()
+    for before in range(warp):
+        value += totals[before]
     if thread < len(weights):
"""

_NEAR_MISS = """\
@@
         totals[warp] = value
-    value += totals[thread]
+    for before in range(warp):
+        value += totals[before]
     if thread < len(weights):
"""


def _trials(random: np.random.Generator) -> Iterator[Trial]:
    for n in (100, 1, 31, 32, 64, 65, 255, 256):
        weights = random_values(random, n)
        yield Trial(plural(n, "weight"), {"weights": weights}, weights.cumsum())


LAB = Description(
    Reproduce(
        text=(
            "It works out a *prefix sum* of `n` weights, in which each output is the total of the "
            'weights up to its own. The `"merged"` variant has the fix that a fork of the project '
            'merged, and `"mended"` is right. Change the variant, or `n`.'
        ),
        parameters={"n": 100},
        notes={"variant": 'or "merged" or "mended"'},
    ),
    Predict(
        question=(
            'The `"merged"` variant is given 200 weights of 1, so each thread has at most one row. '
            "To its own weight, a thread adds its *base*: the total of all the threads before it. "
            "How many of the 200 sums are wrong?"
        ),
        hint=(
            "Threads come in *warps* of 32. Most get their base from the thread before them in "
            "their warp. Which threads cannot, and what do they read instead?"
        ),
        answer=6,
        explanation=(
            "In every warp after the first, the first thread reads its base from outside the "
            "buffer. Those threads have rows 32, 64, 96, 128, 160 and 192."
        ),
        measure=lambda bench: len(wrong_items(bench.check(variant="merged", n=200))),
    ),
    Fix(
        task=(
            "This program works out the prefix sum of up to 256 weights, with a thread for each. "
            "Each warp sums its own 32 weights and stores its total in `totals`. Each thread "
            "should then add the totals of the warps before its own. Instead it reads past the end "
            "of `totals`, and there is one more mistake. Mend both."
        ),
        starter=_STARTER,
        hint=(
            "Which slots of `totals` does a thread need? And can it be sure that the other warps "
            "have written them yet?"
        ),
        solution=_SOLUTION,
        near_miss=_NEAR_MISS,
        why_it_misses=(
            "This reads the right slots, but with no barrier before the reads, the sums are right "
            "only if the earlier warps happen to run first:"
        ),
        data="weights",
        trials=_trials,
        demands=(demands.launches(1), demands.share(32), demands.spread("warp", 128)),
        cpp=CPP,
    ),
    Expose(
        task=(
            "Write the test that the merged fix lacks. Find the smallest `n` for which the "
            '`"merged"` variant of the reproducer gives a wrong sum.'
        ),
        hint=(
            "That variant gives a wrong base to the first thread of each later warp. It matters "
            "only if that thread has a row."
        ),
        explanation=("Row 32 is the first that belongs to the second warp, so it takes 33 rows."),
        answer={"n": 33},
        allowed={"n": range(1, 1001)},
        sought="a wrong sum",
        given={"variant": "merged"},
        shows=wrong_items,
        extreme="smallest",
    ),
)
