"""A softmax over each row of scores. Padding is masked with -inf, and one row is all padding."""

import math
from typing import Any

import numpy as np
from numba import cuda

ROWS, COLS = 4, 8


@cuda.jit
def softmax(scores: Any, out: Any) -> None:
    row = cuda.grid(1)
    top, total = -math.inf, 0.0
    for score in scores[row]:
        top = max(top, score)
    for j in range(COLS):
        out[row, j] = math.exp(scores[row, j] - top)  # FAULT: nan
        total += out[row, j]
    for j in range(COLS):
        out[row, j] /= max(total, 1.0)


lengths = np.array([[8], [5], [0], [2]])
is_real = np.arange(COLS) < lengths
d_out = cuda.device_array((ROWS, COLS))
softmax[1, ROWS](cuda.to_device(np.where(is_real, 0.0, -np.inf)), d_out)
got = d_out.copy_to_host()
want = is_real / np.maximum(lengths, 1)
print("matches numpy:", np.allclose(got, want))
