import numpy as np
from numba import cuda


@cuda.jit
def smooth(a, b):
    i = cuda.grid(1)
    a[i] = i
    cuda.cg.this_grid().sync()
    b[i] = a[a.size - 1 - i]


blocks = 1000
a = cuda.device_array(blocks * 1024, np.float32)
b = cuda.device_array_like(a)
smooth[blocks, 1024](a, b)  # FAULT: invalid-launch
print(b.copy_to_host()[0])
