"""Which dropped array's memory CuPy's pool gives to a new one, after its cuda/memory.pyx.

Each stream has free blocks of its own, and a request takes the smallest that is large enough. The
new array still gets fresh bytes here. What it takes over is the work that may still use the block.
"""

import weakref
from collections import defaultdict

from casebook.checker.events import Placed, PoolBlock, Queue
from casebook.checker.frontends.cupy.api import streams
from casebook.checker.frontends.python import ambient
from casebook.checker.machine.memory import Allocation
from casebook.checker.runtime.session import Session

_UNIT = 512  # bytes
_ADVICE = (
    "That work uses an array that the program has dropped, and CuPy's pool may give its memory to "
    "the next array that is made in the same stream, such as this one. Keep a reference to the "
    "array until the work is done, or make it in the stream that uses it."
)


class Lease:
    """Whatever of the program's refers to an allocation holds this. The checker's own may not."""


class Pool:
    def __init__(self) -> None:
        self.is_used = True
        self._free: defaultdict[Queue, dict[int, list[PoolBlock]]] = defaultdict(dict)

    def place(self, allocation: Allocation) -> Lease:
        lease = Lease()
        if not (self.is_used and allocation.size):
            return lease
        free, size = self._free[streams.queue_of()], -(-allocation.size // _UNIT)
        fitting = [each for each, blocks in list(free.items()) if blocks and each >= size]
        block = free[min(fitting)].pop() if fitting else PoolBlock(_ADVICE)
        weakref.finalize(lease, free.setdefault(size, []).append, block).atexit = False
        ambient.session().events.emit(Placed(allocation, block))
        return lease

    def empty(self) -> None:
        for free in self._free.values():
            for blocks in free.values():
                blocks.clear()


_pools: weakref.WeakKeyDictionary[Session, Pool] = weakref.WeakKeyDictionary()


def pool() -> Pool:
    return _pools.setdefault(ambient.session(), Pool())
