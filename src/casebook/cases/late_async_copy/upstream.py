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
# The product's rows and columns, and whether its first matrix lies in the host's memory.
SHAPES = {"square": (2048, 2048, 0), "tall": (65_536, 32, 0), "pinned": (8192, 32, 1)}
LENGTHS = (992, 1024, 1056)  # of the sums: the last copy goes to each stage in turn
LAUNCHES = 10

_FOLDER = Path(__file__).parent

Tables = dict[str, list[dict[str, Any]]]


def _release(shop: Workshop, release: str) -> Tables:
    headers = RELEASES[release].unpacked(shop.cache) / "cutlass_library/source/include"
    options = f"-I{headers}", "--expt-relaxed-constexpr"
    driver = shop.compile(_FOLDER / "upstream_product.cu", f"CUTLASS {release}", *options)

    def run(*numbers: int, tools: tuple[str, ...] = ()) -> dict[str, Any]:
        result = shop.run([driver, *map(str, numbers)], tools)
        if result.pop("ending") != "finished":
            raise UpstreamError(f"the driver stopped: {result.get('error', 'it timed out')}")
        return result

    one_block, *results = in_parallel(
        [
            partial(run, 32, 32, 0, 1, 160, tools=("racecheck",)),
            *(partial(run, *shape, LAUNCHES, *LENGTHS) for shape in SHAPES.values()),
        ]
    )
    products = [
        {"release": release, "shape": shape, **row}
        for shape, result in zip(SHAPES, results, strict=True)
        for row in result.values()
    ]
    return {"products": products, "racecheck": [{"release": release, **one_block["racecheck"]}]}


def _measure(shop: Workshop) -> Tables:
    old, new = in_parallel([partial(_release, shop, release) for release in RELEASES])
    return {table: old[table] + new[table] for table in old}


STUDY = Study(_FOLDER, tuple(RELEASES.values()), ("a GPU", "nvcc"), _measure)
