"""Which CUDA runtime a library has, and whether it has used one that is not the stand-in."""

import contextlib
import ctypes
import functools
import os
import re
import tempfile
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from casebook.checker.frontends import shared_objects
from casebook.checker.frontends.numba.hosting import tripwires
from casebook.checker.frontends.shared_objects import SharedObject

_RUNTIME = re.compile(r"libcudart(-\w+)?\.so\.(\d+)")  # a wheel's own copy has a hash in its name
_NVIDIAS = re.compile(
    r"lib(cu(dart|da\.|blas|fft|rand|sparse|solver|dnn|tensor|pti|file)|nccl|npp|nv)"
)
# These have watchers or stand-ins of their own, or only serve those that do.
_PACKAGES = re.compile(r"-packages/(torch|triton|cupy\w*|pycuda|cuda|numba\w*|nvidia)[/.]")
_STATIC = (
    "it links CUDA's runtime statically. Build it with `-cudart shared -gencode "
    "arch=compute_80,code=compute_80 -lineinfo`, or for CMake with "
    "-DCMAKE_CUDA_RUNTIME_LIBRARY=Shared -DCMAKE_CUDA_ARCHITECTURES=80-virtual"
)
_TOO_LATE = (
    "NVIDIA's own {} was in the process first. Load the library inside the program, and before "
    "any other that uses CUDA, such as torch"
)

used: dict[str, str] = {}  # by path, a sentence on each library that has gone to a real runtime


def needed_by(library: SharedObject) -> str | None:
    """The name of the runtime that it links dynamically."""
    return next(filter(_RUNTIME.match, library.needed), None)


def is_static(library: SharedObject) -> bool:
    return library.has_kernels and not needed_by(library)


def is_left_out(path: str, family: Sequence[SharedObject]) -> bool:
    """torch and its extensions are shown no GPU, so that its tensors stay on the CPU."""
    needed = (name for one in family for name in one.needed)
    return bool(
        _PACKAGES.search(path)
        or _NVIDIAS.match(os.path.basename(path))
        or any(name.startswith(("libtorch", "libc10")) for name in needed)
    )


def sentence(library: SharedObject, reason: str = _STATIC) -> str:
    said = f"the library {library.name} has compiled kernels, which are not checked"
    return f"{said}: it is NVIDIA's own" if _NVIDIAS.match(library.name) else f"{said}: {reason}"


def watched(
    library: SharedObject,
    start: int,
    stand_in: str | None,
    obstacle: str | None,
    note: Callable[[str], None],
) -> AbstractContextManager[None]:
    """`start` is where it was loaded. `obstacle` says why there is no stand-in."""
    slots = [(name, start + offset) for name, offset in library.slots()]
    if (runtime := needed_by(library)) is None:
        wanted = [slot for name, slot in slots if name == "dlopen"]
        return tripwires.laid(wanted, functools.partial(_opening, library, note))
    ours = [
        one for one in shared_objects.mappings() if one.path == os.path.realpath(stand_in or "")
    ]
    wanted = [
        slot
        for name, slot in slots
        if name.startswith(("cuda", "__cudaLaunch"))
        and not any(one.start <= tripwires.target(slot) < one.end for one in ours)
    ]
    said = sentence(library, obstacle or _why_not(runtime, stand_in))
    return tripwires.laid(wanted, lambda _: note(said)) if wanted else contextlib.nullcontext()


def _why_not(runtime: str, stand_in: str | None) -> str:
    from casebook import toolkit

    major = _RUNTIME.sub(r"\2", runtime).partition(".")[0]
    if stand_in and (tools := toolkit.find()) and str(tools.major) != major:
        return f"it was built for CUDA {major}. Set CUDACXX to the nvcc of that release"
    return _TOO_LATE.format(runtime)


def _opening(library: SharedObject, note: Callable[[str], None], words: list[Any]) -> None:
    """A runtime opens the driver at its first call, and not when it is loaded."""
    name = os.fsdecode(ctypes.string_at(words[0])) if words[0] else ""
    if os.path.basename(name).startswith("libcuda.so"):
        note(used.setdefault(library.path, sentence(library)))
    elif name and (found := shared_objects.find(name, library.folders)):
        words[0] = ctypes.addressof(_kept(found.path))  # dlopen would search its caller's folders


@functools.cache
def _kept(text: str) -> Any:
    return ctypes.create_string_buffer(os.fsencode(text))


@functools.cache
def _folder() -> "tempfile.TemporaryDirectory[str]":
    return tempfile.TemporaryDirectory(prefix="casebook", ignore_cleanup_errors=True)


def scratch() -> Path:
    """A new folder that lasts as long as the process, as a loaded library does."""
    return Path(tempfile.mkdtemp(dir=_folder().name))
