"""LightGBM 4.7.0 with CUDA, as released or with some of its lines replaced."""

import json
import os
import shlex
import shutil
import sys
import tempfile
import threading
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import product, zip_longest
from pathlib import Path
from typing import Any

from casebook import toolkit
from casebook.hardware import process
from casebook.hardware.fingerprint import digest
from casebook.hardware.upstream import workshop
from casebook.hardware.upstream.on_checker import CheckerShop
from casebook.hardware.upstream.packages import Package
from casebook.hardware.upstream.workshop import Workshop

SOURCE = Package(
    "https://files.pythonhosted.org/packages/63/8e/4db5e29290d7e619c307fdb8dab0a0514090af2ce3ec483050e024ec6126/lightgbm-4.7.0.tar.gz",
    "f8e20f682c9aabd000bcf4a7ed8aa6f473c1adfecccae34ec24e823d156f4af0",
)
NEEDS = ("a GPU", "nvcc", "CMake 3.28 or later", "NCCL", "compute-sanitizer")
NEEDS_FOR_CHECKER = ("the [cpp] extra", "CMake 3.28 or later", "make", "NCCL")

# By file and line number: the one line to put there, so that no other line moves.
Edits = Mapping[str, Mapping[int, str]]

# Ten slow files include this header. These lines of it are templates that only a few of them use.
_HEADER = "include/LightGBM/cuda/cuda_algorithms.hpp"
_PERCENTILES = "src/objective/cuda/cuda_regression_objective.cu"
_USERS = {
    range(65, 105): (  # ShufflePrefixSumExclusive
        _PERCENTILES,
        "src/cuda/cuda_algorithms.cu",
        "src/treelearner/cuda/cuda_best_split_finder.cu",
    ),
    range(487, 507): (_PERCENTILES,),  # ShuffleSortedPrefixSumDevice
    range(575, 622): (_PERCENTILES,),  # PercentileDevice
}

_one_tree = threading.Lock()


def build(shop: Workshop, name: str, edits: Edits) -> Path:
    """A folder with the Python package and the headers of this build. It is kept in the cache."""
    inputs = [SOURCE.sha256, shop.architecture, shop.nvcc_version(), edits]
    target = shop.cache / "lightgbm" / digest(inputs)
    if not target.is_dir():
        with _one_tree:
            shop.report(f"Building LightGBM, {name} (the first build takes 10 to 20 CPU minutes)")
            _compile(shop, edits, target)
    shop.report(f"LightGBM, {name}, is in {target}")
    return target


def _compile(shop: Workshop, edits: Edits, target: Path) -> None:
    pristine = SOURCE.unpacked(shop.cache) / "lightgbm-4.7.0"
    # One tree for all the builds, so that only what an edit touches is compiled again.
    tree = shop.cache / "lightgbm" / f"tree-{shop.architecture}"
    lay_out(pristine, tree, edits)
    cmake, settings, stamp = workshop.cmake(), _settings(shop), tree / "build/settings.json"
    wanted = json.dumps([cmake, shop.nvcc_version(), settings])
    if not stamp.exists() or stamp.read_text() != wanted:
        shutil.rmtree(stamp.parent, ignore_errors=True)  # CMake cannot change its compiler
        folders = ("-S", tree, "-B", stamp.parent)
        shop.build("LightGBM", cmake, *folders, "-G", "Unix Makefiles", *settings)
        stamp.write_text(wanted)
    jobs, shown = str(process.CORES), isinstance(shop, CheckerShop)
    shop.build("LightGBM", cmake, "--build", stamp.parent, "-j", jobs, echo=shown)
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        draft = Path(folder, "files")
        for part in ("lightgbm", "include"):
            shutil.copytree(tree / part, draft / part)
        (draft / "lightgbm/lib").mkdir(exist_ok=True)
        shutil.copy(tree / "lib_lightgbm.so", draft / "lightgbm/lib")
        draft.replace(target)
    lay_out(pristine, tree, {})  # a report quotes its lines from the tree, whichever build ran


def lay_out(pristine: Path, tree: Path, edits: Edits) -> None:
    """Make `tree` hold the sources with just these edits, touching no file that already does."""
    for source in filter(Path.is_file, pristine.rglob("*")):
        relative = source.relative_to(pristine)
        lines = source.read_bytes().split(b"\n")
        for number, text in edits.get(relative.as_posix(), {}).items():
            lines[number - 1] = text.encode()
        file, wanted = tree / relative, b"\n".join(lines)
        if not file.is_file() or file.read_bytes() != wanted:
            users = _users(file, lines) if relative.as_posix() == _HEADER else None
            before = file.stat() if users else None
            for user in users or ():
                os.utime(tree / user)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(wanted)
            if before:  # so that make leaves the other files alone
                os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


def _users(header: Path, lines: Sequence[bytes]) -> set[str] | None:
    """The only files whose code changes if the header is given these lines, where that is known."""
    present = header.read_bytes().split(b"\n") if header.is_file() else []
    users: set[str] = set()
    for number, (old, new) in enumerate(zip_longest(present, lines), 1):
        if old != new:
            if not (span := next((span for span in _USERS if number in span), None)):
                return None
            users.update(_USERS[span])
    return users


def header_options(shop: Workshop, built: Path) -> list[str]:
    """What nvcc needs for a driver that includes the library's headers."""
    bundled = SOURCE.unpacked(shop.cache) / "lightgbm-4.7.0/external_libs"
    folders = [built / "include", _nccl_root(shop) / "include", bundled / "eigen"]
    folders += [bundled / name / "include" for name in ("fmt", "fast_double_parser")]
    return ["-DUSE_CUDA", "-Xcompiler=-fopenmp", *(f"-I{folder}" for folder in folders)]


def run(
    shop: Workshop,
    built: Path,
    driver: Path,
    settings: Mapping[str, Any],
    tools: Sequence[str] = (),
) -> dict[str, Any]:
    """Run a Python driver against this build, in a process of its own: a CUDA fault aborts it."""
    command = [sys.executable, "-P", str(driver), json.dumps(settings)]
    return {**settings, **shop.run(command, tools, _environment(shop, built))}


def check(
    shop: CheckerShop,
    builds: Mapping[str, Edits],
    driver: Path,
    trainings: Sequence[Mapping[str, Any]],
) -> list[dict[str, Any]]:
    """Run such a driver on the checker, with each build and each of these settings."""
    environments = {name: _environment(shop, build(shop, name, builds[name])) for name in builds}

    def train(name: str, settings: Mapping[str, Any]) -> dict[str, Any]:
        label = ", ".join([name, *(f"{key}={value}" for key, value in settings.items())])
        result = shop.check(label, driver, [json.dumps(settings)], env=environments[name])
        return {"build": name, **settings, **result}

    return process.in_parallel([partial(train, *pair) for pair in product(builds, trainings)])


def _environment(shop: Workshop, built: Path) -> dict[str, str]:
    def first(name: str, folder: Path) -> str:
        return os.pathsep.join(filter(None, [str(folder), os.environ.get(name)]))

    return {
        "PYTHONPATH": first("PYTHONPATH", built),
        "LD_LIBRARY_PATH": first("LD_LIBRARY_PATH", _nccl_root(shop) / "lib"),
        "OMP_NUM_THREADS": "1",
    }


def _settings(shop: Workshop) -> list[str]:
    return [
        *("-DUSE_CUDA=ON", "-DBUILD_CLI=OFF", "-DBUILD_WITH_SHARED_NCCL=ON"),
        f"-DCMAKE_CUDA_ARCHITECTURES={shop.architecture}",
        *(_for_the_checker(shop) if isinstance(shop, CheckerShop) else ()),
        f"-DNCCL_ROOT={_nccl_root(shop)}",
        # Its build gives NCCL's header to only some of the files that need it.
        f"-DCMAKE_CXX_STANDARD_INCLUDE_DIRECTORIES={_nccl_root(shop) / 'include'}",
    ]


def _for_the_checker(shop: Workshop) -> list[str]:
    """It stands in for a runtime that is linked dynamically. LightGBM itself asks for -lineinfo."""
    tools, root = toolkit.require(), shop.cache / "cudart"
    # NVIDIA's wheel has no libcudart.so, and keeps its libraries where nvcc does not look.
    libraries = {file.name: file for file in tools.libcudart.parent.glob("libcuda[rd]*")}
    _link(root, {**libraries, "libcudart.so": tools.libcudart})
    return [
        f"-DCMAKE_CUDA_COMPILER={tools.nvcc}",
        f"-DCUDA_CUDART={root / 'libcudart.so'}",
        *(f"-DCMAKE_{step}_FLAGS=-L{shlex.quote(str(root))}" for step in ("CUDA", "SHARED_LINKER")),
        "-DCMAKE_CUDA_RUNTIME_LIBRARY=Shared",
        # Unoptimised host code is quicker to build, and the kernels are the same.
        *("-DCMAKE_BUILD_TYPE=Checked", "-DCMAKE_CXX_FLAGS_CHECKED=-O0 -w"),
        "-DCMAKE_CUDA_FLAGS_CHECKED=-O0 -w",
    ]


def _nccl_root(shop: Workshop) -> Path:
    """NVIDIA's wheel has no libnccl.so, which is the name that CMake looks for."""
    found, root = workshop.nccl(), shop.cache / "nccl"
    assert found is not None
    header, library = found
    links = {"include": header.parent, "lib/libnccl.so": library, "lib/libnccl.so.2": library}
    _link(root, links)
    return root


def _link(root: Path, links: Mapping[str, Path]) -> None:
    for name, target in links.items():
        if (root / name).resolve() != target.resolve():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).unlink(missing_ok=True)
            (root / name).symlink_to(target)
