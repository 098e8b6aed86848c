"""Real leaves, from LightGBM on the CPU."""

from typing import NamedTuple

import lightgbm
import numpy as np


class Leaf(NamedTuple):
    residuals: np.ndarray
    weights: np.ndarray
    value: float  # what LightGBM gave it

    @property
    def median(self) -> float:
        """As the CPU code has it for weights below 1: the last row before half the weight."""
        order = np.argsort(self.residuals)
        below = self.weights[order].cumsum() <= self.weights.sum() / 2
        return float(self.residuals[order][below][-1])

    @property
    def mean(self) -> float:
        return float(np.average(self.residuals, weights=self.weights))


def train(objective: str = "regression_l1", rows: int = 100) -> list[Leaf]:
    """The report's example. At a learning rate of 1, a leaf predicts from its labels alone."""
    generator = np.random.default_rng(0)
    features, labels = generator.normal(size=(rows, 3)), generator.normal(size=rows)
    weights = generator.random(rows)
    settings = {"objective": objective, "num_leaves": 4, "min_data_in_leaf": 1, "verbosity": -1}
    settings |= {"learning_rate": 1, "num_threads": 1}
    model = lightgbm.train(settings, lightgbm.Dataset(features, labels, weight=weights), 1)
    numbers, values = (
        np.ravel(model.predict(features, pred_leaf=True)),
        np.ravel(model.predict(features)),
    )
    owners = [numbers == number for number in np.unique(numbers)]
    return [Leaf(labels[own], weights[own], float(values[own][0])) for own in owners]
