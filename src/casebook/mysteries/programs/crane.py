"""For each hour, find the strongest gust in the `window` hours ending with it."""

import numpy as np
from numba import cuda

THREADS = 64


@cuda.jit
def look_back(peaks, hours, wider):
    hour = cuda.grid(1)
    if hour < len(peaks):
        wider[hour] = max(peaks[hour], peaks[max(hour - hours, 0)])


def main(gusts, window):
    peaks, wider = cuda.to_device(gusts), cuda.to_device(gusts)
    blocks = (len(gusts) + THREADS - 1) // THREADS

    # Each pass doubles the hours that a peak covers, so few are needed.
    covered = 1
    while 2 * covered <= window:
        look_back[blocks, THREADS](peaks, covered, wider)
        peaks, wider = wider, peaks
        covered *= 2

    # Two spans may overlap, since a gust that is seen twice is no stronger.
    if rest := window - covered:
        look_back[blocks, THREADS](peaks, rest, wider)
    return {"out": wider.copy_to_host()}


if __name__ == "__main__":
    gusts = 20.0 + np.arange(240) * 37 % 23
    gusts[[50, 131, 200]] = 71, 64, 80
    for crane, window in (("North", 6), ("East", 12), ("South", 16), ("West", 24)):
        closed = main(gusts, window)["out"] > 60
        spans = [gusts[max(hour + 1 - window, 0) : hour + 1] for hour in range(len(gusts))]
        expected = sum(span.max() > 60 for span in spans)
        print(f"{crane} crane: closed for {closed.sum()} hours, and the rule says {expected}")
