"""A kernel frees what no kernel allocated, or frees it twice."""

from casebook.checker.findings import Check
from casebook.checker.machine.events import InvalidFree
from casebook.checker.machine.memory import Allocation, Freed
from casebook.checker.sightings import line_of, sighting


class Frees(Check):
    def on_invalid_free(self, event: InvalidFree) -> None:
        wave, site, thread, target, offset = event
        advice = "A kernel can free only the very pointer that an allocation in a kernel returned."
        if isinstance(target, Freed):
            name = target.name or "an allocation"
            what = f"{name}, which was already freed on {line_of(target.site, site)}"
            advice = "Free it once, in one thread, after every thread has finished with it."
        elif not isinstance(target, Allocation):
            what = f"address {offset % 2**64:#x}, which is in no allocation"
        elif target.is_a_kernels:
            what = f"a pointer to byte {offset:,} of {target.name}, and not to its start"
        else:
            name = target.name or "an array"
            what = f"{name}, which is {target.space} memory that is not from the device heap"
        others = [target.site] if isinstance(target, Freed) else []
        seen = sighting(wave, thread, site)
        self.report(
            "invalid-pointer", "error", site, f"this frees {what}", advice, seen, others=others
        )
