"""Which slots of the parent a view holds, and which the kernel read."""

import numpy as np

from casebook.model.run import Run

COLUMNS = 6


def slots_of(view: str, batch: int = 3, rows: int = 4) -> np.ndarray:
    """The reproducer's view, of a parent whose every value is its own slot."""
    x = np.arange(batch * rows * COLUMNS, dtype=np.int32).reshape(batch, rows, COLUMNS)
    return {
        "whole": x,
        "last": x[-1:],
        "stepped": x[:, ::2],
        "middle": x[:, 1:3],
        "transposed": x.swapaxes(1, 2),
        "repeated": np.broadcast_to(x[-1:], x.shape),
    }[view]


def slots_read(run: Run) -> np.ndarray:
    """By thread, in the run's first launch, which is the only one that matters to `got`."""
    assert run.trace is not None
    name = "data" if run.launches[0].kernel == "gather" else "values"
    reads = sorted(run.trace.select(name, launch=0), key=lambda read: (read.block, read.thread))
    return np.array([read.index for read in reads], np.int32)
