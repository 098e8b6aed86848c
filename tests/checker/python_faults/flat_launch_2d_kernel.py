"""The distance from each shop to each depot."""

import math

import numpy as np
from numba import cuda

SHOPS, DEPOTS = 40, 24


@cuda.jit
def distances(shops, depots, out):
    s, d = cuda.grid(2)
    if s < out.shape[0] and d < out.shape[1]:
        out[s, d] = math.hypot(shops[s, 0] - depots[d, 0], shops[s, 1] - depots[d, 1])


rng = np.random.default_rng(10)
shops, depots = rng.uniform(0, 9, (SHOPS, 2)), rng.uniform(0, 9, (DEPOTS, 2))
d_shops, d_depots = cuda.to_device(shops), cuda.to_device(depots)
d_out = cuda.to_device(np.zeros((SHOPS, DEPOTS)))
distances[SHOPS, DEPOTS](d_shops, d_depots, d_out)  # FAULT: grid-mismatch
got = d_out.copy_to_host()
want = np.linalg.norm(shops[:, None] - depots, axis=2)
print("matches numpy:", np.allclose(got, want))
