"""Notices a program's use of GPU libraries whose kernels the checker never sees."""

import builtins
import contextlib
import importlib
import re
import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from casebook.checker.frontends.numba.hosting.libraries import WATCHERS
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
    """An installed library may probe for another, as torch does for Triton. Only its use counts."""
    waiting = dict(WATCHERS)
    packages = {name.partition(".")[0] for name in waiting}

    def note(sentence: str) -> None:
        if sentence not in session.unseen:
            session.unseen[sentence] = None
            session.on_change()

    def watch_imported() -> None:
        for name in [name for name in waiting if _is_whole(name)]:
            stack.enter_context(waiting.pop(name)(sys.modules[name], note))

    def importing(real: Any, /, name: str, *args: Any, **keywords: Any) -> Any:
        package = name.partition(".")[0]
        relative = args[3] if len(args) > 3 else keywords.get("level")
        if package in foreign.LIBRARIES and not relative and is_the_programs(callers_globals()):
            note(foreign.sentence([package]))
        try:
            module = real(name, *args, **keywords)
        except ImportError as error:
            # It is installed, and fails for want of a real GPU, so its user will do without it.
            if name in foreign.LIBRARIES and not relative and error.name != name:
                note(foreign.sentence([package]))
                error.name = name
            raise
        if package in packages:
            watch_imported()
        return module

    with contextlib.ExitStack() as stack:
        stack.enter_context(wrapped(builtins, "__import__", importing))
        stack.enter_context(wrapped(importlib, "import_module", importing))
        watch_imported()
        yield


def _is_whole(name: str) -> bool:
    """Whether a module and its package have been imported to their last lines."""
    specs = [getattr(sys.modules.get(n), "__spec__", None) for n in (name, name.partition(".")[0])]
    return all(spec and not getattr(spec, "_initializing", False) for spec in specs)


def explained(run: Run, error: BaseException | None) -> Run:
    """Such a program fails here for want of a package or a driver, which is beside the point."""
    missing = error.name or "" if isinstance(error, ImportError) else ""
    origin = (missing or type(error).__module__).partition(".")[0]
    if run.ending == "exception" and origin in foreign.LIBRARIES:
        said = foreign.sentence([origin])
        unseen = tuple(each for each in run.unseen if each != said)
        return replace(run, ending="unsupported", error=said, unseen=unseen)
    if run.ending == "exception" and _NO_CUDA_IN_TORCH.search(str(run.error)):
        return replace(run, error=f"{run.error}\n  {_USE_CPU_TENSORS}")
    return foreign.explained(run)
