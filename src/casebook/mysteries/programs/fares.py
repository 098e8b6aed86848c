"""Add up a day's fares, in pence, for each station of a small railway."""

import numpy as np
from numba import cuda, int64

THREADS = 128
MOST_STATIONS = 64


@cuda.jit
def add_fares(stations, fares, takings):
    # Each block keeps its own books, which spares the slow global memory.
    books = cuda.shared.array(MOST_STATIONS, int64)
    thread = cuda.threadIdx.x
    if thread < len(takings):
        books[thread] = 0
    cuda.syncthreads()

    ticket = cuda.grid(1)
    if ticket < len(fares):
        cuda.atomic.add(books, stations[ticket], fares[ticket])
    cuda.syncthreads()

    # From here on, each station has a thread to itself.
    if thread < len(takings):
        takings[thread] += books[thread]


def main(stations, fares, station_count):
    takings = cuda.to_device(np.zeros(station_count, np.int64))
    blocks = (len(fares) + THREADS - 1) // THREADS
    add_fares[blocks, THREADS](cuda.to_device(stations), cuda.to_device(fares), takings)
    return {"out": takings.copy_to_host()}


if __name__ == "__main__":
    for day, tickets in (("Sunday", 90), ("Monday", 3000)):
        stations = np.arange(tickets, dtype=np.int32) * 7 % 12
        fares = 150 + np.arange(tickets, dtype=np.int64) % 9 * 40
        takings = main(stations, fares, 12)["out"]
        print(f"{day}: {takings.sum()} pence, and the tills hold {fares.sum()}")
