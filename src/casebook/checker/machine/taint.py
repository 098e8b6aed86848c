"""Taint: a mark on a value, which follows it through the program and says where it came from.

The machine carries marks, and gives them no meaning. A check declares a kind of taint, lists it in
its `taints`, and hears of it in `on_taint_used`:

    class Negative(Taint):
        uses = frozenset({"index"})

        def source(self, program, operation):
            if isinstance(operation, ops.Compute) and operation.function == "sub":
                return lambda result, *operands: result < 0

Each kind has marks of its own, so one never hides another. `propagation.py` moves them.
"""

import copy
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from casebook.checker.ir import operations as ops
from casebook.checker.ir.program import Program
from casebook.model.trace import Space

Use = Literal[
    "made",  # the moment at which it arises
    "index",  # it is part of an address
    "condition",  # it decides a branch or a vote, or it is a warp call's mask or lane
    "print",
    "store",  # it goes to a space of memory in which it is not followed
    "left",  # it is still in global memory when the launch ends
]
# Given an operation's result and then its operands, each an array or one value for all threads,
# it says which threads' results are tainted. None is a quick way to say that none are.
Source = Callable[..., Any]

_MOST_KEPT = 2**21  # threads whose origins are kept exactly
_ORIGIN_COST = 64  # an origin takes about as much room as this many of its threads


class Taint:
    """One kind. It keeps no state, since it serves every launch of every program."""

    uses: frozenset[Use] = frozenset()  # those that it wants to hear of
    spaces: frozenset[Space] = frozenset()  # the memory through which it is followed
    outlasts_launch = False  # it stays in global memory, for later launches
    is_made_up = False  # the value stands in for one that is not known, so no taint arises from it
    from_absent_lanes = False  # it arises where a shuffle reads a lane that is not in it
    from_unwritten = False  # it arises where an optimised program loads what nothing has written

    def source(self, program: Program, operation: ops.Value | ops.Atomic) -> Source | None:
        """Asked once for each operation. None if this taint never arises there, which is free.

        An atomic's result is what a thread leaves in memory, and its first operand what it found.
        """
        return None

    def prevents(self, other: "Taint") -> bool:
        """Whether a value with this taint keeps the other from arising in what is made of it."""
        return self.is_made_up or other is self

    def may_arise(self, atomic: ops.Atomic, before: np.ndarray, *values: np.ndarray) -> bool:
        """A quick test for an atomic that has a source, since it is slow to work out what each
        thread found. `before` is what each thread's item held before any of them had its turn."""
        return True

    def survives(
        self,
        program: Program,
        operation: ops.Value | ops.Atomic,
        result: Any,
        operands: Sequence[Any],
        tainted: Sequence[Any],
    ) -> Any:
        """Whether the result takes this taint from its operands, for each thread or for all.

        `tainted` says, for each operand, in which threads it has this taint.
        """
        return True


# For each kind, an integer for each thread. 0 is no taint, and `Origins` explains the others.
Marks = dict[Taint, np.ndarray]
Sources = list[tuple[Taint, Source]]  # of one operation


class Origin(NamedTuple):
    """Where one kind of taint arose, in some threads at once. Each array has an item for each."""

    taint: Taint
    operation: ops.Operation
    threads: np.ndarray  # their ids in the launch
    phases: np.ndarray  # the barriers that they had passed
    result: np.ndarray
    operands: tuple[np.ndarray, ...]  # for a shuffle, the lane that was read and the mask
    access: Any = None  # for a load, the `Access` of these threads


class Origins:
    """Gives out marks, and finds what they stand for."""

    def __init__(self) -> None:
        self._origins: list[Origin] = []
        self._firsts: list[int] = []  # each origin's first mark
        self._examples: dict[tuple[Taint, ops.Operation], int] = {}
        self._next = 1

    def example(self, taint: Taint, operation: ops.Operation) -> int | None:
        """A long loop would fill memory with origins. So there comes a point from which this
        mark, the operation's first, stands for all its later ones."""
        is_full = self._next + _ORIGIN_COST * len(self._origins) > _MOST_KEPT
        return self._examples.get((taint, operation)) if is_full else None

    def marks(self, origin: Origin) -> np.ndarray:
        """One for each of its threads."""
        first = self._next
        self._examples.setdefault((origin.taint, origin.operation), first)
        self._origins.append(origin)
        self._firsts.append(first)
        self._next += len(origin.threads)
        return np.arange(first, self._next, dtype=np.int64)

    def explain(self, marks: np.ndarray) -> Iterator[tuple[Origin, np.ndarray, np.ndarray]]:
        """Each origin, the positions in `marks` that come from it, and their positions in it."""
        left = np.flatnonzero(marks)
        while len(left):
            number = bisect_right(self._firsts, marks[left[0]]) - 1
            origin, positions = self._origins[number], marks[left] - self._firsts[number]
            theirs = (positions >= 0) & (positions < len(origin.threads))
            yield origin, left[theirs], positions[theirs]
            left = left[~theirs]


class Shadow:
    """One kind's marks on an allocation's items of one size. `offsets` are in bytes.

    Each mark is kept beside its value, and lapses if anything else, such as a copy from the host,
    has put another value there.
    """

    def __init__(self, size: int, itemsize: int) -> None:
        self._itemsize, count = itemsize, size // itemsize
        self._marks, self._stored_by = np.zeros((2, count), np.int32)
        self._values = np.zeros(count, _plain(itemsize))
        self._skews = np.zeros(count, np.uint8)  # not 0 for a field of a packed record
        self._stores: dict[ops.Operation, int] = {}

    def copy(self) -> "Shadow":
        return copy.deepcopy(self, {id(store): store for store in self._stores})

    def read(self, offsets: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The marks of items that now hold these values."""
        cells = offsets // self._itemsize
        return (self._marks[cells] * (self._values[cells] == bits(values))).astype(np.int64)

    def write(
        self, offsets: np.ndarray, values: np.ndarray, marks: np.ndarray, store: ops.Operation
    ) -> None:
        cells, skews = np.divmod(offsets, self._itemsize)
        self._marks[cells], self._values[cells], self._skews[cells] = marks, bits(values), skews
        self._stored_by[cells] = self._stores.setdefault(store, len(self._stores))

    def clear(self, offsets: np.ndarray, size: int) -> None:
        """Items of another size have been stored over these."""
        within = np.arange(0, size, self._itemsize)
        self._marks[(offsets[:, None] + within) // self._itemsize] = 0

    def marked(self) -> Iterator[tuple[ops.Operation, np.ndarray]]:
        """Each store, and the offsets of the marks that it was the last to write."""
        cells = np.flatnonzero(self._marks)
        offsets = cells * self._itemsize + self._skews[cells]
        for store, number in self._stores.items():
            yield store, offsets[self._stored_by[cells] == number]


def bits(values: np.ndarray) -> np.ndarray:
    """For comparing, since a NaN does not equal itself."""
    return np.ascontiguousarray(values).view(_plain(values.itemsize))


def _plain(itemsize: int) -> str:
    return f"u{itemsize}" if itemsize <= 8 else f"V{itemsize}"
