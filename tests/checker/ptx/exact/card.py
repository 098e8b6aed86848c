"""Runs kernels on a GPU. It needs numpy and nvcc, and no more."""

import concurrent.futures
import ctypes
import datetime
import subprocess
import tempfile
from pathlib import Path

from .kernels import BLOCK

_MAJOR, _MINOR = 75, 76  # attributes of a device


class Card:
    def __init__(self):
        self._library = ctypes.CDLL("libcuda.so.1")
        self.call("cuInit", 0)
        self.call("cuCtxSetCurrent", self.made("cuDevicePrimaryCtxRetain", 0))

    def call(self, name, *arguments):
        if error := getattr(self._library, name)(*arguments):
            raise RuntimeError(f"{name} gave error {error}")

    def made(self, name, *arguments, kind=ctypes.c_void_p):
        self.call(name, ctypes.byref(result := kind()), *arguments)
        return result

    def where(self):
        name = self.made("cuDeviceGetName", 256, 0, kind=ctypes.c_char * 256).value.decode()
        version = subprocess.check_output(["nvcc", "--version"], text=True).partition(", V")[2]
        return {"card": name, "nvcc": version.split()[0], "date": str(datetime.date.today())}

    def results(self, units):
        """For each unit, the results of each of its kernels."""
        major, minor = (
            self.made("cuDeviceGetAttribute", each, 0, kind=ctypes.c_int).value
            for each in (_MAJOR, _MINOR)
        )
        with concurrent.futures.ThreadPoolExecutor() as pool:
            cubins = pool.map(lambda unit: _assembled(unit, f"-arch=sm_{major}{minor}"), units)
            for unit, cubin in zip(units, cubins, strict=True):
                module = self.made("cuModuleLoadData", cubin)
                yield [self._run(module, kernel) for kernel in unit.kernels]

    def _run(self, module, kernel):
        function = self.made("cuModuleGetFunction", module, kernel.symbol.encode())
        arrays, pointers = kernel.arguments(), []
        for array in arrays:
            host, size = ctypes.c_void_p(array.ctypes.data), ctypes.c_size_t(array.nbytes)
            pointers.append(self.made("cuMemAlloc_v2", size))
            self.call("cuMemcpyHtoD_v2", pointers[-1], host, size)
        given = (ctypes.c_void_p * 2)(*map(ctypes.addressof, pointers))
        shape = kernel.threads // BLOCK, 1, 1, BLOCK, 1, 1
        self.call("cuLaunchKernel", function, *shape, 0, None, given, None)
        self.call("cuMemcpyDtoH_v2", host, pointers[-1], size)
        return arrays[-1]


def _assembled(unit, architecture):
    with tempfile.TemporaryDirectory() as folder:
        source, ptx = Path(folder, unit.name), Path(folder, unit.name).with_suffix(".ptx")
        source.write_text(unit.text)
        if source != ptx:
            subprocess.run(["nvcc", "-w", "-ptx", *unit.flags, source, "-o", ptx], check=True)
        debug = [flag for flag in unit.flags if flag == "-G"]
        cubin = ptx.with_suffix(".cubin")
        subprocess.run(["nvcc", "-cubin", *debug, architecture, ptx, "-o", cubin], check=True)
        return cubin.read_bytes()
