"""CUB itself on the checker: 1.15.1, and whichever comes with the installed toolkit."""

from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

from casebook.cases.empty_bit_range.real_library import INPUTS
from casebook.cases.empty_bit_range.upstream import OLD_CUB
from casebook.hardware.process import in_parallel
from casebook.hardware.upstream.on_checker import CheckedStudy, CheckerShop

# Each empty range by both calls, and a range with bits in it, which must raise no alarm.
CALLS = ((0, 0, False), (0, 0, True), (1, 8, False))

_FOLDER = Path(__file__).parent


def _measure(shop: CheckerShop) -> dict[str, list[dict[str, Any]]]:
    headers = OLD_CUB.unpacked(shop.cache) / "nvidia/cuda_cccl/include"
    versions = {"CUB 1.15.1": [f"-I{headers}"], "the toolkit's CUB": []}

    def sort(version: str, path: str, call: tuple[int, int, bool]) -> dict[str, Any]:
        label = f"{version}, {path}{', double buffer' * call[2]}, bits [{call[0]}, {call[1]})"
        words = [str(int(word)) for word in (*INPUTS[path], *call, path == "segmented")]
        flags = ["-std=c++17", *versions[version]]
        result = shop.check(label, _FOLDER / "on_checker_sort.cu", words, nvcc=flags)
        return {**result["0"], "checker": result["checker"]}

    shop.report("Compiling the driver for each version of CUB (about a minute each)")
    runs = product(INPUTS, CALLS, versions)
    return {"sorts": in_parallel([partial(sort, cub, path, call) for path, call, cub in runs])}


CHECKED = CheckedStudy(_FOLDER, (OLD_CUB,), ("the [cpp] extra",), _measure, borrowed=INPUTS)
