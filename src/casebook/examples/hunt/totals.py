"""Count some samples and add them up, five times over: totals.py [BLOCKS]."""

import sys
from typing import Any

import numpy as np
from numba import cuda


@cuda.jit(lineinfo=True)
def tally(samples: Any, count: Any, total: Any) -> None:
    sample = samples[cuda.grid(1)]
    count[0] += 1
    cuda.atomic.add(total, 0, sample)


blocks = int(sys.argv[1]) if sys.argv[1:] else 4
samples = cuda.to_device(np.random.default_rng(0).random(blocks * 256, np.float32))
for _ in range(5):
    count, total = cuda.to_device(np.zeros(1, np.int32)), cuda.to_device(np.zeros(1, np.float32))
    tally[blocks, 256](samples, count, total)
    print(f"count {count[0]}, total {total[0]:.9g}")
