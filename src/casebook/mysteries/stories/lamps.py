from collections.abc import Iterator

import numpy as np

from casebook.lab.demands import launches, share
from casebook.lab.description import Trial, random_values
from casebook.mysteries.description import Mystery

_NEAR_MISS = """\
@@
                 total += shelves[shelf, lamp, 1] * math.exp(-HAZE * slant) / slant**2
+        cuda.syncwarp()
"""


def _trials(random: np.random.Generator) -> Iterator[Trial]:
    for count, lamps in ((5, 7), (70, 140), (150, 1030)):
        spots, places = (np.sort(random.uniform(0, 200, n)) for n in (count, lamps))
        watts = random_values(random, lamps) * 32
        away = abs(places - spots[:, None])
        slant = np.hypot(away, 4)
        expected = (watts * np.exp(-0.05 * slant) / slant**2 * (away < 12)).sum(axis=1)
        arguments = {"spots": spots, "places": places, "watts": watts}
        yield Trial(f"{count} spots and {lamps:,} lamps", arguments, expected)


MYSTERY = Mystery(
    "lamps",
    "The lights of High Street",
    story=(
        "A town plans its festival lights with a program that works out how bright each spot "
        "along a street will be. Each thread has one spot, and adds up the light from every lamp "
        "in range. The plan for Mill Lane agrees with a slow version in numpy. The plan for High "
        "Street does not, although the formula is the same."
    ),
    hints=(
        "Find the smallest number of lamps that goes wrong, and print which spots are wrong. Do "
        "those numbers mean anything to the kernel? Then ask the tools, as "
        "[Results that change](../chapters/hunt_changing.ipynb) does.",
        "The checker names a write and a read with nothing to order them. The comment at the top "
        "of the kernel explains why that cannot happen. Is its argument sound? And does the code "
        "do what it says?",
        "Have thread 0 of block 0 print `first` and `shelf` for each batch.",
    ),
    faults=[["shelf = first % 2"]],
    bystanders={
        **dict.fromkeys(
            (
                "shelves[shelf, thread, 0] = places[first + thread]",
                "shelves[shelf, thread, 1] = watts[first + thread]",
                "away = abs(shelves[shelf, lamp, 0] - here)",
                "total += shelves[shelf, lamp, 1] * math.exp(-HAZE * slant) / slant**2",
            ),
            "It is one side of the collision. But the kernel has a plan for keeping the two sides "
            "apart, so why does the plan fail?",
        ),
        "for first in range(0, len(places), THREADS):": "It is right, but you are very close.",
        "cuda.syncthreads()": (
            "A second barrier would cure the symptom, but the kernel was designed to need only "
            "one. Why does the design fail?"
        ),
    },
    ending=(
        "The plan in the comment is sound, and is called *double buffering*. A warp that finishes "
        "a batch early fills the other shelf, and then waits at the barrier. But `first` goes up "
        "in steps of 64, so `first % 2` is always 0, and the second shelf is never used. A warp "
        "with no lamps in range finishes early, and puts the next batch on the shelf that a "
        "slower warp is still reading. Mill Lane's 50 lamps make a single batch. The fix is to "
        "alternate by the batch's number. A second barrier, at the end of each batch, is right too."
    ),
    resembles={
        "reused_reduction_buffer": (
            "a fast warp starts to reuse a buffer in shared memory while slower warps have yet "
            "to read it"
        )
    },
    near_miss=_NEAR_MISS,
    why_it_misses="This makes the lanes of one warp wait for each other, but not the two warps:",
    data="watts",
    trials=_trials,
    demands=(launches(2), share(128, reads=False)),
    order={"interleave": "lanes"},
)
