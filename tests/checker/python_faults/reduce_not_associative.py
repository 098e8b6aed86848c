"""The energy of a signal: the sum of its squares."""

import numpy as np
from numba import cuda


@cuda.reduce
def energy(total, sample):
    return total + sample * sample  # FAULT: order-dependent


signal = np.random.default_rng(2).uniform(-0.2, 0.2, 300)
got = energy(cuda.to_device(signal))
want = (signal * signal).sum()
print("matches numpy:", np.isclose(got, want))
