"""A kernel's C++ as PTX, by NVRTC or by nvcc, with the options that CuPy adds."""

import ctypes
import functools
import hashlib
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any, NamedTuple

from casebook import toolkit
from casebook.checker import card
from casebook.toolkit import cache

NAME = "casebook_source.cu"  # which stands for the string, in messages and in the PTX
OUR_HEADERS = Path(__file__).with_name("include")

_TARGET = "{}{}".format(*card.COMPUTE_CAPABILITY)
_OWN_HEADERS = re.compile(r"^(-I|-include|--include-path|--pre-include|-isystem)")
_REPLACED = re.compile(r"^(--?arch|--gpu-architecture|-gencode|-dlto|--dlink-time-opt)")


class Source(NamedTuple):
    code: str
    options: tuple[str, ...] = ()
    backend: str = "nvrtc"
    expressions: tuple[str, ...] = ()  # such as `scan<float>`, which instantiate templates


class Compiled(NamedTuple):
    ptx: str  # empty if it does not compile
    log: str
    lowered: dict[str, str]  # each expression's mangled name


def _cached(source: Source, assemble: bool) -> Compiled:
    tool = _nvrtc_file() if source.backend == "nvrtc" else toolkit.require().nvcc
    key = [source, assemble, _include_folders(), str(tool), tool.stat().st_mtime]
    with cache.entry(hashlib.sha256(json.dumps(key).encode()).hexdigest()[:24]) as entry:
        if (file := entry / "kernel" / "compiled.json").exists():
            os.utime(file.parent)
            return Compiled(*json.loads(file.read_bytes()))
        compiled = _compile(source, assemble)
        if compiled.ptx:
            file.parent.mkdir(exist_ok=True)
            (draft := file.with_suffix(".draft")).write_text(json.dumps(compiled))
            draft.rename(file)
    cache.trim()
    return compiled


def compiled(source: Source, assemble: bool = True) -> Compiled:
    """With `assemble`, ptxas has its say too. Raises `toolkit.Missing` if there is no compiler."""
    may_change = any(map(_OWN_HEADERS.match, source.options)) or any(
        map(os.path.exists, re.findall(r'#\s*include\s*["<]([^">]+)', source.code))
    )
    return (_compile if may_change else _cached)(source, assemble)


def _compile(source: Source, assemble: bool) -> Compiled:
    options = [each for each in source.options if not _REPLACED.match(each)]
    if not any(re.match(r"--?std\b", each) for each in options):
        options.append("--std=c++17")
    if not {"-G", "--device-debug", "-lineinfo", "--generate-line-info"} & set(options):
        options.append("-lineinfo")
    options += [*(f"-I{folder}" for folder in _include_folders()), "-ftz=true"]
    return (_by_nvcc if source.backend == "nvcc" else _by_nvrtc)(source, options, assemble)


def _include_folders() -> list[str]:
    real = PathFinder.find_spec("cupy")
    cupys = Path(real.origin).with_name("_core") / "include" if real and real.origin else None
    folders = [cupys if cupys and cupys.is_dir() else OUR_HEADERS]
    if found := toolkit.find():
        folders += [found.include, found.include / "cccl"]
    else:  # NVRTC needs no host compiler, and takes the wheels' headers all the same
        folders += [*_in_wheels("cu*/include"), *_in_wheels("cu*/include/cccl")]
    return list(map(str, folders))


def lacks_cupys_headers() -> bool:
    return str(OUR_HEADERS) in _include_folders()


def _in_wheels(pattern: str) -> list[Path]:
    return [file for folder in sys.path for file in sorted(Path(folder).glob(f"nvidia/{pattern}"))]


def _nvrtc_file() -> Path:
    found = _in_wheels("cu*/lib/libnvrtc.so.*")
    if not found and (tools := toolkit.find()):
        found = sorted(tools.libcudart.parent.glob("libnvrtc.so.*"))
    if not found:
        raise toolkit.Missing("that needs NVRTC, on Linux: install this package's [cpp] extra")
    return found[0]


@functools.cache
def _nvrtc(file: Path) -> ctypes.CDLL:
    for builtins in file.parent.glob("libnvrtc-builtins.so.*"):
        ctypes.CDLL(str(builtins))  # NVRTC asks for it by name alone
    return ctypes.CDLL(str(file))


def _by_nvrtc(source: Source, options: Sequence[str], assemble: bool) -> Compiled:
    nvrtc, program = _nvrtc(_nvrtc_file()), ctypes.c_void_p()
    target = f"-arch={'sm' if assemble else 'compute'}_{_TARGET}"
    words = [each.encode() for each in (*options, target, "--device-as-default-execution-space")]

    def text(what: str) -> str:
        getattr(nvrtc, f"nvrtcGet{what}Size")(program, ctypes.byref(size := ctypes.c_size_t()))
        getattr(nvrtc, f"nvrtcGet{what}")(program, room := ctypes.create_string_buffer(size.value))
        return room.value.decode(errors="replace")

    def lowered(expression: str) -> str:
        name: Any = ctypes.c_char_p()
        nvrtc.nvrtcGetLoweredName(program, expression.encode(), ctypes.byref(name))
        return str(name.value.decode())

    code = source.code.encode()
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), code, NAME.encode(), 0, None, None)
    try:
        for expression in source.expressions:
            nvrtc.nvrtcAddNameExpression(program, expression.encode())
        if nvrtc.nvrtcCompileProgram(program, len(words), (ctypes.c_char_p * len(words))(*words)):
            return Compiled("", text("ProgramLog"), {})
        names = {expression: lowered(expression) for expression in source.expressions}
        return Compiled(text("PTX"), text("ProgramLog"), names)
    finally:
        nvrtc.nvrtcDestroyProgram(ctypes.byref(program))


def _by_nvcc(source: Source, options: Sequence[str], assemble: bool) -> Compiled:
    nvcc = str(toolkit.require().nvcc)
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, NAME)).write_text(source.code, encoding="utf-8")
        command = [nvcc, f"-arch=sm_{_TARGET}", "--cubin" if assemble else "--ptx", "--keep"]
        ended = subprocess.run(
            [*command, *options, NAME],
            cwd=folder,
            capture_output=True,
            stdin=subprocess.DEVNULL,
            encoding="utf-8",
            errors="replace",
            check=False,
        )
        ptx = "" if ended.returncode else file.with_suffix(".ptx").read_text(encoding="utf-8")
    return Compiled(ptx, ended.stderr, {})
