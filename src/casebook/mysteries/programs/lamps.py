"""Work out how brightly a row of lamps lights each spot along a street."""

import math

import numpy as np
from numba import cuda, float64

THREADS = 64
RANGE = 12.0  # metres, beyond which a lamp gives no light
HAZE = 0.05


@cuda.jit
def illuminate(spots, places, watts, light):
    # The lamps come in batches. There are two shelves, so that one can be
    # filled while the other is in use, and one barrier for each batch is enough.
    shelves = cuda.shared.array((2, THREADS, 2), float64)
    thread, spot = cuda.threadIdx.x, cuda.grid(1)
    here = spots[min(spot, len(spots) - 1)]
    total = 0.0
    for first in range(0, len(places), THREADS):
        shelf = first % 2
        batch = min(THREADS, len(places) - first)
        if thread < batch:
            shelves[shelf, thread, 0] = places[first + thread]
            shelves[shelf, thread, 1] = watts[first + thread]
        cuda.syncthreads()
        for lamp in range(batch):
            away = abs(shelves[shelf, lamp, 0] - here)
            if away < RANGE:
                slant = math.sqrt(away * away + 16)
                total += shelves[shelf, lamp, 1] * math.exp(-HAZE * slant) / slant**2
    if spot < len(spots):
        light[spot] = total


def main(spots, places, watts):
    light = cuda.device_array(len(spots), np.float64)
    blocks = (len(spots) + THREADS - 1) // THREADS
    illuminate[blocks, THREADS](*map(cuda.to_device, (spots, places, watts)), light)
    return {"out": light.copy_to_host()}


if __name__ == "__main__":
    spots = np.arange(128) * 1.5
    for street, lamps in (("Mill Lane", 50), ("High Street", 500)):
        places, watts = np.linspace(0, 190, lamps), 40.0 + np.arange(lamps) % 3 * 10
        away = abs(places - spots[:, None])
        slant = np.hypot(away, 4)
        expected = (watts * np.exp(-HAZE * slant) / slant**2 * (away < RANGE)).sum(axis=1)
        wrong = ~np.isclose(main(spots, places, watts)["out"], expected)
        print(f"{street}: {wrong.sum()} of {len(spots)} spots differ from numpy's")
