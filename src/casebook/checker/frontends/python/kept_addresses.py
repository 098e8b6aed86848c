"""Code that the checker cannot follow, and that may have kept the address of locked memory.

It may use that address whenever it runs: in a later call, or at any time in a thread of its own. So
a program that can call such code is followed from when it first locks memory, to see what it gives.
"""

import ast
import contextlib
import ctypes
import functools
import linecache
import os
import re
import sys
import threading
import weakref
from collections import defaultdict
from collections.abc import Mapping, Sequence
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from casebook.checker.frontends.python import ambient
from casebook.checker.frontends.python.syntax import parse
from casebook.checker.runtime.host_memory import HostMemory
from casebook.checker.runtime.session import Session
from casebook.checker.stops import Site

# The ways in which a program gets an array's address, to give to compiled code.
_TAKES_AN_ADDRESS = re.compile(
    r"\.ctypes\b|ctypeslib|from_buffer|__array_interface__|data_ptr|device_ctypes_pointer"
)
# These are taken to keep an address only inside an array of their own, which is followed.
_KEEP_NONE = sys.stdlib_module_names | frozenset(
    """IPython PIL _pytest casebook cuda cupy cv2 h5py jax joblib matplotlib numba numba_cuda_mlir
    numpy pandas pytest scipy skimage sklearn torch tqdm""".split()  # noqa: SIM905
)
_C = "a C library"  # any that is called by ctypes or cffi
_BRIDGES = ("ctypes", "cffi", "_cffi_backend")
_WITH_FIELDS = (ctypes.Structure, ctypes.Union, ctypes._Pointer)


def has_fields(value: Any) -> bool:
    """Whether to get an attribute of it reads C's memory."""
    is_number = issubclass(type(value), ctypes._SimpleCData) and type(value) is not ctypes.c_void_p
    return is_number or issubclass(type(value), _WITH_FIELDS) or _is_cffis(value)


def _is_cffis(value: Any) -> bool:
    return type(value).__module__ == "_cffi_backend"


def _behind_cffi(value: Any) -> Any:
    """The address that it points to, or the bytes of an `ffi.buffer`."""
    backend = sys.modules["_cffi_backend"]
    if isinstance(value, backend.buffer):
        return np.frombuffer(value, np.uint8)
    with contextlib.suppress(TypeError):  # it is no pointer
        return int(backend.cast(backend.new_primitive_type("uintptr_t"), value))
    return None


def pointee(value: Any) -> np.ndarray | None:
    """The bytes at an address, behind something of ctypes or cffi, or in a library's array."""
    size, kind = 1, type(value)
    if hasattr(kind, "data_ptr") and hasattr(kind, "untyped_storage"):
        value, size = value.data_ptr(), value.numel() * value.element_size()
    elif kind.__name__ == "_ctypes" and kind.__module__.startswith("numpy"):  # `array.ctypes`
        value = value.data
    elif issubclass(kind, ctypes.c_void_p | ctypes._Pointer):
        value = ctypes.cast(value, ctypes.c_void_p).value
    elif _is_cffis(value):
        if isinstance(value := _behind_cffi(value), np.ndarray):
            return value
    elif issubclass(kind, ctypes.Array) or has_fields(value):
        value, size = ctypes.addressof(value), ctypes.sizeof(value)
    if type(value) is not int or not 0 < value < sys.maxsize * 2:
        return None
    place = {"data": (value, True), "shape": (size,), "typestr": "|u1", "version": 3}
    return np.asarray(SimpleNamespace(__array_interface__=place))


def library_of(value: Any, is_called: bool = True) -> str | None:
    """Whose code runs when it is called, or else used, unless that is followed or keeps nothing."""
    while type(value) in (MethodType, functools.partial):
        value = value.__func__ if type(value) is MethodType else value.func
    kind = type(value)
    if issubclass(kind, ctypes._CFuncPtr):  # type: ignore[attr-defined]
        return _C if is_called and value not in (ctypes.memmove, ctypes.memset) else None
    if kind is BuiltinFunctionType and not isinstance(value.__self__, ModuleType | None):
        value, kind = value.__self__, type(value.__self__)
    if str(kind.__module__).partition(".")[0] in _BRIDGES[1:]:
        return _C if is_called and kind.__name__ != "FFI" else None
    names_its_home = issubclass(kind, type | FunctionType | BuiltinFunctionType)
    names_its_home |= "cython_function" in kind.__name__
    home = value.__module__ if names_its_home else kind.__module__
    return _foreign(str(value.__name__ if issubclass(kind, ModuleType) else home or "builtins"))


def _foreign(module: str) -> str | None:
    package = module.partition(".")[0]
    if package in _KEEP_NONE or package in _BRIDGES or package.startswith("__"):
        return None
    file = str(getattr(sys.modules.get(module), "__dict__", {}).get("__file__"))
    return None if file.endswith(".py") and ambient.is_the_programs(file) else package


def _texts_of_the_program(earlier: Mapping[str, ModuleType]) -> list[str]:
    """Those of the modules that this check has loaded, and the caller's, which may be a cell."""
    new = [each for name, each in list(sys.modules.items()) if earlier.get(name) is not each]
    files = [str(getattr(each, "__dict__", {}).get("__file__")) for each in new]
    own = {ambient.caller_site().file, *(file for file in files if file.endswith(".py"))}
    return ["".join(linecache.getlines(file)) for file in own if ambient.is_the_programs(file)]


@functools.lru_cache(256)
def _imports(text: str) -> set[str]:
    found: set[str] = set()
    with contextlib.suppress(SyntaxError):  # a notebook's cell, with its magics
        for node in ast.walk(parse(text)):
            if isinstance(node, ast.Import):
                found.update(each.name for each in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                found.add(str(node.module))
    return found


def _threads() -> set[int]:
    """Only Linux lists them."""
    tasks = "/proc/self/task"
    return set(map(int, os.listdir(tasks))) if os.path.isdir(tasks) else set()


class Keepers:
    """Of one check."""

    def __init__(self) -> None:
        self.may_be_called = False  # since memory was first locked
        self.harmless_threads = _threads()  # those from before the check, and Python's
        self._given: dict[str, weakref.WeakSet[HostMemory]] = defaultdict(weakref.WeakSet)
        self._takes_addresses, self._earlier = False, sys.modules.copy()
        self._looked_at: tuple[int, str] | None = None

    def look_at_the_program(self) -> None:
        """Again only if it may have more code."""
        if self._looked_at != (now := (len(sys.modules), ambient.caller_site().file)):
            self._looked_at, texts = now, _texts_of_the_program(self._earlier)
            self._takes_addresses |= any(map(_TAKES_AN_ADDRESS.search, texts))
            imported = set().union(*map(_imports, texts))
            self.may_be_called |= any(name in _BRIDGES or _foreign(name) for name in imported)

    def enter(self, library: str, site: Site, given: Sequence[HostMemory]) -> None:
        """The program runs that library's code. What it gives is taken to be all that is used."""
        self._given[library].update(given)
        if library == _C:
            self.look_at_the_program()
        if library == _C and self._takes_addresses:  # one may be in a struct, or in C's own global
            memories = (reference() for _, reference in list(ambient.session().host_memories))
            self._given[library].update(filter(None, memories))
        for memory in () if given else list(self._given[library]):
            memory.may_touch(site, "read", memory.allocation.data)

    def look_for_threads(self) -> None:
        """After work has been queued."""
        kept = [each for given in self._given.values() for each in given if each.is_lent]
        pythons = {thread.native_id for thread in threading.enumerate()} if kept else set()
        if kept and _threads() - self.harmless_threads - pythons:
            for memory in kept:
                who = "a thread of compiled code, which may have its address,"
                memory.may_touch(ambient.caller_site(), "read", memory.allocation.data, who)


_keepers: weakref.WeakKeyDictionary[Session, Keepers] = weakref.WeakKeyDictionary()


def of_session() -> Keepers:
    if (keepers := _keepers.get(ambient.session())) is None:
        keepers = _keepers[ambient.session()] = Keepers()
    return keepers
