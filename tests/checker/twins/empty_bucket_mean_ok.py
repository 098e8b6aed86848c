"""The mean time of the requests in each bucket. An empty bucket should be marked with -1."""

import numpy as np
from numba import cuda


@cuda.jit
def mean(total, count, out):
    i = cuda.grid(1)
    out[i] = total[i] // count[i] if count[i] else -1


total, count = np.array([10, 0, 9, 4]), np.array([2, 0, 3, 1])
d_out = cuda.device_array_like(total)
mean[1, 4](cuda.to_device(total), cuda.to_device(count), d_out)
got = d_out.copy_to_host()
want = np.where(count > 0, total // np.maximum(count, 1), -1)
np.testing.assert_allclose(got, want)
print("ok")
