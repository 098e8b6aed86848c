"""The one device: choosing it, asking about it, waiting for it and resetting it."""

import numpy as np

from casebook.checker import card
from casebook.checker.frontends.cudart.api import properties, streams
from casebook.checker.frontends.cudart.api.registration import share_managed
from casebook.checker.frontends.cudart.api.table import Int, Unsigned, answers
from casebook.checker.frontends.cudart.context import Call, CudaError, require

_BUS = b"0000:00:00.0"
_MAP_HOST = 8


def _ours(*devices: int) -> None:
    require(not any(devices), "InvalidDevice")


@answers("cudaGetDeviceCount", needs="nothing")  # so a forked child may still ask
def count(call: Call, result: int) -> None:
    call.context.is_initialized = True
    call.put(result, "i", 1)


@answers("cudaGetDevice", "cudaChooseDevice", "cudaDeviceGetByPCIBusId", needs="device")
def get_device(call: Call, result: int) -> None:
    call.put(result, "i", 0)


@answers("cudaSetDevice", "cudaInitDevice", needs="device")
def set_device(call: Call, device: Int) -> None:
    _ours(device)


@answers("cudaGetDeviceProperties", "cudaGetDeviceProperties_v2", needs="device")
def get_properties(call: Call, result: int, device: Int) -> None:
    _ours(device)
    declared = call.standin.struct("cudaDeviceProp").names or ()
    fields = {name: value for name, value in properties.FIELDS.items() if name in declared}
    name = f"GPU Casebook's model of an {card.NAME}".encode().ljust(256, b"\0")
    call.put_struct(result, "cudaDeviceProp", name=np.frombuffer(name, np.uint8), **fields)


@answers("cudaDeviceGetAttribute", needs="device")
def get_attribute(call: Call, result: int, attribute: Int, device: Int) -> None:
    _ours(device)
    require(name := call.standin.name_in("cudaDeviceAttr", attribute))
    call.put(result, "i", properties.ATTRIBUTES.get(str(name), 0))


@answers("cudaDeviceGetPCIBusId", needs="device")
def get_bus(call: Call, result: int, size: Int, device: Int) -> None:
    _ours(device)
    require(size > len(_BUS))
    call.put(result, f"{len(_BUS) + 1}s", _BUS)


@answers("cudaRuntimeGetVersion", "cudaDriverGetVersion", needs="nothing")
def version(call: Call, result: int) -> None:
    call.put(result, "i", call.standin.version)


@answers("cudaDeviceCanAccessPeer", needs="device")
def can_access_peer(call: Call, result: int, device: Int, peer: Int) -> None:
    _ours(device, peer)
    call.put(result, "i", 0)


@answers("cudaDeviceEnablePeerAccess", "cudaDeviceDisablePeerAccess")
def no_peer(call: Call, peer: Int) -> None:
    _ours(peer)
    raise CudaError("PeerAccessUnsupported")


@answers("cudaDeviceGetStreamPriorityRange")
def priority_range(call: Call, least: int, greatest: int) -> None:
    for address, value in ((least, streams.LEAST_PRIORITY), (greatest, streams.GREATEST_PRIORITY)):
        if address:
            call.put(address, "i", value)


@answers("cudaDeviceSynchronize")
def synchronize(call: Call) -> None:
    for capture in call.context.captures:
        raise capture.fail("StreamCaptureUnsupported")
    call.wait()


@answers("cudaDeviceReset", needs="device")
def reset(call: Call) -> None:
    context = call.context
    call.session.timeline.wait(call.site)
    context.deliver_output(call.thread)
    context.resets.add(call.site)
    for allocation in list(call.memory.owned):
        call.memory.free(call.thread, call.site, allocation)
    for each in (context.objects, context.settings, context.captures):
        each.clear()
    loaded = [fatbin for fatbin in context.modules.fatbins.values() if fatbin.module]
    context.modules.unload()
    for fatbin in loaded:  # the host asks for its managed variables only once
        share_managed(call, fatbin)
    if context.fault:  # only a new process gets the card back
        context.fault = context.sticky = "cudaErrorDevicesUnavailable"


@answers("cudaDeviceSetLimit")
def set_limit(call: Call, limit: Int, value: int) -> None:
    _limit(call, limit)
    call.context.settings["limit", limit] = value
    if call.standin.name_in("cudaLimit", limit) == "cudaLimitMallocHeapSize":
        call.session.heap.room_for_kernels = value


def _limit(call: Call, limit: int) -> int:
    is_named = call.standin.name_in("cudaLimit", limit)
    require(limit in properties.LIMITS, "UnsupportedLimit" if is_named else "InvalidValue")
    return call.context.settings.get(("limit", limit), properties.LIMITS[limit])


@answers("cudaDeviceGetLimit")
def get_limit(call: Call, result: int, limit: Int) -> None:
    call.put(result, "Q", _limit(call, limit))


# These change only how quickly things run.


@answers("cudaSetDeviceFlags", "cudaDeviceSetCacheConfig", "cudaDeviceSetSharedMemConfig")
def set_preference(call: Call, value: Unsigned) -> None:
    call.context.settings[call.name.replace("Set", "Get")] = value


@answers("cudaGetDeviceFlags", "cudaDeviceGetCacheConfig", "cudaDeviceGetSharedMemConfig")
def get_preference(call: Call, result: int) -> None:
    always = _MAP_HOST if call.name == "cudaGetDeviceFlags" else 0
    call.put(result, "I", call.context.settings.get(call.name, 0) | always)


@answers(
    "cudaProfilerStart",
    "cudaProfilerStop",
    "cudaCtxResetPersistingL2Cache",
    "cudaDeviceGraphMemTrim",
)
def accept(call: Call) -> None:
    pass
