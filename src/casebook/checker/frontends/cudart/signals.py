"""What a signal in the program means: a protected page, a device's address, or a plain crash."""

import contextlib
import mmap
import re
import signal
import subprocess
import tempfile

from casebook.checker.frontends.cudart import misuse
from casebook.checker.frontends.cudart.context import Call
from casebook.checker.frontends.cudart.sharing import PAGE
from casebook.checker.frontends.cudart.wire import DIE, RETRY, Unmapped

_SI_KERNEL = 0x80  # a fault that has no address, as when the address has over 48 bits
_WAS_A_WRITE = 2
_FIXED_NOREPLACE = 0x100000
_LONGEST_INSTRUCTION = 15
# As in <sys/ucontext.h>.
_REGISTERS: tuple[str, ...] = (*(f"r{n}" for n in range(8, 16)), "rdi", "rsi", "rbp", "rbx")
_REGISTERS += ("rdx", "rax", "rcx", "rsp", "rip")
_OPERAND = re.compile(r"(-?0x\w+)?\((?:%(\w+))?(?:,%(\w+),(\d))?\)")


def answer(call: Call, words: tuple[int, ...]) -> int:
    number, code, address, error = words[:4]
    if number not in (signal.SIGSEGV, signal.SIGBUS) or not 0 < code <= _SI_KERNEL:
        return DIE
    if code == _SI_KERNEL:
        if not _blames_free(call):
            _device_address(call, words[4:])
        return DIE
    verb, place = "write" if error & _WAS_A_WRITE else "read", call.memory.place(address)
    if place.kind == "freed":
        misuse.after_free(call, "the host", verb, place)
    elif place.shared and address - address % PAGE in place.shared.pages:
        return call.memory.guard.fault(call.thread, call.site, place.shared, address, verb)
    elif place.shared and place.kind != "registered" and not _blames_free(call):
        misuse.overrun(call, "the host", verb, place, 1)
        # The driver maps 2 MB at a time, so on a GPU the program would most likely go on.
        flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _FIXED_NOREPLACE
        page = address - address % PAGE
        access = mmap.PROT_READ | mmap.PROT_WRITE
        if call.thread.run("mmap", page, PAGE, access, flags, 2**64 - 1, 0) == page:
            return RETRY
    return DIE


def _blames_free(call: Call) -> bool:
    """free faults on a pointer of CUDA's, as it looks for malloc's header before the first byte."""
    place = call.memory.place(call.thread.run("heap_stray"))
    if is_cudas := place.kind in ("device", "pinned", "managed"):
        misuse.freed_by_host(call, place)
    return is_cudas


def _device_address(call: Call, values: tuple[int, ...]) -> None:
    """The processor does not say which address it refused, so this reads the instruction."""
    registers = dict(zip(_REGISTERS, values, strict=False))
    with tempfile.NamedTemporaryFile() as file, contextlib.suppress(Unmapped):
        file.write(call.memory.read(registers["rip"], _LONGEST_INSTRUCTION).tobytes())
        file.flush()
        command = ["objdump", "-D", "-b", "binary", "-m", "i386:x86-64", file.name]
        listing = subprocess.run(command, capture_output=True, text=True).stdout
        (instruction,) = re.findall(r"(?m)^ +0:.*", listing)
        for operand in _OPERAND.findall(instruction):
            offset, base, index, scale = operand
            address = int(offset or "0", 16) + registers.get(base, 0)
            place = call.memory.place((address + registers.get(index, 0) * int(scale or 1)) % 2**64)
            if place.kind in ("device", "freed") and place.address >= call.session.heap.lowest:
                misuse.on_host(call, place)
                return
