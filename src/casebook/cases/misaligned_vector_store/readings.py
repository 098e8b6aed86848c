"""What a run shows. Apart from the pictures, since a lab in the page cannot draw them."""

from casebook.model.run import Run


def warps_of(run: Run) -> int:
    return run.launches[0].block[0] // 32


def start_of(run: Run) -> int:
    """Where the row starts: thread 0 reads it next after the warps' sums."""
    assert run.trace is not None
    reads = [one for one in run.trace.select(thread=0, operation="read") if one.name == "shared"]
    return reads[warps_of(run)].subscript[0]
