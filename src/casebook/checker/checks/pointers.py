"""use-after-free and invalid-pointer: an access through a pointer that leads to no live memory."""

import os

from casebook.checker.findings import Check
from casebook.checker.machine.events import InvalidPointer
from casebook.checker.machine.memory import Freed, Region
from casebook.checker.sightings import VERBS, counted, sighting
from casebook.model.run import Kind


class Pointers(Check):
    def on_invalid_pointer(self, event: InvalidPointer) -> None:
        wave, operation, threads, target, _ = event
        kind, where, advice = _invalid(event)
        self.report(
            kind,
            "error",
            operation.site,
            f"{VERBS[operation.verb]} of {counted(operation.dtype.itemsize, 'byte')} {where}",
            advice,
            sighting(wave, threads[0], operation.site),
            others=[target.site] if isinstance(target, Freed) else (),
            count=len(threads),
        )


def _invalid(event: InvalidPointer) -> tuple[Kind, str, str]:
    """The kind, where the pointer leads, and the advice."""
    target, offset = event.target, event.offset
    if isinstance(target, Freed):
        file, line = target.site
        of_file = f" of {os.path.basename(file)}" * (file != event.operation.site.file)
        return (
            "use-after-free",
            f"at byte {offset:,} of {target.name or 'an allocation'}, which was freed on line "
            f"{line}{of_file}",
            "Free it after the last launch that uses it, and replace every copy of the pointer.",
        )
    if target == "expired":
        return (
            "use-after-free",
            "through a pointer to memory that no longer exists",
            "Shared memory, local memory and parameters last only as long as their launch.",
        )
    if isinstance(target, Region):
        place = f"at byte {offset:,} of {target.allocation.name or 'an array'}"
        named = getattr(event.operation.address, "space", None)
        if named in (None, target.space):
            where, advice = "constant memory", "A kernel can only read constant memory."
        else:
            where = f"{target.space} memory, through a pointer to {named} memory"
            advice = "An access that names a space cannot reach any other."
        return "invalid-pointer", f"{place}, which is {where}", advice
    if target == "null":
        return (
            "invalid-pointer",
            f"at byte {offset:,} from a null pointer",
            "Find what should have set this pointer. An allocation may have failed.",
        )
    return (
        "invalid-pointer",
        f"at address {offset % 2**64:#x}, which is in no allocation",
        "The pointer may be unset, or may lead to the host's memory, which a kernel cannot reach. "
        "Copy the data to the device, with all that it points to, and pass that pointer. A "
        "reference parameter is the host's address too, as are a __device__ array that the host "
        "passes by name, and the virtual functions of an object that the host made.",
    )
