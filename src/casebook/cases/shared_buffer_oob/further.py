"""What else the checker finds in LightGBM, put to a GPU: its own code, a part at a time."""

from pathlib import Path
from typing import Any

from casebook.hardware.fingerprint import digest
from casebook.hardware.upstream import UpstreamError, lightgbm
from casebook.hardware.upstream.study import Study
from casebook.hardware.upstream.workshop import Workshop

_FOLDER = Path(__file__).parent
_DRIVER = _FOLDER / "further_driver.cu"
_KERNEL = "src/treelearner/cuda/cuda_histogram_constructor.cu", 741, 768


def built(shop: Workshop) -> Path:
    """It is kept in the cache, which a machine with no GPU can fill."""
    folder = shop.cache / "drivers"
    if (kept := folder / digest([STUDY.digest, shop.architecture, shop.nvcc_version()])).is_file():
        return kept
    source = lightgbm.SOURCE.unpacked(shop.cache) / "lightgbm-4.7.0"
    name, first, last = _KERNEL
    lines = (source / name).read_text(encoding="utf-8").split("\n")[first - 1 : last]
    folder.mkdir(exist_ok=True)
    (folder / "fix_histogram.cuh").write_text("\n".join([f'#line {first} "{name}"', *lines, ""]))
    options = [*lightgbm.header_options(shop, source), f"-I{source}", f"-I{folder}", "-w"]
    # These files call on NCCL and on the rest of the library, from functions that are not used.
    options += ["-Xcompiler=-ffunction-sections,-fdata-sections", "-Xlinker=--gc-sections"]
    return shop.compile(_DRIVER, "LightGBM", *options).replace(kept)


def _measure(shop: Workshop) -> dict[str, list[dict[str, Any]]]:
    result = shop.run([built(shop)], ("racecheck",))
    if result["ending"] != "finished":
        raise UpstreamError(f"the driver stopped: {result.get('error', 'it timed out')}")
    return {"parts": [result]}


STUDY = Study(
    _FOLDER, (lightgbm.SOURCE,), ("a GPU", "nvcc", "NCCL", "compute-sanitizer"), _measure, "further"
)
