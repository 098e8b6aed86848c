"""The line of the user's on which a call stands, from a backtrace and the debug information."""

import bisect
import contextlib
import functools
import mmap
import os
import re
import subprocess
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from casebook.checker.frontends.ptx.translator import is_library
from casebook.checker.stops import Site

# Libraries that only pass a call on, and files that are not the user's.
_BYSTANDERS = re.compile(r"standin\.so|(ld-linux|lib(c|m|pthread|stdc\+\+|gcc_s|gomp|omp))\b")
_NOT_THEIRS = re.compile(r"^/usr/lib/|\.cudafe1\.|/link\.stub$")
_LARGEST_BINARY = 2**32  # in memory. It saves reading the symbols for most other addresses


class Mapping(NamedTuple):
    low: int
    high: int
    base: int  # where the file's first byte is
    path: str


class Variable(NamedTuple):
    start: int
    size: int
    name: str


class Binary:
    """An executable or a library. addr2line is kept running, since it reads much as it starts."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._reader: subprocess.Popen[bytes] | None = None
        self._lines: dict[int, list[Site]] = {}
        self.is_movable, self.makes_streams_with_flags = True, False
        with (
            contextlib.suppress(OSError, ValueError),
            open(path, "rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
        ):
            self.is_movable = data[16] != 2  # ET_EXEC
            if not _BYSTANDERS.match(os.path.basename(path)):
                self.makes_streams_with_flags = data.find(b"cudaStreamCreateWith") >= 0
                if data.find(b".debug_line\0") >= 0 or data.find(b".gnu_debuglink\0") >= 0:
                    self._reader = subprocess.Popen(
                        ["addr2line", "--addresses", "--inlines", "-e", path],
                        stdin=subprocess.PIPE,
                        stdout=subprocess.PIPE,
                        stderr=subprocess.DEVNULL,
                        process_group=0,  # so that Ctrl-C leaves it to us
                    )

    def lines(self, address: int) -> list[Site]:
        """Innermost first, through calls that were inlined."""
        if address not in self._lines:
            found = (re.match(r"([^?].*):([1-9]\d*)", line) for line in self._ask(address))
            self._lines[address] = [Site(self._mended(m[1]), int(m[2])) for m in found if m]
        return self._lines[address]

    @functools.cached_property
    def variables(self) -> list[Variable]:
        """The global and static ones, in order. A stripped binary has none."""
        said = subprocess.run(
            ["nm", "--format=sysv", "--demangle", "--defined-only", self.path], capture_output=True
        )
        rows = re.findall(rb"(?m)^(.*)\|(\w+)\|.*\| *OBJECT\|(\w+)\|", said.stdout)
        return sorted(
            Variable(int(start, 16), int(size, 16), os.fsdecode(name).strip())
            for name, start, size in rows
        )

    def _mended(self, file: str) -> str:
        """With DWARF 5, addr2line 2.40 may name file 0, which is nvcc's own, in place of file 1."""
        if file.endswith(".cudafe1.cpp"):
            file = self._second_files.get(file, file)
        return os.path.normpath(file)

    @functools.cached_property
    def _second_files(self) -> dict[str, str]:
        command = ["readelf", "--wide", "--debug-dump=rawline", self.path]
        said = subprocess.run(command, capture_output=True, env={**os.environ, "LC_ALL": "C"})
        found = {}
        for tables in re.findall(rb"(?s)The Directory Table(.*?)Line Number Stat", said.stdout):
            before, _, after = os.fsdecode(tables).partition("The File Name Table")
            folders = dict(re.findall(r"(?m)^ +(\d+)\t.*?\): (.*)$", before))
            files = re.findall(r"(?m)^ +[01]\t\D*(\d+)\t.*?\): (.*)$", after)
            if len(files) == 2:
                first, second = (os.path.join(folders["0"], folders[at], n) for at, n in files)
                found[first] = second
        return found

    def _ask(self, address: int) -> Iterator[str]:
        if self._reader and self._reader.poll() is None:
            assert self._reader.stdin and self._reader.stdout
            self._reader.stdin.write(b"%x\n%x\n" % (address, 2**63))  # the second ends the answer
            self._reader.stdin.flush()
            while (line := self._reader.stdout.readline()) not in (b"", b"0x8000000000000000\n"):
                yield os.fsdecode(line)
            self._reader.stdout.readline()

    def close(self) -> None:
        if self._reader:
            self._reader.kill()
            self._reader.communicate()


class Sites:
    def __init__(self, headers: Path, locate: Callable[[str, int], Site]) -> None:
        self._headers, self._locate = f"{headers}/", locate
        self._binaries: dict[str, Binary] = {}
        self._mappings: dict[int, list[Mapping]] = {}  # by process
        self._known: dict[tuple[int, bytes], Site] = {}
        self._chains: dict[tuple[int, bytes], tuple[Site, ...]] = {}
        self.otherwise: Callable[[], Site] | None = None  # for a call with no debug information

    def of(self, pid: int, frames: bytes) -> Site:
        """With no debug information, it is line 0 of the binary that made the call."""
        if (site := self._known.get((pid, frames))) is None:
            site = self._known[pid, frames] = next(self._lines(pid, frames))
        return self.otherwise() if self.otherwise and not site.line else site

    def chain(self, pid: int, frames: bytes) -> tuple[Site, ...]:
        """That line, and the first few of the user's that led to it."""
        if (sites := self._chains.get((pid, frames))) is None:
            sites = self._chains[pid, frames] = tuple(islice(self._lines(pid, frames), 4))
        return sites

    def _lines(self, pid: int, frames: bytes) -> Iterator[Site]:
        first, has_line = None, False
        for binary, address in self._callers(pid, frames):
            first = first or binary
            for file, line, *_ in binary.lines(address):
                is_theirs = not (_NOT_THEIRS.search(file) or file.startswith(self._headers))
                is_theirs &= not is_library(Site(file, line))  # as of another toolkit than ours
                # Further out there may be an interpreter, whose lines would mean nothing.
                if is_theirs and (binary is first or os.path.isfile(file)):
                    has_line = True
                    yield self._locate(file, line)
        if not has_line:
            yield Site(first.path if first else "the program", 0)

    def innermost(self, pid: int, frames: bytes) -> Binary | None:
        return next((binary for binary, _ in self._callers(pid, frames)), None)

    def variable_at(self, pid: int, frames: bytes, address: int) -> Variable | None:
        """Among those of the binary that made the call."""
        if (binary := self.innermost(pid, frames)) is None:
            return None
        bases = (each.base for each in self._mappings[pid] if each.path == binary.path)
        base = next(bases) * binary.is_movable
        if not 0 <= address - base < _LARGEST_BINARY:
            return None
        at = bisect.bisect(binary.variables, (address - base + 1,))
        found = binary.variables[at - 1] if at else None
        if found is None or address - base >= found.start + found.size:
            return None
        return found._replace(start=found.start + base)

    def _callers(self, pid: int, frames: bytes) -> Iterator[tuple[Binary, int]]:
        for after in memoryview(frames).cast("Q"):
            address = after - 1  # a frame has the address after its call
            mapping = self._mapping(pid, address)
            if mapping and not _BYSTANDERS.match(os.path.basename(mapping.path)):
                if mapping.path not in self._binaries:
                    self._binaries[mapping.path] = Binary(mapping.path)
                binary = self._binaries[mapping.path]
                yield binary, address - mapping.base * binary.is_movable

    def _mapping(self, pid: int, address: int) -> Mapping | None:
        for is_stale in (False, True):
            if is_stale:
                self._mappings[pid] = list(_mappings(pid))
            mappings = self._mappings.get(pid, [])
            at = bisect.bisect(mappings, (address + 1,))
            if at and address < mappings[at - 1].high:
                return mappings[at - 1]
        return None

    def forget(self, pid: int) -> None:
        """Its code is no longer where it was."""
        self._mappings.pop(pid, None)
        self._known.clear()
        self._chains.clear()

    def close(self) -> None:
        for binary in self._binaries.values():
            binary.close()


def _mappings(pid: int) -> Iterator[Mapping]:
    bases: dict[str, int] = {}
    with contextlib.suppress(OSError), open(f"/proc/{pid}/maps", "rb") as lines:
        for line in lines:
            span, access, offset, _, _, *named = os.fsdecode(line[:-1]).split(maxsplit=5)
            low, high = (int(each, 16) for each in span.split("-"))
            if named and named[0].startswith("/"):
                if not int(offset, 16):
                    bases[named[0]] = low
                if "x" in access and named[0] in bases:
                    yield Mapping(low, high, bases[named[0]], named[0])
