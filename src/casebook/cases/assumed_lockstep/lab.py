from collections.abc import Iterator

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

_STARTER = """\
import numpy as np
from numba import cuda, float64


@cuda.jit
def running_totals(values, out):
    sums, lane = cuda.shared.array(32, float64), cuda.threadIdx.x
    sums[lane] = values[lane] if lane < len(values) else 0.0
    for distance in (1, 2, 4, 8, 16):
        earlier = sums[lane - distance] if lane >= distance else 0.0
        sums[lane] += earlier
    if lane < len(values):
        out[lane] = sums[lane]


def main(values):
    out = np.zeros_like(values)
    running_totals[1, 32](values, out)
    return {"out": out}


if __name__ == "__main__":
    print(main(np.ones(8))["out"])
"""

_NEAR_MISS = """\
@@
     for distance in (1, 2, 4, 8, 16):
+        cuda.syncwarp()
         earlier = sums[lane - distance] if lane >= distance else 0.0
"""

_SOLUTION = _NEAR_MISS + "+        cuda.syncwarp()\n"


def _trials(random: np.random.Generator) -> Iterator[Trial]:
    for count in (32, 2, 17):
        values = random_values(random, count)
        yield Trial(f"{count} values", {"values": values}, values.cumsum())


def _unsure_mask(seen: demands.Launches, _: demands.Arguments) -> str | None:
    lines = [line for launch in seen for line in launch.unsure_masks]
    return f"the mask on line {min(lines)} came from activemask" if lines else None


_NAMED_LANES = demands.Demand(
    (
        "No mask may come from `activemask`. It names only the lanes that happen to be "
        "together, so it still relies on lockstep."
    ),
    _unsure_mask,
)

LAB = Description(
    Reproduce(
        text=(
            "A *warp* is a group of 32 threads, which are called its *lanes*. Here the lanes run "
            "in *lockstep*, all at the same line at the same time, and so the sums are right. Read "
            "what the checker finds all the same."
        ),
        parameters={"blocks": 2},
    ),
    Predict(
        question=(
            "A block has four warps, whose first values are 1, 3, 2 and 1. Suppose that its "
            "threads run one at a time, starting with thread 0, and that each runs until it "
            "reaches a barrier or the end. A slot that no thread has written yet holds 0. What sum "
            "does the shipped kernel give?"
        ),
        hint=(
            "Lane 0 of each warp runs before the other lanes have stored anything, so it finds "
            "only its own value. Which of those four values reach thread 0?"
        ),
        answer=6,
        explanation=(
            "The sum is 1 + 2 + 3. The fourth warp's 1 is missing, because it is thread 1 that "
            "adds it, and thread 0 has finished by then."
        ),
        measure=lambda bench: int(bench.check(interleave="none").outputs["got"][0]),
    ),
    Fix(
        task=(
            "In this program, one warp works out the running totals of up to 32 values, so that "
            "`out[i]` is the sum of the values up to item `i`. It is right only while the lanes "
            "run in lockstep. Make it right in any order of the lanes."
        ),
        starter=_STARTER,
        hint=(
            "In each step, a lane reads another lane's slot and then overwrites its own. What must "
            "every lane have done before the read, and what before the write?"
        ),
        solution=_SOLUTION,
        near_miss=_NEAR_MISS,
        why_it_misses=(
            "With only one barrier in each step, a lane can overwrite its slot while another lane "
            "has yet to read it:"
        ),
        data="values",
        trials=_trials,
        demands=(demands.launches(1), demands.share(24), _NAMED_LANES),
    ),
    Expose(
        task=(
            "Go back to the reproducer, whose threads will now run one at a time. Find the fewest "
            "blocks with which the shipped kernel gives a wrong sum."
        ),
        hint="Do the threads that race belong to different blocks, or to the same one?",
        explanation="The race is between the lanes of one warp, so a single block is enough.",
        answer={"blocks": 1},
        allowed={"blocks": range(9)},
        sought="a wrong sum",
        given={"interleave": "none"},
        shows=lambda run: run.ending == "finished" and wrong_items(run),
        extreme="smallest",
    ),
)
