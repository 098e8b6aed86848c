"""Clip readings at a limit, and give how much was cut off each."""

from typing import Any

import numpy as np
from numba import cuda

N, LIMIT = 128, 5.0


@cuda.jit
def clip(readings: Any, excess: Any) -> None:
    i = cuda.grid(1)
    if i < readings.size:
        excess[i] = max(readings[i] - LIMIT, 0.0)
        readings[i] = min(readings[i], LIMIT)  # FAULT: lost-write


original = np.linspace(0, 10, N)
readings, excess = original.copy(), np.empty(N)
clip[2, 64](cuda.In(readings), cuda.Out(excess))
print("matches numpy:", np.array_equal(readings, np.minimum(original, LIMIT)))
