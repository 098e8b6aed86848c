import numpy as np

from casebook.lab.grading import Exercises, Trial


def _trials() -> list[Trial]:
    trials = []
    for dataset, leaf in ((200, 200), (200, 122), (200, 160), (90, 2), (400, 320), (1000, 640)):
        goes_left = np.random.default_rng(leaf).random(leaf) < 0.5
        arguments = {"dataset": dataset, "goes_left": goes_left}
        trials.append(Trial(f"{leaf} rows of {dataset}", arguments, np.array([goes_left.sum()])))
    return trials


EXERCISES = Exercises(
    prediction=lambda bench: bench.check(dataset=400, leaf=300).launches[0].grid[0],
    trials=_trials,
    inputs={"leaf": range(2, 1001)},
    given={"dataset": 1000},
    is_exposed=lambda run: run.found("out-of-bounds"),
)
