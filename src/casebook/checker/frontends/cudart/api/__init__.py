"""What each function of the CUDA runtime means. Importing a file here enters its functions."""

import os
import re

from casebook.checker.frontends.cudart.api import (  # noqa: F401
    allocation,
    copies,
    device,
    graph_edges,
    graph_nodes,
    graphs,
    launches,
    pools,
    registration,
    streams,
)
from casebook.checker.frontends.cudart.context import Call

_LIBRARIES = {
    **{"cublas": "cuBLAS", "cublasLt": "cuBLASLt", "cufft": "cuFFT", "curand": "cuRAND"},
    **{"cusparse": "cuSPARSE", "cusolver": "cuSOLVER", "cudnn": "cuDNN", "nccl": "NCCL"},
    **{"cutensor": "cuTENSOR", "nppc": "NPP", "nvjpeg": "nvJPEG"},
}
# A runtime that is linked statically begins with one of these, which it looks up by name.
_FIRST_OF_THE_DRIVERS = ("cuGetProcAddress", "cuDriverGetVersion", "cuGetExportTable")
_TEXTURES = re.compile("Array|Texture|Surface|ChannelDesc")


def unmodelled(call: Call) -> str:
    """What to say of a function that has no entry."""
    name = re.sub(r"(_v\d)?(_ptsz|_ptds)?$", "", call.name)
    if name.startswith(("cuda", "__cuda")):
        return f"{name} (textures and surfaces)" if _TEXTURES.search(name) else name
    file = os.path.basename(call.binary.path) if call.binary else "the program"
    stem = file.removeprefix("lib").partition(".")[0]
    if stem in _LIBRARIES:
        return f"{_LIBRARIES[stem]} ({file})"
    if stem.startswith("cudart"):
        return f"{file}, which is not the runtime of nvcc {call.standin.toolkit.version}"
    if name in _FIRST_OF_THE_DRIVERS:
        return (
            f"a CUDA runtime that is linked statically, as in {file}, which calls the driver's "
            f"{name}. Link it with -cudart shared, or for CMake with "
            "-DCMAKE_CUDA_RUNTIME_LIBRARY=Shared"
        )
    return f"{name} (the driver API)"
