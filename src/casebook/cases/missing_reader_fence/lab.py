from collections.abc import Iterator

import numpy as np

from casebook.cases.missing_reader_fence.lab_cpp import CPP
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

CHUNK = 8


@cuda.jit
def largest(values, partials, counter, out):
    block, blocks = cuda.blockIdx.x, cuda.gridDim.x  # a block has one thread
    best = -np.inf
    for i in range(block * CHUNK, min((block + 1) * CHUNK, len(values))):
        best = max(best, values[i])
    partials[block] = best
    if cuda.atomic.add(counter, 0, 1) == blocks - 1:
        for other in range(blocks):
            best = max(best, partials[other])
        out[0] = best


def main(values):
    blocks = -(-len(values) // CHUNK)
    partials, counter, out = np.zeros(blocks), np.zeros(1, np.int32), np.zeros(1)
    largest[blocks, 1](values, partials, counter, out)
    return {"out": out}


if __name__ == "__main__":
    print(main(np.arange(20.0))["out"])
"""

_NEAR_MISS = """\
@@
     partials[block] = best
+    cuda.threadfence()
     if cuda.atomic.add(counter, 0, 1) == blocks - 1:
"""

_SOLUTION = _NEAR_MISS + "+        cuda.threadfence()\n"


def _trials(random: np.random.Generator) -> Iterator[Trial]:
    # The last is more than one block may take, so some block must hand its result to another.
    for count, peak in ((5, 4), (16, 0), (16, 15), (100, 60), (333, 332), (2049, 1000)):
        values = random_values(random, count)
        values[peak] = 3
        label = f"{count:,} values, of which the largest is item {peak:,}"
        yield Trial(label, {"values": values}, values.max(keepdims=True))


LAB = Description(
    Reproduce(
        text=(
            "Each of its `rows` is summed by `parts` blocks, and the last of them to finish adds "
            "up their partial sums. On a GPU, that block's reads can be *stale*: they can return "
            "what was in memory before another block's store. The checker has no caches, so its "
            "sums are right even when it finds such a read. Try other numbers."
        ),
        parameters={"rows": 2, "parts": 3},
    ),
    Predict(
        question=(
            "Eight blocks sum one row, and the last of them reads the eight partial sums. In the "
            "shipped kernel, how many of those reads may be stale?"
        ),
        hint=(
            "Which block wrote each partial sum, and what stands between that store and the read?"
        ),
        answer=7,
        explanation=(
            "The block's own partial sum is safe, because a barrier stands between its store and "
            "the read. The seven that other blocks wrote may be stale."
        ),
        measure=lambda bench: sum(
            found.count for found in bench.check(trace=False, rows=1, parts=8).found("race")
        ),
    ),
    Fix(
        task=(
            "In this program, each block finds the largest of its share of the values, stores it, "
            "and adds 1 to a counter. The block that counts last combines the results. Make sure "
            "that it sees what every other block stored."
        ),
        starter=_STARTER,
        hint=(
            "`cuda.threadfence()` is a *fence*: it keeps the thread's accesses before it in order "
            "with those after it. The store must come before the count. What must come after the "
            "count?"
        ),
        solution=_SOLUTION,
        near_miss=_NEAR_MISS,
        why_it_misses=(
            "A fence between the store and the count is what PyTorch had. It does nothing to keep "
            "the last block's reads after its count:"
        ),
        data="values",
        trials=_trials,
        demands=(demands.launches(1), demands.spread("block", 2048), demands.ordered_handoffs()),
        warnings_fail=True,
        cpp=CPP,
    ),
    Expose(
        task=(
            "Go back to the reproducer. Find the fewest blocks for each row, which is `parts`, "
            "with which a read may be stale."
        ),
        hint="A block can trust what it wrote itself.",
        explanation="It takes one block to write a partial sum, and another to read it.",
        answer={"parts": 2},
        allowed={"parts": range(1, 65)},
        sought="a read that may be stale, which the checker reports as a race",
        extreme="smallest",
    ),
)
