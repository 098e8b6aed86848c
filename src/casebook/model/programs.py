"""What kind of program the user has named."""

import os
import shlex
from collections.abc import Sequence
from typing import Literal

SOURCES = (".cu", ".c", ".cc", ".cpp", ".cxx")
HEADERS = (".cuh", ".h", ".hh", ".hpp", ".hxx", ".inl", ".inc")
LINKED = (".o", ".a", ".so")
NOT_BUILT = "the program could not be built"  # a Run's error, beside what the compiler said

Form = Literal["python", "sources", "executable"]


def is_cpp(file: str) -> bool:
    return file.lower().endswith((*SOURCES, *HEADERS))


def comment_sign(file: str) -> str:
    return "//" if is_cpp(file) else "#"


def flags(given: str | Sequence[str]) -> list[str]:
    try:
        return shlex.split(given) if isinstance(given, str) else list(given)
    except ValueError as error:
        raise ValueError(f"the flags for nvcc cannot be read: {str(error).lower()}") from None


def form(files: Sequence[str], nvcc: Sequence[str], in_a_file: bool = True) -> Form:
    """Raises ValueError for what is no program. A module, or a text, is not `in_a_file`."""
    if not files:
        raise ValueError("name a program to check")
    if in_a_file and any(file.lower().endswith(SOURCES) for file in files):
        for file in files:
            if file.lower().endswith(HEADERS):
                raise ValueError(f"leave out {file}: a header is checked by being included")
            if not file.lower().endswith(SOURCES + LINKED):
                raise ValueError(f"{file} is not a C++ file; the program's arguments go after --")
        return "sources"
    first, *rest = files
    if in_a_file and first.lower().endswith((*HEADERS, *LINKED, ".ptx", ".cubin", ".fatbin")):
        raise ValueError(f"{first} is no whole program: name a .cu file whose main() launches it")
    if rest:
        raise ValueError(f"only C++ takes several files; to give {first} {rest[0]}, put -- first")
    if nvcc:
        raise ValueError(f"--nvcc is for C++ sources, and {first} is not one")
    return "executable" if in_a_file and _is_elf(first) else "python"


def _is_elf(file: str) -> bool:
    if not os.path.isfile(file):
        return False
    with open(file, "rb") as stream:
        return stream.read(4) == b"\x7fELF"
