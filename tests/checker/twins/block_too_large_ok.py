"""Distance between pairs of series: one block per pair, one thread per time step."""

import numpy as np
from numba import cuda


@cuda.jit
def abs_distance(first, second, out):
    pair = cuda.blockIdx.x
    for t in range(cuda.threadIdx.x, first.shape[1], cuda.blockDim.x):
        cuda.atomic.add(out, pair, abs(first[pair, t] - second[pair, t]))


def distances(first, second):
    pairs, steps = first.shape
    d_first, d_second = cuda.to_device(first), cuda.to_device(second)
    d_out = cuda.to_device(np.zeros(pairs))
    abs_distance[pairs, min(steps, 256)](d_first, d_second, d_out)
    return d_out.copy_to_host()


rng = np.random.default_rng(13)
for steps in (200, 1100):
    a, b = rng.random((2, steps)), rng.random((2, steps))
    got = distances(a, b)
    np.testing.assert_allclose(got, np.abs(a - b).sum(axis=1), rtol=1e-10)
print("ok")
