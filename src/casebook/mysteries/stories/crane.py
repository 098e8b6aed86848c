from collections.abc import Iterator

import numpy as np

from casebook.lab.demands import launches, share
from casebook.lab.description import Trial, random_values
from casebook.mysteries.description import Mystery

_NEAR_MISS = """\
@@
-    return {"out": wider.copy_to_host()}
+    return {"out": peaks.copy_to_host()}
"""


def _trials(random: np.random.Generator) -> Iterator[Trial]:
    for hours, window in ((20, 6), (70, 16), (9, 1), (9, 2), (5, 11), (300, 100), (1100, 128)):
        gusts = random_values(random, hours) * 32
        expected = [gusts[max(hour + 1 - window, 0) : hour + 1].max() for hour in range(hours)]
        label = f"{hours:,} hours and a window of {window}"
        yield Trial(label, {"gusts": gusts, "window": window}, np.array(expected))


MYSTERY = Mystery(
    "crane",
    "The south crane",
    story=(
        "A port closes a crane after any gust of more than 60 km/h, and keeps it closed until a "
        "set number of hours have passed without one. That number, the *window*, is different "
        "for each of the four cranes. One program decides for all of them, from one wind gauge. "
        "An inspector finds that three cranes kept the rule, and that the south crane went back "
        "to work too soon."
    ),
    hints=(
        "A clean report from the checker does not make an answer right. "
        "[Shrink the input](../chapters/hunt_shrink.ipynb) to a "
        "single gust among calm hours, and print the result beside what you expect.",
        "Try every window from 1 to 40, and list those that go wrong. What do they have in "
        "common, and what does `main` do differently for them?",
        "Print both `peaks` and `wider` just before `main` returns, for windows of 3 and of 4. "
        "Which of the two arrays has the answer?",
    ),
    faults=[
        [
            'return {"out": wider.copy_to_host()}',
            "if rest := window - covered:",
            "while 2 * covered <= window:",
        ]
    ],
    bystanders={
        "wider[hour] = max(peaks[hour], peaks[max(hour - hours, 0)])": (
            "Print both arrays after each launch, and see whether any pass goes wrong."
        ),
        "peaks, wider = wider, peaks": "It puts the newest result where the next pass needs it.",
    },
    ending=(
        "The passes go back and forth between two arrays, and each swap leaves the newest result "
        "in `peaks`. The last pass has no swap after it, so `main` returns `wider`. But when the "
        "window is a power of two, no hours are left over, and the last pass is skipped. `wider` "
        "then holds the pass before, which covers half of the window. Every access is in bounds, "
        "in order, and to memory that has been written, so neither the checker nor "
        "compute-sanitizer reported anything. The fix "
        "is to swap after the last pass too. Running that pass even with no hours left is also "
        "right, since it is then a copy."
    ),
    resembles={
        "empty_bit_range": (
            "passes go back and forth between two buffers, and when there is nothing for a pass "
            "to do, the caller is left reading the wrong one"
        )
    },
    near_miss=_NEAR_MISS,
    why_it_misses="This puts the south crane right, and the other three wrong:",
    data="gusts",
    trials=_trials,
    demands=(launches(10), share(64)),
)
