"""Brighten an image that is wider than it is tall."""

from typing import Any

import numpy as np
from numba import cuda

ROWS, COLS, TILE = 24, 72, 16


@cuda.jit
def brighten(image: Any) -> None:
    r, c = cuda.grid(2)
    if r < image.shape[0] and c < image.shape[1]:
        image[r, c] += 0.25


image = np.random.default_rng(5).uniform(0, 0.75, (ROWS, COLS))
d_image = cuda.to_device(image)
grid = ((COLS + TILE - 1) // TILE, (ROWS + TILE - 1) // TILE)
brighten[grid, (TILE, TILE)](d_image)  # FAULT: grid-mismatch
print("matches numpy:", np.allclose(d_image.copy_to_host(), image + 0.25))
