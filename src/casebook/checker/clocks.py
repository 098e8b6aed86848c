"""A vector clock: for each stream, how many of its pieces of work are sure to have finished.

A program may make thousands of streams, and each new one starts from all that the host knows. So a
clock is a trie that never changes. Clocks share most of their nodes, and joining two takes time
only for the pairs of nodes that have not met lately.
"""

from functools import lru_cache
from operator import or_

_WIDTH = 4
_REMEMBERED = 2**15  # pairs of nodes


class Clock:
    __slots__ = ("_branches", "_count")

    def __init__(self, count: int, branches: tuple["Clock", ...]) -> None:
        self._count, self._branches = count, branches  # the count is that of the stream numbered 0

    def of(self, stream: int) -> int:
        node = self
        while stream:
            stream, digit = divmod(stream - 1, _WIDTH)
            node = node._branches[digit]
        return node._count

    def advanced(self, stream: int, count: int) -> "Clock":
        if not stream:
            return Clock(count, self._branches)
        rest, digit = divmod(stream - 1, _WIDTH)
        branches = list(self._branches)
        branches[digit] = branches[digit].advanced(rest, count)
        return Clock(self._count, tuple(branches))

    def __or__(self, other: "Clock") -> "Clock":
        """The later of the two for each stream. It is one of them if it can be, to keep sharing."""
        if self is other or self is START:
            return other
        if other is START:
            return self
        return _joined(self, other)

    def covers(self, other: "Clock") -> bool:
        return self is other or other is START or _covers(self, other)


@lru_cache(_REMEMBERED)
def _joined(one: Clock, other: Clock) -> Clock:
    branches = tuple(map(or_, one._branches, other._branches))
    if other._count >= one._count and branches == other._branches:
        return other
    if one._count >= other._count and branches == one._branches:
        return one
    return Clock(max(one._count, other._count), branches)


@lru_cache(_REMEMBERED)
def _covers(one: Clock, other: Clock) -> bool:
    return one._count >= other._count and all(map(Clock.covers, one._branches, other._branches))


START = Clock(0, ())
START._branches = (START,) * _WIDTH
