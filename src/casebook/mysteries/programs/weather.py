"""Smooth a record of daily temperatures.

Each day becomes the mean of the week around it. Where that week runs past an
end of the record, the nearest day stands in for the missing ones.
"""

import numpy as np
from numba import cuda, float64

THREADS = 64
REACH = 3  # days on either side
WEEK = 2 * REACH + 1
SLOTS = THREADS + 2 * REACH


@cuda.jit
def smooth(degrees, means):
    nearby = cuda.shared.array(SLOTS, float64)
    thread = cuda.threadIdx.x
    start = cuda.blockIdx.x * THREADS
    last = len(degrees) - 1
    for slot in range(thread, SLOTS, THREADS):
        day = min(max(start + slot, 0) - REACH, last)
        nearby[slot] = degrees[day]
    cuda.syncthreads()

    if start + thread <= last:
        total = 0.0
        for slot in range(thread, thread + WEEK):
            total += nearby[slot]
        means[start + thread] = total / WEEK


def main(degrees):
    means = cuda.device_array(len(degrees), np.float64)
    smooth[(len(degrees) + THREADS - 1) // THREADS, THREADS](cuda.to_device(degrees), means)
    return {"out": means.copy_to_host()}


if __name__ == "__main__":
    for record, days in (("A whole year", 365), ("This year so far", 200)):
        degrees = 10 - 12 * np.cos(np.arange(days) * 2 * np.pi / 365)
        means = main(degrees)["out"]
        print(f"{record}: 1 January is {means[0]:.1f}, and was measured as {degrees[0]:.1f}")
