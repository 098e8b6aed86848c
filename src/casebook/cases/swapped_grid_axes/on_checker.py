"""The released xarray-spatial on the checker, with the GPU's own driver."""

import json
from typing import Any

from casebook.cases.swapped_grid_axes.upstream import DRIVER, FOLDER, WHEEL
from casebook.hardware.upstream import UpstreamError
from casebook.hardware.upstream.on_checker import CheckedStudy, CheckerShop

SHAPES = [(100, 100), (22, 23), (30, 60), (60, 30)]


def _measure(shop: CheckerShop) -> dict[str, list[dict[str, Any]]]:
    released, rows = str(WHEEL.unpacked(shop.cache)), []
    for code, shape in [*(("released", shape) for shape in SHAPES), ("mended", (30, 60))]:
        label = f"{code}, {shape[0]} by {shape[1]}"
        result = shop.check(label, DRIVER, [released, code, json.dumps([shape])])
        if "means" not in result:
            raise UpstreamError(f"the driver stopped: {label}")
        rows.append({**result["means"][0], "checker": result["checker"]})
    return {"means": rows}


CHECKED = CheckedStudy(FOLDER, (WHEEL,), ("the [cpp] extra", "xarray"), _measure)
