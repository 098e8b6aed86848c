import numpy as np
from numba import cuda


@cuda.jit
def fill(a):
    a[cuda.grid(1)] = 1


s = cuda.stream()
mapped = cuda.mapped_array(32)
plain = np.zeros(32)
fill[1, 32, s](mapped)
s.synchronize()
plain[:] = mapped
