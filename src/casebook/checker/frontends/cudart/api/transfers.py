"""Copies and memsets, as work. Each has layers of rows of bytes, and most have one row."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from casebook.checker.events import Fetched, Queue
from casebook.checker.frontends.cudart import extents, misuse
from casebook.checker.frontends.cudart.api.capture import Work
from casebook.checker.frontends.cudart.context import Call, CudaError, require
from casebook.checker.frontends.cudart.memory import Place
from casebook.checker.frontends.cudart.wire import Unmapped
from casebook.checker.runtime import copies
from casebook.checker.runtime.memory import View
from casebook.checker.sightings import Item

HOST_TO_HOST, TO_DEVICE, TO_HOST, ON_DEVICE, DEFAULT = range(5)
_THE_HOSTS = {"pageable", "pinned", "registered"}  # a copy between these is always waited for
_MOST_PADDING = 15  # bytes in a row, in a struct
_LARGEST_PADDED = 256  # so many written bytes in a row are taken for an array, which has none

Shape = tuple[int, int, int]  # layers, rows, and bytes in a row


class End(NamedTuple):
    address: int
    pitch: int = 0
    layer: int = 0  # bytes from one to the next

    def reach(self, shape: Shape) -> int:
        return (shape[0] - 1) * self.layer + (shape[1] - 1) * self.pitch + shape[2]

    def items(self, data: np.ndarray, start: int, shape: Shape) -> np.ndarray:
        if shape[:2] == (1, 1):
            return data[start : start + shape[2]]
        return np.ndarray(shape, np.uint8, data, start, (self.layer, self.pitch, 1))


def _checked(call: Call, who: str, end: End, shape: Shape, verb: str) -> Place:
    place = call.memory.place(end.address)
    if place.kind == "freed":
        misuse.after_free(call, who, verb, place)
    elif place.kind == "wild" or place.address < 2**16:
        misuse.nowhere(call, who, verb, place)
    elif place.owner and place.owner.is_a_kernels:
        misuse.a_kernels(call, who, verb, place)
    elif place.owner and not 0 <= place.offset <= place.owner.size - end.reach(shape):
        misuse.overrun(call, who, verb, place, end.reach(shape))
    else:
        return place
    raise CudaError("InvalidValue")


def _view(call: Call, place: Place, end: End, shape: Shape) -> View:
    if place.shared:
        call.memory.guard.settle([place.shared])
        call.memory.guard.note_use(place.shared)
        call.memory.pull(place.shared, _span(place, end, shape))
    return View(place.owner, end.items(place.owner.data, place.offset, shape))


def _span(place: Place, end: End, shape: Shape) -> slice:
    return slice(place.offset, place.offset + end.reach(shape))


class _Copy(copies.Copy):
    def _unwritten(self, source: View) -> Fetched | None:
        """In plain bytes, a short gap among written ones is taken for a struct's padding."""
        allocation = source.allocation
        if allocation.written is None or (marks := source.marks(allocation.written).ravel()).all():
            return None
        edges = np.flatnonzero(np.diff(marks == 0, prepend=False, append=False))
        starts, stops = edges[::2], edges[1::2]
        size = allocation.dtype.itemsize
        before = starts - np.append(0, stops[:-1])
        if size == 1:
            is_real = (stops - starts > _MOST_PADDING) | (before > _LARGEST_PADDED)
            is_real |= stops - starts == len(marks)
        else:
            is_real = stops - starts >= size
        if not is_real.any():
            return None
        place = np.unravel_index(starts[is_real][0], source.items.shape)
        first = Item.at(allocation, source.start + int(np.dot(place, source.items.strides)))
        count = int((stops - starts)[is_real].sum()) // size
        return Fetched(self.site, first, count, len(marks) // size, allocation.why_unwritten)

    def to_locked(self, target: View, source: View) -> None:
        """The host can read it without another call, so it is as if it had been fetched."""
        unknown = source.allocation.unknown
        if unknown is not None and source.marks(unknown).any():
            self.session.host_is_unsure = True
        if fetched := self._unwritten(source):
            self.session.events.emit(fetched)
        self.on_device(target, source)


@dataclass(frozen=True)
class Transfer(Work):
    node_type = "Memcpy"
    name: str  # of the call
    target: End
    source: End
    shape: Shape
    direction: int
    is_async: bool
    in_graph: bool = False

    def places(self, call: Call) -> tuple[Place, Place]:
        """Raises what CUDA would, once the finding is made."""
        require(HOST_TO_HOST <= self.direction <= DEFAULT, "InvalidMemcpyDirection")
        target = _checked(call, self.name, self.target, self.shape, "write")
        source = _checked(call, self.name, self.source, self.shape, "read")
        if self.direction != DEFAULT:
            ends = ((target, "target", self.direction & 1), (source, "source", self.direction & 2))
            for place, role, is_on_device in ends:
                if is_on_device and place.kind == "pageable":
                    misuse.not_on_device(call, self.name, role, place)
                    raise CudaError("InvalidValue")
            for place, role, is_on_device in ends:
                if not is_on_device and place.kind == "device":
                    misuse.not_on_host(call, self.name, role, place, False)
        return target, source

    def run(self, call: Call, queue: Queue) -> None:
        target, source = self.places(call)
        call.look_at_registered()
        is_async = self.is_async and not {target.kind, source.kind} <= _THE_HOSTS
        copy, shape = _Copy(call.session, call.site, queue, is_async or self.in_graph), self.shape
        if not (target.owner or source.owner):
            call.wait(queue)
            self._store(call, target, self._fetch(call, source))
        elif not source.owner:
            copy.to_device(_view(call, target, self.target, shape), self._fetch(call, source))
        elif not target.owner:
            view = _view(call, source, self.source, shape)
            copy.to_host(items := np.empty(view.items.shape, np.uint8), view)
            self._store(call, target, items)
        else:
            views = _view(call, target, self.target, shape), _view(call, source, self.source, shape)
            is_fetch = target.kind in ("pinned", "registered") and not source.shared
            (copy.to_locked if is_fetch else copy.on_device)(*views)
        if target.shared:
            call.memory.push(target.shared, _span(target, self.target, shape))

    def _fetch(self, call: Call, place: Place) -> np.ndarray:
        reach = self.source.reach(self.shape)
        inside = extents.bytes_inside(call, self.name, "read", place.address, reach)
        try:
            data = call.memory.read(place.address, inside)
            if inside < reach:
                data = np.pad(data, (0, reach - inside))
        except (Unmapped, MemoryError, ValueError):
            misuse.nowhere(call, self.name, "read", place)
            raise CudaError("InvalidValue") from None
        return self.source.items(data, 0, self.shape)

    def _store(self, call: Call, place: Place, items: np.ndarray) -> None:
        """It stops at the end of the host's array, so that the program can go on."""
        end, (layers, rows, _) = self.target, self.shape
        inside = extents.bytes_inside(
            call, self.name, "write", place.address, end.reach(self.shape)
        )
        try:
            if end.reach(self.shape) == items.size:
                call.memory.write(place.address, np.ascontiguousarray(items).ravel()[:inside])
                return
            for layer, row in np.ndindex(layers, rows):  # what lies between is not ours to touch
                at = layer * end.layer + row * end.pitch
                kept = items[layer, row, : max(inside - at, 0)]
                call.memory.write(place.address + at, np.ascontiguousarray(kept))
        except Unmapped:
            misuse.nowhere(call, self.name, "write", place)
            raise CudaError("InvalidValue") from None


@dataclass(frozen=True)
class Fill(Work):
    node_type = "Memset"
    name: str
    target: End
    shape: Shape
    item: bytes
    is_async: bool

    def place(self, call: Call) -> Place:
        place = _checked(call, self.name, self.target, self.shape, "write")
        if place.kind == "pageable":
            misuse.not_on_device(call, self.name, "target", place)
            raise CudaError("InvalidValue")
        return place

    def run(self, call: Call, queue: Queue) -> None:
        place, session = self.place(call), call.session
        view = _view(call, place, self.target, self.shape)
        item = np.frombuffer(self.item, np.uint8)
        row = item if len(item) == 1 else np.tile(item, self.shape[2] // len(item))
        copies.Copy(session, call.site, queue, True).fill(view, row)
        if place.shared:
            call.memory.push(place.shared, _span(place, self.target, self.shape))
            if not self.is_async:
                call.wait(queue)
