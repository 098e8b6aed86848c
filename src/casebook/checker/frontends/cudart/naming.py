"""What to call an allocation, and what its items are, as far as the source says so plainly."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from casebook.checker.stops import Site

BYTE = np.dtype(np.uint8)
_TYPES = {
    **{"float": "f4", "double": "f8", "half": "f2", "__half": "f2", "size_t": "u8"},
    **{"int": "i4", "unsigned": "u4", "unsigned int": "u4", "uint": "u4"},
    **{"short": "i2", "unsigned short": "u2", "long": "i8", "unsigned long": "u8"},
    **{"long long": "i8", "unsigned long long": "u8"},
    **{f"{sign}int{bits}_t": f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)},
}
_TYPE = r"((?:unsigned |long )*\w+)"
_CAST = r"(?:\([\w\s]+\*+\s*\)\s*|\w+_cast<[^>]*>\()?"
_NAME = r"((?:\w+(?:\.|->))*\w+)"
_CALL = r"(?:\w+(?:::|\.|->))*(\w+)(?:<[^<>]*>)?\("
# The first argument of a call that allocates.
_ARGUMENT = re.compile(
    rf"\bcuda(?:Malloc|HostAlloc|HostRegister)\w*\s*\(\s*{_CAST}[\s(]*(&?)\s*{_NAME}[\s)]*,"
)
_ASSIGNED = re.compile(rf"{_NAME}\s*=\s*{_CAST}{_CALL}")
_ADDRESS = re.compile(rf"\(\s*{_CAST}&{_NAME}[\s)]*,")
_VECTOR = re.compile(rf"\b(?:device|universal)_vector<(?:std::)?{_TYPE}>\s+(\w+)\b")


def source_of(file: str) -> str:
    """Empty if it is not there, or is a binary, as where there is no debug information."""
    try:
        with open(file, "rb") as stream:
            is_binary = stream.read(4) == b"\x7fELF"
        return "" if is_binary else Path(file).read_text("utf-8-sig", "replace")
    except OSError:
        return ""


class Description(NamedTuple):
    name: str
    dtype: np.dtype
    site: Site


def describe(sites: Sequence[Site]) -> Description:
    """`sites` has the user's lines that led to the allocation, innermost first.

    A helper that hands the pointer back serves many arrays, so then the name is its caller's.
    """
    helper = None  # the text of the function that the line calls, as far as its allocation
    for depth, site in enumerate(sites):
        lines = source_of(site.file).split("\n")
        before = "\n".join(lines[: site.line])
        line = before.rpartition("\n")[2].partition("//")[0]
        vectors = _VECTOR.findall(line)
        if len(vectors) == 1 and not re.search(r"[)}]\s*,", line):
            return Description(vectors[0][1], np.dtype(_TYPES.get(vectors[0][0], BYTE)), site)
        name, is_passed_on = _variable(line, helper)
        rest = re.split(r"(?m)^ {0,2}\}|\}\s*$", "\n".join([line, *lines[site.line :][:40]]))[0]
        is_returned = name and re.search(rf"\breturn\b[^;]*\b{re.escape(name)}\)?;", rest)
        if (is_passed_on or is_returned) and depth + 1 < len(sites):
            helper = re.split(r"(?m)^ {0,2}\}", before)[-1]
            continue
        if name:
            return Description(name, _declared_type(name, before), site)
        break
    file = os.path.basename(site.file)
    name = f"<allocated at {file}:{site.line}>" if site.line else f"<allocated by {file}>"
    return Description(name, BYTE, site)


def _variable(line: str, helper: str | None) -> tuple[str | None, bool]:
    """The one that gets the pointer, or else whether the line plainly leaves that to a caller."""
    if helper is None:
        arguments = _ARGUMENT.findall(line)
        if len(arguments) != 1:
            return None, False
        is_plain = arguments[0][0] or "HostRegister" in line
        return (arguments[0][1], False) if is_plain else (None, True)
    called = [each for each in re.findall(_CALL, line) if re.search(rf"\b{each}\s*\(", helper)]
    if len(called) != len(set(called)):  # the line makes several, and this may be any of them
        return None, False
    found = _ADDRESS.findall(line) or [
        name for name, function in _ASSIGNED.findall(line) if function in called
    ]
    if found:
        return found[0] if len(found) == 1 else None, False
    return None, bool(re.search(rf"\breturn\s+{_CAST}{_CALL}", line))


def _declared_type(name: str, source: str) -> np.dtype:
    field = re.split(r"\W+", name)[-1]
    declared = re.findall(rf"\b{_TYPE}\s*(?:\*[^;(){{}}]*?,\s*)??(\*+)\s*{field}\b", source)
    kind, stars = declared[-1] if declared else ("", "")
    return np.dtype(_TYPES.get(kind, BYTE) if stars == "*" else BYTE)
