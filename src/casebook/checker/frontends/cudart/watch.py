"""What the host's side needs to know of a launch: what it reached, and whether a GPU would fail."""

from casebook.checker.listener import Listener
from casebook.checker.machine.events import InvalidPointer, Misaligned, OutOfBounds, RegionReached
from casebook.checker.machine.memory import Allocation, Freed

# A GPU maps its memory in large pieces, so a short overrun, or a stale pointer, goes unnoticed.
_FAR = 2**28


class Watch(Listener):
    def __init__(self) -> None:
        self.begin()

    def begin(self) -> None:
        self.reached: list[Allocation] = []
        self.error: str | None = None

    def on_region_reached(self, event: RegionReached) -> None:
        self.reached.append(event.region.allocation)

    def on_invalid_pointer(self, event: InvalidPointer) -> None:
        if not isinstance(event.target, Freed):
            self.error = self.error or "cudaErrorIllegalAddress"

    def on_out_of_bounds(self, event: OutOfBounds) -> None:
        region = event.access.region
        if region.space == "global" and not self.error:
            offsets = event.wave.offsets(event.access)
            if offsets.min() < -_FAR or offsets.max() > region.allocation.size + _FAR:
                self.error = "cudaErrorIllegalAddress"

    def on_misaligned(self, event: Misaligned) -> None:
        self.error = self.error or "cudaErrorMisalignedAddress"
