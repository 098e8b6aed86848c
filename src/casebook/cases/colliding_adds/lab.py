import numpy as np

from casebook.lab.grading import Exercises, Trial


def _trials() -> list[Trial]:
    trials = []
    for label, cells in {
        "no duplicates": np.arange(8),
        "duplicates in one warp": np.arange(20) // 4,
        "duplicates in different blocks": np.arange(200) % 8,
    }.items():
        values = np.random.default_rng(0).uniform(1, 2, len(cells))
        arguments = {"cells": cells, "values": values, "size": 8}
        trials.append(Trial(label, arguments, np.bincount(cells, values, 8)))
    return trials


_FIVE_ONES = ([1.0] * 5, [0] * 5, [0, 5])

EXERCISES = Exercises(
    prediction=lambda bench: (
        bench.check(matrix=_FIVE_ONES, interleave="lanes").outputs["got"].item()
    ),
    trials=_trials,
    inputs={"matrix": None},
    is_exposed=lambda run: run.errors,
)
