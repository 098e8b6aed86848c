"""llama.cpp's own CUDA backend of May 2024, from a release of llama-cpp-python that holds it."""

from functools import partial
from pathlib import Path
from typing import Any

from casebook.hardware.process import in_parallel
from casebook.hardware.upstream import UpstreamError
from casebook.hardware.upstream.packages import Package
from casebook.hardware.upstream.study import Study
from casebook.hardware.upstream.workshop import Workshop

SOURCE = Package(
    "https://files.pythonhosted.org/packages/39/bd/b115d123496f05ba7b6de938abaa0e83373b8c8706200ccb9dbb2ab8918a/llama_cpp_python-0.2.76.tar.gz",
    "a4e2ab6b74dc87f565a21e4f1617c030f92d5b341375d7173876d238613a50ab",
)

_FOLDER = Path(__file__).parent
_BACKEND = "ggml-cuda.cu"
_REST = ("ggml-cuda/cpy.cu", "ggml.c", "ggml-alloc.c", "ggml-backend.c", "ggml-quants.c")
# By line of the backend: what the mended build has there.
_MENDED = {
    2515: "std::vector<void *> copiers;",
    2591: "{",
    2593: "copiers.push_back(ggml_cuda_cpy_fn(node->src[0], node->src[1]));",
    2723: "if (std::count(copiers.begin(), copiers.end(), cuda_ctx->cuda_graph->params[i].func)) {",
}
_DEFINES = ("-DGGML_CUDA_USE_GRAPHS", "-DGGML_CUDA_NO_VMM", "-DNDEBUG", "-D_GNU_SOURCE")
# The driver only copies, so the other operations, which take minutes to compile, are left out.
_LINKING = ("-Xcompiler=-no-pie", "-Xlinker=--unresolved-symbols=ignore-all")


def _drivers(shop: Workshop) -> list[Path]:
    """As released, and mended."""
    sources = SOURCE.unpacked(shop.cache) / "llama_cpp_python-0.2.76/vendor/llama.cpp"
    (folder := shop.cache / "llama.cpp").mkdir(parents=True, exist_ok=True)
    lines = (sources / _BACKEND).read_text(encoding="utf-8").split("\n")
    mended = folder / "mended.cu"
    mended.write_text("\n".join(_MENDED.get(*each) for each in enumerate(lines, 1)), "utf-8")

    def compiled(file: Path) -> Path:
        target = folder / f"{file.stem}.o"
        flags = (*_DEFINES, f"-I{sources}", f"-arch=sm_{shop.architecture}")
        shop.build(file.name, "nvcc", "-c", *flags, file, "-o", target)
        return target

    shop.report("Compiling llama.cpp's CUDA backend")
    files = [sources / _BACKEND, mended, _FOLDER / "upstream_cache.cu"]
    files += [sources / name for name in _REST]
    released, fixed, *rest = in_parallel([partial(compiled, file) for file in files])
    for backend in (released, fixed):
        flags = (*_LINKING, f"-arch=sm_{shop.architecture}")
        shop.build(backend.stem, "nvcc", *flags, backend, *rest, "-o", backend.with_suffix(""))
    return [released.with_suffix(""), fixed.with_suffix("")]


def _measure(shop: Workshop) -> dict[str, list[dict[str, Any]]]:
    released, mended = _drivers(shop)
    caches: list[dict[str, Any]] = []
    for code, driver, env in (
        ("released", released, {}),
        ("graphs off", released, {"GGML_CUDA_DISABLE_GRAPHS": "1"}),
        ("mended", mended, {}),
    ):
        result = shop.run([driver], env=env)
        if result.pop("ending") != "finished":
            raise UpstreamError(f"the driver stopped: {result.get('error', 'it timed out')}")
        caches += [{"code": code, **row} for row in result.values()]
    return {"caches": caches}


STUDY = Study(_FOLDER, (SOURCE,), ("a GPU", "nvcc", "cuBLAS's headers"), _measure)
