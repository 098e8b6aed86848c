"""The marks that say which bytes are written, as an optimised program reads and changes them."""

import numpy as np

from casebook.checker.ir import dataflow
from casebook.checker.ir import operations as ops
from casebook.checker.ir.program import Program
from casebook.checker.machine.access import Access

# Beside 0 and 1: a kernel copied an unwritten byte here, with the rest of a struct.
COPIED = 2
# These may work on some bytes of a word, and leave its others alone.
_BYTEWISE = ("and_", "or_", "xor")


def note_gaps(program: Program, access: Access, found: np.ndarray) -> None:
    """`found` has the marks of its cells, and some are not 1."""
    marks = np.ascontiguousarray(access.each(found)).view(np.uint8).reshape(len(access.threads), -1)
    missing, operation = marks != 1, access.operation
    needs_all = isinstance(operation, ops.Atomic) and _needs_every_byte(program, operation)
    access.marks, unwritten = marks, missing.any(axis=1) if needs_all else missing.all(axis=1)
    if access.verb == "atomic" and access.region.space != "global":
        unwritten &= (marks != COPIED).any(axis=1)  # there, a whole copy keeps its own taint
    if unwritten.any():
        access.unwritten = unwritten


def _needs_every_byte(program: Program, atomic: ops.Atomic) -> bool:
    if atomic.function != "cas":
        return atomic.function not in _BYTEWISE
    # A swap of one byte expects what it has read in the others. A lock's expects a set value.
    flow = dataflow.of(program)
    expected = dataflow.reach(atomic.values[:1], lambda register: flow.sources.get(register, ()))
    makers = (maker for register in expected for maker in flow.makers.get(register, ()))
    return not any(isinstance(maker, ops.MemoryAccess) for maker in makers)


def mark_copied(access: Access, which: np.ndarray) -> None:
    """`which` says, for each thread of a store and each of its bytes, whether that is unwritten."""
    allocation = access.region.allocation
    # The host's own stores are not all seen, so such a mark could outlive its truth.
    if allocation.is_the_hosts or allocation.is_reserved or not which.any():
        return
    if allocation.written is None:
        allocation.written = np.ones(len(allocation.data), np.uint8)
    starts = access.each(access.cells).astype(np.int64) * access.unit
    offsets = starts[:, None] + np.arange(access.itemsize)
    allocation.written[offsets[np.broadcast_to(which, offsets.shape)]] = COPIED
