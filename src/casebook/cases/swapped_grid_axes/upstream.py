"""The released xarray-spatial: its focal.mean on a GPU, beside its own CPU version."""

import json
import sys
from pathlib import Path
from typing import Any

from casebook.hardware.upstream import UpstreamError
from casebook.hardware.upstream.packages import Package
from casebook.hardware.upstream.study import Study
from casebook.hardware.upstream.workshop import Workshop

VERSION = "0.5.3"
WHEEL = Package(
    "https://files.pythonhosted.org/packages/61/ee/9d0bb9f1bbaf347efe2ca6ad7bae259d6ed9e7a2b4441bd16b88723145a1/xarray_spatial-0.5.3-py3-none-any.whl",
    "84f5a3e07a1ac3212bcfff3c4677daa3c529a533f1493eb555f8e498b7d9746e",
)
SHAPES = [(100, 100), (22, 23), (30, 60), (60, 30), (1080, 1920), (1800, 3600)]

FOLDER = Path(__file__).parent
DRIVER = FOLDER / "upstream_means.py"


def _measure(shop: Workshop) -> dict[str, list[dict[str, Any]]]:
    released, rows = WHEEL.unpacked(shop.cache), []
    for code in ("released", "mended"):
        result = shop.run([sys.executable, "-P", DRIVER, released, code, json.dumps(SHAPES)])
        if result["ending"] != "finished":
            raise UpstreamError(f"the driver stopped: {result.get('error', 'it timed out')}")
        rows += result["means"]
    return {"means": rows}


STUDY = Study(FOLDER, (WHEEL,), ("a GPU", "CuPy", "xarray"), _measure)
