"""Why the bagged training differs from the CPU's: both recorded models, replayed in numpy."""

from typing import Any

import numpy as np

from casebook.book.draw import tables
from casebook.cases.non_monotonic_grid.upstream_training import dataset
from casebook.hardware.upstream.study import Results
from casebook.report.markup import Html, paragraph, plural

ROWS, FRACTION, TREES = 200, 0.7, 3
SEED, LEARNING_RATE = 3, 0.1  # LightGBM's defaults


def bags() -> np.ndarray:
    """For each tree, whether each row was drawn. LightGBM uses a linear congruential generator."""
    state, draws = SEED, []
    for _ in range(TREES * ROWS):
        state = (214013 * state + 2531011) % 2**31
        draws.append((state >> 16) / 2**15)
    return np.reshape(draws, (TREES, ROWS)) < FRACTION


class Model:
    """By tree and row: the row's leaf, what that adds to it, and the residual that it was given."""

    def __init__(self, trees: dict[str, Any]) -> None:
        features, labels = dataset(ROWS)
        self.leaves = np.array([[_leaf(trees, n, row) for row in features] for n in range(TREES)])
        self.steps = np.take_along_axis(np.array(trees["leaf_value"]), self.leaves, axis=1)
        self.steps[0] -= labels.mean()  # the first tree holds the initial score too
        self.residuals = labels - labels.mean() - (self.steps.cumsum(axis=0) - self.steps)


def _leaf(trees: dict[str, Any], tree: int, row: np.ndarray) -> int:
    node = 0
    while node >= 0:
        left = row[trees["split_feature"][tree][node]] <= trees["threshold"][tree][node]
        node = trees["left_child" if left else "right_child"][tree][node]
    return ~node


def _means(leaves: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """For each row, the mean residual of its leaf."""
    return (np.bincount(leaves, residuals) / np.bincount(leaves))[leaves]


def _error(leaves: np.ndarray, residuals: np.ndarray) -> float:
    return float(np.square(residuals - _means(leaves, residuals)).sum())


def traced(results: Results) -> Html:
    run = results.one("training", build="fixed", rows=ROWS, bagging=FRACTION)
    cpu, cuda, drawn = Model(run["cpu_trees"]), Model(run["cuda_trees"]), bags()
    assert list(drawn.sum(axis=1)) == [nodes[0] for nodes in run["splits"]]
    gaps = np.abs((cpu.steps - cuda.steps).cumsum(axis=0)).max(axis=1)
    assert np.isclose(gaps[-1], run["gap_from_cpu"])
    for own, other in ((cpu, cuda), (cuda, cpu)):
        for tree, bag in enumerate(drawn):
            leaves, residuals = own.leaves[tree, bag], own.residuals[tree, bag]
            wanted = LEARNING_RATE * _means(leaves, residuals)
            assert np.allclose(own.steps[tree, bag], wanted, atol=1e-6)
            assert _error(leaves, residuals) <= _error(other.leaves[tree, bag], residuals)
    moved = cpu.leaves != cuda.leaves
    inside, outside = ((moved & rows).sum(axis=1) for rows in (drawn, ~drawn))
    assert not moved[0].any() and not inside[1] and outside[1] and inside[2]
    ties = np.not_equal(*(run[f"{device}_trees"]["threshold"][1] for device in ("cpu", "cuda")))
    return tables.table(
        ["Tree", "In the bag", "Left out", "Gap so far"],
        [[n + 1, inside[n], outside[n], f"{gaps[n]:.2f}"] for n in range(TREES)],
        caption="How many rows the CUDA tree and the CPU tree send to different leaves, and the "
        "largest gap between the two models' predictions after each tree. Derived from the two "
        "models of the bagged run.",
        where=results.where,
    ) + paragraph(
        "The two models' first trees agree on every row. Their second trees differ in "
        f"{plural(int(ties.sum()), 'threshold')}, which divide the bag in the same way and so are "
        f"tied. But {plural(int(outside[1]), 'row')} outside the bag lie between the CPU's "
        "thresholds and CUDA's, and get different predictions. Each tree is fitted to the errors "
        "that the trees before it left, so the third trees differ too. Neither model is wrong. In "
        "both, every leaf's value follows from its rows, and each tree fits its own model's errors "
        "at least as well as the other model's tree would."
    )
