"""LightGBM itself on the checker, as released and with every fix of this book."""

from pathlib import Path
from typing import Any

from casebook.cases.non_monotonic_grid import upstream as partition
from casebook.cases.shared_buffer_oob import upstream as prefix_sum
from casebook.hardware.upstream import lightgbm
from casebook.hardware.upstream.on_checker import CheckedStudy, CheckerShop

# One fixed build serves both of LightGBM's cases, since each build takes minutes.
BUILDS: dict[str, lightgbm.Edits] = {
    "shipped": {},
    "fixed": {**prefix_sum.BUILDS["mended, D and E"], **partition.BUILDS["fixed"]},
}
TRAININGS = (
    {"objective": "quantile", "rows": 100, "weighted": True},
    {"objective": "regression_l1", "rows": 100, "weighted": True},
    {"objective": "quantile", "rows": 100, "weighted": False},
)

_FOLDER = Path(__file__).parent


def _measure(shop: CheckerShop) -> dict[str, list[dict[str, Any]]]:
    driver = _FOLDER / "upstream_training.py"
    return {"training": lightgbm.check(shop, BUILDS, driver, TRAININGS)}


CHECKED = CheckedStudy(
    _FOLDER, (lightgbm.SOURCE,), lightgbm.NEEDS_FOR_CHECKER, _measure, borrowed=BUILDS
)
