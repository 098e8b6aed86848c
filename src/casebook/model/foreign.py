"""GPU code of other Python libraries, and the sentence that says it was not checked."""

import ast
from collections.abc import Iterable
from dataclasses import replace

from casebook.model.run import Run

LIBRARIES = {"triton": "Triton", "pycuda": "PyCUDA"}
_CPU_ONLY = {"cupy": "CuPy", "numba_cuda_mlir": "numba-cuda-mlir"}


def sentence(packages: Iterable[str]) -> str:
    names = " and ".join(sorted({LIBRARIES[package] for package in packages}))
    return (
        f"its {names} code is not checked, since casebook checks only numba.cuda kernels: "
        "run it under compute-sanitizer on a GPU"
    )


def explained(run: Run) -> Run:
    """For a program that is wholly another library's, the sentence replaces any other ending."""
    if run.launches or run.ending not in ("finished", "exception"):
        return run
    packages = set().union(*map(_imported_by, run.sources.values()))
    if (ours := packages & _CPU_ONLY.keys()) and run.where.backend == "gpu":
        name = _CPU_ONLY[min(ours)]
        said = f"the gpu backend does not follow {name}'s launches: check it on the cpu backend"
        return replace(run, ending="unsupported", error=said, unseen=())
    if {"numba", *_CPU_ONLY} & packages or not (theirs := packages & LIBRARIES.keys()):
        return run
    return replace(run, ending="unsupported", error=sentence(theirs), unseen=())


def _imported_by(source: str) -> set[str]:
    """The top-level packages that any of its import statements names."""
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):  # the last two, if too deep
        return set()
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [n.module or "" for n in nodes if isinstance(n, ast.ImportFrom) and not n.level]
    return {name.partition(".")[0] for name in names}
