"""Blank a window of a recording, passed as a slice of a device array."""

import numpy as np
from numba import cuda


@cuda.jit
def blank(window, value):
    i = cuda.blockIdx.x * cuda.blockDim.x + cuda.threadIdx.x
    if i < len(window):
        window[i] = value


samples = np.arange(400, dtype=np.int32)
d_samples = cuda.to_device(samples)
blank[2, 64](d_samples[100:200], -1)
got = d_samples.copy_to_host()
want = samples.copy()
want[100:200] = -1
np.testing.assert_array_equal(got, want)
print("ok")
