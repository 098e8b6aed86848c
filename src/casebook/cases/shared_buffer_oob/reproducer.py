"""The weighted median of one leaf, by a block-wide prefix sum, after LightGBM 4.7.0.

python shared_buffer_oob.py --variant shipped --n 100
"""

import argparse
from typing import Any

import numpy as np
from numba import cuda, float64, uint32

THREADS = 256
WARP = 32
ALL_LANES = 0xFFFFFFFF

# The faults that each variant has.
VARIANTS = {"shipped": "ABC", "merged": "C", "mended": "", "only A": "A", "only B": "B"}


@cuda.jit(device=True)
def scan_warp(value: Any, lane: int) -> Any:
    for step in (1, 2, 4, 8, 16):
        earlier = cuda.shfl_up_sync(ALL_LANES, value, step)
        if lane >= step:
            value += earlier
    return value


@cuda.jit(device=True)
def total_before_me(value: Any, slots: Any, fault_c: bool) -> Any:
    warp, lane = divmod(cuda.threadIdx.x, WARP)
    in_warp = scan_warp(value, lane)
    if lane == WARP - 1:
        slots[warp] = in_warp
    cuda.syncthreads()
    if warp == 0:
        slots[lane] = scan_warp(slots[lane] if lane < THREADS // WARP else 0.0, lane)
    cuda.syncthreads()
    warp_base = slots[warp - 1] if warp > 0 else 0.0
    through_me = warp_base + in_warp
    before_me = cuda.shfl_up_sync(ALL_LANES, through_me, 1)
    if fault_c:
        if lane == WARP - 1:
            slots[lane] = through_me  # FAULT C, write: every warp picks slot 31
        cuda.syncthreads()
        if lane == 0:
            before_me = slots[uint32(lane - 1)] if warp > 0 else 0.0  # FAULT C, read
    else:
        if lane == 0:
            before_me = warp_base
    return before_me


@cuda.jit
def running_weight(
    weights: Any, order: Any, running: Any, fault_a: bool, fault_b: bool, fault_c: bool
) -> None:
    slots = cuda.shared.array(WARP, float64)
    thread = cuda.threadIdx.x
    chunk = (len(order) + THREADS - 1) // THREADS
    mine = range(thread * chunk, min((thread + 1) * chunk, len(order)))
    my_total = 0.0
    for i in mine:
        my_total += weights[order[i]]
    base = total_before_me(my_total, slots, fault_c)
    if fault_a:
        base = slots[thread]  # FAULT A: 256 threads, 32 slots
    for i in mine:
        if fault_b:
            running[i] = base + weights[order[i]]  # FAULT B: nothing accumulates
        else:
            base += weights[order[i]]
            running[i] = base


def median(ordered: np.ndarray, running: np.ndarray) -> float:
    """The first residual at which the running weight passes half of the total."""
    return float(ordered[np.argmax(running > running[-1] / 2)])


def main(
    variant: str = "shipped", n: int = 100, weights: Any = None, residuals: Any = None
) -> dict[str, Any]:
    weights = np.ones(n) if weights is None else np.asarray(weights, np.float64)
    if residuals is None:
        residuals = np.random.default_rng(0).normal(size=len(weights))
    order = np.argsort(-residuals, kind="stable")
    on_device = cuda.device_array(len(weights))
    faults = [fault in VARIANTS[variant] for fault in "ABC"]
    running_weight[1, THREADS](cuda.to_device(weights), cuda.to_device(order), on_device, *faults)
    got, expected = on_device.copy_to_host(), np.cumsum(weights[order])
    return {
        "got": got,
        "expected": expected,
        "median": median(residuals[order], got),
        "expected_median": median(residuals[order], expected),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--variant", choices=VARIANTS, default="shipped")
    parser.add_argument("--n", type=int, default=100, help="rows in the leaf")
    result = main(**vars(parser.parse_args()))
    print("wrong sums:", np.count_nonzero(~np.isclose(result["got"], result["expected"])))
