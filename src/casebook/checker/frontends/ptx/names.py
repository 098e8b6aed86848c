"""C++ names, from the mangled ones in PTX."""

import ctypes
import re
from functools import cache

_LONGEST_ARGUMENTS = 40  # characters of a template's arguments that still help a reader
_UNNAMED = re.compile(
    r"\(anonymous namespace\)::|\b(?:_GLOBAL__N_|_INTERNAL_|_V_\d|CUB_\d|THRUST_\d)\w*::"
)
_STATIC = re.compile(r"^__nv_static_\d+_\w+?_(?=_Z)")  # what separable compilation puts in front


@cache
def _runtime() -> ctypes.CDLL:
    return ctypes.CDLL("libstdc++.so.6")


def demangled(symbol: str) -> str:
    """In full, with a function's parameters. An `extern "C"` name stays as it is."""
    symbol = _STATIC.sub("", symbol)
    if not symbol.startswith("_Z"):
        return symbol
    demangle = _runtime()["__cxa_demangle"]
    demangle.restype = ctypes.c_void_p
    if not (address := demangle(symbol.encode(), None, None, None)):
        return symbol
    text = ctypes.string_at(address).decode()
    _runtime().free(ctypes.c_void_p(address))
    return text


def of_function(symbol: str) -> str:
    """As in `reduce<128>`, with no result or parameters."""
    parts = _outermost(_UNNAMED.sub("", demangled(symbol)))
    if len(parts) > 1 and parts[-1].startswith("("):
        parts.pop()
    if parts[0].startswith("void "):
        parts[0] = parts[0].removeprefix("void ")
    return "".join(
        "<...>" if part.startswith("<") and len(part) > _LONGEST_ARGUMENTS else part
        for part in parts
    )


def of_variable(symbol: str) -> str:
    """Without the function or the namespace that holds it."""
    if symbol.startswith("__local_depot"):
        return "<local arrays>"
    # The optimiser numbers its copies, and the pieces into which it splits an array.
    symbol = re.sub(r"(?:_\$_\d+|\$\d+)+$", "", symbol)
    last = _outermost(demangled(symbol))[-1].rpartition("::")[2]
    return last if last.isidentifier() else symbol


def _outermost(name: str) -> list[str]:
    """Split so that each outermost pair of brackets is one part."""
    parts, depth = [""], 0
    for character in name:
        if character in "<(" and (depth := depth + 1) == 1:
            parts.append("")
        parts[-1] += character
        if character in ">)" and (depth := depth - 1) == 0:
            parts.append("")
    return [part for part in parts if part] or [name]
