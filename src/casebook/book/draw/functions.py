"""Where each function of a program is."""

import ast
import re
from collections.abc import Collection

_CPP_NAME = re.compile(r"\b(?!__)(\w+)\(")  # not __launch_bounds__


def spans(file: str, source: str) -> dict[str, range]:
    """Each function's lines, its decorators included."""
    if file.endswith(".cu"):
        return _cpp_spans(source)
    return {
        node.name: range(
            min((decorator.lineno for decorator in node.decorator_list), default=node.lineno),
            (node.end_lineno or 0) + 1,
        )
        for node in ast.parse(source).body
        if isinstance(node, ast.FunctionDef)
    }


def extent(file: str, source: str, functions: Collection[str]) -> tuple[int, int]:
    """The first and last line of these functions together, or of the file if there are none."""
    found = spans(file, source) if functions else {}
    if unknown := set(functions) - found.keys():
        raise LookupError(f"{file} has no function {min(unknown)}")
    lines = [line for function in functions for line in found[function]]
    return min(lines, default=1), max(lines, default=len(source.splitlines()))


def _cpp_spans(source: str) -> dict[str, range]:
    """What lies between a function's first line and its last must be indented."""
    found, first = {}, 0
    lines = [line.partition("//")[0].rstrip() for line in source.splitlines()]
    for at, line in enumerate(lines):
        if re.match(r"\w", line) and not re.fullmatch(r"template.*>", lines[at - 1]):
            first = at
        if re.fullmatch(r"(\w.*)?}", line) and (name := _CPP_NAME.search("".join(lines[first:]))):
            found[name[1]] = range(first + 1, at + 2)
    return found
