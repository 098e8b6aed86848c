"""Sum the first four powers of each value in a CUDA ufunc, with a small work array."""

import numba
import numba.cuda
import numpy as np


def power_sum(x):
    powers = numba.cuda.local.array(4, dtype=np.float32)
    for k in range(4):
        powers[k] = x ** (k + 1)
    return powers[0] + powers[1] + powers[2] + powers[3]


on_gpu = numba.vectorize(["float32(float32)"], target="cuda")(power_sum)
x = np.linspace(0, 1, 256).astype(np.float32)
got = on_gpu(x)
print(got[-3:])
np.testing.assert_allclose(got, x + x**2 + x**3 + x**4, rtol=1e-5)
