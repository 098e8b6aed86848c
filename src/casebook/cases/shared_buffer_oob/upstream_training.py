"""Train one tree with LightGBM's CUDA build and with its CPU code. The settings come as JSON."""

import json
import sys
from typing import Any

import lightgbm
import numpy as np

QUANTILE = 0.9  # LightGBM's default


def report(**results: Any) -> None:
    print("RESULT", json.dumps(results), flush=True)


class Log:
    """LightGBM gives its initial score nowhere else."""

    def __init__(self, device: str) -> None:
        self.device = device

    def info(self, message: str) -> None:
        if "Start training from score" in message:
            report(**{f"{self.device}_initial": float(message.split()[-1])})

    warning = info


def cuda_rule(labels: np.ndarray, weights: np.ndarray, alpha: float) -> float | None:
    """What the CUDA code's own definition gives, or None where it skips the sorted order."""
    order = np.argsort(-labels)
    running = np.cumsum(weights[order])
    threshold = running[-1] * (1 - alpha)
    if np.searchsorted(running, threshold, "right") in (0, len(labels) - 1) and len(labels) > 1:
        return None
    return float(np.interp(threshold, running, labels[order]))


def main(objective: str, rows: int, weighted: bool, leaf: int = 0) -> None:
    """With `leaf`, the data can be split in only one way, which gives a leaf of that size."""
    generator = np.random.default_rng(0)
    features = generator.normal(size=(rows, 3))
    labels = generator.normal(size=rows).astype(np.float32).astype(float)
    weights = generator.random(rows).astype(np.float32).astype(float) if weighted else np.ones(rows)
    if leaf:
        features = (np.arange(rows) >= leaf).astype(float)[:, None]
        labels += 10 * features[:, 0]
    # With a learning rate of 1, a leaf predicts the percentile of its own labels.
    settings = {"objective": objective, "num_leaves": 4, "min_data_in_leaf": 1, "learning_rate": 1}
    models = {}
    for device in ("cpu", "cuda"):
        lightgbm.register_logger(Log(device))
        data = lightgbm.Dataset(features, labels, weight=weights if weighted else None)
        models[device] = lightgbm.train({**settings, "device_type": device}, data, 1)

    predicted = np.asarray(models["cuda"].predict(features))
    cpu_leaves, cuda_leaves = (
        np.ravel(m.predict(features, pred_leaf=True)) for m in models.values()
    )
    alpha = QUANTILE if objective == "quantile" else 0.5
    leaves = []
    for number in np.unique(cuda_leaves):
        own = cuda_leaves == number
        percentile = np.quantile(labels[own], alpha, weights=weights[own], method="inverted_cdf")
        leaves.append(
            {
                "rows": int(own.sum()),
                "value": float(predicted[own][0]),
                "percentile": float(percentile),
                "cuda_rule": cuda_rule(labels[own], weights[own], alpha),
            }
        )
    report(
        leaves=leaves,
        same_tree=bool((cpu_leaves == cuda_leaves).all()),
        gap_from_cpu=float(np.abs(predicted - models["cpu"].predict(features)).max()),
    )


if __name__ == "__main__":
    main(**json.loads(sys.argv[1]))
