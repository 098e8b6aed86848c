"""How advice is spelt for CUDA C++."""

from casebook.checker.frontends.ptx.translator import is_library
from casebook.checker.language import Language

CPP = Language(
    block_barrier="__syncthreads()",
    warp_barrier="__syncwarp()",
    copy_wait="__pipeline_wait_prior or cp.async.wait_group",
    warp_prefix="__",
    fence="__threadfence()",
    atomic="an atomic such as atomicAdd",
    allocate="cudaMalloc",
    dynamic_shared_size="the third value in <<< >>>",
    cooperative_limit="cudaOccupancyMaxActiveBlocksPerMultiprocessor",
    float_types=("__half", "float", "double"),
    division_by_zero="C++ leaves the result undefined, and a GPU gives no error.",
    tell_thread="It sees joins and locks between threads, but no atomics, futures or word from a "
    "callback, so have this thread call cudaStreamSynchronize too",
    more_shared_memory="Or opt in to more, with cudaFuncSetAttribute and "
    "cudaFuncAttributeMaxDynamicSharedMemorySize.",
    is_library=is_library,
)
