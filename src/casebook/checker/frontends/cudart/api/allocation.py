"""Allocating and freeing memory of every kind, and asking about it."""

from casebook.checker import card
from casebook.checker.events import Probing, Queue, Touched, Undecided
from casebook.checker.frontends.cudart import misuse
from casebook.checker.frontends.cudart.api.capture import Work, submit
from casebook.checker.frontends.cudart.api.registration import share_managed
from casebook.checker.frontends.cudart.api.table import Extent, Int, Unsigned, answers
from casebook.checker.frontends.cudart.context import Call, CudaError, require
from casebook.checker.frontends.cudart.memory import Place
from casebook.checker.frontends.ptx.language import CPP
from casebook.checker.machine.memory import ALIGNMENT, Allocation, rounded_up

_MEMORY_TYPES = {"pinned": 1, "registered": 1, "device": 2, "managed": 3}
_MAPPED = 2  # cudaHostAllocMapped, which all pinned memory is where addresses are unified
_NO_DEVICE = -2
ALLOCATING = "its allocation"  # as the timeline names the work


def on_device(call: Call, size: int) -> Allocation:
    require(call.memory.bytes_used + size <= card.MEMORY_BYTES, "MemoryAllocation")
    return call.memory.on_device(call.callers, size)


@answers("cudaMalloc", needs="no capture")
def malloc(call: Call, result: int, size: int) -> None:
    call.put(result, "Q", 0)
    if size:
        call.put(result, "Q", on_device(call, size).pointer)


@answers("cudaMallocPitch", needs="no capture")
def malloc_pitch(call: Call, result: int, pitch: int, width: int, height: int) -> None:
    call.put(pitch, "Q", rounded_up(width, ALIGNMENT) if height else 0)
    malloc(call, result, rounded_up(width, ALIGNMENT) * height)


@answers("cudaMalloc3D", needs="no capture")
def malloc_3d(call: Call, result: int, extent: Extent) -> None:
    width, height, depth = extent
    malloc_pitch(call, result, result + 8, width, height * depth)
    call.put(result + 16, "QQ", width, height)


def _on_both(call: Call, result: int, size: int, kind: str, flags: int) -> None:
    call.put(result, "Q", 0)
    require(size <= card.MEMORY_BYTES, "MemoryAllocation")
    if size:
        allocation = call.memory.on_both(call.thread, call.callers, size, kind, flags)
        call.put(result, "Q", allocation.pointer)


@answers("cudaMallocManaged", needs="no capture")
def malloc_managed(call: Call, result: int, size: int, flags: Unsigned) -> None:
    require(flags in (1, 2))
    _on_both(call, result, size, "managed", flags)


@answers("cudaMallocHost", needs="no capture")
def malloc_host(call: Call, result: int, size: int) -> None:
    _on_both(call, result, size, "pinned", _MAPPED)


@answers("cudaHostAlloc", needs="no capture")
def host_alloc(call: Call, result: int, size: int, flags: Unsigned) -> None:
    require(flags < 8)
    _on_both(call, result, size, "pinned", flags | _MAPPED)


@answers("cudaHostRegister", needs="no capture")
def host_register(call: Call, address: int, size: int, flags: Unsigned) -> None:
    require(address and size and flags < 16)
    require(call.memory.place(address).kind in ("pageable", "registered"))
    for each in call.session.heap.windows:
        require(each.high <= address or address + size <= each.low, "HostMemoryAlreadyRegistered")
    call.memory.read(address, 1), call.memory.read(address + size - 1, 1)
    call.memory.register(call.callers, address, size, flags | _MAPPED)


def to_free(call: Call, address: int, *kinds: str, error: str = "InvalidValue") -> Place:
    place = call.memory.place(address)
    if place.kind not in kinds or place.offset or place.owner not in call.memory.owned:
        # A destructor may run after cudaDeviceReset, and there is no harm in that.
        if not (place.kind == "freed" and place.owner.site in call.context.resets):
            misuse.bad_free(call, place)
        raise CudaError(error)
    return place


def _free(call: Call, place: Place) -> None:
    call.wait()
    call.memory.free(call.thread, call.site, place.owner)


@answers("cudaFree", needs="no capture")
def free(call: Call, address: int) -> None:
    if not address:
        return
    place = to_free(call, address, "device", "managed")
    if place.owner in call.memory.pooled:  # it then waits for nothing
        free_in(call, place, call.session.timeline.private("cudaFree", blocking=False))
    else:
        _free(call, place)


def free_in(call: Call, place: Place, queue: Queue) -> None:
    """In a stream's order, with no wait for any other."""
    with call.session.timeline.queued("a free", call.site, queue) as work:
        touch = Touched(work, place.owner, slice(0, place.owner.size), "write")
        call.session.events.emit(probing := Probing(touch))
    # The host has the pointer already, so cudaFree need not wait for its allocation.
    rivals = [one for one in probing.rivals if call.name != "cudaFree" or one.what != ALLOCATING]
    if certain := [one for one in rivals if not one.is_over_by(work.known_to_any)]:
        misuse.freed_early(call, place, certain[-1].what, certain[-1].site)
    elif rivals:
        reason = (
            f"{place.name} is freed after work that only another thread or a callback has waited "
            f"for, and the checker cannot see whether this thread was told. {CPP.tell_thread}"
        )
        call.session.events.emit(Undecided(call.site, reason))
    call.memory.free(call.thread, call.site, place.owner)


@answers("cudaFreeHost", needs="no capture")
def free_host(call: Call, address: int) -> None:
    if address:
        _free(call, to_free(call, address, "pinned"))


@answers("cudaHostUnregister", needs="no capture")
def host_unregister(call: Call, address: int) -> None:
    require(address)
    error = "InvalidValue" if call.memory.place(address).owner else "HostMemoryNotRegistered"
    _free(call, to_free(call, address, "registered", error=error))


def _locked(call: Call, address: int) -> Place:
    place = call.memory.place(address)
    require(place.kind in ("pinned", "registered", "managed") and place.is_inside)
    return place


@answers("cudaHostGetDevicePointer")
def device_pointer(call: Call, result: int, address: int, flags: Unsigned) -> None:
    require(not flags)
    call.put(result, "Q", _locked(call, address).address)


@answers("cudaHostGetFlags")
def host_flags(call: Call, result: int, address: int) -> None:
    shared = _locked(call, address).shared
    assert shared
    call.put(result, "I", shared.flags)


@answers("cudaPointerGetAttributes", needs="device")
def pointer_attributes(call: Call, result: int, address: int) -> None:
    place = call.memory.place(address)
    kind = _MEMORY_TYPES[place.kind] if place.is_inside else 0
    call.put_struct(
        result,
        "cudaPointerAttributes",
        type=kind,
        device=0 if kind else _NO_DEVICE,
        devicePointer=address if kind else 0,
        hostPointer=0 if kind == 2 else address,
    )


@answers("cudaMemGetInfo")
def memory_info(call: Call, free: int, total: int) -> None:
    for address, size in ((free, card.MEMORY_BYTES - call.memory.bytes_used), (total, None)):
        if address:
            call.put(address, "Q", card.MEMORY_BYTES if size is None else size)


def symbol(call: Call, address: int) -> Allocation:
    modules = call.context.modules
    if variable := modules.variables.get(address):
        share_managed(call, variable.fatbin)
        call.session.heap.pointer_to(allocation := modules.allocation(variable, call.site))
        return allocation
    place = call.memory.place(address)  # the host knows a __managed__ variable by its address
    if place.kind != "managed" or place.offset or place.owner in call.memory.owned:
        misuse.not_a_symbol(call, place)
        raise CudaError("InvalidSymbol")
    return place.owner


@answers("cudaGetSymbolAddress")
def symbol_address(call: Call, result: int, address: int) -> None:
    call.put(result, "Q", symbol(call, address).pointer)


@answers("cudaGetSymbolSize")
def symbol_size(call: Call, result: int, address: int) -> None:
    call.put(result, "Q", symbol(call, address).size)


# Where managed memory lies changes no result.


def _managed(call: Call, address: int, size: int) -> None:
    place = call.memory.place(address)
    require(place.kind == "managed" and place.is_inside and size)
    require(place.offset + size <= place.owner.size)


@answers("cudaMemAdvise", "cudaMemAdvise_v2")
def advise(call: Call, address: int, size: int, advice: Int) -> None:
    require(call.standin.name_in("cudaMemoryAdvise", advice))
    _managed(call, address, size)


@answers("cudaMemPrefetchAsync")
def prefetch(call: Call, address: int, size: int, _: int, older: int, stream: int) -> None:
    """Before CUDA 13 it had no flags, and so the stream came one place sooner."""
    _managed(call, address, size)
    submit(call, call.stream(stream if call.standin.toolkit.major >= 13 else older), Work())


@answers("cudaStreamAttachMemAsync")
def attach(call: Call, stream: int, address: int, size: int) -> None:
    _managed(call, address, size or 1)
    submit(call, call.stream(stream), Work())
