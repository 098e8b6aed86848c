"""A run as someone without a tool would see it, so that the reader can choose to ask."""

from dataclasses import replace

from casebook.model.run import Run

FINISHED = "It ran to its end. This run does not say whether it has a fault."

# numba or the driver says these unasked.
_ANNOUNCED = ("does-not-compile", "invalid-launch", "argument-mismatch", "misaligned")


def plainly(run: Run) -> Run:
    findings = tuple(found for found in run.errors if found.kind in _ANNOUNCED)
    return replace(run, findings=findings, trace=None, sanitizer=(), ignored=(), unused_ignores=())


def is_uneventful(plain: Run) -> bool:
    """Its report must not be shown then, since that would call it clean."""
    return plain.ending == "finished" and not plain.findings
