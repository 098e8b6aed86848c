"""What a run of the reproducer did to its cache, slot by slot."""

from typing import NamedTuple

import numpy as np

from casebook.model.run import Run

WIDTH = 4  # the reproducer's


class Slot(NamedTuple):
    row: int  # a layer's keys, and then its values
    token: int

    @property
    def letters(self) -> str:
        """Its row, as K1 for the keys of layer 1."""
        return f"{'KV'[self.row % 2]}{self.row // 2}"


def right_slots(run: Run) -> np.ndarray:
    """In either language, whether each slot is right, one row after another."""
    same = run.outputs["got"] == run.outputs["expected"]
    return np.asarray(same.reshape(-1, WIDTH).all(axis=1))


def landings(run: Run) -> dict[Slot, Slot]:
    """For each copy in turn, the slot that it was meant for and the one where it began to write."""
    assert run.trace is not None
    rows, tokens, _ = run.outputs["got"].shape
    copies = [at for at, launch in enumerate(run.launches) if launch.kernel != "project"]
    written = [[access.index for access in run.trace.select("cache", launch=at)] for at in copies]
    slots = [Slot(row, token) for row in range(rows) for token in range(tokens)]
    ends = np.cumsum([len(written[slot.row]) for slot in slots])
    return {
        Slot(number % rows, number // rows): slots[np.searchsorted(ends, min(places), "right")]
        for number, places in enumerate(written)
    }
