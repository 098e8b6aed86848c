"""CUTLASS itself on the checker: one block of each kernel that the GPU ran."""

from pathlib import Path
from typing import Any

from casebook.cases.late_async_copy.upstream import RELEASES
from casebook.hardware.upstream.on_checker import CheckedStudy, CheckerShop

_FOLDER = Path(__file__).parent


def _check(shop: CheckerShop, release: str) -> dict[str, Any]:
    headers = RELEASES[release].unpacked(shop.cache) / "cutlass_library/source/include"
    flags = [f"-I{headers}", "--expt-relaxed-constexpr", "-w"]
    driver, words = _FOLDER / "upstream_product.cu", ["32", "32", "0", "1", "160"]
    result = shop.check(f"CUTLASS {release}", driver, words, nvcc=flags)
    checker = result.pop("checker")
    wrong = sum(kernel["wrong"] for kernel in result.values())
    return {"release": release, "kernels": len(result), "wrong": wrong, "checker": checker}


def _measure(shop: CheckerShop) -> dict[str, list[dict[str, Any]]]:
    shop.report("Compiling the driver for each release of CUTLASS (about a minute each)")
    return {"releases": [_check(shop, release) for release in RELEASES]}


CHECKED = CheckedStudy(_FOLDER, tuple(RELEASES.values()), ("the [cpp] extra",), _measure)
