"""The device code that a program registers. Its PTX is taken out only when it is needed."""

import hashlib
import os
import re
import struct
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from casebook.checker.frontends.cudart.wire import Process
from casebook.checker.frontends.ptx.module import Kernel, Module
from casebook.checker.machine.memory import Allocation
from casebook.checker.runtime.session import Session
from casebook.checker.stops import NotModelled, Site, Stop
from casebook.toolkit import Toolkit, cache

_LINKED = 2  # FATBINC_LINK_VERSION, in fatbinary_section.h
_NO_PTX = (
    "machine code, and {} holds no PTX for {}. Build it with -gencode "
    "arch=compute_80,code=compute_80 -lineinfo, or for CMake with "
    "-DCMAKE_CUDA_ARCHITECTURES=80-virtual"
)


@dataclass(eq=False)
class Fatbin:
    address: int  # of its wrapper, which serves as its handle too
    binary: str  # the file that holds it
    module: Module | None = None
    target: int = 0  # such as 80, for compute_80
    managed: list["Variable"] = field(default_factory=list)


@dataclass(eq=False)
class Function:
    fatbin: Fatbin
    address: int  # of its stub on the host, which serves as its handle too
    name_address: int
    kernel: Kernel | None = None
    shared_opt_in: int | None = None
    carveout: int = -1


@dataclass(eq=False)
class Variable:
    fatbin: Fatbin
    address: int  # of its shadow on the host. For a managed one, of the pointer to it
    name_address: int
    allocation: Allocation | None = None


class Modules:
    """Of one process."""

    def __init__(
        self,
        session: Session,
        process: Process,
        toolkit: Toolkit,
        locate: Callable[[str, int], Site],
    ) -> None:
        self._session, self._process = session, process
        self._toolkit, self._locate = toolkit, locate
        self.fatbins: dict[int, Fatbin] = {}
        self.functions: dict[int, Function] = {}
        self.variables: dict[int, Variable] = {}

    def inherit(self, other: "Modules") -> None:
        """Takes what was registered there, with nothing loaded."""
        fatbins = {at: Fatbin(at, each.binary) for at, each in other.fatbins.items()}
        for at, function in other.functions.items():
            fatbin = fatbins[function.fatbin.address]
            self.functions[at] = Function(fatbin, at, function.name_address)
        for at, variable in other.variables.items():
            fatbin = fatbins[variable.fatbin.address]
            self.variables[at] = Variable(fatbin, at, variable.name_address)
            if variable in variable.fatbin.managed:
                fatbin.managed.append(self.variables[at])
        self.fatbins = fatbins

    def unload(self) -> None:
        """Variables then begin again from their first values."""
        for fatbin in self.fatbins.values():
            fatbin.module = None
        for function in self.functions.values():
            function.kernel, function.shared_opt_in = None, None
        for variable in self.variables.values():
            variable.allocation = None

    def forget(self, address: int) -> None:
        gone = self.fatbins.pop(address, None)
        self.functions = {at: f for at, f in self.functions.items() if f.fatbin is not gone}
        self.variables = {at: v for at, v in self.variables.items() if v.fatbin is not gone}

    def kernel(self, function: Function, site: Site) -> Kernel:
        if function.kernel is None:
            name = self._process.string(function.name_address)
            function.kernel = self._module(function.fatbin, site).kernel(name)
            if function.kernel is None:
                raise self._no_ptx(function.fatbin, name, site)
        return function.kernel

    def allocation(self, variable: Variable, site: Site) -> Allocation:
        if variable.allocation is None:
            name = self._process.string(variable.name_address)
            variable.allocation = self._module(variable.fatbin, site).variable(name)
            if variable.allocation is None:
                raise self._no_ptx(variable.fatbin, name, site)
        return variable.allocation

    def _no_ptx(self, fatbin: Fatbin, name: str, site: Site) -> Stop:
        said = _NO_PTX.format(os.path.basename(fatbin.binary), name)
        return self._session.stopping(NotModelled(said, site))

    def _module(self, fatbin: Fatbin, site: Site) -> Module:
        if fatbin.module is None:
            if self._toolkit.cuobjdump is None:
                said = "device code that it cannot unpack: install this package's [cpp] extra"
                raise self._session.stopping(NotModelled(f"{said}, for cuobjdump", site))
            texts = self._texts(fatbin.address, self._toolkit.cuobjdump)
            fatbin.target = max(map(_target, texts), default=0)
            fatbin.module = Module(self._session, texts, self._locate)
        return fatbin.module

    def _texts(self, wrapper: int, cuobjdump: Path) -> list[str]:
        read = self._process.read
        _, version, data, parts = struct.unpack("iiQQ", read(wrapper, 24).tobytes())
        addresses = [data]
        if version == _LINKED:  # separable compilation: the PTX is with the files that were linked
            addresses = []
            while address := int(read(parts + 8 * len(addresses), 8).view("u8")[0]):
                addresses.append(address)
        texts = []
        for address in addresses:
            header, size = struct.unpack("6xHQ", read(address, 16).tobytes())
            if found := _ptx(read(address, header + size).tobytes(), cuobjdump):
                # One for each architecture. The oldest uses the fewest special instructions.
                texts.append(min(found, key=lambda text: (_target(text) < 80, _distance(text))))
        return texts


def _target(text: str) -> int:
    found = re.search(r"(?m)^\s*\.target\s+sm_(\d+)", text)
    return int(found[1]) if found else 0


def _distance(text: str) -> int:
    return abs(_target(text) - 80)


def _ptx(fatbin: bytes, cuobjdump: Path) -> list[str]:
    with cache.entry(hashlib.sha256(fatbin).hexdigest()[:24]) as entry:
        kept = entry / "ptx"
        if not kept.exists():
            with tempfile.TemporaryDirectory(prefix="draft", dir=entry) as draft:
                Path(draft, "code.fatbin").write_bytes(fatbin)
                Path(draft, "ptx").mkdir()
                command = [str(cuobjdump), "-all", "--extract-ptx", "all", "../code.fatbin"]
                ended = subprocess.run(
                    command, capture_output=True, stdin=subprocess.DEVNULL, cwd=Path(draft, "ptx")
                )
                if ended.returncode and b"No PTX" not in ended.stderr:
                    raise OSError(f"cuobjdump failed: {ended.stderr.decode(errors='replace')}")
                Path(draft, "ptx").rename(kept)
        os.utime(kept)
        return [os.fsdecode(file.read_bytes()) for file in sorted(kept.iterdir())]
