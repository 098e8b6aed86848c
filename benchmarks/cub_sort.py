"""How long it takes to check CUB's radix sort: `python benchmarks/cub_sort.py`.

Each figure is for the whole of `casebook check`, with the build already cached. The time is CPU
time, so a busy machine will do. It exits with 1 if a limit is missed.
"""

import argparse
import os
import subprocess
import sys

from speed import HERE, MOST_GROWTH, judged

from casebook import toolkit

PROGRAM = HERE / "cub_sort.cu"
KEYS, MOST_SECONDS = 100_000, 10


def cost(keys: int) -> tuple[float, float]:
    """Seconds, and the peak in megabytes. The sort must be right, and the check clean."""
    command = [sys.executable, "-m", "casebook", "check", str(PROGRAM), "--", str(keys)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{' '.join(command)} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def growth(repeats: int) -> list[bool]:
    print(f"CUB's radix sort, by the least of {repeats} runs")
    cost(1)  # which builds it
    runs = [(*cost(KEYS), *cost(10 * KEYS)) for _ in range(repeats)]
    seconds, megabytes, more_seconds, more_megabytes = map(min, zip(*runs, strict=True))
    time, memory = more_seconds / seconds, more_megabytes / megabytes
    small = f"{KEYS:,} keys: {seconds:.1f} s and {megabytes:.0f} MB"
    large = (
        f"{10 * KEYS:,} keys: {more_seconds:.1f} s ({time:.1f} times) and "
        f"{more_megabytes:.0f} MB ({memory:.1f} times)"
    )
    return [judged(small, seconds <= MOST_SECONDS), judged(large, max(time, memory) <= MOST_GROWTH)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3, help="runs of each size (default: 3)")
    given = parser.parse_args()
    if given.repeats < 1:
        parser.error("--repeats must be at least 1")
    if reason := toolkit.missing():
        print(f"CUB's radix sort is skipped: {reason}")
    else:
        sys.exit(not all(growth(given.repeats)))
