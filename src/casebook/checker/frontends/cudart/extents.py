"""Where an array in the host's ordinary memory ends, and the finding for a copy past that."""

from typing import NamedTuple

from casebook.checker.frontends.cudart import heap
from casebook.checker.frontends.cudart.context import Call
from casebook.checker.sightings import counted

_NO_FRAME = 2**64 - 1
_UNCHECKED = (
    "CUDA does not know the size of the host's array, so it goes past the end with no error."
)
_FREED = (
    "Free or delete it after the copy. A vector frees its array when it grows, and when it goes "
    "out of scope, so take data() afresh."
)


class Extent(NamedTuple):
    room: int  # bytes from the pointer to the end
    where: str  # the pointer leads
    advice: str
    is_a_bound: bool = False  # other variables may lie within the room


def bytes_inside(call: Call, who: str, verb: str, address: int, size: int) -> int:
    """How many of these bytes are the program's to use."""
    extent = _on_heap(call, address) or _in_global(call, address) or _on_stack(call, address)
    if extent is None and size and heap.is_freed(call.thread, address):
        message = f"{who} {verb}s an array on the host's heap, which has been freed"
        call.session.findings.report("use-after-free", "error", call.site, message, _FREED)
        return 0
    if extent is None or size <= extent.room:
        return size
    message = f"{who} {verb}s {counted(size, 'byte')} {extent.where}"
    advice = f"{_UNCHECKED} {extent.advice}"
    call.session.findings.report("out-of-bounds", "error", call.site, message, advice)
    return 0 if extent.is_a_bound else extent.room


def _inside(name: str, offset: int, size: int, advice: str) -> Extent:
    where = f"at byte {offset:,} of {name}, which has {counted(size, 'byte')}"
    return Extent(size - offset, where, advice)


def _on_heap(call: Call, address: int) -> Extent | None:
    if (block := heap.block_at(call.thread, address)) is None:
        return None
    start, size = block
    advice = "Compare the size with that of the malloc, new or vector. Only malloc counts bytes."
    return _inside("an array on the host's heap", address - start, size, advice)


def _in_global(call: Call, address: int) -> Extent | None:
    if (found := call.variable_at(address)) is None:
        return None
    advice = "Compare the size with the declaration, and look for an & before a pointer."
    return _inside(found.name, address - found.start, found.size, advice)


def _on_stack(call: Call, address: int) -> Extent | None:
    """A local array's own size is not known, but it ends before its function's return address."""
    if (room := call.thread.run("stack_room", address)) == _NO_FRAME:
        return None
    return Extent(
        room,
        f"of a local variable of the host's, which has at most {counted(room, 'byte')}",
        "Compare the size with the declaration, and look for an & before a pointer or a vector.",
        is_a_bound=True,
    )
