"""Clip readings in place with a CUDA gufunc, and return how much was cut off."""

import numpy as np
from numba import cuda, float32, guvectorize


@guvectorize([(float32[:], float32[:])], "()->()", target="cuda")
def clip(reading, excess):
    excess[0] = max(reading[0] - 5, 0)
    reading[0] = min(reading[0], 5)


readings = np.arange(12, dtype=np.float32).reshape(3, 4)
on_device = cuda.to_device(readings)
excess = clip(on_device).copy_to_host()
readings = on_device.copy_to_host()
print(readings, excess, sep="\n")
