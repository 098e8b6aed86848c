from collections.abc import Iterator

import numpy as np

from casebook.lab.description import Trial, random_values
from casebook.mysteries.description import Mystery

_NEAR_MISS = """\
@@
-        day = min(max(start + slot, 0) - REACH, last)
+        day = min(abs(start + slot - REACH), last)
"""


def _trials(random: np.random.Generator) -> Iterator[Trial]:
    for days in (10, 64, 65, 200, 2, 1100):
        degrees = random_values(random, days) * 8
        expected = np.convolve(np.pad(degrees, 3, "edge"), np.ones(7) / 7, "valid")
        yield Trial(f"{days:,} days", {"degrees": degrees}, expected)


MYSTERY = Mystery(
    "weather",
    "The mild New Year",
    story=(
        "A weather station publishes a smooth curve of its temperatures, in which each day is the "
        "mean of the week around it. For years it drew the curve each January, for the year just "
        "ended, and nobody complained. This July it drew the year so far, and the curve says "
        "that New Year's Day was mild. Everyone remembers the frost."
    ),
    hints=(
        "Print the first ten means beside the first ten measurements. How many days are wrong, "
        "and where might their warmth have come from?",
        "Have the kernel print `slot` and `day` for the first few slots of block 0. A kernel can "
        "call `print`, as in `if start == 0 and slot < 5: print(slot, day)`.",
        "One line is meant to keep `day` between 0 and `last`. Work it out on paper for "
        "`start = 0` and `slot = 0`.",
    ),
    faults=[["day = min(max(start + slot, 0) - REACH, last)"]],
    bystanders={
        "nearby[slot] = degrees[day]": (
            "The bad read happens there, but that line only reads the day that it is given."
        ),
    },
    ending=(
        "`max(start + slot, 0)` looks like a guard, but its bracket closes too soon. `REACH` is "
        "taken away afterwards, so the first three slots get the days -3, -2 and -1. As in "
        "Python, numba counts a negative index from the end of the array, so the week around New "
        "Year's Day took in three days of July. A whole year hid this, because it ends in "
        "December, which is as cold as January. In C++ the same index would read whatever lies "
        "before the array. Here it stays inside the array, so compute-sanitizer reported nothing."
    ),
    resembles={
        "negative_padding_index": (
            "a tile is loaded with a margin of earlier items, behind a guard that does not keep "
            "the index from going below zero"
        )
    },
    near_miss=_NEAR_MISS,
    why_it_misses=(
        "This keeps the index inside the array, so the checker is content. But it mirrors the "
        "first days, where the program promises to use the nearest one:"
    ),
    data="degrees",
    trials=_trials,
)
