"""What an ELF shared object needs and imports, and where the dynamic linker has put it.

A child process imports this before it knows whether it has numpy.
"""

from __future__ import annotations  # the child's Python may be an older one

import contextlib
import functools
import mmap
import os
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

_MAGIC = b"\x7fELF\x02\x01"  # 64 bits, little-endian, as all of CUDA's are
_NEEDED, _RPATH, _RUNPATH = 1, 15, 29
_USUAL_FOLDERS = ("/usr/local/lib", "/usr/lib", "/usr/lib64")
_RELOCATION = "<Q4xI8x"  # its offset, and its symbol's number
_SYMBOL = "<I2xH16x"  # where its name is, and its section, which is 0 for an import
# A line of /proc/self/maps with a file's code: where it ends, and which file. It starts with fixed
# text, and looks back from there, since that is far quicker to search for.
_CODE = re.compile(rb"xp (?<=(.{14}))(.* /.*)")

_code_without_kernels = 0  # kB, at the last look


class _Section(NamedTuple):
    name: int
    offset: int
    size: int


@dataclass(frozen=True)
class SharedObject:
    path: str
    needed: tuple[str, ...]
    folders: tuple[str, ...]  # where it looks for those
    has_kernels: bool

    @property
    def name(self) -> str:
        return os.path.basename(self.path)

    def slots(self) -> list[tuple[str, int]]:
        """Each symbol that it imports, with an offset at which the linker writes its address."""
        with _opened(self.path) as (data, sections):

            def table(name: str, item: str) -> list[tuple[int, int]]:
                _, offset, size = sections.get(name, _Section(0, 0, 0))
                return list(struct.iter_unpack(item, data[offset : offset + size]))

            symbols, names = table(".dynsym", _SYMBOL), sections[".dynstr"].offset
            return [
                (_text(data, names + symbols[number][0]), offset)
                for part in ("plt", "dyn")
                for offset, number in table(f".rela.{part}", _RELOCATION)
                if number and not symbols[number][1]
            ]


def read(path: str) -> SharedObject | None:
    """None if it is no shared object."""
    try:
        return _read(os.path.realpath(path), os.stat(path).st_mtime_ns)
    except (OSError, ValueError, LookupError, struct.error):
        return None


@functools.cache
def _read(path: str, _changed: int) -> SharedObject:
    with _opened(path) as (data, sections):
        _, start, size = sections[".dynamic"]
        texts = [
            (tag, _text(data, sections[".dynstr"].offset + value))
            for tag, value in struct.iter_unpack("<qQ", data[start : start + size])
            if tag in (_NEEDED, _RPATH, _RUNPATH)
        ]
    origin = os.path.dirname(path)
    folders = (
        folder.replace("${ORIGIN}", origin).replace("$ORIGIN", origin)
        for tag, text in texts
        if tag != _NEEDED
        for folder in text.split(":")
    )
    needed = tuple(text for tag, text in texts if tag == _NEEDED)
    return SharedObject(path, needed, tuple(folders), ".nv_fatbin" in sections)


def find(name: str, folders: tuple[str, ...] = ()) -> SharedObject | None:
    """As `dlopen` would, but for the system's own cache of names."""
    if os.sep in name:
        return read(name)
    asked = filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(":"))
    paths = (os.path.join(folder, name) for folder in (*asked, *folders, *_USUAL_FOLDERS))
    return next(filter(None, map(read, paths)), None)


def with_dependencies(first: SharedObject) -> list[SharedObject]:
    found, names = [first], set()
    for one in found:
        fresh = [name for name in one.needed if name not in names]
        names.update(fresh)
        found += filter(None, (find(name, one.folders + first.folders) for name in fresh))
    return found


class Mapping(NamedTuple):
    start: int
    end: int
    permissions: str
    path: str


def mappings() -> list[Mapping]:
    """This process's, in the order of their addresses. Only those of files are listed."""
    with open("/proc/self/maps", "rb") as stream:
        rows = [line.split(None, 5) for line in stream.read().splitlines() if b" /" in line]
    return [
        Mapping(int(start, 16), int(end, 16), permissions.decode(), os.fsdecode(path))
        for span, permissions, *_, path in rows
        for start, end in [span.split(b"-")]
    ]


def with_kernels() -> dict[SharedObject, int]:
    """Those that this process has loaded, and where each begins."""
    global _code_without_kernels
    size = _code_size()
    with open("/proc/self/maps", "rb") as stream:
        found = _with_kernels(tuple(_CODE.findall(stream.read())))
    _code_without_kernels = 0 if found else size
    return found


def seems_without_kernels() -> bool:
    """Whether the last look found none, and the process has as much code as it had then.

    It is far quicker than a look, but misses a library that took the place of one of its own size.
    """
    return 0 < _code_without_kernels == _code_size()


def _code_size() -> int:
    """0 where the system does not tell."""
    with open("/proc/self/status", "rb") as stream:
        return int(found[1]) if (found := re.search(rb"VmLib:\s*(\d+)", stream.read())) else 0


@functools.lru_cache(maxsize=1)
def _with_kernels(_code: tuple[tuple[bytes, bytes], ...]) -> dict[SharedObject, int]:
    """Every check asks, and the answer changes only with the code that is mapped."""
    listed = mappings()
    code = {one.path for one in listed if "x" in one.permissions}
    starts = {one.path: one.start for one in reversed(listed) if one.path in code}
    return {one: at for path, at in starts.items() if (one := read(path)) and one.has_kernels}


@contextlib.contextmanager
def _opened(path: str) -> Iterator[tuple[mmap.mmap, dict[str, _Section]]]:
    with open(path, "rb") as stream, mmap.mmap(stream.fileno(), 0, prot=mmap.PROT_READ) as data:
        if data[:6] != _MAGIC:
            raise ValueError(f"{path} is no ELF file")
        start, size, count, names = struct.unpack_from("<Q10xHHH", data, 40)
        listed = [
            _Section(*struct.unpack_from("<I20xQQ", data, start + number * size))
            for number in range(count)
        ]
        yield data, {_text(data, listed[names].offset + one.name): one for one in listed}


def _text(data: mmap.mmap, start: int) -> str:
    return os.fsdecode(data[start : data.find(b"\0", start)])
