"""Add up the votes of each district. `votes` has a count for each ballot box.

District d has the boxes from `bounds[d]` up to `bounds[d + 1]`.
No district has more than 40,000.
"""

import numpy as np
from numba import cuda

WARP = 32


def blocks_for(boxes):
    """In a large district each thread takes several turns, to save blocks."""
    turns = max(int(boxes).bit_length() - 8, 1)
    return max(-(-int(boxes) // (4 * WARP * turns)), 1)


@cuda.jit
def count(fours, start, boxes, district, sheets):
    thread = cuda.grid(1)
    tally = np.int64(0)
    for group in range(thread, boxes // 4, cuda.gridsize(1)):
        four = fours[start // 4 + group]
        tally += four[0] + four[1] + four[2] + four[3]
    if thread < boxes % 4:
        box = start + boxes - 1 - thread
        tally += fours[box // 4, box % 4]
    for distance in (16, 8, 4, 2, 1):
        tally += cuda.shfl_down_sync(0xFFFFFFFF, tally, distance)
    if cuda.threadIdx.x == 0:
        sheets[district, cuda.blockIdx.x] = tally


@cuda.jit
def declare(sheets, totals):
    district = cuda.blockIdx.x
    for sheet in range(cuda.threadIdx.x, sheets.shape[1], WARP):
        cuda.atomic.add(totals, district, sheets[district, sheet])


def main(votes, bounds):
    sizes = np.diff(bounds)
    fours = cuda.to_device(np.pad(votes, (0, -len(votes) % 4)).reshape(-1, 4))
    width = blocks_for(sizes.max())
    sheets = cuda.to_device(np.zeros((len(sizes), width), np.int64))
    totals = cuda.to_device(np.zeros(len(sizes), np.int64))
    for district, boxes in enumerate(sizes):
        count[blocks_for(boxes), WARP](fours, bounds[district], boxes, district, sheets)
    declare[len(sizes), WARP](sheets, totals)
    return {"out": totals.copy_to_host()}


if __name__ == "__main__":
    districts = {"Harbour": 600, "Old Town": 2040, "Centre": 2100, "Hills": 333, "Marsh": 420}
    bounds = np.cumsum([0, *districts.values()], dtype=np.int64)
    votes = 200 + np.arange(bounds[-1], dtype=np.int64) * 71 % 311
    totals = main(votes, bounds)["out"]
    for name, total, boxes in zip(districts, totals, np.split(votes, bounds[1:-1]), strict=True):
        print(f"{name}: {total}, and the recount has {boxes.sum()}")
