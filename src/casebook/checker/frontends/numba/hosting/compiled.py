"""Follows the libraries built with CUDA that a Python program loads.

One that links the runtime dynamically is given the stand-in for it. Any other has a runtime of
NVIDIA's, and is not checked from the moment that it goes to use it.
"""

import _imp
import builtins
import contextlib
import ctypes
import os
import re
import shutil
import sys
import traceback
from collections.abc import Callable, Iterator
from typing import Any

from casebook.checker.events import ProgramEnded
from casebook.checker.frontends import shared_objects
from casebook.checker.frontends.cudart.callers import Caller
from casebook.checker.frontends.numba.hosting import runtimes
from casebook.checker.frontends.numba.hosting.patching import is_the_programs, wrapped
from casebook.checker.frontends.python import ambient
from casebook.checker.frontends.python.syntax import file_of
from casebook.checker.frontends.shared_objects import SharedObject
from casebook.checker.runtime.session import Session
from casebook.checker.stops import Site

_LOADERS = ("ctypes", "numpy", "cffi", "casebook", "importlib")  # they load for their callers

# A library stays loaded when its check is over, so these belong to the process.
_following: list["Loads"] = []
_switchboard: Any = None
_left_out: set[str] = set()  # that came with a library which is watched in another way
_served: set[str] = set()  # that were given the stand-in


@contextlib.contextmanager
def following(
    session: Session, give_up: Callable[[], None], dying: Callable[[str], None]
) -> Iterator[None]:
    """`give_up` and `dying` are as for a `Caller`."""
    if sys.platform != "linux":
        yield
        return
    with contextlib.ExitStack() as stack:
        _following.append(loads := Loads(session, give_up, dying, stack))
        stack.callback(loads.close)
        stack.enter_context(wrapped(ctypes.CDLL, "__init__", loads.by_ctypes))
        stack.enter_context(wrapped(_imp, "create_dynamic", loads.as_extension))
        if runtimes.used:
            stack.enter_context(wrapped(builtins, "__import__", loads.importing))
        session.events.subscribe(ProgramEnded, loads.note_strays)
        if not shared_objects.seems_without_kernels():  # if it is wrong, `note_strays` says so
            loads.watch_new(at_the_start=True)
        yield


def by_cffi(real: Any, ffi: Any, name: Any, *args: Any, **keywords: Any) -> Any:
    if not (_following and isinstance(name, str | os.PathLike)):
        return real(ffi, name, *args, **keywords)
    return _following[-1].load(name, lambda path: real(ffi, path, *args, **keywords), True)


class Loads:
    def __init__(
        self,
        session: Session,
        give_up: Callable[[], None],
        dying: Callable[[str], None],
        stack: contextlib.ExitStack,
    ) -> None:
        self.caller, self._stack = Caller(session, self._site, give_up, dying), stack
        self._seen: set[str] = set()
        self._earlier, self._copies = set(_served), dict[str, str]()
        self._modules, self._packages = set(sys.modules), set[str]()
        self._obstacle: str | None = None  # why there is no stand-in

    def by_ctypes(self, real: Any, library: Any, name: Any, *args: Any, **keywords: Any) -> None:
        if not name or _following[-1] is not self:
            return real(library, name, *args, **keywords)
        return self.load(name, lambda path: real(library, path, *args, **keywords), True)

    def as_extension(self, real: Any, spec: Any, *args: Any) -> Any:
        if _following[-1] is not self:
            return real(spec, *args)
        return self.load(spec.origin, lambda _: real(spec, *args), False)

    def load(self, name: Any, call: Callable[[Any], Any], by_path: bool) -> Any:
        found = shared_objects.find(os.fsdecode(name))
        if _loader(skipping=()).get("__name__", "").startswith("casebook.checker.frontends.cudart"):
            return call(name)
        family = shared_objects.with_dependencies(found) if found else []
        if runtimes.is_left_out(found.path if found else os.fsdecode(name), family):
            try:
                return call(name)
            finally:
                _left_out.update(library.path for library in self._new())
        if any(map(runtimes.needed_by, family)):
            self._obstacle = _stand_in()
            _served.update(one.path for one in family)
            if found and by_path:
                name = self._afresh(found) or name
        try:
            result = call(name)
        except (OSError, ImportError) as error:
            if found and any(one.has_kernels for one in family):
                self._note(runtimes.sentence(found, self._obstacle or f"it did not load ({error})"))
            raise
        if found and by_path and runtimes.is_static(found) and is_the_programs(_loader()):
            self._note(runtimes.sentence(found))
        self.watch_new()
        self._note_used(lambda path: bool(found) and any(path == one.path for one in family))
        return result

    def _afresh(self, library: SharedObject) -> str | None:
        """A copy, if an earlier check has loaded it: the program must find it as new."""
        if package := _loader().get("__package__"):
            self._packages.add(package.partition(".")[0])
        if library.path not in self._earlier:
            return None
        if library.path not in self._copies:
            self._copies[library.path] = shutil.copy(library.path, str(runtimes.scratch()))
        return self._copies[library.path]

    def importing(self, real: Any, name: str, *args: Any, **keywords: Any) -> Any:
        module = real(name, *args, **keywords)
        if package := name.partition(".")[0]:
            self._note_used(
                lambda path: package in re.split(r"[/.]", path.rpartition("-packages")[2])
            )
        return module

    def _note_used(self, is_wanted: Callable[[str], bool]) -> None:
        """A runtime looks for the driver only once, so a second use of it cannot be seen."""
        for path, sentence in list(runtimes.used.items()):
            if is_wanted(path):
                self._note(sentence)

    def _new(self) -> dict[SharedObject, int]:
        """Those with kernels that have been loaded since the last look, and where each begins."""
        known, loaded = self._seen | _left_out, shared_objects.with_kernels()
        self._seen |= {library.path for library in loaded}
        return {library: start for library, start in loaded.items() if library.path not in known}

    def watch_new(self, at_the_start: bool = False) -> None:
        for library, start in self._new().items():
            if not (at_the_start and runtimes.is_left_out(library.path, [library])):
                stand_in = _switchboard and str(_switchboard.standin.library)
                wires = runtimes.watched(library, start, stand_in, self._obstacle, self._note)
                self._stack.enter_context(wires)

    def note_strays(self, _: ProgramEnded) -> None:
        """Those that compiled code has loaded. They may have been used before they were seen."""
        if self.caller.guests:
            self.caller.guests.flush()
        for library in self._new():
            is_served = _switchboard and runtimes.needed_by(library)
            if not (is_served or runtimes.is_left_out(library.path, [library])):
                self._note(runtimes.sentence(library, "compiled code loaded it"))

    def _site(self) -> Site:
        """Outside a library's own package. A thread of the library's takes the main one's line."""
        for first in (sys._getframe(), sys._current_frames().get(self.caller.session.main or 0)):
            for frame, line in traceback.walk_stack(first) if first else ():
                name = str(frame.f_globals.get("__name__")).partition(".")[0]
                if ambient.is_the_programs(frame.f_code.co_filename) and name not in self._packages:
                    return Site(file_of(frame.f_code, frame.f_globals), line)
        return Site("the program", 0)

    def _note(self, sentence: str) -> None:
        if sentence not in (session := self.caller.session).unseen:
            session.unseen[sentence] = None
            session.on_change()

    def close(self) -> None:
        """A package that has loaded such a library is forgotten, so that it will do so again."""
        _following.remove(self)
        if self.caller.guests:
            self.caller.guests.close()
            for name in sys.modules.keys() - self._modules:
                if name.partition(".")[0] in self._packages - self._modules:
                    del sys.modules[name]


def _stand_in() -> str | None:
    """Puts it in the process, or says why it cannot."""
    global _switchboard
    from casebook.checker.frontends.cudart.in_process import Switchboard

    def is_left_out(path: str) -> bool:
        return runtimes.is_left_out(path, list(filter(None, [shared_objects.read(path)])))

    try:
        _switchboard = _switchboard or Switchboard(_caller, is_left_out)
    except OSError as error:
        return str(error)
    return None


def _caller() -> Caller | None:
    return _following[-1].caller if _following else None


def _loader(skipping: tuple[str, ...] = _LOADERS) -> dict[str, Any]:
    """The globals of the code that has asked for a library."""
    for frame, _ in traceback.walk_stack(sys._getframe()):
        name = str(frame.f_globals.get("__name__"))
        if not (name.startswith(f"{__package__}.") or name.partition(".")[0] in skipping):
            return frame.f_globals
    return {}
