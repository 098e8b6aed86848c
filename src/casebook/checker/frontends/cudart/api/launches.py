"""Launching kernels, and asking about them."""

from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from math import prod

import numpy as np

from casebook.checker import card
from casebook.checker.events import Queue
from casebook.checker.frontends.cudart import misuse
from casebook.checker.frontends.cudart.api.capture import Work, capture_of, submit
from casebook.checker.frontends.cudart.api.registration import share_managed
from casebook.checker.frontends.cudart.api.table import Int, answers
from casebook.checker.frontends.cudart.context import Call, CudaError, require
from casebook.checker.frontends.cudart.modules import Function
from casebook.checker.frontends.ptx.faults import DeviceFault
from casebook.checker.frontends.ptx.module import Kernel
from casebook.model.run import Dim3

_REGISTERS = 32  # a thread. ptxas decides that, so this is the most that limits no launch
_ATTRIBUTE_BYTES = 72
# Those that change only how quickly a kernel runs.
_HINTS = {"Ignore", "AccessPolicyWindow", "SynchronizationPolicy", "Priority", "MemSyncDomain"}
_HINTS |= {"MemSyncDomainMap", "PreferredSharedMemoryCarveout"}


def function_at(call: Call, address: int) -> tuple[Function, Kernel]:
    modules = call.context.modules
    if (function := modules.functions.get(address)) is None:
        raise CudaError("InvalidResourceHandle" if address else "InvalidDeviceFunction")
    share_managed(call, function.fatbin)
    return function, modules.kernel(function, call.site)


@dataclass(frozen=True)
class Launch(Work):
    node_type = "Kernel"
    function: Function
    kernel: Kernel
    grid: Dim3
    block: Dim3
    shared_bytes: int
    arguments: tuple[bytes, ...]
    is_cooperative: bool = False

    @classmethod
    def of(
        cls,
        call: Call,
        address: int,
        grid: Dim3,
        block: Dim3,
        shared_bytes: int,
        pointers: int,
        is_cooperative: bool = False,
    ) -> "Launch":
        function, kernel = function_at(call, address)
        sizes = kernel.parameter_sizes
        each = zip(call.words(pointers, len(sizes)), sizes, strict=True)
        arguments = tuple(call.memory.read(at, size).tobytes() for at, size in each)
        return cls(function, kernel, grid, block, shared_bytes, arguments, is_cooperative)

    def refusal(self) -> str | None:
        """The error, if the card would refuse it. `checks/launches.py` has the finding."""
        sizes, most = self.grid + self.block, card.LARGEST_GRID + card.LARGEST_BLOCK
        threads = prod(self.block)
        if not all(0 < size <= limit for size, limit in zip(sizes, most, strict=True)):
            return "InvalidValue"
        if threads > min(self.kernel.most_threads or threads, card.MOST_THREADS):
            return "InvalidValue"
        if self.shared_bytes > _most_dynamic(self.function, self.kernel):
            return "InvalidValue"
        shared = self.shared_bytes + self.kernel.static_shared_bytes
        if self.is_cooperative and prod(self.grid) > card.resident_blocks(threads, shared):
            return "CooperativeLaunchTooLarge"
        return None

    def run(self, call: Call, queue: Queue) -> None:
        context, memory, watch = call.context, call.memory, call.context.device.watch
        memory.guard.settle()
        for shared in memory.registered:
            memory.pull(shared)
        before = [shared.allocation.data.copy() for shared in memory.registered]
        watch.begin()
        try:
            with redirect_stdout(context.printed[1]), redirect_stderr(context.printed[2]):
                has_run = self.kernel.launch(
                    call.site,
                    queue,
                    self.grid,
                    self.block,
                    self.shared_bytes,
                    self.arguments,
                    self.is_cooperative,
                    self.function.shared_opt_in,
                )
        except DeviceFault as fault:
            has_run, watch.error = True, watch.error or fault.error
            unseen = call.session.unseen  # the run's ending says it
            call.session.unseen = {said: why for said, why in unseen.items() if why is not fault}
        if not has_run:
            raise CudaError(self.refusal() or "InvalidValue")
        for allocation in watch.reached:
            if allocation in memory.shared:
                memory.guard.note_use(memory.shared[allocation])
                call.session.host_is_unsure |= allocation.unknown is not None
        for shared, old in zip(memory.registered, before, strict=True):
            size = shared.allocation.size
            if len(changed := np.flatnonzero(old[:size] != shared.allocation.data[:size])):
                memory.push(shared, slice(int(changed[0]), int(changed[-1]) + 1))
        if watch.error:
            context.fault, site = watch.error, call.site
            context.device.failure = context.device.failure or (
                f"{site.file}:{site.line}: {self.kernel.name} fails with {watch.error}, and a GPU "
                "does no more work after that"
            )

    def check(self, call: Call) -> None:
        """As it becomes a node. A launch that is refused does nothing but make the finding."""
        if self.refusal():
            self.run(call, call.context.legacy.queue)


def _submit(call: Call, launch: Launch, handle: int) -> None:
    try:
        capture = capture_of(call, stream := call.stream(handle))
    except CudaError as error:
        misuse.launch_in_bad_stream(call, launch.kernel.name, error.name)
        raise
    if capture:
        try:
            launch.check(call)
        except CudaError:
            capture.is_invalid = True
            raise
    submit(call, stream, launch)


@answers("__cudaGetKernel", "cudaGetKernel", "cudaGetFuncBySymbol", needs="nothing")
def get_kernel(call: Call, result: int, address: int) -> None:
    require(address in call.context.modules.functions, "InvalidDeviceFunction")
    call.put(result, "Q", address)


@answers("__cudaLaunchKernel", "cudaLaunchKernel", "cudaLaunchCooperativeKernel")
def launch_kernel(
    call: Call, function: int, grid: Dim3, block: Dim3, arguments: int, shared: int, stream: int
) -> None:
    is_cooperative = "Cooperative" in call.name
    _submit(call, Launch.of(call, function, grid, block, shared, arguments, is_cooperative), stream)


@answers("cudaLaunchKernelExC")
def launch_with_attributes(call: Call, configuration: int, function: int, arguments: int) -> None:
    grid, block, shared, stream, attributes, count = call.get_struct(
        configuration, "cudaLaunchConfig_st"
    ).tolist()
    is_cooperative = False
    for at in range(attributes, attributes + count * _ATTRIBUTE_BYTES, _ATTRIBUTE_BYTES):
        name = call.standin.name_in("cudaLaunchAttributeID", call.get(at, "i"))
        require(name)
        short, value = str(name).removeprefix("cudaLaunchAttribute"), call.get(at + 8, "i")
        if short == "Cooperative":
            is_cooperative = bool(value)
        elif short == "ProgrammaticStreamSerialization":
            # It may begin early only if the kernel before it says so, which needs compute_90.
            if value and function_at(call, function)[0].fatbin.target >= 90:
                raise call.unsupported(str(name))
        elif short not in _HINTS:
            raise call.unsupported(str(name))
    _submit(call, Launch.of(call, function, grid, block, shared, arguments, is_cooperative), stream)


def _most_dynamic(function: Function, kernel: Kernel) -> int:
    if function.shared_opt_in is not None:
        return function.shared_opt_in
    return max(card.USUAL_SHARED_BYTES - kernel.static_shared_bytes, 0)


@answers("cudaFuncGetAttributes")
def get_attributes(call: Call, result: int, address: int) -> None:
    function, kernel = function_at(call, address)
    major, minor = card.COMPUTE_CAPABILITY
    call.put_struct(
        result,
        "cudaFuncAttributes",
        sharedSizeBytes=kernel.static_shared_bytes,
        maxThreadsPerBlock=kernel.most_threads or card.MOST_THREADS,
        numRegs=_REGISTERS,
        ptxVersion=function.fatbin.target,
        binaryVersion=10 * major + minor,
        maxDynamicSharedSizeBytes=_most_dynamic(function, kernel),
        preferredShmemCarveout=function.carveout,
    )


@answers("cudaFuncSetAttribute", "cudaKernelSetAttributeForDevice")
def set_attribute(call: Call, address: int, attribute: Int, value: Int) -> None:
    function, kernel = function_at(call, address)
    name = call.standin.name_in("cudaFuncAttribute", attribute)
    require(name)
    if name == "cudaFuncAttributeMaxDynamicSharedMemorySize":
        require(0 <= value <= card.MOST_SHARED_BYTES - kernel.static_shared_bytes)
        function.shared_opt_in = value
    elif name == "cudaFuncAttributePreferredSharedMemoryCarveout":
        require(-1 <= value <= 100)
        function.carveout = value
    else:
        raise call.unsupported(f"{name} (clusters)")


@answers("cudaFuncSetCacheConfig", "cudaFuncSetSharedMemConfig")
def set_preference(call: Call, address: int) -> None:
    require(address in call.context.modules.functions, "InvalidResourceHandle")


@answers("cudaFuncGetName")
def get_name(call: Call, result: int, address: int) -> None:
    call.put(result, "Q", function_at(call, address)[0].name_address)


def _resident(function: Function, kernel: Kernel, threads: int, dynamic: int) -> int:
    if threads > card.MOST_THREADS or dynamic > _most_dynamic(function, kernel):
        return 0
    shared = kernel.static_shared_bytes + dynamic
    return card.resident_blocks(threads, shared) // card.MULTIPROCESSORS


@answers(
    "cudaOccupancyMaxActiveBlocksPerMultiprocessor",
    "cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags",
)
def occupancy(call: Call, result: int, address: int, threads: Int, dynamic: int) -> None:
    function, kernel = function_at(call, address)
    require(threads > 0)
    call.put(result, "i", _resident(function, kernel, threads, dynamic))


@answers("cudaOccupancyAvailableDynamicSMemPerBlock")
def available_shared(call: Call, result: int, address: int, blocks: Int, threads: Int) -> None:
    function, kernel = function_at(call, address)
    require(threads > 0 and 0 < blocks <= _resident(function, kernel, threads, 0))
    each = card.SHARED_BYTES_PER_MULTIPROCESSOR // blocks
    call.put(result, "Q", min(each - kernel.static_shared_bytes, _most_dynamic(function, kernel)))
