import numpy as np

from casebook.lab.grading import Exercises, Trial


def _trials() -> list[Trial]:
    vectors = [np.random.default_rng(n).uniform(1, 2, n) for n in (32, 64, 33, 40, 5, 100)]
    return [Trial(f"{len(v)} dimensions", {"vector": v}, np.array([v @ v])) for v in vectors]


EXERCISES = Exercises(
    prediction=lambda bench: -bench.check(dimensions=100).launches[0].block[0] % 32,
    trials=_trials,
    inputs={"dimensions": range(1023, 2001)},
    is_exposed=lambda run: run.found("warp-misuse"),
)
