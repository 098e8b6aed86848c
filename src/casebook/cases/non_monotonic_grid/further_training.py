"""Train one small model again and again on CUDA, and compare each with the CPU's."""

import json
import os
import sys
from typing import Any

import lightgbm
import numpy as np


def main(rows: int, zeros_below: float, switches: list[str], repeats: int) -> dict[str, Any]:
    os.environ.update({f"HISTOGRAM_{switch}": "1" for switch in switches})
    generator = np.random.default_rng(11)
    features = generator.normal(size=(rows, 8))
    features[np.abs(features) < zeros_below] = 0
    labels = features @ generator.normal(size=8)

    def predict(device: str) -> np.ndarray:
        settings = {"num_leaves": 7, "min_data_in_leaf": 5, "device_type": device}
        settings |= {"verbosity": -1, "num_threads": 1}
        model = lightgbm.train(settings, lightgbm.Dataset(features, labels), 3)
        return np.asarray(model.predict(features))

    on_cpu = predict("cpu")
    gaps = [float(np.abs(predict("cuda") - on_cpu).max()) for _ in range(repeats)]
    return {
        "gaps_from_cpu": gaps,
        "largest_prediction": float(np.abs(on_cpu).max()),
        "share_of_zeros": float(np.mean(features == 0)),
    }


if __name__ == "__main__":
    print("RESULT", json.dumps(main(**json.loads(sys.argv[1]))))
