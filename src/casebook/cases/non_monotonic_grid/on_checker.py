"""LightGBM itself on the checker, as released and with every fix of this book."""

from pathlib import Path
from typing import Any

from casebook.cases.shared_buffer_oob.on_checker import BUILDS
from casebook.hardware.upstream import lightgbm
from casebook.hardware.upstream.on_checker import CheckedStudy, CheckerShop

TRAININGS = tuple(
    {"rows": rows, "bagging": bagging} for rows, bagging in ((120, 1.0), (200, 1.0), (200, 0.7))
)

_FOLDER = Path(__file__).parent


def _measure(shop: CheckerShop) -> dict[str, list[dict[str, Any]]]:
    driver = _FOLDER / "upstream_training.py"
    return {"training": lightgbm.check(shop, BUILDS, driver, TRAININGS)}


CHECKED = CheckedStudy(
    _FOLDER, (lightgbm.SOURCE,), lightgbm.NEEDS_FOR_CHECKER, _measure, borrowed=BUILDS
)
