"""Whether kernels made a result, or the host did.

A trial is run a second time on altered data, and the two runs are laid side by side. Whatever the
host hands to a kernel, and whatever it returns, is then a pair of values, one from each run. A pair
of unlike values depends on the data, so it must be accounted for: it is an item of the data, or a
kernel left it in memory. The host may move such pairs about as it likes. Any other is its own work.

A lone number of the host's, such as a bound on a sum, may guide a kernel and yet not hold the
answer. So a third run, on the altered data, is handed the first run's numbers. Its result must
still be right.

Memory in C++ has no type, so there a pair is accounted for if any way of reading its bytes is.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, cast

import numpy as np

from casebook.checker.listener import Listener
from casebook.checker.machine import events
from casebook.checker.machine.access import Access
from casebook.checker.machine.memory import Allocation
from casebook.checker.machine.running_wave import RunningWave
from casebook.model.run import Run, agrees

Swaps = Mapping[tuple[int, int], Any]  # by launch, and by position among its numbers


class _Array:
    """In one launch."""

    def __init__(self, allocation: Allocation) -> None:
        self.before = self.after = self.contents(allocation)
        self.consulted = np.zeros(len(self.before), bool)  # read before it was written
        self.written = np.zeros(len(self.before), bool)

    @staticmethod
    def contents(allocation: Allocation) -> np.ndarray:
        return allocation.items()

    def note(self, access: Access) -> None:
        size = self.before.itemsize
        whole = access.unit == access.itemsize == size
        items = access.cells if whole else access.covered(1) // size
        if access.verb != "write":
            self.consulted[items] |= ~self.written[items]
        if access.verb != "read":
            self.written[items] = True

    def brings_news(self, twin: "_Array", *known: np.ndarray) -> bool:
        """Whether the launch used a pair that is not accounted for. `twin` is the other run's."""
        used = self._used(twin)
        return bool(_unknown(_pairs(self.before[used], twin.before[used]), *known).any())

    def left(self, twin: "_Array") -> np.ndarray:
        """The pairs that the launch made."""
        written = self.written | twin.written
        return _pairs(self.after[written], twin.after[written])

    def _used(self, twin: "_Array") -> np.ndarray:
        # What is simply overwritten may be anything, as it is from `np.empty`.
        return self.consulted | twin.consulted | (self.written ^ twin.written)


class _Bytes(_Array):
    """In one launch of a C++ kernel."""

    _READINGS = ("f8", "i8", "u8", "f4", "i4", "u4", "f2", "i2", "u2", "i1", "u1")

    def __init__(self, allocation: Allocation) -> None:
        super().__init__(allocation)
        self._narrowest = 4  # of the items that were written: a wider store may hold two floats

    @staticmethod
    def contents(allocation: Allocation) -> np.ndarray:
        return np.pad(allocation.data[: allocation.size], (0, -allocation.size % 8))

    def note(self, access: Access) -> None:
        super().note(access)
        if access.verb != "read":
            self._narrowest = min(self._narrowest, access.itemsize)

    def brings_news(self, twin: _Array, *known: np.ndarray) -> bool:
        news = self._used(twin) & (self.before != twin.before)
        for reading in map(np.dtype, self._READINGS):
            by_item = news.reshape(-1, reading.itemsize)
            if len(items := np.flatnonzero(by_item.any(axis=1))):
                pairs = _pairs(self.before.view(reading)[items], twin.before.view(reading)[items])
                # Unlike bytes can be read as like numbers, if both are NaN or are rounded.
                by_item[items[(pairs.real != pairs.imag) & ~_unknown(pairs, *known)]] = False
        return bool(news.any())

    def left(self, twin: _Array) -> np.ndarray:
        written, found = self.written | twin.written, []
        for reading in map(np.dtype, self._READINGS):
            if reading.itemsize >= self._narrowest:
                whole = written.reshape(-1, reading.itemsize).all(axis=1)
                found += [_pairs(self.after.view(reading)[whole], twin.after.view(reading)[whole])]
        return np.concatenate(found)


class _Handed(NamedTuple):
    code: object  # its kernel and its grid
    numbers: list[Any]  # its scalar arguments, then the constants that were compiled into it
    arrays: list[_Array]

    @property
    def shape(self) -> object:
        """All of a launch that must not depend on the data at all."""
        return self.code, [(each.before.dtype, len(each.before)) for each in self.arrays]


class Handovers(Listener):
    """A listener that keeps what each launch was given and what it left. It can swap numbers."""

    def __init__(self, swaps: Swaps | None = None) -> None:
        self.launches: list[_Handed] = []
        self._swaps = swaps or {}
        self._arrays: dict[Allocation, _Array] = {}
        self._kind: type[_Array] = _Array

    def on_launch_began(self, event: events.LaunchBegan) -> None:
        places = [
            (values, at)
            for values in (event.values, event.program.registers)
            for at, value in enumerate(values)
            if not isinstance(value, Allocation)
        ]
        for position, (values, at) in enumerate(places):
            values[at] = self._swaps.get((len(self.launches), position), values[at])
        numbers = [values[at] for values, at in places]
        steps = [getattr(one, "function", type(one)) for one in event.program.operations()]
        code = event.grid.launch, [*map(type, numbers)], steps
        self.launches.append(_Handed(code, numbers, []))
        self._kind, self._arrays = _Bytes if event.program.is_optimised else _Array, {}

    def on_region_reached(self, event: events.RegionReached) -> None:
        event.region.watched |= event.region.space in ("global", "const")

    def on_wave_began(self, event: events.WaveBegan) -> None:
        if not self._arrays:
            reachable = cast(RunningWave, event.wave).execution.reachable
            self._arrays = {each: self._kind(each) for each in reachable}
            self.launches[-1].arrays.extend(self._arrays.values())

    def on_accesses(self, event: events.Accesses) -> None:
        for access in event.batch:
            if not access.out_of_bounds and (array := self._arrays.get(access.region.allocation)):
                array.note(access)

    def on_launch_ended(self, _: events.LaunchEnded) -> None:
        for allocation, array in self._arrays.items():
            array.after = array.contents(allocation)


Rerun = Callable[[np.ndarray, Handovers], Run]  # the trial, with this data and this listener
Solve = Callable[[np.ndarray], np.ndarray]  # the right result of the trial, with this data


def altered(data: np.ndarray) -> np.ndarray:
    """Each item shrinks, so any bound on the data holds, and the larger half shrinks the most."""
    if data.dtype.kind == "f":
        return np.where(data > np.median(data), data / 4, data / 2)
    return np.where(data > np.median(data), data // 4, data // 2).astype(data.dtype)


def hosts_part(
    run: Run, first: Handovers, data: np.ndarray, rerun: Rerun, solve: Solve
) -> str | None:
    """What the host did that a kernel should have. `first` listened to `run`, made on `data`."""
    other = altered(data)
    twin = rerun(other, second := Handovers())
    result = twin.outputs.get("out")
    if result is None or result.shape != run.outputs["out"].shape:
        return "the program gave no such result when the values were made smaller"
    if [one.shape for one in first.launches] != [one.shape for one in second.launches]:
        return "the host chose its launches, or the sizes of its arrays, by the values"
    given, made = _pairs(data, other), np.zeros(0, complex)
    swaps = {}
    for number, (one, two) in enumerate(zip(first.launches, second.launches, strict=True)):
        numbers = _pairs(np.array(one.numbers), np.array(two.numbers))
        for position in np.flatnonzero(_unknown(numbers, given, made)).tolist():
            swaps[number, position] = one.numbers[position]
        twins = list(zip(one.arrays, two.arrays, strict=True))
        if any(a.brings_news(b, given, made) for a, b in twins):
            return "a kernel was handed values that the host had worked out"
        made = np.concatenate([made, *(a.left(b) for a, b in twins)])
    out = _pairs(run.outputs["out"], result)
    # Work that is done in place need not rewrite an item that is right already.
    if _unknown(out[out != given] if len(out) == len(given) else out, made).any():
        return "the host worked out the result, or a part of it"
    if swaps:
        third = rerun(other, Handovers(swaps)).outputs.get("out")
        if third is None or third.shape != result.shape or not agrees(third, solve(other)).all():
            return "it depends on a number that the host worked out and handed to a kernel"
    elif (out.real == out.imag).all() and not agrees(result, solve(other)).all():
        return "it stayed the same when the values were changed"
    return None


def _unknown(pairs: np.ndarray, *known: np.ndarray) -> np.ndarray:
    """For each pair, whether it depends on the data and is none of those `known`."""
    unknown = pairs.real != pairs.imag
    for each in known:
        if np.array_equal(pairs, each):  # most often so, and much quicker than a search
            return np.zeros_like(unknown)
        if unknown.any():
            unknown[unknown] = ~_among(pairs[unknown], each)
    return unknown


def _among(pairs: np.ndarray, known: np.ndarray) -> np.ndarray:
    """As `np.isin`, whose hashing can take minutes on the many readings of a C++ array."""
    known = np.sort(known[(known.real >= pairs.real.min()) & (known.real <= pairs.real.max())])
    if not len(known):
        return np.zeros(len(pairs), bool)
    return cast(np.ndarray, known.take(np.searchsorted(known, pairs), mode="clip") == pairs)


def _pairs(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """As complex numbers, which numpy can compare and search whole."""
    return np.stack([_reals(one), _reals(other)], axis=1).view(complex).ravel()


def _reals(array: np.ndarray) -> np.ndarray:
    if array.dtype.names:
        return np.concatenate([_reals(array[name]) for name in array.dtype.names])
    if array.dtype.kind == "c":
        return _reals(np.stack([array.real, array.imag]))
    with np.errstate(invalid="ignore"):  # bytes of another type may spell a signalling NaN
        return np.nan_to_num(array.astype(np.float64).ravel(), nan=np.finfo(np.float64).tiny)
