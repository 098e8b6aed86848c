"""The kernel `standardize` of score.cu, for one sensor that is stuck: deviation.py [READING]."""

import math
import sys
from typing import Any

import numpy as np
from numba import cuda, float32

READINGS = 16


@cuda.jit
def standardize(own: Any) -> None:
    total = squares = float32(0)
    for i in range(READINGS):
        total += own[i]
        squares = cuda.fma(own[i], own[i], squares)
    mean = total / float32(READINGS)
    deviation = math.sqrt(cuda.fma(-mean, mean, squares / float32(READINGS)))
    for i in range(READINGS):
        own[i] = (own[i] - mean) / (deviation + float32(1e-6))


reading = float(sys.argv[1]) if sys.argv[1:] else 19.7
own = cuda.to_device(np.full(READINGS, reading, np.float32))
standardize[1, 1](own)
print(f"sixteen readings of {reading} each become {own[0]:.3g}")
