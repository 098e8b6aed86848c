"""Further trials for a launch that suits every usual trial, and yet not an input of any size.

Fix(..., further=past_the_launch(_sized_trials))
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from math import prod

import numpy as np

from casebook.checker import card
from casebook.lab.demands import Launches
from casebook.lab.description import Trial
from casebook.model.run import Dim3

PAST_A_BLOCK = card.MOST_THREADS + 1
MOST_ITEMS = 2**20 + 1  # a right answer must run the trial whole, in seconds at most

Sized = Callable[[np.random.Generator, int], Iterable[Trial]]  # each with at least so many items
Further = Callable[[np.random.Generator, Sequence[Launches]], Iterator[Trial]]


def past_the_launch(trials: Sized) -> Further:
    """A block that grows with the input is soon refused, and a grid that never grows falls short.

    A grid that grows in blocks of one size, as nearly every answer's does, gets no such trial.
    """

    def further(random: np.random.Generator, seen: Sequence[Launches]) -> Iterator[Trial]:
        shapes: dict[str, set[tuple[Dim3, Dim3]]] = defaultdict(set)
        for launch in (each.grid.launch for launches in seen for each in launches):
            shapes[launch.kernel].add((launch.grid, launch.block))
        sizes = set()
        for (grid, block), *others in shapes.values():
            if any(other != block for _, other in others):
                sizes.add(PAST_A_BLOCK)
            elif not others:
                sizes.add(max(prod(grid) * prod(block) + 1, PAST_A_BLOCK))
        for size in sorted(sizes):
            if size <= MOST_ITEMS:
                yield from trials(random, size)

    return further


def wide_and_tall(items: int) -> list[tuple[int, int]]:
    """Two shapes that hold so many, each with a side that is too long for one block."""
    across = -(-items // PAST_A_BLOCK)
    return [(across, PAST_A_BLOCK), (PAST_A_BLOCK, across)]
