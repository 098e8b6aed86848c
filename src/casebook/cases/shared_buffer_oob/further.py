"""What else the checker finds in LightGBM, put to a GPU: its own code, a part at a time."""

from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

from casebook.hardware.process import in_parallel
from casebook.hardware.upstream import lightgbm
from casebook.hardware.upstream.study import Study
from casebook.hardware.upstream.workshop import Workshop

TOOLS = {
    "histogram": ("racecheck",),
    "initial score": ("initcheck", "racecheck"),
    "leaf": ("racecheck",),
    "tree": ("initcheck",),
}

_FOLDER = Path(__file__).parent
_KERNEL = "src/treelearner/cuda/cuda_histogram_constructor.cu", 741, 768


def options(shop: Workshop, tree: bool) -> list[str]:
    source = lightgbm.SOURCE.unpacked(shop.cache) / "lightgbm-4.7.0"
    name, first, last = _KERNEL
    lines = (source / name).read_text(encoding="utf-8").split("\n")[first - 1 : last]
    (folder := shop.cache / "drivers").mkdir(exist_ok=True)
    (folder / "fix_histogram.cuh").write_text("\n".join([f'#line {first} "{name}"', *lines, ""]))
    # These files call on NCCL and on the rest of the library, from functions that are not used.
    own = ["-Xcompiler=-ffunction-sections,-fdata-sections", "-Xlinker=--gc-sections"]
    own += ["-w", *["-DTREE"] * tree]
    return [*lightgbm.header_options(shop, source), f"-I{source}", f"-I{folder}", *own]


def _measure(shop: Workshop) -> dict[str, list[dict[str, Any]]]:
    compile_for = partial(shop.compile, _FOLDER / "further_driver.cu")
    sums, tree = in_parallel(
        [partial(compile_for, name, *options(shop, name == "tree")) for name in ("sums", "tree")]
    )

    def run(part: str, dirty: bool) -> dict[str, Any]:
        command = [tree if part == "tree" else sums, part, str(int(dirty))]
        return {"part": part, "dirty": dirty, **shop.run(command, () if dirty else TOOLS[part])}

    return {"parts": in_parallel([partial(run, *each) for each in product(TOOLS, (False, True))])}


STUDY = Study(
    _FOLDER, (lightgbm.SOURCE,), ("a GPU", "nvcc", "NCCL", "compute-sanitizer"), _measure, "further"
)
