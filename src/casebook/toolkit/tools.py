"""Where nvcc is, and the headers, runtime and tools that go with it."""

import functools
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

_EXTRA = "install this package's [cpp] extra"
_OLDEST = 12  # from which a launch reaches the runtime as the stand-in expects


class Missing(OSError):
    """C++ cannot be built here. The message is one sentence that says what is needed."""


@dataclass(frozen=True)
class Toolkit:
    nvcc: Path
    version: str  # such as "13.0.88"
    include: Path  # the folder of cuda_runtime.h
    libcudart: Path  # NVIDIA's shared runtime, named by its soname: .../libcudart.so.13
    cuobjdump: Path | None

    @property
    def major(self) -> int:
        return int(self.version.partition(".")[0])


def require() -> Toolkit:
    """The one that CUDACXX names, or else the [cpp] extra's, or else the one on the PATH."""
    if sys.platform != "linux":
        raise Missing("checking CUDA C++ needs Linux, which may be WSL or a container")
    named = os.environ.get("CUDACXX")
    nvcc = shutil.which(named) if named else from_wheels("nvcc") or shutil.which("nvcc")
    if nvcc is None and named:
        raise Missing(f"CUDACXX names {named}, which is not a program")
    if nvcc is None:
        raise Missing(f"checking CUDA C++ needs nvcc: {_EXTRA}, or put nvcc on the PATH")
    if not all(map(shutil.which, ("gcc", "g++"))):
        raise Missing("nvcc needs a host compiler: install g++ with your system's package manager")
    return _described(Path(nvcc).absolute())


def find() -> Toolkit | None:
    try:
        return require()
    except Missing:
        return None


def missing() -> str | None:
    """The sentence that says why C++ cannot be built here, or None if it can."""
    try:
        require()
    except Missing as error:
        return str(error)
    return None


def from_wheels(tool: str) -> Path | None:
    """NVIDIA's wheels install their programs beside the packages, and not on the PATH."""
    found = (file for folder in sys.path for file in Path(folder).glob(f"nvidia/cu*/bin/{tool}"))
    return next(found, None)


@functools.cache
def _described(nvcc: Path) -> Toolkit:
    version = re.search(r"release .*V(\d+\.\S+)", _said(nvcc, "--version"))
    if version is None:
        raise Missing(f"{nvcc} does not answer as nvcc does: {_EXTRA}")
    major = int(version[1].partition(".")[0])
    if major < _OLDEST:
        raise Missing(f"checking CUDA C++ needs nvcc {_OLDEST} or later, not {major}: {_EXTRA}")
    # What is on the PATH may be a script that calls the real one, so ask it for its folders.
    plan = _said(nvcc, "--dryrun", "-E", "-x", "cu", os.devnull)
    settings = dict(re.findall(r"(?m)^#\$ (\w+)=(.*)$", plan))
    home = Path(settings.get("_HERE_", nvcc.parent))
    headers = [*re.findall(r'"-I([^"]+)"', settings.get("INCLUDES", "")), "/usr/include"]
    libraries = re.findall(r'-L([^"]+?)(?:"| -L|$)', settings.get("LIBRARIES", "").strip())
    cuobjdump = shutil.which("cuobjdump", path=home) or from_wheels("cuobjdump")
    cuobjdump = cuobjdump or shutil.which("cuobjdump")
    return Toolkit(
        nvcc,
        version[1],
        _within(headers, "cuda_runtime.h", nvcc).parent,
        _within([*libraries, str(home.parent / "lib")], f"libcudart.so.{major}", nvcc),
        Path(cuobjdump) if cuobjdump else None,
    )


def _within(folders: list[str], name: str, nvcc: Path) -> Path:
    for folder in folders:
        if Path(folder, name).exists():
            return Path(folder).resolve() / name
    raise Missing(f"{nvcc} has no {name} beside it: {_EXTRA}")


def _said(*command: str | Path) -> str:
    ended = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, check=False)
    return os.fsdecode(ended.stdout + ended.stderr)
