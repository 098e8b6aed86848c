from collections.abc import Iterator

import numpy as np

from casebook.cases.partial_warp_shuffle.lab_cpp import CPP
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
def squared_norm(vector, out):
    i = cuda.threadIdx.x
    total = vector[i] ** 2
    for distance in (16, 8, 4, 2, 1):
        total += cuda.shfl_xor_sync(0xFFFFFFFF, total, distance)
    if cuda.laneid == 0:
        cuda.atomic.add(out, 0, total)


def main(vector):
    out = np.zeros(1)
    squared_norm[1, len(vector)](vector, out)
    return {"out": out}


if __name__ == "__main__":
    print(main(np.ones(33))["out"])
"""

_SOLUTION = """\
@@
     i = cuda.threadIdx.x
-    total = vector[i] ** 2
+    total = vector[i] ** 2 if i < len(vector) else 0.0
     for distance in (16, 8, 4, 2, 1):
@@
     out = np.zeros(1)
-    squared_norm[1, len(vector)](vector, out)
+    squared_norm[1, -(-len(vector) // 32) * 32](vector, out)
     return {"out": out}
"""

_NEAR_MISS = """\
@@
     i = cuda.threadIdx.x
+    if i >= len(vector):
+        return
     total = vector[i] ** 2
@@
     out = np.zeros(1)
-    squared_norm[1, len(vector)](vector, out)
+    squared_norm[1, -(-len(vector) // 32) * 32](vector, out)
     return {"out": out}
"""


def _trials(random: np.random.Generator) -> Iterator[Trial]:
    for n in (32, 64, 33, 1, 5, 31, 48, 63, 100, 993, 1024):
        vector = random_values(random, n)
        yield Trial(f"a vector of length {n:,}", {"vector": vector}, np.array([vector @ vector]))


LAB = Description(
    Reproduce(
        text=(
            "It adds up the squares of a vector's items, with a thread for each. Threads come in "
            "*warps* of 32, which are called its *lanes*, and a *shuffle* lets one lane read a "
            "value from another. Change the number of dimensions, and see when the last warp is "
            "short of lanes."
        ),
        parameters={"dimensions": 33},
    ),
    Predict(
        question=(
            "A vector has 100 dimensions, so the shipped kernel's block has 100 threads. How many "
            "lanes are missing from its last warp?"
        ),
        hint=("How many whole warps fit in 100 threads, and how many threads are left over?"),
        answer=28,
        explanation=(
            "Three warps take 96 threads. That leaves 4 lanes in the last warp, which is 28 short "
            "of 32."
        ),
        measure=lambda bench: -bench.check(dimensions=100).launches[0].block[0] % 32,
    ),
    Fix(
        task=(
            "This program adds up the squares of up to 1,024 numbers. Its shuffles read from lanes "
            "that may not exist. On the checker such a lane gives 0, so the answer is right, but "
            "on a GPU the value is undefined. Make every shuffle sound, for any length."
        ),
        starter=_STARTER,
        hint=(
            "Every lane that a shuffle reads from must exist, and must reach that shuffle. What "
            "could a lane with no item contribute?"
        ),
        solution=_SOLUTION,
        near_miss=_NEAR_MISS,
        why_it_misses=(
            "Launching whole warps is not enough if the spare lanes return before the shuffles:"
        ),
        data="vector",
        trials=_trials,
        demands=(demands.launches(2), demands.share(64)),
        cpp=CPP,
    ),
    Expose(
        task=(
            "Go back to the reproducer. Find the largest number of dimensions, up to 2,000, that "
            "leaves its last warp short of lanes."
        ),
        hint=(
            "Look at how the function `norms` chooses the block's size. A block has at most 1,024 "
            "threads."
        ),
        explanation=(
            "From 1,024 dimensions on, the block has 1,024 threads, which make 32 whole warps."
        ),
        answer={"dimensions": 1023},
        allowed={"dimensions": range(1, 2001)},
        sought="a shuffle that reads from a missing lane",
        extreme="largest",
    ),
)
