"""The findings about what the host does with pointers and handles: their wording alone."""

from casebook.checker.frontends.cudart.context import Call
from casebook.checker.frontends.cudart.memory import Place
from casebook.checker.machine.memory import Allocation
from casebook.checker.sightings import line_of
from casebook.checker.stops import Site
from casebook.model.run import Kind, Severity

REFUSED = "CUDA refuses the call, with an error that is easy to miss."
MEMORY = {
    "pageable": "ordinary memory of the host's",
    "device": "device memory",
    "pinned": "pinned memory",
    "managed": "managed memory",
    "registered": "registered memory",
}
_FREES = {"device": "cudaFree", "managed": "cudaFree", "pinned": "cudaFreeHost"}
_FREES["registered"] = "cudaHostUnregister"


def _report(
    call: Call,
    kind: Kind,
    message: str,
    advice: str,
    place: Place,
    *others: Site,
    severity: Severity = "error",
) -> None:
    made_at = place.owner.made_at if isinstance(place.owner, Allocation) else None
    sites = [*others, *([made_at] if made_at else [])]
    call.session.findings.report(
        kind, severity, call.site, message, advice, others=[each for each in sites if each.line]
    )


def _bytes(count: int) -> str:
    return f"{count:,} byte{'s' * (count != 1)}"


def _freed(call: Call, place: Place) -> str:
    site = place.owner.site
    return f"was freed on {line_of(site, call.site)}" if site.line else "has been freed"


def overrun(call: Call, who: str, verb: str, place: Place, size: int) -> None:
    """`who` is a call's name, or "the host"."""
    message = (
        f"{who} {verb}s {_bytes(size)} at byte {place.offset:,} of {place.name}, "
        f"which has {_bytes(place.owner.size)}"
    )
    advice = "Sizes are in bytes, and a pointer's offset is in items."
    if who != "the host":
        advice = f"{REFUSED} Nothing at all is {'read' if verb == 'read' else 'written'}. {advice}"
    _report(call, "out-of-bounds", message, advice, place)


def after_free(call: Call, who: str, verb: str, place: Place) -> None:
    _report(
        call,
        "use-after-free",
        f"{who} {verb}s {place.name}, which {_freed(call, place)}",
        "Free it after its last use, and replace every copy of the pointer.",
        place,
        place.owner.site,
    )


def freed_early(call: Call, place: Place, what: str, queued: Site) -> None:
    advice = (
        "cudaFree does not wait if the memory is from cudaMallocAsync. Synchronize first."
        if call.name == "cudaFree"
        else "cudaFreeAsync waits only for its own stream. Record an event after that work, and "
        "have this stream wait for it."
    )
    _report(
        call,
        "use-after-free",
        f"{place.name} is freed while {what}, queued on {line_of(queued, call.site)}, may still "
        "be using it",
        advice,
        place,
        queued,
    )


def nowhere(call: Call, who: str, verb: str, place: Place) -> None:
    where = "a null pointer" if place.address < 2**16 else "an address where there is no memory"
    _report(
        call,
        "invalid-pointer",
        f"{who} {verb}s through {where}",
        "Find what should have set this pointer. An allocation may have failed, or the size may "
        "reach past the end of the host's array.",
        place,
    )


def a_kernels(call: Call, who: str, verb: str, place: Place) -> None:
    _report(
        call,
        "invalid-pointer",
        f"{who} {verb}s {place.name}, which a kernel allocated",
        "Only kernels can use memory from a kernel's malloc or new. Have a kernel copy it to "
        "memory from cudaMalloc.",
        place,
    )


def not_on_device(call: Call, who: str, role: str, place: Place) -> None:
    _report(
        call,
        "invalid-pointer",
        f"{who} needs device memory as its {role}, but is given {MEMORY[place.kind]}",
        f"{REFUSED} Look at the order of the arguments, the direction, and any & before a pointer. "
        "A __device__ or __constant__ variable needs cudaMemcpyToSymbol or cudaGetSymbolAddress.",
        place,
    )


def not_on_host(call: Call, who: str, role: str, place: Place, is_refused: bool) -> None:
    _report(
        call,
        "invalid-pointer",
        f"{who} is told that its {role} is on the host, but {place.name} is device memory",
        REFUSED if is_refused else "CUDA leaves that undefined. Give the true direction.",
        place,
        severity="error" if is_refused else "warning",
    )


def not_a_symbol(call: Call, place: Place) -> None:
    _report(
        call,
        "invalid-pointer",
        f"{call.name} is not given a __device__ or __constant__ variable",
        f"{REFUSED} Name the variable itself, with no &, no quotes and no offset.",
        place,
    )


def on_host(call: Call, place: Place, who: str = "the host") -> None:
    _report(
        call,
        "invalid-pointer",
        f"{who} follows a pointer to byte {place.offset:,} of {place.name}, which is device memory",
        "Only kernels and copies can follow a pointer from cudaMalloc. Copy the data with "
        "cudaMemcpy, or allocate it with cudaMallocManaged.",
        place,
    )


def bad_free(call: Call, place: Place) -> None:
    others, advice = [], "Give it the very pointer that the allocation returned."
    if place.kind == "freed":
        what, others = f"{place.name}, which {_freed(call, place)}", [place.owner.site]
        advice = "On a GPU the address may belong to a new allocation by now, which this frees."
    elif place.kind in ("pageable", "wild"):
        what = "a pointer that CUDA did not allocate"
        advice = f"{REFUSED} {advice}"
    elif place.offset:
        what = f"a pointer to byte {place.offset:,} of {place.name}, and not to its start"
        advice = f"{REFUSED} {advice}"
    elif place.owner not in call.memory.owned:
        what, advice = f"{place.name}, which the host did not allocate", REFUSED
    else:
        what = f"{place.name}, which is {MEMORY[place.kind]}"
        advice = f"{REFUSED} Use {_FREES[place.kind]}."
    _report(call, "invalid-pointer", f"{call.name} is given {what}", advice, place, *others)


def freed_by_host(call: Call, place: Place) -> None:
    _report(
        call,
        "invalid-pointer",
        f"free or delete is given {place.name}, which is {MEMORY[place.kind]}",
        f"They take only memory from malloc or new. Use {_FREES[place.kind]}.",
        place,
    )


def wider_than_pitch(call: Call, width: int, pitch: int) -> None:
    call.session.findings.report(
        "out-of-bounds",
        "error",
        call.site,
        f"{call.name} is given rows of {_bytes(width)}, which are only {_bytes(pitch)} apart",
        f"{REFUSED} Both the width and the pitch are in bytes.",
    )


def launch_in_bad_stream(call: Call, kernel: str, error: str) -> None:
    where, advice = {
        "cudaErrorStreamCaptureImplicit": (
            "the default stream, while a stream that waits for it is being captured",
            "Launch it in the stream that is being captured.",
        ),
        "cudaErrorStreamCaptureInvalidated": (
            "a stream whose capture an earlier call has spoilt",
            "Look for a call since the capture began that allocates, frees or waits.",
        ),
    }.get(error, ("a stream that does not exist", "It has been destroyed, or was never created."))
    message = f"{kernel} is launched in {where}"
    call.session.findings.report(
        "invalid-launch", "error", call.site, message, f"{REFUSED} {advice}", kernel=kernel
    )
