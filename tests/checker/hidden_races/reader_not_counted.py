"""Every block reads a scale, and the last to finish replaces it."""

import numpy as np
from numba import cuda


@cuda.jit
def step(scale, finished, out):
    block = cuda.blockIdx.x
    out[block] = scale[0]  # FAULT: race
    if block == 0:
        return
    cuda.threadfence()
    if cuda.atomic.add(finished, 0, 1) == cuda.gridDim.x - 2:
        cuda.threadfence()
        scale[0] = 5


scale, finished, out = (cuda.to_device(np.zeros(n, np.int32)) for n in (1, 1, 8))
step[8, 1](scale, finished, out)
