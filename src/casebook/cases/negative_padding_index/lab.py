import numpy as np

from casebook.lab.grading import Exercises, Trial


def _trials() -> list[Trial]:
    trials = []
    for length, width in ((64, 5), (100, 33), (96, 34), (70, 60)):
        signal = np.random.default_rng(width).uniform(1, 2, length)
        expected = np.convolve(signal, np.ones(width))[:length]
        arguments = {"signal": signal, "width": width}
        trials.append(Trial(f"{length} items and a width of {width}", arguments, expected))
    return trials


EXERCISES = Exercises(
    prediction=lambda bench: bench.check(width=101, padding=100, load_only=True).findings[0].count,
    trials=_trials,
    inputs={"padding": range(40)},
    given={"width": 40, "tile": 32, "length": 96},
    is_exposed=lambda run: run.found("out-of-bounds"),
)
