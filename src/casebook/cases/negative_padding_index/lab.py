from collections.abc import Iterator, Sequence

import numpy as np

from casebook.cases.negative_padding_index.lab_cpp import CPP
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
from numba import cuda, float64, uint64

TILE = 32


@cuda.jit
def moving_sum(signal, width, out):
    window = cuda.shared.array(0, float64)
    thread, start, padding = cuda.threadIdx.x, cuda.blockIdx.x * TILE, width - 1
    for slot in range(thread, padding, TILE):
        item = start - padding + slot
        window[slot] = signal[uint64(item)] if start > 0 else 0
    window[padding + thread] = signal[start + thread] if start + thread < len(signal) else 0
    cuda.syncthreads()
    if start + thread < len(signal):
        for slot in range(thread, thread + width):
            out[start + thread] += window[slot]


def main(signal, width):
    out = np.zeros_like(signal)
    moving_sum[-(-len(signal) // TILE), TILE, 0, 8 * (TILE + width)](signal, width, out)
    return {"out": out}


if __name__ == "__main__":
    print(main(np.ones(64), 40)["out"][32:40])
"""

_SOLUTION = """\
@@
         item = start - padding + slot
-        window[slot] = signal[uint64(item)] if start > 0 else 0
+        window[slot] = signal[uint64(item)] if item >= 0 else 0
     window[padding + thread] = signal[start + thread] if start + thread < len(signal) else 0
"""

_NEAR_MISS = """\
@@
         item = start - padding + slot
-        window[slot] = signal[uint64(item)] if start > 0 else 0
+        window[slot] = signal[item] if start > 0 else 0
     window[padding + thread] = signal[start + thread] if start + thread < len(signal) else 0
"""


def _trial(random: np.random.Generator, length: int, width: int) -> Trial:
    signal = random_values(random, length)
    expected = np.convolve(signal, np.ones(width))[:length]
    arguments = {"signal": signal, "width": width}
    return Trial(f"a length of {length:,} and a width of {width:,}", arguments, expected)


def _trials(random: np.random.Generator) -> Iterator[Trial]:
    # The last two are more than a block has threads, whatever its size.
    for length, width in ((64, 5), (70, 60), (1, 1), (40, 33), (40, 34), (3, 1100), (2100, 2)):
        yield _trial(random, length, width)


def _further(random: np.random.Generator, seen: Sequence[demands.Launches]) -> Iterator[Trial]:
    """A larger tile only puts the fault off, until a halo is wider than that tile too."""
    threads = max((launch.grid.threads for each in seen for launch in each), default=0)
    outputs = max((launch.busiest("block", results=True).items for launch in seen[-1]), default=0)
    for tile in sorted({threads, outputs}):
        if 32 < tile <= 2000 - 2:
            yield _trial(random, tile + 1, tile + 2)


LAB = Description(
    Reproduce(
        text=(
            "It filters a row in *tiles*, or pieces of `tile` items. To filter a tile, a block "
            "also loads its *halo*: the `padding` items before it. Change the padding or the tile, "
            "or set `walk` so that one block takes every tile in turn."
        ),
        parameters={"padding": 126, "tile": 64, "walk": False},
    ),
    Predict(
        question=(
            "Tiles have 64 items, and the padding is 100. How many items does the shipped kernel "
            "read from before the start of the row?"
        ),
        hint=(
            "Tile 0 loads no halo. Tile 1 starts at item 64, and its halo reaches back 100 items. "
            "Does tile 2's halo pass the start too?"
        ),
        answer=36,
        explanation=(
            "Tile 1's halo starts at item 64 - 100, which is 36 items before the row. Tile 2's "
            "starts at item 28, inside the row."
        ),
        measure=lambda bench: (
            bench.check(width=101, padding=100, load_only=True).found("out-of-bounds")[0].count
        ),
    ),
    Fix(
        task=(
            "Each output of this program should be the sum of the `width` items that end at its "
            "own, where items before the start count as 0. The cast to `uint64` makes a negative "
            "index stray as it would in C. The program works as long as the halo is no wider than "
            "a tile. Make it right for any length, and any width up to 2,000."
        ),
        starter=_STARTER,
        hint=(
            "The guard asks whether the tile is the first. What should it ask about the item that "
            "is being read?"
        ),
        solution=_SOLUTION,
        near_miss=_NEAR_MISS,
        why_it_misses=(
            "Without the cast, a negative index counts from the end, as in Python. The read is "
            "then inside the array, and just as wrong:"
        ),
        data="signal",
        trials=_trials,
        demands=(demands.launches(2), demands.share(256, reads=False)),
        further=_further,
        cpp=CPP,
    ),
    Expose(
        task=(
            "Go back to the reproducer, whose tiles now have 32 items. Find a padding with which "
            "it reads before the start of the row. Try for the smallest."
        ),
        hint="Tile 1 starts at item 32. How far back may its halo reach?",
        explanation=(
            "A padding of 32 already takes the branch that has no guard, but it reaches back only "
            "to item 0. A padding of 33 reaches item -1."
        ),
        answer={"padding": 33},
        allowed={"padding": range(40)},
        sought="a read that is out of bounds",
        given={"width": 40, "tile": 32, "length": 96},
        shows=lambda run: run.found("out-of-bounds"),
    ),
)
