"""Each block adds its number to the result of the block before it."""

from typing import Any

import numpy as np
from numba import cuda


@cuda.jit
def running_total(values: Any, ready: Any, totals: Any) -> None:
    block = cuda.blockIdx.x
    before = 0
    if block > 0:
        while cuda.atomic.add(ready, block - 1, 0) == 0:
            pass
        cuda.threadfence()
        before = totals[block - 1]
    totals[block] = before + values[block]
    if values[block] == 0:
        return
    cuda.threadfence()
    cuda.atomic.exch(ready, block, 1)


values = cuda.to_device(np.array([3, 1, 0, 4], np.int64))
ready, totals = cuda.to_device(np.zeros(4, np.int32)), cuda.device_array(4, np.int64)
running_total[4, 1](values, ready, totals)
print(totals.copy_to_host())
