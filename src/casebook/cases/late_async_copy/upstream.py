"""CUTLASS itself: the last release with the fault, and the first without it."""

from functools import partial
from pathlib import Path
from typing import Any

from casebook.hardware.process import in_parallel
from casebook.hardware.upstream import UpstreamError
from casebook.hardware.upstream.packages import Package
from casebook.hardware.upstream.study import Study
from casebook.hardware.upstream.workshop import Workshop

RELEASES = {
    "3.4.1": Package(
        "https://files.pythonhosted.org/packages/f6/57/8ea96b8637b0e7c297a8657ba45b3ea3a7e126c4e08938c7af2a71c45fc9/nvidia_cutlass-3.4.1.0-py3-none-any.whl",
        "743c0ef66233c6ffaf348d9509ddb541d5c68f320ae85076bec0c3e047964f15",
    ),
    "3.5.0": Package(
        "https://files.pythonhosted.org/packages/06/dd/aa40fe9b7e46c1a5927f05abc03c696b516bc8dac39dc3e56085a47db1ed/nvidia_cutlass-3.5.0.0-py3-none-any.whl",
        "4ec3ab4820dd4ae3ebc2c5ddf23352b0dc90f779435284e7dce822006adc51f6",
    ),
}
SIDE, LAUNCHES = 2048, 20
TILES = (31, 32, 33)  # one for each stage that the last copy can be bound for

_FOLDER = Path(__file__).parent


def _release(shop: Workshop, release: str) -> list[dict[str, Any]]:
    headers = RELEASES[release].unpacked(shop.cache) / "cutlass_library/source/include"
    options = f"-I{headers}", "--expt-relaxed-constexpr"
    driver = shop.compile(_FOLDER / "upstream_product.cu", f"CUTLASS {release}", *options)
    result = shop.run([driver, *map(str, (SIDE, LAUNCHES, *TILES))])
    if result.pop("ending") != "finished":
        raise UpstreamError(f"the driver stopped: {result.get('error', 'it timed out')}")
    return [{"release": release, **row} for row in result.values()]


def _measure(shop: Workshop) -> dict[str, list[dict[str, Any]]]:
    both = in_parallel([partial(_release, shop, release) for release in RELEASES])
    return {"products": [row for rows in both for row in rows]}


STUDY = Study(_FOLDER, tuple(RELEASES.values()), ("a GPU", "nvcc"), _measure)
