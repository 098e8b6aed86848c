"""The checker's speed and growth, side by side in one run: `python benchmarks/speed.py [PART ...]`.

The parts are simulator, interpreter, growth and cpp. It exits with 1 if a floor is missed. The
comparison with the interpreter that 0.1.0 shipped needs a clone with its history.
"""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from casebook import toolkit

HERE = Path(__file__).parent
KERNELS = str(HERE / "kernels.py")
CHECK = [sys.executable, "-m", "casebook", "check", KERNELS, "--"]
CHECK_CPP = [*CHECK[:4], str(HERE / "kernels.cu"), "--"]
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
NUMBA_ONLY = ("many_lines", "many_kernels", "untouched")
MOST_FOR_CPP = 3  # times numba's time
MOST_BEYOND_NVCC = 2  # seconds, for a small program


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


def cpp_against_numba() -> list[bool]:
    print("From C++ and from numba, in CPU time")
    if problem := toolkit.missing():
        print(f"  skipped: {problem}")
        return []
    results, ratios = [], []
    for name in (name for name in WORKLOADS if name not in NUMBA_ONLY):
        cpp, numba = (c.cpu_seconds for c in paired([*CHECK_CPP, name], [*CHECK, name], REPEATS))
        ratios.append(ratio := cpp / numba)
        line = f"{name}: {cpp:.4f} s against {numba:.4f} s, {ratio:.2f} times as long"
        results.append(judged(line, ratio <= MOST_FOR_CPP))
    print(f"  geometric mean: {statistics.geometric_mean(ratios):.2f}")
    return [*results, beyond_nvcc()]


def whole_cpu_seconds(*command: str | Path) -> float:
    """Of a command and of all that it starts."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def beyond_nvcc() -> bool:
    """Each turn has a new copy of the program, so that no cached build serves it."""
    tools, turns = toolkit.require(), []
    for _ in range(REPEATS):
        with tempfile.TemporaryDirectory() as folder:
            (file := Path(folder, "small.cu")).write_bytes((HERE / "small.cu").read_bytes())
            build = [tools.nvcc, f"-L{tools.libcudart.parent}", file, "-o", file.with_suffix("")]
            commands = build, [*CHECK[:4], file], [*CHECK[:4], file]
            turns.append([whole_cpu_seconds(*command) for command in commands])
    nvcc, first, again = map(statistics.median, zip(*turns, strict=True))
    line = (
        f"a small program: {first:.2f} s against nvcc's {nvcc:.2f} s, which is "
        f"{first - nvcc:.2f} s more, and {again:.2f} s once it is built"
    )
    return judged(line, first - nvcc <= MOST_BEYOND_NVCC)


PARTS = {
    "simulator": against_the_simulator,
    "interpreter": against_the_interpreter,
    "growth": growth,
    "cpp": cpp_against_numba,
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]).difference(PARTS):
        sys.exit(f"there is no part named {min(unknown)}. The parts are {', '.join(PARTS)}")
    held = [each for name in sys.argv[1:] or PARTS for each in PARTS[name]()]
    sys.exit(not all(held))
