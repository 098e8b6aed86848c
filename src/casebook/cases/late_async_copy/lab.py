from collections.abc import Iterator, Sequence

import numpy as np

from casebook.book.case import wrong_items
from casebook.cases.late_async_copy.lab_cpp import CPP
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


@cuda.jit
def running_totals(rows, out):
    ring = cuda.shared.array((2, 32), float64)
    lane, copies = cuda.laneid, cuda.threadIdx.x >= 32
    if copies:
        ring[0, lane] = rows[0, lane]
    total = 0.0
    for row in range(len(rows)):
        cuda.syncthreads()
        if copies:
            ring[(row + 1) % 2, lane] = rows[min(row + 1, len(rows) - 1), lane]
        else:
            total += ring[row % 2, lane]

    if not copies:
        ring[0, lane] = total
        cuda.syncwarp()
        for earlier in range(lane):
            total += ring[0, earlier]
        out[lane] = total


def main(rows):
    out = np.zeros(32)
    running_totals[1, 64](rows, out)
    return {"out": out}


if __name__ == "__main__":
    print(main(np.ones((4, 32)))["out"][[0, 1, 31]])
"""

_SOLUTION = """\
@@
             total += ring[row % 2, lane]
+    cuda.syncthreads()
"""

_NEAR_MISS = """\
@@
     if not copies:
+        cuda.syncwarp()
         ring[0, lane] = total
"""


def _trial(random: np.random.Generator, count: int) -> Trial:
    rows = random_values(random, count, 32)
    return Trial(f"{count} by 32 numbers", {"rows": rows}, rows.sum(axis=0).cumsum())


def _trials(random: np.random.Generator) -> Iterator[Trial]:
    for count in (2, 3, 1, 4, 25):
        yield _trial(random, count)


def _shared_items(seen: demands.Launches) -> int:
    """The most that were stored in one array."""
    touches = [each for launch in seen for each in launch.touches.values()]
    stored = [each.pairs()[1] for each in touches if each.writes and not each.is_global]
    return max((len(np.unique(items)) for items in stored), default=0)


def _further(random: np.random.Generator, seen: Sequence[demands.Launches]) -> Iterator[Trial]:
    """A deeper ring only changes the number of rows at which the last copy meets the sums."""
    # With one row the starter fills two buffers, and with 25 it fills all that it has.
    fewest, most = (_shared_items(seen[trial]) for trial in (2, -1))
    depth = 2 * most // max(fewest, 1)
    if 4 < depth < 25:
        yield _trial(random, depth)


LAB = Description(
    Reproduce(
        text=(
            "This is the chapter's numba model, and not its C++ program. It acts out a matrix "
            "product that copies its input, a *tile* at a time, into a ring of three buffers in "
            "shared memory. The loop ends with one copy still in flight, and the answer is then "
            "put in the first buffer. Change the number of tiles, and the moment at which that "
            "copy lands. Since you fix that moment, look for wrong numbers, and not for a race."
        ),
        parameters={"tiles": 5, "lands": "between"},
        notes={"lands": "or before, or after, the answer's store and load"},
    ),
    Predict(
        question=(
            "Suppose that the loop ends with one more barrier, and with no wait for its copies. "
            "There are 5 tiles, and the last copy lands between the answer's store and its load. "
            "How many of the 64 results are wrong?"
        ),
        hint="What does a barrier wait for?",
        answer=64,
        explanation=(
            "A barrier waits for threads, and not for the copies that they began. The copy lands "
            "as it did before, and covers the whole answer."
        ),
        measure=lambda bench: len(wrong_items(bench.check("barrier_only"))),
    ),
    Fix(
        task=(
            "This program adds up each of the 32 columns of `rows`, and then makes running totals "
            "of those sums. numba has no asynchronous copy, so a second *warp*, or group of 32 "
            "threads, does the copying: it fetches the next row while the first warp adds. "
            "Remove the race. There are from 1 to 25 rows."
        ),
        starter=_STARTER,
        hint=(
            "What is the second warp doing in the last turn of the loop? Does anything make the "
            "first warp wait for that?"
        ),
        solution=_SOLUTION,
        near_miss=_NEAR_MISS,
        why_it_misses=(
            "This makes the adding threads wait for each other, but not for the copy, which may "
            "still land on their sums:"
        ),
        data="rows",
        trials=_trials,
        further=_further,
        demands=(demands.launches(1), demands.share(128)),
        cpp=CPP,
    ),
    Expose(
        task=(
            "Go back to the reproducer. Find the largest number of tiles, up to 30, with which the "
            "late copy spoils the answer."
        ),
        hint="Tile `t` goes to buffer `t % 3`. Which tile does the last turn of the loop ask for?",
        explanation=(
            "With `n` tiles, the last turn asks for tile `n + 1`. That goes to the first buffer "
            "when `n + 1` is a multiple of 3."
        ),
        answer={"tiles": 29},
        allowed={"tiles": range(1, 31)},
        sought="a wrong answer",
        extreme="largest",
    ),
)
