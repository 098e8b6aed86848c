"""Checking some blocks of a huge launch, without blaming them for what the others left undone."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from casebook.checker.machine.access import Access
from casebook.checker.machine.memory import Allocation
from casebook.checker.machine.taint import Taint

_STORED, _UPDATED = 1, 2


class _Unknown(Taint):
    """A skipped block might have written it. A thread that would act on it is dropped."""

    is_made_up = True


UNKNOWN = _Unknown()


class Sampled:
    """Follows unknown values through memory, in a launch that skips blocks or comes after one."""

    def __init__(self) -> None:
        self._changes: dict[Allocation, np.ndarray] = {}
        self.stored = False  # anything, in global memory

    def touch(self, access: Access, unknown_value: Any) -> Any:
        """Whether what each thread found there is unknown."""
        allocation, verb = access.region.allocation, access.verb
        marks = allocation.unknown
        found = marks is not None and marks[access.cells * access.unit] != 0
        if verb == "read":
            return found
        kept = found & access.depends_on_old_value
        left, covered = access.each(kept | unknown_value), access.covered(1)
        if marks is not None or left.any():
            allocation.unknown_marks()[access.each(covered)] = left.repeat(access.itemsize)
        if allocation.space == "global":
            self.stored = True
            if allocation not in self._changes:
                self._changes[allocation] = np.zeros(len(allocation.data), np.uint8)
            self._changes[allocation][covered] |= _STORED if verb == "write" else _UPDATED
        return found

    def mark_skipped_blocks(self, arguments: Iterable[Allocation]) -> None:
        """Mark what they might have changed: in the arrays that the others changed, all but the
        items that those stored plainly, and in any array, what is still unwritten."""
        for allocation in arguments:
            if (changes := self._changes.pop(allocation, None)) is not None:
                allocation.unknown_marks()[:] |= changes != _STORED
            allocation.mark_unwritten_unknown()
