from collections.abc import Iterator

import numpy as np

from casebook.lab.demands import launches, share
from casebook.lab.description import Trial
from casebook.mysteries.description import Mystery

_NEAR_MISS = """\
@@
-    width = blocks_for(sizes.max())
+    width = max(blocks_for(boxes) for boxes in sizes)
"""


def _trials(random: np.random.Generator) -> Iterator[Trial]:
    for sizes in ([40, 8], [5, 130, 2, 7, 61], [500, 520], [2047, 2048, 9], [32_768, 32_767]):
        bounds = np.cumsum([0, *sizes], dtype=np.int64)
        votes = random.integers(100, 900, bounds[-1], dtype=np.int64)
        label = f"{len(sizes)} districts and {len(votes):,} boxes"
        expected = np.array([boxes.sum() for boxes in np.split(votes, bounds[1:-1])])
        yield Trial(label, {"votes": votes, "bounds": bounds}, expected)


MYSTERY = Mystery(
    "election",
    "The recount",
    story=(
        "A city adds up its votes on a GPU. Each district's ballot boxes are shared out among "
        "some blocks, each block writes its tally on a sheet, and a second kernel adds up each "
        "district's sheets. The program passed a rehearsal. On the night, a candidate asked for a "
        "recount by hand, and the recount does not agree with it."
    ),
    hints=(
        "Two districts are wrong, one by a great deal and one by a little. Change one thing at a "
        "time, and after any fix, compare every district again.",
        "For the large error, ask the checker, and then print `blocks_for` of each district's "
        "size. For the small one, shrink to two districts of a few boxes each. Give the boxes 1, "
        "10, 100 and so on votes, so that a total's digits say which boxes were counted.",
        "Does the largest district always need the most blocks? And which box does "
        "`fours[start // 4]` begin with, when `start` is 5?",
    ),
    faults=[
        [
            "width = blocks_for(sizes.max())",
            "turns = max(int(boxes).bit_length() - 8, 1)",
            "return max(-(-int(boxes) // (4 * WARP * turns)), 1)",
            "count[blocks_for(boxes), WARP](fours, bounds[district], boxes, district, sheets)",
        ],
        ["four = fours[start // 4 + group]"],
    ],
    bystanders={
        "sheets[district, cuda.blockIdx.x] = tally": (
            "The bad write happens there, but each block is right to expect a sheet of its own."
        ),
        "sheets = cuda.to_device(np.zeros((len(sizes), width), np.int64))": (
            "It makes as many sheets as it is told to. You are very close."
        ),
        "tally += four[0] + four[1] + four[2] + four[3]": "It adds up the four that it is given.",
    },
    ending=(
        "There are two faults. The first is that `width` is worked out for the largest district, "
        "as if that needed the most blocks. But from 2,048 boxes each thread takes one more turn, "
        "so Centre's 2,100 boxes get five blocks, and Old Town's 2,040 get six. Old Town's sixth "
        "tally lands in Centre's row, where Centre then writes over it. That is inside the same "
        "allocation, where [compute-sanitizer cannot see it](../chapters/hunt_sanitizer.ipynb).\n\n"
        "With that fixed the checker finds nothing, and Marsh is still wrong. The kernel takes "
        "the boxes four at a time, and allows for a district whose *length* does not divide by "
        "four. It does not allow for one whose *start* does not. Marsh starts at box 5,073, and "
        "`start // 4` rounds that down to 5,072. So Marsh gets the last box of Hills, and loses "
        "one of its own."
    ),
    resembles={
        "non_monotonic_grid": (
            "a buffer is sized for the largest input, and a smaller input launches more blocks"
        ),
        "misaligned_vector_store": (
            "a kernel takes four items at a time from a place that does not start at a multiple "
            "of four, which in C++ is a crash"
        ),
    },
    near_miss=_NEAR_MISS,
    why_it_misses="This is all that the checker asks for, and it leaves the second fault:",
    data="votes",
    trials=_trials,
    demands=(launches(12), share(128)),
)
