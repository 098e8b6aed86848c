"""What to call an allocation, and what its items are, as far as the source says so plainly."""

import os
import re
from pathlib import Path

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
# The first argument of a call that allocates, after any cast.
_ARGUMENT = re.compile(
    r"\bcuda(?:Malloc|HostAlloc|HostRegister)\w*\s*\(\s*(?:\([\w\s]+\*+\s*\)|\w+_cast<[^>]*>)?"
    r"[\s(]*(&?)\s*((?:\w+(?:\.|->))*\w+)[\s)]*,"
)
_VECTOR = re.compile(rf"\b(?:device|universal)_vector<(?:std::)?{_TYPE}>\s+(\w+)\b")


def source_of(file: str) -> str:
    """Empty if it is not there, or is a binary, as where there is no debug information."""
    try:
        with open(file, "rb") as stream:
            is_binary = stream.read(4) == b"\x7fELF"
        return "" if is_binary else Path(file).read_text("utf-8-sig", "replace")
    except OSError:
        return ""


def name_and_type(site: Site) -> tuple[str, np.dtype]:
    source = "\n".join(source_of(site.file).split("\n")[: site.line])
    line = source.rpartition("\n")[2].partition("//")[0]
    arguments, vectors = _ARGUMENT.findall(line), _VECTOR.findall(line)
    if len(arguments) == 1 and (arguments[0][0] or "HostRegister" in line):
        name = arguments[0][1]
        field = re.split(r"\W+", name)[-1]
        declared = re.findall(rf"\b{_TYPE}\s*(?:\*[^;(){{}}]*?,\s*)??(\*+)\s*{field}\b", source)
        kind, stars = declared[-1] if declared else ("", "")
        return name, np.dtype(_TYPES.get(kind, BYTE) if stars == "*" else BYTE)
    if len(vectors) == 1 and not re.search(r"[)}]\s*,", line):
        return vectors[0][1], np.dtype(_TYPES.get(vectors[0][0], BYTE))
    file = os.path.basename(site.file)
    return f"<allocated at {file}:{site.line}>" if site.line else f"<allocated by {file}>", BYTE
