from collections.abc import Iterator
from itertools import product

import numpy as np

from casebook.book.case import wrong_items
from casebook.cases.wrong_slot_cleared.lab_cpp import CPP
from casebook.lab import demands, inputs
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
def total_slope(times, heights, scratch, out):
    i = cuda.grid(1)
    for n in range(len(times) - 1):
        if times[n] == times[n + 1]:
            scratch[i, 0] = 0
            continue
        scratch[i, n] = (heights[i, n + 1] - heights[i, n]) / (times[n + 1] - times[n])
    for slope in scratch[i]:
        out[i] += slope


def main(times, heights):
    out = np.zeros(len(heights))
    scratch = cuda.device_array((len(heights), len(times) - 1))
    total_slope[1, len(heights)](times, heights, scratch, out)
    return {"out": out}


if __name__ == "__main__":
    print(main(np.array([0.0, 1, 1, 2]), np.array([[0.0, 1, 5, 7]]))["out"])
"""

_SOLUTION = """\
@@
         if times[n] == times[n + 1]:
-            scratch[i, 0] = 0
+            scratch[i, n] = 0
             continue
"""

_NEAR_MISS = """\
@@
         if times[n] == times[n + 1]:
-            scratch[i, 0] = 0
             continue
"""


def _trials(random: np.random.Generator) -> Iterator[Trial]:
    # Every way for three steps to be empty or not, and then many longer curves.
    for steps in (*product((2, 0), repeat=3), (1, 0, 0, 4, 0, 1, 2, 0)):
        times = np.cumsum([0.0, *steps])
        heights = random_values(random, 5 if len(steps) == 3 else 40, len(times))
        slopes = np.diff(heights) / np.where(steps, steps, np.inf)
        label = f"{len(heights)} curves at the times {', '.join(f'{time:g}' for time in times)}"
        yield Trial(label, {"times": times, "heights": heights}, slopes.sum(axis=1))


_POINTS = inputs.Form(
    "a list of up to 1,000 finite numbers, such as [1.5] or [1.5, 2.5]",
    lambda points: inputs.is_list(points, inputs.is_finite),
)

LAB = Description(
    Reproduce(
        text=(
            "It finds a derivative of a *spline*, a curve that is made of pieces. It keeps its "
            "working in *scratch memory*, which nothing clears beforehand, and one slot is read "
            "without having been written. Change which derivative it takes, or `leftover`, which "
            "is what that memory held before."
        ),
        parameters={"derivative": 2, "leftover": None},
        notes={"leftover": 'or a number, or float("nan")'},
    ),
    Predict(
        question=(
            "The reproducer takes the second derivative at the eight points of the project's own "
            "test. Each is a sum of weights times the spline's coefficients. Suppose that the "
            "scratch memory was full of 1e300. How many of the eight come out wrong?"
        ),
        hint=(
            "The leftover spoils some of the weights. Look at `COEFFICIENTS`: what are those "
            "weights multiplied by?"
        ),
        answer=0,
        explanation=(
            "The spoilt weights are multiplied by coefficients of 0, and even 1e300 times 0 is 0."
        ),
        measure=lambda bench: len(wrong_items(bench.check(leftover=1e300))),
    ),
    Fix(
        task=(
            "In this program, each thread stores the slopes of one curve in scratch memory, and "
            "then adds them up. Where two times are equal, the slope between them should count as "
            "0. Make the totals right, whatever the memory held before."
        ),
        starter=_STARTER,
        hint=("When two times are equal, which slot is cleared, and which is left unwritten?"),
        solution=_SOLUTION,
        near_miss=_NEAR_MISS,
        why_it_misses=(
            "Dropping the wrong write leaves the other slot unwritten. The answer is then right "
            "only while the memory happens to hold zeros:"
        ),
        data="heights",
        trials=_trials,
        demands=(demands.launches(3), demands.share(32)),
        cpp=CPP,
    ),
    Expose(
        task=(
            "Go back to the reproducer, and make it give a wrong answer every time. Choose a list "
            "of `points` at which to take the derivative, which `derivative` to take, and the "
            "`leftover` in memory."
        ),
        hint=(
            "It takes three things: a point beside a *knot*, where two pieces join, that `KNOTS` "
            "repeats; the second derivative; and a leftover that a coefficient of 0 cannot cancel."
        ),
        explanation=(
            "The knot at 6 is repeated, so any point from 6 upward uses the unwritten slot. NaN "
            "times 0 is still NaN."
        ),
        answer={"points": [6.5], "derivative": 2, "leftover": float("nan")},
        allowed={"points": _POINTS, "derivative": range(3), "leftover": inputs.NUMBER},
        sought="a wrong output",
        shows=wrong_items,
    ),
)
