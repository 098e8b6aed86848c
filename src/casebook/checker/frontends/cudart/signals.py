"""What a signal in the program means: a protected page, a device's address, or a plain crash."""

import mmap
import signal

from casebook.checker.frontends.cudart import misuse
from casebook.checker.frontends.cudart.context import Call
from casebook.checker.frontends.cudart.sharing import PAGE
from casebook.checker.frontends.cudart.wire import DIE, RETRY

_SI_KERNEL = 0x80  # a fault that has no address, as when the address has over 48 bits
_WAS_A_WRITE = 2
_FIXED_NOREPLACE = 0x100000
_FARTHEST = 2**32  # from an allocation, for a register to be taken as a pointer into it


def answer(call: Call, words: tuple[int, ...]) -> int:
    number, code, address, error = words[:4]
    if number not in (signal.SIGSEGV, signal.SIGBUS) or not 0 < code <= _SI_KERNEL:
        return DIE
    if code == _SI_KERNEL:
        _device_address(call, words[4:20])
        return DIE
    verb, place = "write" if error & _WAS_A_WRITE else "read", call.memory.place(address)
    if place.kind == "freed":
        misuse.after_free(call, "the host", verb, place)
    elif place.shared and address - address % PAGE in place.shared.pages:
        return call.memory.guard.fault(call.thread, call.site, place.shared, address, verb)
    elif place.shared and place.kind != "registered":
        misuse.overrun(call, "the host", verb, place, 1)
        # The driver maps 2 MB at a time, so on a GPU the program would most likely go on.
        flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _FIXED_NOREPLACE
        page = address - address % PAGE
        access = mmap.PROT_READ | mmap.PROT_WRITE
        if call.thread.run("mmap", page, PAGE, access, flags, 2**64 - 1, 0) == page:
            return RETRY
    return DIE


def _device_address(call: Call, registers: tuple[int, ...]) -> None:
    """The processor does not say which address it refused, but some register holds it."""
    places = [place for place in map(call.memory.place, registers) if place.address >= 2**48]
    places = [place for place in places if place.owner and abs(place.offset) < _FARTHEST]
    if places:
        misuse.on_host(call, places)
