"""Subtract from every value the first value of its warp."""

import numpy as np
from numba import cuda


@cuda.jit
def rebase(stamps, out):
    i = cuda.grid(1)
    mine = stamps[i]
    first = cuda.shfl_sync(0xFFFFFFFF, mine, 0)
    out[i] = mine - first


stamps = np.cumsum(np.random.default_rng(15).integers(1, 9, 128)).astype(np.int32)
d_out = cuda.device_array_like(stamps)
rebase[2, 64](cuda.to_device(stamps), d_out)
got = d_out.copy_to_host()
np.testing.assert_array_equal(got, stamps - np.repeat(stamps[::32], 32))
print("ok")
