"""From each day's payments, work out an account's balance on each morning."""

import numpy as np
from numba import cuda, int64

WARP, WARPS = 32, 4
THREADS = WARP * WARPS


@cuda.jit(device=True)
def sum_before(value):
    """The sum of `value` over the earlier lanes of this warp."""
    total = value
    for distance in (1, 2, 4, 8, 16):
        earlier = cuda.shfl_up_sync(0xFFFFFFFF, total, distance)
        if cuda.laneid >= distance:
            total += earlier
    return total - value


@cuda.jit
def balance(payments, balances):
    subtotals = cuda.shared.array(WARPS, int64)
    thread = cuda.threadIdx.x
    warp = thread // WARP
    each = (len(payments) + THREADS - 1) // THREADS
    first, stop = thread * each, min((thread + 1) * each, len(payments))

    paid = np.int64(0)
    for day in range(first, stop):
        paid += payments[day]
    running = sum_before(paid)
    if cuda.laneid == WARP - 1:
        subtotals[warp] = running
    cuda.syncthreads()

    for earlier in range(warp):
        running += subtotals[earlier]
    for day in range(first, stop):
        balances[day] = running
        running += payments[day]


def main(payments):
    balances = cuda.device_array(len(payments), np.int64)
    balance[1, THREADS](cuda.to_device(payments), balances)
    return {"out": balances.copy_to_host()}


if __name__ == "__main__":
    for account, days, every in (("Rent", 365, 28), ("Wages", 365, 14), ("Repairs", 730, 10)):
        payments = np.zeros(days, np.int64)
        payments[::every] = 100 + np.arange(0, days, every) * 13 % 400
        last = main(payments)["out"][-1]
        print(f"{account}: {last} on the last morning, and the bank says {payments[:-1].sum()}")
