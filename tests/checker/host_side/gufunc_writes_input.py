"""Clip readings in place with a CUDA gufunc, and return how much was cut off."""

import numpy as np
from numba import float32, guvectorize


@guvectorize([(float32[:], float32[:])], "()->()", target="cuda")
def clip(reading, excess):
    excess[0] = max(reading[0] - 5, 0)
    reading[0] = min(reading[0], 5)  # FAULT: lost-write


readings = np.arange(12, dtype=np.float32).reshape(3, 4)
excess = clip(readings)
print(readings, excess, sep="\n")
