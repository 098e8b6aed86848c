from collections.abc import Iterator

import numpy as np

from casebook.cases.half_precision_area import twins
from casebook.cases.half_precision_area.lab_cpp import CPP
from casebook.lab import demands
from casebook.lab.description import Description, Expose, Fix, Predict, Reproduce, Trial
from casebook.lab.outgrowing import past_the_launch

_STARTER = """\
import math

import numpy as np
from numba import cuda


@cuda.jit
def diagonals(sides, out):
    i = cuda.grid(1)
    if i < len(out):
        width, height = sides[i, 0], sides[i, 1]
        out[i] = math.sqrt(np.float32(width * width + height * height))


def main(sides):
    out = np.zeros(len(sides), np.float32)
    diagonals[-(-len(sides) // 32), 32](sides, out)
    return {"out": out}


if __name__ == "__main__":
    print(main(np.array([[3, 4], [300, 400]], np.float16))["out"])
"""

_SOLUTION = """\
@@
-        width, height = sides[i, 0], sides[i, 1]
-        out[i] = math.sqrt(np.float32(width * width + height * height))
+        width, height = np.float32(sides[i, 0]), np.float32(sides[i, 1])
+        out[i] = math.sqrt(width * width + height * height)
"""

_NEAR_MISS = """\
@@
-        out[i] = math.sqrt(np.float32(width * width + height * height))
+        out[i] = math.sqrt(np.float32(width * width) + np.float32(height * height))
"""


def _trial(label: str, sides: np.ndarray) -> Trial:
    sides = sides.astype(np.float16)
    return Trial(label, {"sides": sides}, np.hypot(*sides.astype(np.float64).T))


def _trials(random: np.random.Generator) -> Iterator[Trial]:
    # In the first two, each square is exact in float16, so that only overflow can fail them.
    for label, choices, count in (
        ("sides of up to 32", range(1, 33), 8),
        ("sides from 192 to 240", range(192, 241, 16), 8),
        ("sides from 256 to 2,048", range(256, 2049), 40),
        ("sides of any length", range(1, 65_505), 70),
    ):
        yield _trial(label, random.choice(choices, (count, 2)))


def _sized_trials(random: np.random.Generator, count: int) -> Iterator[Trial]:
    yield _trial(f"{count:,} boxes", random.integers(1, 65_505, (count, 2)))


LAB = Description(
    Reproduce(
        text=(
            "It is given boxes that nearly coincide, and should keep only the first. Their corners "
            "are float16 numbers, of which the largest is 65,504. Shrink the boxes until the "
            "duplicates go, or change their type."
        ),
        parameters={"width": 908, "height": 666, "dtype": "float16"},
        notes={"dtype": 'or "float32"'},
    ),
    Predict(
        question=(
            "The *overlap* of two boxes is the area that they share, divided by the area that they "
            "cover together. Two float16 boxes are the very same square, of side 200. What does "
            "the shipped kernel give as their overlap?"
        ),
        hint=(
            "Each area is 40,000, which fits in float16. To find the area that is covered, the "
            "kernel first adds the two. Does that sum fit?"
        ),
        answer=0,
        explanation=(
            "The sum of the two areas is past 65,504, so it becomes infinite. The shared area of "
            "40,000, divided by infinity, is 0."
        ),
        measure=lambda bench: bench.check(trace=False, **twins(200)).outputs["ratio"].item(),
    ),
    Fix(
        task=(
            "This program finds the diagonal of each box from its two float16 sides. The result is "
            "a float32, and yet a box of 300 by 400 gets infinity. Make it right for any sides "
            "that float16 can hold."
        ),
        starter=_STARTER,
        hint=(
            "An operation is done in the type of its operands, whatever type its result is later "
            "stored in."
        ),
        solution=_SOLUTION,
        near_miss=_NEAR_MISS,
        why_it_misses=(
            "Turning each product into a float32 keeps their sum from overflowing, but by then a "
            "product may have overflowed already:"
        ),
        data="sides",
        trials=_trials,
        further=past_the_launch(_sized_trials),
        demands=(demands.launches(2), demands.share(32)),
        cpp=CPP,
    ),
    Expose(
        task=(
            "Go back to the reproducer. It is now given two float16 boxes that are the same, and "
            "100 pixels high. Find the smallest width at which it wrongly keeps both."
        ),
        hint="The sum of the two areas overflows before either area does.",
        explanation=(
            "At a width of 328, each area is 32,800, and the two together are more than 65,504."
        ),
        answer={"width": 328},
        allowed={"width": range(1, 2049)},
        sought="an area, or a sum of areas, that overflows",
        given={"height": 100, "count": 2, "shift": 0},
        extreme="smallest",
    ),
)
