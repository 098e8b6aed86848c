"""GPU runs that say more about the machine, or a mistake, than about the kernel."""

from dataclasses import dataclass
from typing import ClassVar

from casebook.hardware import cpp
from casebook.hardware.recordings import NoRecording
from casebook.hardware.sanitizer import NO_MEMORY
from casebook.model.run import OUT_OF_MEMORY, Run


@dataclass(frozen=True)
class FailedRun(NoRecording):
    """Stands where a live Run would, so that a page shows its reason in place of a result."""

    LABEL: ClassVar = "the live run failed"

    def __str__(self) -> str:
        return f"The live run of “{self.name}” failed {self.reason}."


def of_program(run: Run) -> str | None:
    """Why the plain run is no evidence, if it is not."""
    if run.ending == "finished":
        return None
    if NO_MEMORY.search(str(run.error)):
        return f"{OUT_OF_MEMORY} ({run.error})"
    refused = str(run.error).startswith("TypingError")
    reached_a_kernel = run.launches or refused or cpp.stopped_by_kernel(run)
    return run.error if run.ending == "limit" or not reached_a_kernel else None


def of_sanitizer(run: Run) -> str | None:
    broken = next((one for one in run.sanitizer if one.broken), None)
    return f"{broken.tool} could not run: {broken.detail}" if broken else None
