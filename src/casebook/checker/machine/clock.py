"""The time that kernels read. It is the same in every run, and says nothing of their speed."""

import numpy as np

_FIRST_TICK, _LONGEST = 16, 23  # doublings; a difference of 32 bits then still means something
_READS_A_DOUBLING = 4
# A thread that polls may have a time-out, which must not pass before the others have had their go.
_WHILE_POLLING = 1 / 64


class Clock:
    """It moves when it is read, and ever further, so that a loop which waits for it soon ends."""

    def __init__(self) -> None:
        self._now = 0

    def read(self, reads: np.ndarray, threads: np.ndarray, polls: bool) -> np.int64:
        """`reads` counts them for each of a wave's threads."""
        reads[threads] += _WHILE_POLLING if polls else 1
        self._now += _FIRST_TICK << min(int(reads[threads].max()) // _READS_A_DOUBLING, _LONGEST)
        return np.int64(self._now)
