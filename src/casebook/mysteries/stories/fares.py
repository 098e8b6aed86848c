from collections.abc import Iterator

import numpy as np

from casebook.lab.demands import launches, share, spread
from casebook.lab.description import Trial
from casebook.mysteries.description import Mystery

_NEAR_MISS = """\
@@
     if thread < len(takings):
+        cuda.threadfence()
         takings[thread] += books[thread]
"""


def _trials(random: np.random.Generator) -> Iterator[Trial]:
    for tickets, count in ((20, 5), (300, 12), (700, 64), (2500, 3)):
        stations = random.integers(count, size=tickets, dtype=np.int32)
        fares = random.integers(100, 900, tickets, dtype=np.int64)
        arguments = {"stations": stations, "fares": fares, "station_count": count}
        expected = np.bincount(stations, fares, count).astype(np.int64)
        yield Trial(f"{tickets:,} tickets and {count} stations", arguments, expected)


MYSTERY = Mystery(
    "fares",
    "Monday's takings",
    story=(
        "A small railway adds up its fares on a GPU each night, station by station. The program "
        "was tried on a quiet Sunday, and agreed with the tills to the penny. On Monday the "
        "trains were full, and the total fell far short of the money in the tills."
    ),
    hints=(
        "Find the smallest number of tickets that goes wrong. What changes about the launch at "
        "that number? [Shrinking the input](../chapters/hunt_shrink.ipynb) shows a quick way to "
        "search.",
        "Ask the checker, and see which two threads it names. Are they in the same block?",
        "The comment says that each station has a thread to itself. That is true within one "
        "block. How many threads of the whole launch have `thread == 0`?",
    ),
    faults=[["takings[thread] += books[thread]"]],
    bystanders={
        "cuda.atomic.add(books, stations[ticket], fares[ticket])": (
            "Many threads add to one cell there, but an atomic add loses nothing."
        ),
    },
    ending=(
        "Each block adds up its own tickets correctly, and then adds its books to `takings` with "
        "`+=`. That is a read, an add and a write. Every block has a thread for each station, so "
        "several blocks can read the same old total, and the last to write wipes out the others' "
        "fares. This is a *race*. Sunday's 90 tickets fit in one block, which had no other to "
        "race with. The fix is to make the second add atomic too. compute-sanitizer "
        "reported nothing, since it looks for races "
        "[only in shared memory](../chapters/hunt_sanitizer.ipynb)."
    ),
    resembles={
        "colliding_adds": "a `+=` is right only for as long as each cell has a single thread"
    },
    near_miss=_NEAR_MISS,
    why_it_misses=(
        "A fence keeps one thread's own accesses in order. It does not stop another thread from "
        "coming between the read and the write:"
    ),
    data="fares",
    trials=_trials,
    demands=(launches(2), share(64), spread("block", 2048)),
)
