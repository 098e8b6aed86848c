"""Each lane reads its neighbour's slot, votes on something else, and replaces its own."""

import numpy as np
from numba import cuda


@cuda.jit
def rotate(out):
    slots = cuda.shared.array(32, np.float32)
    lane = cuda.threadIdx.x
    slots[lane] = lane
    cuda.syncthreads()
    neighbour = slots[(lane + 1) % 32]
    late = cuda.any_sync(0xFFFFFFFF, lane > 3)
    cuda.syncwarp()
    slots[lane] = late
    cuda.syncthreads()
    out[lane] = neighbour + slots[31 - lane]


out = np.zeros(32, np.float32)
rotate[1, 32](out)
print(out[:4])
