"""Every block reads a scale, and the last to finish replaces it."""

import numpy as np
from numba import cuda


@cuda.jit
def step(scale, finished, out):
    block = cuda.blockIdx.x
    out[block] = scale[0]
    cuda.threadfence()
    if cuda.atomic.add(finished, 0, 1) == cuda.gridDim.x - 1:
        cuda.threadfence()
        scale[0] = 5


scale, finished, out = (cuda.to_device(np.zeros(n, np.int32)) for n in (1, 1, 8))
step[8, 1](scale, finished, out)
assert not out.copy_to_host().any() and scale.copy_to_host()[0] == 5
print("ok")
