"""The stand-in library, and what the toolkit's headers say. Both are made once, and cached."""

import functools
import hashlib
import json
import os
import platform
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np

from casebook.toolkit import Missing, Toolkit, cache

_SOURCES = [Path(__file__).with_name(f"{n}.c") for n in ("standin", "relay", "heap", "threads")]
_IN_C = {"__cudaPushCallConfiguration", "__cudaPopCallConfiguration"}
_TYPES = {"char": "u1", "unsigned char": "u1", "unsigned short": "u2", "unsigned int": "u4"}
_TYPES |= {"long": "i8", "unsigned long long": "u8"}
# In a process of its own, since the real runtime looks for a driver.
_ASK_FOR_STRINGS = """
import ctypes, json, sys
ask = ctypes.CDLL(sys.argv[1]).cudaGetErrorString
ask.restype = ctypes.c_char_p
print(json.dumps({code: ask(int(code)).decode() for code in sys.argv[2:]}))
"""


class Standin:
    def __init__(self, toolkit: Toolkit, folder: Path) -> None:
        self.toolkit, self.library = toolkit, folder / "standin.so"
        facts = json.loads((folder / "facts.json").read_text())
        self.enums: dict[str, dict[str, int]] = facts["enums"]
        self.errors = self.enums["cudaError"]
        self.error_strings = {int(code): text for code, text in facts["strings"].items()}
        self.version: int = facts["version"]
        self.exports: list[str] = facts["exports"]
        self._structs: dict[str, str] = facts["structs"]
        self._dtypes: dict[str, np.dtype] = {"cudaUUID_t": np.dtype(("u1", 16))}

    def name_in(self, enum: str, value: int) -> str | None:
        return next((name for name, each in self.enums[enum].items() if each == value), None)

    def struct(self, name: str) -> np.dtype:
        """Its layout, as the headers declare it."""
        if name not in self._dtypes:
            fields = []
            for declaration in self._structs[name].split(";")[:-1]:
                found = re.fullmatch(r"(.*?)(\w+(?:, \w+)*) ?(?:\[(\d+)\])?", declaration.strip())
                assert found, declaration
                kind, shape = self._type(found[1]), (int(found[3]),) if found[3] else ()
                fields += [(field, kind, shape) for field in found[2].split(", ")]
            self._dtypes[name] = np.dtype(fields, align=True)
        return self._dtypes[name]

    def _type(self, spelt: str) -> Any:
        name = re.sub(r"\b(const|struct) ", "", spelt).strip()
        if name in self._structs or name in self._dtypes:
            return self.struct(name)
        return _TYPES.get(name, "u8" if name.endswith(("*", "_t")) else "i4")


@functools.cache
def standin(toolkit: Toolkit) -> Standin:
    if platform.machine() != "x86_64":
        raise Missing(f"checking CUDA C++ needs an x86-64 processor, not {platform.machine()}")
    inputs = b"".join(map(Path.read_bytes, (*_SOURCES, Path(__file__))))
    inputs += repr(toolkit).encode()
    with cache.entry(hashlib.sha256(inputs).hexdigest()[:24]) as entry:
        folder = entry / "standin"
        if not (folder / "facts.json").exists():
            folder.mkdir(exist_ok=True)
            facts = _read_headers(toolkit)
            facts["exports"] = _compile(toolkit, folder)
            (folder / "draft.json").write_text(json.dumps(facts))
            (folder / "draft.json").rename(folder / "facts.json")
        os.utime(folder)
        return Standin(toolkit, folder)


def _compile(toolkit: Toolkit, folder: Path) -> list[str]:
    """Returns the runtime's functions. It has the driver's too, to say which one was called."""
    symbols = _output("nm", "--dynamic", "--defined-only", toolkit.libcudart)
    runtime = sorted(set(re.findall(r" T (\w+)", symbols)))
    header = (toolkit.include / "cuda.h").read_text(errors="replace")
    driver = set(re.findall(r"CUDAAPI (cu[A-Z]\w+)|\b(cu[A-Z]\w+_v\d)\b", header))
    names = {"".join(pair) + end for pair in driver for end in ("", "_ptsz", "_ptds")}
    lines = [f"FORWARDED({name})\n" for name in sorted({*runtime, *names} - _IN_C)]
    (folder / "names.h").write_text("".join(lines))
    soname = toolkit.libcudart.name
    (folder / "versions").write_text(f"{soname} {{ global: cuda*; __cuda*; }};\n")
    _output(
        *("gcc", "-O1", "-shared", "-fPIC", "-fvisibility=hidden", "-U_FORTIFY_SOURCE", "-I."),
        *_SOURCES,
        *("-o", "standin.so"),
        *(f"-Wl,-soname,{soname},--version-script,versions", "-pthread", "-ldl"),
        folder=folder,
    )
    return runtime


def _read_headers(toolkit: Toolkit) -> dict[str, Any]:
    header = toolkit.include / "cuda_runtime_api.h"
    text = " ".join(_output("gcc", "-E", "-P", f"-I{toolkit.include}", header).split())
    enums = {
        name: {key: int(value, 0) for key, value in re.findall(r"(\w+) = (0x\w+|\d+)", body)}
        for name, body in re.findall(r"enum (\w+) ?\{(.*?)\}", text)
    }
    codes = map(str, [-1, *enums["cudaError"].values()])
    strings = _output(sys.executable, "-I", "-c", _ASK_FOR_STRINGS, toolkit.libcudart, *codes)
    (version,) = re.findall(r"#define CUDART_VERSION +(\d+)", header.read_text(errors="replace"))
    return {
        "enums": enums,
        "structs": dict(re.findall(r"struct (\w+) ?\{([^{}]*)\}", text)),
        "strings": json.loads(strings),
        "version": int(version),
    }


def _output(*command: str | Path, folder: Path | None = None) -> str:
    ended = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, cwd=folder)
    if ended.returncode:
        said = ended.stderr.decode(errors="replace").strip()
        raise OSError(f"{command[0]} failed while making the stand-in for libcudart: {said}")
    return ended.stdout.decode(errors="replace")
