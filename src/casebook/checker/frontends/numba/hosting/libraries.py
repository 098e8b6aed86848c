"""Notices when a GPU library runs kernels of its own, or tells a program that there is no GPU.

Each watcher is given its library's module, once that has been imported.
"""

import contextlib
import functools
import linecache
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from types import FrameType
from typing import Any

from casebook.checker.frontends.numba.api import blanks
from casebook.checker.frontends.numba.hosting import compiled
from casebook.checker.frontends.numba.hosting.patching import (
    callers_globals,
    is_the_programs,
    replaced,
    wrapped,
)
from casebook.model import foreign

Note = Callable[[str], None]  # takes a sentence on what was not checked

_IMPORTS_NUMBA_CUDA = re.compile(rb"(from|import) numba\.cuda|from numba import (\([^)]*|.*)\bcuda")
_ASKS_WHERE = re.compile(r"""(==|!=|\bin\b|startswith)[ (\[]*(torch\.device\()?["'](cuda|cpu)""")


@contextlib.contextmanager
def _torch(torch: Any, note: Note) -> Iterator[None]:
    def told_no(what: str, asker: FrameType) -> None:
        if _has_a_gpu_path(asker.f_globals):
            note(
                f"{asker.f_code.co_filename}:{asker.f_lineno}: {what} said that there is no GPU, "
                "so the program may have taken its CPU path. Call the function that launches the "
                "kernels: the checker takes CPU tensors"
            )

    def asking(what: str, real: Any, *args: Any, **keywords: Any) -> Any:
        if not (answer := real(*args, **keywords)):
            told_no(what, sys._getframe(2))
        return answer

    def is_cuda(tensor: Any) -> Any:
        if not (answer := base.is_cuda.__get__(tensor)):
            told_no("a tensor's .is_cuda", sys._getframe(1))
        return answer

    def device(tensor: Any) -> Any:
        # Most code only passes it on. torch.device cannot be changed to say who compares it.
        answer, asker = base.device.__get__(tensor), sys._getframe(1)
        if answer.type != "cuda" and _has_a_gpu_path(asker.f_globals):
            line = linecache.getline(asker.f_code.co_filename, asker.f_lineno)
            if _ASKS_WHERE.search(line):
                told_no("a tensor's .device", asker)
        return answer

    def empty(real: Any, *args: Any, **keywords: Any) -> Any:
        tensor = real(*args, **keywords)
        plain = type(tensor) is torch.Tensor and tensor.is_cpu and tensor.layout == torch.strided
        if plain and "out" not in keywords and _has_a_gpu_path(callers_globals()):
            blanks.fill(tensor.untyped_storage().data_ptr(), tensor.untyped_storage().nbytes())
        return tensor

    base = torch.Tensor.__base__
    with contextlib.ExitStack() as stack:
        for name in filter(vars(torch).get, ("empty", "empty_like", "empty_strided")):
            stack.enter_context(wrapped(torch, name, empty))
        if hasattr(base, "new_empty"):
            stack.enter_context(wrapped(torch.Tensor, "new_empty", empty))
        for part in filter(vars(torch).get, ("cuda", "accelerator")):
            for name in ("is_available", "device_count"):
                wrapper = functools.partial(asking, f"torch.{part}.{name}()")
                stack.enter_context(wrapped(getattr(torch, part), name, wrapper))
        for getter in (is_cuda, device):
            stack.enter_context(replaced(torch.Tensor, getter.__name__, property(getter)))
        yield


def _has_a_gpu_path(namespace: dict[str, Any]) -> bool:
    """Many libraries ask torch. It matters only in those that have numba.cuda kernels to skip."""
    return is_the_programs(namespace) or _uses_numba_cuda(
        str(namespace.get("__name__")).partition(".")[0]
    )


@functools.cache
def _uses_numba_cuda(package: str) -> bool:
    if package in ("torch", "casebook") or not (module := sys.modules.get(package)):
        return False
    files = [file for top in getattr(module, "__path__", ()) for file in Path(top).rglob("*.py")]
    files = files or [Path(getattr(module, "__file__", None) or "")]
    texts = (file.read_bytes() for file in files if file.is_file())
    return any(b"numba" in text and _IMPORTS_NUMBA_CUDA.search(text) for text in texts)


def _noting(package: str, note: Note, real: Any, /, *args: Any, **keywords: Any) -> Any:
    note(foreign.sentence([package]))
    return real(*args, **keywords)


def _triton(jit: Any, note: Note) -> AbstractContextManager[None]:
    return wrapped(jit.KernelInterface, "__getitem__", functools.partial(_noting, "triton", note))


def _pycuda(driver: Any, note: Note) -> AbstractContextManager[None]:
    return wrapped(driver, "init", functools.partial(_noting, "pycuda", note))


def _cffi(api: Any, note: Note) -> AbstractContextManager[None]:
    return wrapped(api.FFI, "dlopen", compiled.by_cffi)


WATCHERS: dict[str, Callable[[Any, Note], AbstractContextManager[None]]] = {
    "torch": _torch,
    "triton.runtime.jit": _triton,
    "pycuda.driver": _pycuda,
    "cffi.api": _cffi,
}
