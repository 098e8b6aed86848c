"""Clip an image to a range of brightness."""

import numpy as np
from numba import cuda

ROWS, COLS, TILE = 50, 70, 16


@cuda.jit
def clip(image, low, high):
    r, c = cuda.grid(2)
    if r < image.shape[0] and c < image.shape[1]:
        image[r, c] = min(max(image[r, c], low), high)


image = np.random.default_rng(7).uniform(0, 1, (ROWS, COLS))
d_image = cuda.to_device(image)
grid = (ROWS / TILE + 1, COLS / TILE + 1)
clip[grid, (TILE, TILE)](d_image, 0.2, 0.8)  # FAULT: invalid-launch
got = d_image.copy_to_host()
want = image.clip(0.2, 0.8)
print("matches numpy:", np.array_equal(got, want))
