"""The checker's speed and growth, side by side in one run: `python benchmarks/speed.py`.

It exits with 1 if a floor is missed. The comparison with the interpreter that 0.1.0 shipped needs
a clone with its history.
"""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent
KERNELS = str(HERE / "kernels.py")
CHECK = [sys.executable, "-m", "casebook", "check", KERNELS, "--"]
INTERPRETER = "0ea7f7d"  # the last commit that has it
REPEATS = 3
GROWTH_REPEATS = 9  # linear growth is near the limit, and a run of 0.1 s varies by a third

LEAST_MEAN, LEAST_EACH = 300, 100  # times the simulator
LEAST_GAIN = {"uneven_loop": 5, "histogram": 5, "one_thread": 1 / 5}  # times the interpreter
MOST_GROWTH = 12  # at ten times the size
THREE = ("elementwise", "product", "reduction")
WORKLOADS = (
    *(*THREE, *LEAST_GAIN, "many_lines", "many_kernels", "fenced_cells", "untouched"),
    *("shuffle_reduction", "fenced_counter", "tiny_launches", "one_lock"),
)


class Cost(NamedTuple):
    seconds: float  # of the launch, compiling included
    cpu_seconds: float  # of the same, which other work on the machine disturbs less
    megabytes: float  # the process's peak, on Linux


def measure(command: list[str], **environment: str) -> Cost:
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env={**os.environ, **environment}, **pipes) as child:
        printed = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{' '.join(command)} failed")
    return Cost(*map(float, printed.split()), usage.ru_maxrss / 1024)


def paired(
    first: list[str], second: list[str], repeats: int, **environment: str
) -> tuple[Cost, Cost]:
    """The medians. They run in turn, so that a busy spell slows both alike."""
    pairs = [(measure(first), measure(second, **environment)) for _ in range(repeats)]
    one, other = (
        Cost(*map(statistics.median, zip(*side, strict=True))) for side in zip(*pairs, strict=True)
    )
    return one, other


def judged(line: str, holds: bool) -> bool:
    print(f"  {line}{'' if holds else '  MISSED'}", flush=True)
    return holds


def against(name: str, command: list[str], least: float, **environment: str) -> tuple[float, bool]:
    ours, theirs = paired([*CHECK, name], [*command, name], REPEATS, **environment)
    ratio = theirs.seconds / ours.seconds
    line = (
        f"{name}: {ours.seconds:.4f} s against {theirs.seconds:.3f} s, {ratio:,.1f} times as fast"
    )
    return ratio, judged(line, ratio >= least)


def against_the_simulator() -> list[bool]:
    print("Against numba's simulator")
    simulate = [sys.executable, KERNELS]
    results = [against(name, simulate, LEAST_EACH, NUMBA_ENABLE_CUDASIM="1") for name in THREE]
    mean = statistics.geometric_mean(ratio for ratio, _ in results)
    return [
        *(held for _, held in results),
        judged(f"geometric mean: {mean:,.0f}", mean >= LEAST_MEAN),
    ]


def against_the_interpreter() -> list[bool]:
    print(f"Against the checker at {INTERPRETER}")
    archive = subprocess.run(
        ["git", "archive", INTERPRETER, "src"], cwd=HERE.parent, capture_output=True
    )
    if archive.returncode:
        print("  skipped: this copy has no such commit")
        return []
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
        source = str(Path(folder, "src"))
        return [against(n, CHECK, least, PYTHONPATH=source)[1] for n, least in LEAST_GAIN.items()]


def growth() -> list[bool]:
    print("At ten times the size")
    results = []
    for name in WORKLOADS:
        small, large = paired([*CHECK, name], [*CHECK, name, "10"], GROWTH_REPEATS)
        time, memory = large.seconds / small.seconds, large.megabytes / small.megabytes
        line = (
            f"{name}: {large.seconds:.3f} s ({time:.1f} times), {large.megabytes:.0f} MB "
            f"({memory:.1f} times)"
        )
        results.append(judged(line, max(time, memory) <= MOST_GROWTH))
    seconds, _, megabytes = measure([*CHECK, "elementwise", "256"])
    print(f"16,777,216 elementwise threads: {seconds:.1f} s and {megabytes:.0f} MB")
    return results


if __name__ == "__main__":
    sys.exit(not all([*against_the_simulator(), *against_the_interpreter(), *growth()]))
