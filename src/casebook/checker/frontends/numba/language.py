"""How advice is spelt for a program that uses numba.cuda."""

from casebook.checker.language import Language

NUMBA = Language(
    block_barrier="cuda.syncthreads()",
    warp_barrier="cuda.syncwarp()",
    fence="cuda.threadfence()",
    atomic="cuda.atomic",
    allocate="cuda.device_array",
    negative_index="numba wraps as Python does.",
    division_by_zero="numba gives 0, and raises only with debug=True.",
    unset_variable="numba does not raise, as Python would.",
    silent_exception="numba says nothing of that without debug=True",
    frozen_global="numba takes a global's value once, when it compiles the kernel.",
    more_shared_memory="numba does not opt in to the larger limit of recent cards.",
    dynamic_shared_size="the fourth value in the launch's brackets",
    cooperative_limit="max_cooperative_grid_blocks()",
    large_static_shared="From compute capability 9.0 on, numba compiles for the card's own "
    "architecture, such as sm_90a, which lifts the limit. Before 9.0, it does not compile.",
)

SUCCESSOR = NUMBA._replace(
    division_by_zero="numba-cuda-mlir leaves the result undefined.",
)
