"""A notebook's cell of CUDA C++, which nvcc builds as if it were a file."""

import ast
import os
import re
import warnings
from collections.abc import Callable, Sequence
from typing import Any

from casebook.model.relocation import renamed
from casebook.model.run import Run, Where

FILE = "program.cu"  # what a report calls it

_OPENING = re.compile(
    r"""(?mx)\A(?:\s|\#[^\n]*\n)*
    (?: // | /\* | \#\s*include\s*[<"] | __(?:global|device|host|constant)__ | std::
      | (?:using|namespace|template|typedef|struct|enum|extern|static|inline|const|constexpr
          |void|bool|char|int|unsigned|long|size_t|float|double|auto)\b[ <]+[\w"] )"""
)


def is_cpp(source: str) -> bool:
    """It goes by how the text opens, since Python may hold C++ in a string, and either may be
    full of mistakes."""
    text = source.removeprefix("\ufeff")
    if not _OPENING.match(text):
        return False
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(text)  # to which an #include is a comment
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return True
    return False


def on_checker(source: str, args: Sequence[str], **options: Any) -> Run:
    from casebook.checker.frontends import cpp

    return _as_a_file(source, lambda file: cpp.run([file], (), args, **{"trace": True, **options}))


def on_gpu(source: str, args: Sequence[str]) -> Run:
    from casebook.hardware import cpp_check

    return _as_a_file(source, lambda file: cpp_check.run([file], (), args))


def names_for(file: str, name: str = FILE) -> dict[str, str]:
    """To rename a staged file in a Run, in whichever form that has it."""
    return {form(file): name for form in (str, os.path.realpath, os.path.relpath)}


def _as_a_file(source: str, run: Callable[[str], Run]) -> Run:
    from casebook import toolkit

    if missing := toolkit.missing():
        return Run(FILE, Where("cpu"), ending="unsupported", error=missing)
    file = str(toolkit.staged(FILE, source))
    return renamed(run(file), names_for(file))
