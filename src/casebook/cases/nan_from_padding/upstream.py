"""vLLM's own attention kernel, from two releases, built without the PyTorch code around it."""

import hashlib
import re
from functools import partial
from pathlib import Path
from typing import Any

from casebook.hardware.process import in_parallel
from casebook.hardware.upstream import UpstreamError
from casebook.hardware.upstream.packages import Package
from casebook.hardware.upstream.study import Study
from casebook.hardware.upstream.workshop import Workshop

_PYPI = "https://files.pythonhosted.org/packages"
RELEASES = {
    "0.1.4": Package(
        f"{_PYPI}/e4/0d/f3ddb7f8ff73fa1eab4043d9d3feee74ea2d572e6ca16785892696574b9f/vllm-0.1.4.tar.gz",
        "98f75c602545e9faad771d440d2d0e0019f38f312ca98e75b8cc17b7968d2ac2",
    ),
    "0.1.5": Package(
        f"{_PYPI}/e6/dd/212a126e581d9379b95484eb5c18c72ae6bb4c0d9859313d1fb1d8dc1729/vllm-0.1.5.tar.gz",
        "98c726ab221b9934db3674a25ba727a5eb5d980b043709bd6623ab1a393ffd33",
    ),
}
MENDED = "0.1.5, mended"  # with `<` for the `<=` of the fix's loop

_FOLDER = Path(__file__).parent
_DRIVER = _FOLDER / "upstream_attention.cu"


def _includes(shop: Workshop, build: str) -> list[str]:
    """Writes the kernel as a header, and returns the options with which nvcc finds it."""
    version = build.partition(",")[0]
    sources = RELEASES[version].unpacked(shop.cache) / f"vllm-{version}/csrc/attention"
    text = (sources / "attention_kernels.cu").read_text(encoding="utf-8")
    kernel, _ = text.split("#define LAUNCH_ATTENTION_KERNEL")
    kernel = re.sub(r"#include <(torch|ATen)/.*", "", kernel)
    if build == MENDED:
        before, after = kernel.split("j <= V_VEC_SIZE")
        kernel = f"{before}j < V_VEC_SIZE{after}"
    folder = shop.cache / "vllm" / re.sub(r"\W+", "-", build)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "released_kernel.cuh").write_text(kernel, encoding="utf-8")
    return [f"-I{folder}", f"-I{sources}"]


def _run(shop: Workshop, release: str) -> dict[str, Any]:
    result = shop.run([shop.compile(_DRIVER, release, *_includes(shop, release))], ["memcheck"])
    if result["ending"] != "finished":
        raise UpstreamError(f"the driver stopped: {result.get('error', 'it timed out')}")
    return {"release": release, **result}


def _machine_code(shop: Workshop, build: str) -> dict[str, Any]:
    cubin = shop.cache / "vllm" / (re.sub(r"\W+", "-", build) + ".cubin")
    options = ["-std=c++17", "-O2", "-cubin", f"-arch=sm_{shop.architecture}"]
    shop.build(build, "nvcc", *options, *_includes(shop, build), _DRIVER, "-o", cubin)
    return {"build": build, "sha256": hashlib.sha256(cubin.read_bytes()).hexdigest()}


def _measure(shop: Workshop) -> dict[str, list[dict[str, Any]]]:
    for package in RELEASES.values():
        package.unpacked(shop.cache)
    runs = in_parallel([partial(_run, shop, release) for release in RELEASES])
    code = in_parallel([partial(_machine_code, shop, build) for build in (*RELEASES, MENDED)])
    return {
        "sweeps": [{"release": run["release"], **row} for run in runs for row in run["sweeps"]],
        "memcheck": [{"release": run["release"], **run["memcheck"]} for run in runs],
        "reuse": runs[0]["reuse"],
        "machine code": code,
    }


STUDY = Study(_FOLDER, tuple(RELEASES.values()), ("a GPU", "nvcc", "compute-sanitizer"), _measure)
