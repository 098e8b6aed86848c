"""What a child process's command starts that could launch a kernel: Python, or compiled CUDA."""

import contextlib
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from casebook.checker.frontends.numba.hosting import shell

_PYTHON = re.compile(r"(python|pypy)[\d.]*[tw]?(\.exe)?")
_SHELL = re.compile(r"(ba|da|z|k)?sh")
_LAUNCHER = re.compile(  # a later word is the program that it starts
    "env|exec|command|time|timeout|nohup|nice|setsid|stdbuf|taskset|numactl|xargs|parallel|sudo"
    "|ssh|docker|podman|apptainer|mpirun|mpiexec|srun|uv|poetry|pixi|conda|mamba|micromamba"
)
# A script may have many branches. We doubt it only if it could hide a child from PYTHONPATH.
_HIDES = re.compile(r"PYTHONPATH|env +-|sudo |ssh |docker |python[\d.]* +(-\w+ +)*-\w*[IES]")
_ISOLATED = re.compile(r" -\w*[IES]")
_MOST_BYTES = 1 << 16  # read from either end of a file


class Start(NamedTuple):
    command: str
    is_python: bool  # or else it is a program with compiled kernels


def starts(words: Sequence[str], folder: str, path: str | None, read: set[str]) -> Iterator[Start]:
    """`folder` and `path` are the child's working folder and PATH. `read` gathers the scripts."""

    def within(text: str) -> Iterator[Start]:
        built = False
        for command in shell.commands(text):
            if (
                built
                and os.sep in command[0]
                and not os.path.exists(os.path.join(folder, command[0]))
            ):
                yield Start(command[0], False)  # as in `nvcc k.cu && ./a.out`
            built |= os.path.basename(command[0]) == "nvcc"
            yield from starts(command, folder, path, read)

    def script(file: str) -> Iterator[Start]:
        file = os.path.normpath(os.path.join(folder, file))
        is_new = file not in read and _end_of(file, 0)
        text = Path(file).read_text("utf-8", "replace") if is_new else ""
        read.add(file)  # it may call itself
        return (each for each in within(text) if not each.is_python or _HIDES.search(text))

    first, *rest = words
    name, said = os.path.basename(first), " ".join(words)
    file = os.path.join(folder, first) if os.sep in first else shutil.which(first, path=path) or ""
    if _PYTHON.fullmatch(name):
        if not {"-V", "-VV", "--version", "-h", "--help"} & set(rest[:1]):
            yield Start(said, True)
    elif _LAUNCHER.fullmatch(name):
        if not (name == "command" and "-v" in rest):
            later = (list(starts(rest[at:], folder, path, read)) for at in _programs(rest))
            yield from next(filter(None, later), ())
    elif _SHELL.fullmatch(name) or name in (".", "source"):
        operand = next((word for word in rest if not word.startswith("-")), "")
        is_text = any(re.fullmatch(r"-[a-z]*c", word) for word in rest)
        yield from within(operand) if is_text else script(operand)
    elif name == "make":
        yield from script("Makefile")
    elif (head := _end_of(file, 0)).startswith(b"#!"):
        interpreter = head.partition(b"\n")[0].decode(errors="replace")
        if "python" not in interpreter:
            yield from script(file)
        elif b"numba" in head or not _ISOLATED.search(interpreter):  # as a system's own tools are
            yield Start(said, True)
    elif has_kernels(file):
        yield Start(said, False)


def has_kernels(file: str) -> bool:
    """nvcc puts kernels in a section of this name, and the names of sections end an ELF file."""
    return b"\0.nv_fatbin\0" in _end_of(file, -1)


def _programs(words: Sequence[str]) -> list[int]:
    """Which of a launcher's words could name a program."""
    return [
        at
        for at, word in enumerate(words)
        if not (word.startswith("-") or "=" in word or _LAUNCHER.fullmatch(word))
    ]


def _end_of(file: str, end: int) -> bytes:
    """The first bytes for 0, and the last for -1. Nothing, if it is no file that can be read."""
    with contextlib.suppress(OSError):
        if os.path.isfile(file):
            with open(file, "rb") as stream:
                stream.seek(end and max(os.path.getsize(file) - _MOST_BYTES, 0))
                return stream.read(_MOST_BYTES)
    return b""
