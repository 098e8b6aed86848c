"""What becomes of the NaNs that a launch left in global memory.

One does no harm if the host never gets it, and a later launch has replaced it, or has read it and
stored no NaN in turn. So a pass that cleans NaNs up excuses the line that made them.
Turning one into an integer cleans nothing up.
"""

import weakref
from dataclasses import dataclass

import numpy as np

from casebook.checker.events import CopiedFrom, ProgramEnded, Waited
from casebook.checker.findings import Check, Findings
from casebook.checker.ir import operations as ops
from casebook.checker.ir.program import Program
from casebook.checker.machine.access import Access
from casebook.checker.machine.events import (
    Accesses,
    LaunchEnded,
    RegionReached,
    TaintLeft,
    TaintUsed,
)
from casebook.checker.machine.memory import Allocation, gather
from casebook.checker.machine.taint import Source, Taint
from casebook.checker.stops import Site


class _AsInteger(Taint):
    uses = frozenset({"index", "store", "print"})

    def source(self, program: Program, operation: ops.Value | ops.Atomic) -> Source | None:
        if not isinstance(operation, ops.Cast) or operation.source.kind != "f":
            return None
        return (lambda _, given: given != given) if operation.target.kind in "iu" else None


@dataclass(eq=False)
class _Held:
    """One line's NaNs in one allocation."""

    site: Site
    allocation: weakref.ref[Allocation]
    dtype: np.dtype
    offsets: np.ndarray  # in order
    unread: np.ndarray

    def keep_nans(self) -> bool:
        """Forgets those that have been replaced, and says whether any are left."""
        if allocation := self.allocation():
            still = np.isnan(gather(allocation.data, self.offsets, self.dtype))
            self.offsets, self.unread = self.offsets[still], self.unread[still]
        return bool(len(self.offsets))


class NanFate(Check):
    spans_launches = True
    taints = (_AsInteger(),)

    def __init__(self, findings: Findings) -> None:
        super().__init__(findings)
        self._held: list[_Held] = []
        self._lines: set[Site] = set()  # that have made a NaN
        self._harmful: set[Site] = set()  # one of theirs reached the host, or was never looked at
        # Of this launch.
        self._left: list[TaintLeft] = []
        self._read: dict[Site, np.dtype] = {}
        self._stores: list[tuple[Allocation, np.dtype, np.ndarray]] = []

    def on_taint_left(self, event: TaintLeft) -> None:
        site = event.origin.operation.site
        if event.origin.result.dtype.kind in "fc":
            if not self.findings.has("nan", site):  # as in the next test of a suite
                self._harmful.discard(site)
            self._left.append(event)

    def on_taint_used(self, event: TaintUsed) -> None:
        if event.origin.taint in self.taints:
            self._harmful.update(self._read)

    def on_region_reached(self, event: RegionReached) -> None:
        event.region.watched |= bool(self._held) and event.region.space == "global"

    def on_accesses(self, event: Accesses) -> None:
        for access in event.batch if self._held else ():
            if access.region.space == "global" and not access.out_of_bounds:
                offsets = access.each(access.cells).astype(np.int64) * access.unit
                if access.verb != "write":
                    self._note_reads(access, offsets)
                if access.verb != "read" and self._read:
                    allocation, dtype = access.region.allocation, access.operation.dtype
                    self._stores.append((allocation, dtype, offsets))

    def on_launch_ended(self, _: LaunchEnded) -> None:
        if not (self._left or self._held):
            return
        for site, read in self._read.items():
            for allocation, dtype, offsets in self._stores:
                # A copy in a kernel may move a float's bits as an integer.
                if dtype.kind in "fc" or dtype.itemsize == read.itemsize:
                    self._hold(site, allocation, dtype if dtype.kind in "fc" else read, offsets)
        for left in self._left:
            site, dtype = left.origin.operation.site, left.origin.result.dtype
            stored = getattr(left.store, "dtype", dtype)
            if stored.kind not in "fc" and stored.itemsize != dtype.itemsize:
                self._harmful.add(site)
            self._hold(
                site, left.allocation, stored if stored.kind in "fc" else dtype, left.offsets
            )
        self._left, self._read, self._stores = [], {}, []
        self._sweep()

    def on_copied_from(self, event: CopiedFrom) -> None:
        for held in self._held:
            if held.allocation() is event.allocation and held.keep_nans():
                where, offsets = event.where, held.offsets
                if isinstance(where, slice):
                    copied = (offsets >= where.start) & (offsets < where.stop)
                else:
                    copied = np.isin(offsets, where)
                if event.cleans:
                    held.unread[copied] = False
                elif copied.any():
                    self._harmful.add(held.site)

    def on_waited(self, _: Waited) -> None:
        for held in self._held:
            if (allocation := held.allocation()) and allocation.is_the_hosts and held.keep_nans():
                self._harmful.add(held.site)

    def on_program_ended(self, _: ProgramEnded) -> None:
        self._sweep()
        harmful = self._harmful | {
            held.site
            for held in self._held
            if held.unread.any() or getattr(held.allocation(), "is_the_hosts", False)
        }
        for site in self._lines:
            self.findings.excuse("nan", site, site not in harmful)

    def _note_reads(self, access: Access, offsets: np.ndarray) -> None:
        for held in self._held:
            if held.allocation() is access.region.allocation and len(held.offsets):
                # The last NaN that starts before each read ends. A read may be wider or narrower.
                at = np.searchsorted(held.offsets, offsets + access.itemsize) - 1
                for _ in range(max(1, access.itemsize // held.dtype.itemsize)):
                    hit = (at >= 0) & (
                        held.offsets[np.maximum(at, 0)] + held.dtype.itemsize > offsets
                    )
                    if hit.any():
                        held.unread[at[hit]] = False
                        self._read[held.site] = held.dtype
                    at -= 1

    def _hold(self, site: Site, allocation: Allocation, dtype: np.dtype, at: np.ndarray) -> None:
        self._lines.add(site)
        at = (
            at[np.isnan(gather(allocation.data, at, dtype))]
            if site not in self._harmful
            else at[:0]
        )
        if not len(at):
            return
        allocation.followed, key = True, (site, allocation, dtype)
        held = next((h for h in self._held if (h.site, h.allocation(), h.dtype) == key), None)
        if held is None:
            self._held.append(
                held := _Held(site, weakref.ref(allocation), dtype, at[:0], at[:0] > 0)
            )
        unread = np.append(held.offsets[held.unread], at)
        held.offsets = np.union1d(held.offsets, at)
        held.unread = np.isin(held.offsets, unread)

    def _sweep(self) -> None:
        self._harmful |= {h.site for h in self._held if not h.allocation() and h.unread.any()}
        self._held = [
            held
            for held in self._held
            if held.site not in self._harmful and held.allocation() and held.keep_nans()
        ]
