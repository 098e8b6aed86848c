"""xarray-spatial's focal.mean of CuPy arrays: upstream_means.py FOLDER released|mended SHAPES."""

import importlib
import json
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest.mock import MagicMock

import cupy
import numpy as np
import xarray

SWAPPED, MENDED = "    x, y = cuda.grid(2)\n", "    y, x = cuda.grid(2)\n"


def mended(released: Path, folder: Path) -> Path:
    """A copy of the package in which one line differs."""
    skipped = shutil.ignore_patterns("datasets", "examples", "tests")
    shutil.copytree(released / "xrspatial", folder / "xrspatial", ignore=skipped)
    file = folder / "xrspatial/focal.py"
    before, after = file.read_text(encoding="utf-8").split(SWAPPED)
    file.write_text(before + MENDED + after, encoding="utf-8")
    return folder


def focal_mean(folder: Path) -> Callable[[Any], Any]:
    # The package imports these for its other functions. focal.mean calls none of them.
    for name in ("datashader", "datashader.colors", "datashader.transfer_functions"):
        sys.modules[name] = MagicMock()
    sys.path.insert(0, str(folder))
    mean: Callable[[Any], Any] = importlib.import_module("xrspatial.focal").mean
    return mean


def compare(mean: Callable[[Any], Any], rows: int, columns: int) -> dict[str, Any]:
    heights = np.random.default_rng(0).uniform(50, 250, (rows, columns))
    on_cpu = mean(xarray.DataArray(heights)).data
    on_gpu = mean(xarray.DataArray(cupy.asarray(heights))).data.get()
    wrong = ~np.isclose(on_gpu, on_cpu)
    return {
        "shape": [rows, columns],
        "wrong": int(wrong.sum()),
        "zeros": int((on_gpu == 0).sum()),
        "first wrong": np.argwhere(wrong)[0].tolist() if wrong.any() else None,
    }


if __name__ == "__main__":
    released, code, shapes = Path(sys.argv[1]), sys.argv[2], json.loads(sys.argv[3])
    with tempfile.TemporaryDirectory() as scratch:
        mean = focal_mean(mended(released, Path(scratch)) if code == "mended" else released)
        means = [{"code": code, **compare(mean, *shape)} for shape in shapes]
    print("RESULT", json.dumps({"means": means}))
