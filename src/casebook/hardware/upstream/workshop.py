"""The machine that builds and runs the libraries: its tools, and its cache."""

import datetime
import importlib.util
import json
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from casebook import toolkit
from casebook.hardware import process, sanitizer
from casebook.hardware.upstream import UpstreamError
from casebook.model import storage
from casebook.model.run import Where

RUN_SECONDS = 120.0
BUILD_SECONDS = 3600.0

_FAILURE = re.compile("error:|undefined reference")
_PREFIX = "RESULT "  # a driver's own lines, among whatever the library prints


def _ask(*command: str) -> str:
    try:
        ended = process.run(command, 30)
    except OSError:
        return ""
    return ended.stdout if ended.status == 0 else ""


def _numbers(text: str) -> list[int]:
    return [int(digits) for digits in re.findall(r"\d+", text)]


def card() -> list[str]:
    """The first GPU's name, driver and compute capability, or nothing."""
    rows = _ask(
        "nvidia-smi", "--query-gpu=name,driver_version,compute_cap", "--format=csv,noheader"
    )
    return rows.splitlines()[0].split(", ") if rows.strip() else []


def nccl() -> tuple[Path, Path] | None:
    """NCCL's header and library, from NCCL_ROOT, NVIDIA's wheel or the system."""
    wheels = importlib.util.find_spec("nvidia")
    roots = [
        Path(folder, "nccl") for folder in (wheels and wheels.submodule_search_locations) or ()
    ]
    for root in [Path(os.environ.get("NCCL_ROOT", "/usr/local")), *roots, Path("/usr")]:
        libraries = [*root.glob("lib*/libnccl.so*"), *root.glob("lib/*-gnu/libnccl.so*")]
        if (root / "include/nccl.h").is_file() and libraries:
            return root / "include/nccl.h", min(libraries)
    return None


def cmake() -> str:
    """The one from PyPI, whose folder need not be on the PATH, or else the system's."""
    wheel = importlib.util.find_spec("cmake")
    folders = (wheel and wheel.submodule_search_locations) or ()
    found = (file for folder in folders for file in Path(folder).glob("data/bin/cmake"))
    return str(next(found, "cmake"))


def missing(needs: Collection[str]) -> list[str]:
    probes: dict[str, Callable[[], object]] = {
        "a GPU": card,
        "nvcc": lambda: shutil.which("nvcc"),
        "the [cpp] extra": toolkit.find,
        "CMake 3.28 or later": lambda: _numbers(_ask(cmake(), "--version"))[:2] >= [3, 28],
        "make": lambda: shutil.which("make"),
        "NCCL": nccl,
        "cuBLAS's headers": lambda: _ask("nvcc", "-M", "-x=cu", "-include=cublas_v2.h", os.devnull),
        "CuPy": lambda: importlib.util.find_spec("cupy"),
        "xarray": lambda: importlib.util.find_spec("xarray"),
        "PyTorch": lambda: importlib.util.find_spec("torch"),
        "compute-sanitizer": sanitizer.find,
    }
    return [name for name, probe in probes.items() if name in needs and not probe()]


def reported(stdout: str) -> dict[str, Any]:
    results: dict[str, Any] = {}
    for line in stdout.splitlines(keepends=True):
        if line.startswith(_PREFIX) and line.endswith("\n"):
            results |= json.loads(line.removeprefix(_PREFIX))
    return results


def outcome(ended: process.Exit) -> dict[str, Any]:
    """How a driver ended, and all that it had reported by then."""
    results = reported(ended.stdout)
    if ended.status == 0:
        return {"ending": "finished", **results}
    if ended.status is None:
        return {"ending": "timed out", **results}
    said = ended.stderr.strip().splitlines() or [f"status {ended.status}"]
    error = next((line for line in said if "[Fatal]" in line), said[-1])
    ending = "aborted" if ended.status < 0 else "failed"
    return {"ending": ending, "error": storage.without_folders(error.strip()), **results}


@dataclass(frozen=True)
class Workshop:
    cache: Path
    report: Callable[[str], None]
    architecture: str  # such as "90"

    def where(self) -> Where:
        name, driver, _ = card()
        versions = {"nvcc": self.nvcc_version()}
        return Where("gpu", name, driver, versions, datetime.date.today().isoformat())

    def nvcc_version(self) -> str:
        release = re.search(r"V(\d\S+)", _ask("nvcc", "--version"))
        return release[1] if release else "unknown"

    def build(self, what: str, *command: str | Path, echo: bool = False) -> None:
        ended = process.run(command, BUILD_SECONDS, echo=echo)
        if ended.status != 0:
            said = (ended.stdout + ended.stderr).splitlines()
            last = "\n".join([line for line in said if _FAILURE.search(line)][:10] or said[-30:])
            raise UpstreamError(f"{what} did not build:\n{last}")

    def compile(self, driver: Path, name: str, *options: str | Path) -> Path:
        self.report(f"Compiling {driver.name} for {name}")
        target = self.cache / "drivers" / re.sub(r"\W+", "-", f"{driver.stem} {name}")
        target.parent.mkdir(parents=True, exist_ok=True)
        flags = ["-std=c++17", "-O2", "-lineinfo", f"-arch=sm_{self.architecture}"]
        self.build(driver.name, "nvcc", *flags, *options, driver, "-o", target)
        return target

    def run(
        self,
        command: Sequence[str | Path],
        tools: Sequence[str] = (),
        env: Mapping[str, str] | None = None,
    ) -> dict[str, Any]:
        """A plain run's outcome, with what each sanitizer tool found in a run of its own."""
        environment = {**os.environ, **(env or {})}
        result = outcome(process.run(command, RUN_SECONDS, env=environment))
        for tool in tools:
            with tempfile.TemporaryDirectory() as folder:
                log = Path(folder, "log")
                log.touch()
                ended = process.run(
                    [*sanitizer.command(tool, log), *command], RUN_SECONDS, env=environment
                )
                findings, verdict = sanitizer.parse(
                    tool,
                    log.read_text(errors="replace"),
                    launched=True,
                    timed_out=ended.status is None,
                    stopped=outcome(ended).get("error"),
                )
            if verdict.broken:
                raise UpstreamError(f"{tool} could not run: {verdict.detail}")
            fields = ("kind", "file", "line", "lines", "message", "block", "thread", "count")
            found = [{name: asdict(finding)[name] for name in fields} for finding in findings]
            result[tool] = {"status": verdict.status, "findings": found}
        return result
