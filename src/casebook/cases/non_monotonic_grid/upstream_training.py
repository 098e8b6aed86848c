"""Train three small trees with LightGBM. As a script, on CUDA, with its settings as JSON."""

import json
import sys
from typing import Any

import lightgbm
import numpy as np


def train(rows: int, bagging: float = 1.0, device: str = "cpu") -> tuple[list[list[int]], Any]:
    """For each tree, the rows in each node that was split, in order. Then the predictions."""
    generator = np.random.default_rng(11)
    features = generator.normal(size=(rows, 8))
    labels = features @ generator.normal(size=8)
    settings = {"num_leaves": 7, "min_data_in_leaf": 5, "device_type": device, "verbosity": -1}
    settings |= {"bagging_fraction": bagging, "bagging_freq": int(bagging < 1), "num_threads": 1}
    model = lightgbm.train(settings, lightgbm.Dataset(features, labels), 3)
    lines = [line.partition("=") for line in model.model_to_string().splitlines()]
    splits = [list(map(int, sizes.split())) for key, _, sizes in lines if key == "internal_count"]
    return splits, model.predict(features)


if __name__ == "__main__":
    given = json.loads(sys.argv[1])
    nodes, predictions = train(**given, device="cuda")
    gap = float(np.abs(predictions - train(**given)[1]).max())
    print("RESULT", json.dumps({"splits": nodes, "gap_from_cpu": gap}))
