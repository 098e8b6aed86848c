"""Clip readings at a limit, and give how much was cut off each."""

import numpy as np
from numba import cuda

N, LIMIT = 128, 5.0


@cuda.jit
def clip(readings, excess):
    i = cuda.grid(1)
    if i < readings.size:
        excess[i] = max(readings[i] - LIMIT, 0.0)
        readings[i] = min(readings[i], LIMIT)


original = np.linspace(0, 10, N)
readings, excess = original.copy(), np.empty(N)
clip[2, 64](cuda.InOut(readings), cuda.Out(excess))
np.testing.assert_array_equal(readings, np.minimum(original, LIMIT))
print("ok")
