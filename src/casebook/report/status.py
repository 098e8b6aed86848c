"""The exit status of a check."""

from casebook.model.run import Run

CLEAN, FINDINGS, UNCHECKED, INTERRUPTED = 0, 1, 2, 130


def of(run: Run, strict: bool = False) -> int:
    if run.ending == "interrupted":
        return INTERRUPTED
    if run.findings if strict else run.errors:  # they stand, whatever else was not checked
        return FINDINGS
    return UNCHECKED if run.unchecked else CLEAN
