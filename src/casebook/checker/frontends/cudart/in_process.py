"""The stand-in inside the checker's own process, for the libraries that a Python program loads.

Their kernels then share one session with the program's numba kernels. A loaded library outlives
the check, so what it has registered is kept here, and told afresh to each check that needs it.
"""

import atexit
import contextlib
import ctypes
import functools
import os
import re
import traceback
from collections.abc import Callable
from typing import Any

from casebook.checker.frontends import shared_objects
from casebook.checker.frontends.cudart.building import Standin, standin
from casebook.checker.frontends.cudart.callers import Caller
from casebook.checker.frontends.cudart.guests import Guests
from casebook.checker.frontends.cudart.wire import DIE, REQUEST_BYTES, Request
from casebook.checker.stops import LimitReached, Stop
from casebook.toolkit import require

_CALLBACK = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.POINTER(ctypes.c_uint64))
_RESULT, _HAS_BEGUN, _IS_RETRY = range(3)  # struct answer, in relay.c
# A destructor that is given an error may abort, so these succeed even where nothing is served.
_HARMLESS = re.compile(
    r"Free|Destroy|Unregister|Synchronize|[GS]etDevice$|PointerGetAttributes|LastError"
)
_SPENT = (
    "the library {} still holds what it made in an earlier check in this process: check the "
    "program in a process of its own, as `casebook check` does"
)


class Interrupted(Stop):
    ending = "interrupted"


class Switchboard:
    def __init__(self, caller: Callable[[], Caller | None], is_left_out: Callable[[str], bool]):
        """`caller` gives the check in progress. A binary that `is_left_out` is shown no GPU."""
        self.standin: Standin = standin(require())
        self._caller, self._is_left_out = caller, functools.cache(is_left_out)
        self._library = library = ctypes.CDLL(str(self.standin.library), os.RTLD_GLOBAL)
        self._registered: dict[int, list[Request]] = {}  # by the handle of their fatbin
        self._users: dict[str, Caller] = {}  # by binary: the check that it has worked in
        self._binaries: dict[bytes, str] = {}  # by backtrace
        self._begun = ctypes.c_uint64.in_dll(library, "casebook_begun")
        self._callback = _CALLBACK(self._hear)
        python = ctypes.c_void_p.in_dll(library, "casebook_python")
        python.value = _address(self._callback)
        transport = ctypes.c_void_p.in_dll(library, "casebook_transport")
        transport.value = _address(library.casebook_relay)
        atexit.register(setattr, python, "value", None)

    def _hear(self, message: int, answer: Any) -> None:
        answer[_HAS_BEGUN] = 1
        self._begun.value += 1
        caller = None
        try:
            request, caller = Request.of(ctypes.string_at(message, REQUEST_BYTES)), self._caller()
            answer[_RESULT] = self._answer(request, caller) % 2**64
            if answer[_IS_RETRY]:
                raise KeyboardInterrupt
        except BaseException as error:  # it cannot be raised through the library's frames
            if caller:
                caller.session.stopping(_as_stop(error, caller))
                caller.give_up()

    def _answer(self, request: Request, caller: Caller | None) -> int:
        name, handle = request.name, request.words[0]
        guests = caller and caller.guests
        if name.startswith(("__cudaRegister", "__cudaUnregister")):
            if name == "__cudaUnregisterFatBinary":
                self._registered.pop(handle, None)
                self._binaries.clear()
            else:
                self._registered.setdefault(handle, []).append(request)
            if caller and name == "__cudaRegisterFatBinary":
                caller.session.timeline.may_not_block = True
            return guests.answer(request) if guests else handle
        if name.startswith("@"):
            return guests.answer(request) if guests else DIE
        binary = self._binary(request.frames)
        if binary and self._is_left_out(binary):
            return self._refuse(request, "cudaErrorNoDevice")
        if caller is None or caller.session.stopped:
            return self._refuse(request, "cudaErrorNotSupported")
        if binary and self._users.setdefault(binary, caller) is not caller:
            if not _HARMLESS.search(name):
                caller.session.unseen[_SPENT.format(os.path.basename(binary))] = None
            return self._refuse(request, "cudaErrorNotSupported")
        return self._guests(caller).answer(request)

    def _guests(self, caller: Caller) -> Guests:
        with caller.session.launching:
            if not (earlier := caller.guests) or earlier.pid != os.getpid():
                helpers = ctypes.c_void_p.in_dll(self._library, "casebook_helpers")
                guests = Guests(caller, self.standin, ctypes.addressof(helpers), bool(earlier))
                for requests in list(self._registered.values()):
                    for request in requests:
                        guests.answer(request)
                caller.guests = guests
            return caller.guests

    def _refuse(self, request: Request, error: str) -> int:
        if request.name in ("cudaGetErrorString", "cudaGetErrorName"):
            code = request.words[0] % 2**32
            return ctypes.addressof(_text(self.standin.name_in("cudaError", code) or error))
        return 0 if _HARMLESS.search(request.name) else self.standin.errors[error]

    def _binary(self, frames: bytes) -> str:
        """The library that made the call. After a tail call it is not known, and this is empty."""
        if frames not in self._binaries:
            ours = os.path.realpath(self.standin.library)
            paths = map(_file_at, memoryview(frames).cast("Q"))
            found = shared_objects.read(next((path for path in paths if path != ours), ""))
            is_cudas = found and any(name.startswith("libcud") for name in found.needed)
            self._binaries[frames] = found.path if found and is_cudas else ""
        return self._binaries[frames]


def _as_stop(error: BaseException, caller: Caller) -> Stop:
    if isinstance(error, Stop):
        return error
    if isinstance(error, KeyboardInterrupt):
        return Interrupted("KeyboardInterrupt", caller.site())
    if isinstance(error, MemoryError):
        return LimitReached(f"this machine ran out of memory: {error}", caller.site())
    if not isinstance(error, OSError):
        with contextlib.suppress(OSError):
            traceback.print_exception(error)
    return LimitReached(f"the checker failed in a call of CUDA's: {error!r}", caller.site())


def _address(function: Any) -> int | None:
    return ctypes.cast(function, ctypes.c_void_p).value


@functools.cache
def _text(text: str) -> Any:
    return ctypes.create_string_buffer(text.encode())


@functools.cache
def _file_at(address: int) -> str:
    found = (ctypes.c_char_p * 4)()  # Dl_info, which begins with the file's name
    ctypes.pythonapi["dladdr"](ctypes.c_void_p(address - 1), found)
    return os.path.realpath(os.fsdecode(found[0] or b""))
