"""Notices a program's use of GPU libraries whose kernels the checker never sees."""

import builtins
import contextlib
import importlib
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from casebook.checker.frontends.numba.hosting.patching import (
    callers_globals,
    is_the_programs,
    wrapped,
)
from casebook.checker.runtime.session import Session
from casebook.model import foreign
from casebook.model.run import Run

_NO_CUDA_IN_TORCH = re.compile(
    "Torch not compiled with CUDA|Found no NVIDIA driver|No CUDA GPUs are available|ATen_cuda"
)
_USE_CPU_TENSORS = "The checker is no GPU to torch. Keep tensors on the CPU: its kernels take them."


@contextlib.contextmanager
def noticing_foreign_code(session: Session) -> Iterator[None]:
    """A library's own probing, such as torch's for Triton, does not count."""

    def importing(real: Any, /, name: str, *args: Any, **keywords: Any) -> Any:
        package = name.partition(".")[0]
        relative = args[3] if len(args) > 3 else keywords.get("level")
        if package in foreign.LIBRARIES and not relative and is_the_programs(callers_globals()):
            session.unseen[foreign.sentence([package])] = None
        return real(name, *args, **keywords)

    with wrapped(builtins, "__import__", importing), wrapped(importlib, "import_module", importing):
        yield


def explained(run: Run, error: BaseException | None) -> Run:
    """Such a program fails here for want of a package or a driver, which is beside the point."""
    missing = error.name or "" if isinstance(error, ImportError) else ""
    origin = (missing or type(error).__module__).partition(".")[0].removesuffix("_backends")
    if run.ending == "exception" and origin in foreign.LIBRARIES:
        said = foreign.sentence([origin])
        unseen = tuple(each for each in run.unseen if each != said)
        return replace(run, ending="unsupported", error=said, unseen=unseen)
    if run.ending == "exception" and _NO_CUDA_IN_TORCH.search(str(run.error)):
        return replace(run, error=f"{run.error}\n  {_USE_CPU_TENSORS}")
    return foreign.explained(run)
