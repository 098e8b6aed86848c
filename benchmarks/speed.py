"""The checker beside numba's simulator, and how it scales: `python benchmarks/speed.py`."""

import os
import statistics
import subprocess
import sys
from pathlib import Path

KERNELS = str(Path(__file__).with_name("kernels.py"))
CHECK = [sys.executable, "-m", "casebook", "check", KERNELS, "--"]
REPEATS = 5


def measure(command: list[str], **environment: str) -> tuple[float, float]:
    """The launch's seconds, and the process's peak megabytes (on Linux)."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env={**os.environ, **environment}, **pipes) as child:
        printed = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{' '.join(command)} failed")
    return float(printed), usage.ru_maxrss / 1024


def main() -> None:
    ratios = []
    for name in ("elementwise", "product", "reduction"):
        # In pairs, so that a busy spell slows both alike.
        pairs = [
            (
                measure([*CHECK, name])[0],
                measure([sys.executable, KERNELS, name], NUMBA_ENABLE_CUDASIM="1")[0],
            )
            for _ in range(REPEATS)
        ]
        ours, theirs = map(statistics.median, zip(*pairs, strict=True))
        tenfold, megabytes = measure([*CHECK, name, "10"])
        ratios.append(theirs / ours)
        print(
            f"{name}: checker {ours:.2f} s, simulator {theirs:.1f} s, {ratios[-1]:.0f} times as "
            f"fast; at ten times the size {tenfold:.1f} s and {megabytes:.0f} MB",
            flush=True,
        )
    print(f"geometric mean: {statistics.geometric_mean(ratios):.0f} times as fast")
    seconds, megabytes = measure([*CHECK, "elementwise", "16"])
    print(f"1,048,576 elementwise threads: {seconds:.1f} s and {megabytes:.0f} MB")


if __name__ == "__main__":
    main()
