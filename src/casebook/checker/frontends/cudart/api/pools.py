"""Memory that is allocated and freed in a stream's order."""

from dataclasses import dataclass, field

from casebook.checker.events import Queue, Touched
from casebook.checker.frontends.cudart.api.allocation import ALLOCATING, free_in, on_device, to_free
from casebook.checker.frontends.cudart.api.capture import Work, capture_of, submit
from casebook.checker.frontends.cudart.api.table import Int, answers
from casebook.checker.frontends.cudart.context import Call, require
from casebook.checker.machine.memory import Allocation, rounded_up

_THRESHOLD, _RESERVED, _RESERVED_HIGH, _USED, _USED_HIGH = range(4, 9)  # of cudaMemPoolAttr
_GRANULE = 2**25
_DEVICE, _READ_AND_WRITE = 1, 3


@dataclass(eq=False)
class Pool:
    attributes: dict[int, int] = field(default_factory=lambda: {1: 1, 2: 1, 3: 1})
    allocations: list[Allocation] = field(default_factory=list)

    def used(self, call: Call) -> int:
        self.allocations = [each for each in self.allocations if each in call.memory.owned]
        return sum(each.size for each in self.allocations)


@dataclass(frozen=True)
class Allocate(Work):
    """To the timeline it is a write, so that a stream which does not wait for it races with it."""

    node_type = "MemAlloc"
    allocation: Allocation

    def run(self, call: Call, queue: Queue) -> None:
        timeline = call.session.timeline
        call.memory.have_again(self.allocation)  # a graph has the same address at each launch
        with timeline.queued(ALLOCATING, call.site, queue) as work:
            if timeline.is_exposed(queue, self.allocation):
                span = slice(0, self.allocation.size)
                call.session.events.emit(Touched(work, self.allocation, span, "write"))


@dataclass(frozen=True)
class Free(Work):
    node_type = "MemFree"
    address: int

    def run(self, call: Call, queue: Queue) -> None:
        is_managed = call.memory.place(self.address).kind == "managed"
        error = "NotSupported" if is_managed else "InvalidValue"
        free_in(call, to_free(call, self.address, "device", error=error), queue)


def _default(call: Call) -> int:
    settings = call.context.settings
    if "default pool" not in settings:
        settings["default pool"] = call.context.add(Pool())
    return settings["default pool"]


def _current(call: Call) -> int:
    handle = call.context.settings.get("pool")
    return handle if handle in call.context.objects else _default(call)


def _pool(call: Call, handle: int) -> Pool:
    return call.context.find(Pool, handle, "InvalidValue")


@answers("cudaMallocAsync")
def malloc(call: Call, result: int, size: int, stream: int) -> None:
    malloc_from_pool(call, result, size, _current(call), stream)


@answers("cudaMallocFromPoolAsync")
def malloc_from_pool(call: Call, result: int, size: int, handle: int, where: int) -> None:
    pool, stream = _pool(call, handle), call.stream(where)
    capture_of(call, stream)
    call.put(result, "Q", 0)
    if size:
        pool.allocations.append(allocation := on_device(call, size))
        call.memory.pooled.add(allocation)
        pool.attributes[_USED_HIGH] = max(pool.attributes.get(_USED_HIGH, 0), pool.used(call))
        submit(call, stream, Allocate(allocation))
        call.put(result, "Q", allocation.pointer)


@answers("cudaFreeAsync")
def free(call: Call, address: int, where: int) -> None:
    stream = call.stream(where)
    if address:
        submit(call, stream, Free(address))


@answers("cudaDeviceGetDefaultMemPool", "cudaDeviceGetMemPool")
def get_pool(call: Call, result: int, device: Int) -> None:
    require(device == 0, "InvalidDevice")
    call.put(result, "Q", _default(call) if "Default" in call.name else _current(call))


@answers("cudaDeviceSetMemPool")
def set_pool(call: Call, device: Int, handle: int) -> None:
    require(device == 0, "InvalidDevice")
    _pool(call, handle)
    call.context.settings["pool"] = handle


@answers("cudaMemPoolCreate")
def create(call: Call, result: int, properties: int) -> None:
    kind, device = call.get_struct(properties, "cudaMemPoolProps")["location"].tolist()
    if kind != _DEVICE:
        raise call.unsupported("cudaMemPoolCreate for memory that is not on the device")
    require(device == 0)
    call.put(result, "Q", call.context.add(Pool()))


@answers("cudaMemPoolDestroy")
def destroy(call: Call, handle: int) -> None:
    require(_pool(call, handle) and handle != _default(call))
    del call.context.objects[handle]


@answers("cudaMemPoolTrimTo", "cudaMemPoolSetAccess")
def accept(call: Call, handle: int) -> None:
    _pool(call, handle)


@answers("cudaMemPoolGetAccess")
def get_access(call: Call, result: int, handle: int) -> None:
    _pool(call, handle)
    call.put(result, "i", _READ_AND_WRITE)


def _form(attribute: int) -> str:
    require(1 <= attribute <= _USED_HIGH)
    return "Q" if attribute >= _THRESHOLD else "i"


@answers("cudaMemPoolSetAttribute")
def set_attribute(call: Call, handle: int, attribute: Int, value: int) -> None:
    require(attribute not in (_RESERVED, _USED))
    _pool(call, handle).attributes[attribute] = call.get(value, _form(attribute))


@answers("cudaMemPoolGetAttribute")
def get_attribute(call: Call, handle: int, attribute: Int, result: int) -> None:
    pool = _pool(call, handle)
    values = pool.attributes | {_USED: pool.used(call)}
    values[_RESERVED] = rounded_up(values[_USED], _GRANULE)
    values[_RESERVED_HIGH] = rounded_up(values.get(_USED_HIGH, 0), _GRANULE)
    call.put(result, _form(attribute), values.get(attribute, 0))
