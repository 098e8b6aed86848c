from collections.abc import Iterator, Sequence

import numpy as np

from casebook.cases.non_monotonic_grid.lab_cpp import CPP
from casebook.lab import demands
from casebook.lab.description import Description, Expose, Fix, Predict, Reproduce, Trial

_STARTER = """\
import numpy as np
from numba import cuda


def launch_shape(rows):
    threads = 2
    while threads * (1 if rows <= 100 else 80) < rows:
        threads *= 2
    return -(-rows // threads), threads


@cuda.jit
def count_left(goes_left, counts):
    row = cuda.grid(1)
    count = cuda.syncthreads_count(int(row < len(goes_left) and goes_left[row]))
    if cuda.threadIdx.x == 0:
        counts[cuda.blockIdx.x + 1] = count


@cuda.jit
def add_up(counts, blocks, out):
    for block in range(blocks):
        out[0] += counts[block + 1]


def main(dataset, goes_left):
    blocks, threads = launch_shape(len(goes_left))
    counts = cuda.to_device(np.zeros(launch_shape(dataset)[0] + 1, np.int32))
    out = np.zeros(1, np.int64)
    count_left[blocks, threads](goes_left, counts)
    add_up[1, 1](counts, blocks, out)
    return {"out": out}


if __name__ == "__main__":
    print(main(200, np.ones(122, bool))["out"])
"""

_SOLUTION = """\
@@
     blocks, threads = launch_shape(len(goes_left))
-    counts = cuda.to_device(np.zeros(launch_shape(dataset)[0] + 1, np.int32))
+    counts = cuda.to_device(np.zeros(blocks + 1, np.int32))
     out = np.zeros(1, np.int64)
"""

_NEAR_MISS = """\
@@
     count = cuda.syncthreads_count(int(row < len(goes_left) and goes_left[row]))
-    if cuda.threadIdx.x == 0:
+    if cuda.threadIdx.x == 0 and cuda.blockIdx.x + 1 < len(counts):
         counts[cuda.blockIdx.x + 1] = count
@@
 def add_up(counts, blocks, out):
-    for block in range(blocks):
+    for block in range(min(blocks, len(counts) - 1)):
         out[0] += counts[block + 1]
"""


def _trial(random: np.random.Generator, dataset: int, leaf: int) -> Trial:
    goes_left = random.random(leaf) < 0.7
    arguments = {"dataset": dataset, "goes_left": goes_left}
    expected = np.array([goes_left.sum()], np.int64)
    return Trial(f"a leaf of {leaf:,} in a dataset of {dataset:,}", arguments, expected)


def _climb(random: np.random.Generator, leaf: int, end: int) -> Iterator[Trial]:
    """Wherever the blocks halve on the way, one of these leaves has more than its dataset."""
    while leaf < end:
        yield _trial(random, dataset := leaf * 19 // 10, leaf)
        leaf = dataset


def _trials(random: np.random.Generator) -> Iterator[Trial]:
    # In the last two, one row more halves the blocks: the widest gap that there is.
    for dataset, leaf in ((200, 122), (90, 2), (100, 100), (400, 1), (161, 160), (1281, 1280)):
        yield _trial(random, dataset, leaf)
    yield from _climb(random, 101, 1280)


def _further(random: np.random.Generator, seen: Sequence[demands.Launches]) -> Iterator[Trial]:
    """If a block's size has not grown yet, the first drop in the blocks may lie further out."""
    sizes = {max((launch.grid.threads for launch in each), default=0) for each in seen[4:]}
    if len(sizes) == 1:
        yield from _climb(random, 1280, 80_000)


LAB = Description(
    Reproduce(
        text=(
            "It splits a *leaf* of a decision tree, which holds some of a dataset's rows, into "
            "those that go left and those that go right. Its two buffers have a slot for each "
            "block, and are sized once, for the whole dataset. Change the sizes, or set `packed` "
            "to put one buffer right after the other."
        ),
        parameters={"dataset": 200, "leaf": 122, "packed": False},
    ),
    Predict(
        question=(
            "For more than 100 rows, `launch_shape` aims at 80 blocks, and a block's size is a "
            "power of two. A dataset of 400 rows launches 50 blocks. How many blocks does a leaf "
            "of 300 rows launch?"
        ),
        hint=(
            "Divide the rows by 80, and round up to a power of two to get a block's size. Then "
            "divide the rows by that size."
        ),
        answer=75,
        explanation=(
            "300 / 80 is 3.75, which rounds up to blocks of 4 threads, and 300 / 4 is 75. So fewer "
            "rows launch more blocks."
        ),
        measure=lambda bench: bench.check(dataset=400, leaf=300).launches[0].grid[0],
    ),
    Fix(
        task=(
            "This program counts the rows of a leaf that go left. Each block stores its count in a "
            "slot of `counts`, and a second kernel adds them up. Some blocks write past the end of "
            "`counts`, and the answer is right only because unused memory happens to follow it. "
            "Make it safe for any leaf of up to 80,000 rows, in any dataset."
        ),
        starter=_STARTER,
        hint="Which launch is `counts` sized for, and which launch uses it?",
        solution=_SOLUTION,
        near_miss=_NEAR_MISS,
        why_it_misses=(
            "Guarding the write keeps the kernel in bounds, but the counts of the blocks that have "
            "no slot are then lost:"
        ),
        data="goes_left",
        trials=_trials,
        demands=(demands.launches(3), demands.share(256)),
        further=_further,
        cpp=CPP,
    ),
    Expose(
        task=(
            "Go back to the reproducer, whose dataset now has 1,000 rows. Find a size of leaf that "
            "makes it write past the end of its buffers."
        ),
        hint=(
            "1,000 rows launch 63 blocks of 16 threads. What is the largest leaf whose blocks have "
            "only 8 threads, and how many blocks does it launch?"
        ),
        explanation=("640 rows launch 80 blocks of 8 threads, and the buffers have room for 63."),
        answer={"leaf": 640},
        allowed={"leaf": range(2, 1001)},
        sought="a write that is out of bounds",
        given={"dataset": 1000},
    ),
)
