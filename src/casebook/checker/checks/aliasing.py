"""aliasing: one dynamic shared array overwrites what another still needs.

They all start at one address. Taking turns with that memory is fine, and so is reading one's bytes
through another. So is declaring it again, with the same type, in another function.
`slices.py` judges the slices of one array.
"""

from collections.abc import Hashable

import numpy as np

from casebook.checker.findings import Check, Findings
from casebook.checker.ir import dataflow
from casebook.checker.ir import operations as ops
from casebook.checker.machine.access import Access
from casebook.checker.machine.events import Accesses, WaveBegan, WaveEnded
from casebook.checker.machine.memory import Region
from casebook.checker.machine.wave import Wave
from casebook.checker.sightings import Item, first_of

_ADVICE = (
    "Every dynamic shared array starts at the same address. Make one of them start where the "
    "other ends."
)


class _Owners:
    """For each byte of a wave's dynamic shared memory. Arrays are numbered from 1."""

    def __init__(self, region: Region) -> None:
        self.region = region
        self.writer, self.victim, self.culprit = np.zeros(
            (3, len(region.allocation.data)), np.int32
        )
        self.shared = np.zeros(len(self.writer), bool)  # another array has read what it wrote


class Aliasing(Check):
    def __init__(self, findings: Findings) -> None:
        super().__init__(findings)
        self._owners: dict[Wave, _Owners] = {}
        self._arrays: dict[ops.Operation, int] = {}
        self._names: dict[int, str | None] = {}  # where the accesses do not give them
        self._stores: list[ops.Addressing] = []

    def on_wave_began(self, event: WaveBegan) -> None:
        wave = event.wave
        if not wave.dynamic_shared:
            return
        if wave.ordinal == 0:
            self._owners = {}
            self._number_arrays(wave)
        if len(set(self._arrays.values())) > 1:
            wave.dynamic_shared.watched = True
            self._owners[wave] = _Owners(wave.dynamic_shared)

    def on_wave_ended(self, event: WaveEnded) -> None:
        self._owners.pop(event.wave, None)

    def on_accesses(self, event: Accesses) -> None:
        if owners := self._owners.get(event.wave):
            for access in event.batch:
                array = self._arrays.get(access.operation)
                if array and access.region is owners.region and not access.out_of_bounds:
                    cells = access.each(access.covered(1))
                    if access.verb != "write":
                        self._read(event.wave, access, owners, array, cells)
                    if access.verb != "read":
                        self._write(access, owners, array, cells)

    def _number_arrays(self, wave: Wave) -> None:
        program = wave.program
        self._arrays, self._stores = {}, []
        dynamic = {r: d for r, d in program.declarations.items() if d.is_dynamic}
        if program.is_optimised and len(dynamic) < 2:
            return
        flow, numbers = dataflow.of(program), dict[Hashable, int]()
        for one in flow.operations:
            if not isinstance(one, ops.MemoryAccess):
                continue
            origins = flow.bases(one) & dynamic.keys()
            if len(origins) == 1:
                declared = dynamic[min(origins)]
                twins = [
                    r
                    for r, d in dynamic.items()
                    if (d.function, d.dtype) == (declared.function, declared.dtype)
                ]
                key: Hashable = one.dtype, twins.index(min(origins))
                if program.is_optimised:  # which has retyped the accesses, but kept the names
                    key = declared.name
                self._arrays[one] = numbers.setdefault(key, len(numbers) + 1)
                self._names[self._arrays[one]] = key if isinstance(key, str) else None
                self._stores.append(one)

    def _write(self, access: Access, owners: _Owners, array: int, cells: np.ndarray) -> None:
        earlier = owners.writer[cells]
        lost = cells[(earlier != 0) & (earlier != array) & ~owners.shared[cells]]
        owners.victim[cells[owners.victim[cells] == array]] = 0
        owners.victim[lost] = owners.writer[lost]
        owners.culprit[lost] = self._stores.index(access.operation)
        owners.writer[cells], owners.shared[cells] = array, False

    def _read(
        self, wave: Wave, access: Access, owners: _Owners, array: int, cells: np.ndarray
    ) -> None:
        owners.shared[cells] |= owners.writer[cells] != array
        if (lost := owners.victim[cells] == array).any():
            store = self._stores[owners.culprit[cells[lost.argmax()]]]
            names = [self._names[self._arrays[one]] for one in (store, access.operation)]
            report_overwritten(self, wave, store, access, lost, _ADVICE, *filter(None, names))


def report_overwritten(
    check: Check,
    wave: Wave,
    store: ops.Addressing,
    read: Access,
    lost: np.ndarray,
    advice: str,
    *names: str,
) -> None:
    """`lost` says, for each byte that is read, whether the store took its value away."""
    reads = read.take(np.flatnonzero(lost.reshape(len(read.threads), -1).any(axis=1)))
    item, written = Item.of(reads), store.address.name or "an array"
    if names:
        written, item = names[0], item._replace(array=names[1])
    check.report(
        "aliasing",
        "warning",
        store.site,
        f"this store to {written} overwrites {item}, which line {read.site.line} then reads",
        advice,
        first_of(wave, reads),
        others=[read.site],
        item=item,
        count=len(reads.threads),
        accesses=reads.numbered(),
    )
