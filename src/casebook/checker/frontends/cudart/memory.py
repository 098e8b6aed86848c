"""One process's allocations, and what any address of its own or the device's stands for."""

import weakref
from collections import Counter
from typing import Any, Literal, NamedTuple

import numpy as np

from casebook.checker.frontends.cudart import naming
from casebook.checker.frontends.cudart.guard import Guard
from casebook.checker.frontends.cudart.sharing import PAGE, Arena, Shared
from casebook.checker.frontends.cudart.wire import Process, Thread, Unmapped
from casebook.checker.machine.memory import Allocation, Freed, middle_of
from casebook.checker.runtime import memory as runtime
from casebook.checker.runtime.session import Session
from casebook.checker.stops import Site

# "wild" is in the device's part of the addresses, and in no allocation.
Kind = Literal["pageable", "device", "pinned", "managed", "registered", "freed", "wild"]
Callers = tuple[Site, ...]  # innermost first


class Place(NamedTuple):
    address: int
    kind: Kind
    owner: Any = None  # an Allocation, or what is remembered of a Freed one
    offset: int = 0  # from the owner's start. It may be outside the owner
    shared: Shared | None = None

    @property
    def name(self) -> str:
        return self.owner.name or "an allocation"

    @property
    def is_inside(self) -> bool:
        return isinstance(self.owner, Allocation) and 0 <= self.offset < self.owner.size


class Memory:
    def __init__(self, session: Session, process: Process, arena: Arena) -> None:
        self._session, self._process, self._arena = session, process, arena
        self._heap = session.heap
        self.guard = Guard(session, arena)
        self.owned: dict[Allocation, None] = {}  # what the program may free
        self.pooled: weakref.WeakSet[Allocation] = weakref.WeakSet()  # from cudaMallocAsync
        self.shared: dict[Allocation, Shared] = {}
        self.adopted: weakref.WeakSet[Allocation] = weakref.WeakSet()  # a Python program's arrays
        self.registered: list[Shared] = []
        self.bytes_used = 0  # on the device
        self._described: dict[Callers, naming.Description] = {}
        self._made: Counter[str] = Counter()

    def place(self, address: int) -> Place:
        heap = self._heap
        if address >= heap.lowest:
            number = heap.range_at(address)
            start = middle_of(number)
        elif window := heap.window_at(address):
            number, start = window.number, window.pointer
        else:
            return Place(address, "pageable")
        if (owner := heap.by_range.get(number)) is not None:
            shared = self.shared.get(owner)
            if address < heap.lowest and not (shared or owner in self.adopted):
                return Place(address, "pageable")  # it is another process's
            kind: Kind = shared.kind if shared else "device"
            return Place(address, kind, owner, address - start, shared)
        if isinstance(freed := heap.freed.get(number), Freed):
            return Place(address, "freed", freed, address - start)
        return Place(address, "wild")

    # Making and freeing.

    def _allocate(self, callers: Callers, size: int) -> Allocation:
        if callers not in self._described:
            self._described[callers] = naming.describe(callers)
        name, dtype, site = self._described[callers]
        self._session.files.add(site.file)
        if name.startswith("<"):  # one line may make several
            self._made[name] += 1
            name = f"{name[:-1]}, no. {self._made[name]}>" if self._made[name] > 1 else name
        dtype = naming.BYTE if size % dtype.itemsize else dtype
        allocation = runtime.allocate(self._session, (size // dtype.itemsize,), dtype).allocation
        allocation.name, allocation.made_at = name, site
        self.owned[allocation] = None
        return allocation

    def on_device(self, callers: Callers, size: int) -> Allocation:
        self._heap.pointer_to(allocation := self._allocate(callers, size))
        self.bytes_used += size
        return allocation

    def have_again(self, allocation: Allocation) -> None:
        if allocation not in self.owned:
            self._heap.revive(allocation)
            self.owned[allocation] = None
            self.bytes_used += allocation.size

    def on_both(
        self, thread: Thread, callers: Callers, size: int, kind: Any, flags: int
    ) -> Allocation:
        self.share(thread, allocation := self._allocate(callers, size), kind, flags)
        return allocation

    def share(self, thread: Thread, allocation: Allocation, kind: Any, flags: int) -> None:
        """Moves its bytes into the file, and maps them in the program."""
        pages, offset = self._arena.take(len(allocation.data))
        if allocation.written is None:
            pages[: len(allocation.data)] = allocation.data
        allocation.data = pages[: len(allocation.data)]
        allocation.views.clear()
        pointer, low, high = self._arena.addresses(len(pages))
        path = thread.run("malloc", 64)
        self._process.write(path, f"{self._arena.path}\0".encode())
        mapped = thread.run("map", path, pointer, len(pages), offset)
        thread.run("free", path)
        if mapped != pointer:
            raise MemoryError("the program could not map pinned or managed memory")
        window = self._heap.place(allocation, pointer, low, high)
        self._add(Shared(allocation, kind, window, flags, offset))

    def register(self, callers: Callers, address: int, size: int, flags: int) -> None:
        allocation = self._allocate(callers, size)
        allocation.written = None
        window = self._heap.place(allocation, address, address, address + size)
        self.registered.append(shared := Shared(allocation, "registered", window, flags))
        self._add(shared)

    def _add(self, shared: Shared) -> None:
        self.shared[shared.allocation], shared.allocation.is_the_hosts = shared, True
        self._session.timeline.page_locked.add(shared.allocation)
        self.guard.add(shared)

    def free(self, thread: Thread, site: Site, allocation: Allocation) -> None:
        self.owned.pop(allocation, None)
        self._heap.free(allocation, site)
        if (shared := self.shared.pop(allocation, None)) is None:
            self.bytes_used -= allocation.size
            return
        self.guard.remove(thread, shared)
        if shared.kind == "registered":
            self.registered.remove(shared)
            self._heap.windows.remove(shared.window)
        else:
            thread.run("munmap", allocation.pointer, len(shared.pages) * PAGE)
            self._arena.release(shared)

    # The program's own memory. The system refuses a page of the file that is protected.

    def read(self, address: int, size: int) -> np.ndarray:
        mapped = self._mapped(address, size)
        return self._process.read(address, size) if mapped is None else mapped.copy()

    def write(self, address: int, data: Any) -> None:
        data = np.frombuffer(data, np.uint8)
        if (mapped := self._mapped(address, len(data), True)) is None:
            self._process.write(address, data)
        else:
            mapped[:] = data

    def _mapped(self, address: int, size: int, writes: bool = False) -> np.ndarray | None:
        if not self.shared or (place := self.place(address)).kind not in ("pinned", "managed"):
            return None
        if not 0 <= place.offset <= len(place.owner.data) - size:
            raise Unmapped(address)
        if writes:
            place.owner.written = None
        return place.owner.data[place.offset : place.offset + size]

    # Registered memory.

    def pull(self, shared: Shared, span: slice | None = None) -> None:
        if shared.kind == "registered":
            allocation = shared.allocation
            start, stop, _ = (span or slice(None)).indices(allocation.size)
            allocation.data[start:stop] = self._process.read(
                allocation.pointer + start, stop - start
            )

    def push(self, shared: Shared, span: slice) -> None:
        if shared.kind == "registered":
            allocation = shared.allocation
            self._process.write(allocation.pointer + span.start, allocation.data[span])
