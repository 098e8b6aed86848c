"""Add one to an array that is marked as output alone."""

import numpy as np
from numba import cuda


@cuda.jit
def bump(items):
    items[cuda.grid(1)] += 1  # FAULT: uninitialized


items = np.full(4, 7.0)
bump[1, 4](cuda.Out(items))
print(items)
