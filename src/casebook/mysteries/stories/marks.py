from collections.abc import Iterator

import numpy as np

from casebook.lab.description import Trial
from casebook.mysteries.description import Mystery

_NEAR_MISS = """\
@@
-    tabulate[BLOCKS, THREADS](cuda.to_device(marks), table)
+    tabulate[len(marks), THREADS](cuda.to_device(marks), table)
"""


def _trials(random: np.random.Generator) -> Iterator[Trial]:
    for schools, pupils in ((2, 30), (5, 101), (9, 300)):
        marks = random.integers(101, size=(schools, pupils), dtype=np.int32)
        marks[:, :2] = 0, 100
        expected = np.array([np.bincount(school, minlength=101) for school in marks])
        yield Trial(f"{schools} schools of {pupils} pupils", {"marks": marks}, expected)


MYSTERY = Mystery(
    "marks",
    "The extra pupils",
    story=(
        "An exam board makes a table with a row for each school, which says how many of its "
        "pupils got each mark from 0 to 100. Six schools entered 150 pupils each. A head teacher "
        "has added up her school's row, and writes to ask who the extra pupils are."
    ),
    hints=(
        "Compare each row with `np.bincount(marks[school], minlength=101)`. Which columns are "
        "wrong?",
        "Compare a wrong count with the right counts of the schools that the same block dealt "
        "with earlier. Then ask the checker, and note which item it names.",
        "Three loops share out their work among the threads. Write down the last value of `mark` "
        "that the first loop reaches, and the last that the third loop reaches.",
    ),
    faults=[["for mark in range(thread, TOP_MARK, THREADS):"]],
    bystanders={
        "cuda.atomic.add(pupils_with, marks[school, pupil], 1)": (
            "The checker notices the trouble there, but what should have happened before it?"
        ),
        "table[school, mark] = pupils_with[mark]": "The count is wrong before it is copied.",
        "pupils_with[mark] = 0": "It does its job whenever it runs. You are very close.",
    },
    ending=(
        "The marks from 0 to 100 need 101 counters, and the loop that clears them stops short of "
        "`TOP_MARK`. So the counter for full marks is never cleared. A block's first school "
        "starts from whatever was in shared memory, which may well be 0, and each later school "
        "inherits the top pupils of the schools before it. The checker points at the line that "
        "first *reads* the unwritten counter. The fault is in the line that should have written "
        "it, as it usually is with this kind of report. compute-sanitizer reported nothing, since "
        "the version that we ran looks for unwritten values "
        "[only in global memory](../chapters/hunt_sanitizer.ipynb)."
    ),
    resembles={
        "wrong_slot_cleared": (
            "the code that clears a scratch array misses one slot, and an earlier value that was "
            "left there gets into the answer"
        )
    },
    near_miss=_NEAR_MISS,
    why_it_misses=(
        "With a block for each school, no school follows another in the same block. But the last "
        "counter still starts from whatever was in shared memory, and nothing promises a 0:"
    ),
    data="marks",
    trials=_trials,
)
