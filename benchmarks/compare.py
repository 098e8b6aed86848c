"""This checkout's speed beside another's: `python benchmarks/compare.py OTHER [WORKLOAD ...]`.

Both run this checkout's kernels, in turn. The time is CPU time, and the least of several runs, so
a busy machine will do. It exits with 1 if a workload has lost more than a fifth of its speed.
"""

import argparse
import sys
from pathlib import Path

from speed import CHECK, HERE, WORKLOADS, judged, measure

LEAST_RATIO = 0.8


def compare(name: str, other: Path, repeats: int) -> bool:
    sources = [str(checkout.resolve() / "src") for checkout in (HERE.parent, other)]
    runs = [
        [measure([*CHECK, name], PYTHONPATH=source).cpu_seconds for source in sources]
        for _ in range(repeats)
    ]
    ours, theirs = map(min, zip(*runs, strict=True))
    line = f"{name:<18}{ours:8.4f} s against {theirs:7.4f} s, {theirs / ours:5.2f} times as fast"
    return judged(line, theirs / ours >= LEAST_RATIO)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="a checkout, as `git worktree add` makes")
    parser.add_argument("workloads", nargs="*", help=f"all by default: {', '.join(WORKLOADS)}")
    parser.add_argument("--repeats", type=int, default=5, help="runs on each side (default: 5)")
    given = parser.parse_args()
    # Python would fall back on the installed package, and compare this checkout with itself.
    if not (given.other / "src/casebook").is_dir():
        parser.error(f"{given.other} has no src/casebook")
    if unknown := set(given.workloads).difference(WORKLOADS):
        parser.error(f"there is no workload named {min(unknown)}")
    if given.repeats < 1:
        parser.error("--repeats must be at least 1")
    names = given.workloads or WORKLOADS
    held = [compare(name, given.other, given.repeats) for name in names]
    sys.exit(not all(held))
