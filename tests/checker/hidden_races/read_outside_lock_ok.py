"""Three blocks raise a best score under a lock, and a fourth reports it."""

import numpy as np
from numba import cuda


@cuda.jit
def compete(lock, best, seen):
    block = cuda.blockIdx.x
    while cuda.atomic.cas(lock, 0, 0, 1) != 0:
        pass
    cuda.threadfence()
    if block == 0:
        seen[0] = best[0]
    if best[0] < block // 3:
        best[0] = block // 3
    cuda.threadfence()
    cuda.atomic.exch(lock, 0, 0)


lock, best, seen = (cuda.to_device(np.zeros(1, np.int32)) for _ in range(3))
compete[4, 1](lock, best, seen)
assert best.copy_to_host()[0] == 1
print("ok")
