"""What nvcc's own code calls as a binary is loaded, and the errors that a thread can ask for."""

from casebook.checker.frontends.cudart.api.table import Int, answers
from casebook.checker.frontends.cudart.context import Call, CudaError
from casebook.checker.frontends.cudart.modules import Fatbin, Function, Variable


@answers("__cudaRegisterFatBinary", needs="nothing")
def register_fatbin(call: Call, wrapper: int) -> int:
    binary = call.binary
    call.context.modules.fatbins[wrapper] = Fatbin(wrapper, binary.path if binary else "it")
    if binary and binary.makes_streams_with_flags:
        call.session.timeline.may_not_block = True
    return wrapper


@answers("__cudaRegisterFatBinaryEnd", "__cudaRegisterHostVar", needs="nothing")
def ignore(call: Call) -> None:
    pass


@answers("__cudaUnregisterFatBinary", needs="nothing")
def unregister_fatbin(call: Call, handle: int) -> None:
    call.context.deliver_output(call.thread)
    call.context.modules.forget(handle)
    call.context.device.sites.forget(call.thread.process.pid)


@answers("__cudaRegisterFunction", needs="nothing")
def register_function(call: Call, handle: int, stub: int, _: int, name: int) -> None:
    modules = call.context.modules
    modules.functions[stub] = Function(modules.fatbins[handle], stub, name)


@answers("__cudaRegisterVar", "__cudaRegisterManagedVar", needs="nothing")
def register_variable(call: Call, handle: int, shadow: int, _: int, name: int) -> None:
    modules = call.context.modules
    variable = modules.variables[shadow] = Variable(modules.fatbins[handle], shadow, name)
    if call.name == "__cudaRegisterManagedVar":
        variable.fatbin.managed.append(variable)


@answers("__cudaInitModule", needs="nothing")
def initialize(call: Call, handle: int) -> int:
    """The host is about to use a __managed__ variable."""
    if fatbin := call.context.modules.fatbins.get(handle):
        share_managed(call, fatbin)
    return 1


def share_managed(call: Call, fatbin: Fatbin) -> None:
    """Before any kernel is translated, since that takes the variables' addresses."""
    for variable in fatbin.managed:
        if variable.allocation is None:
            allocation = call.context.modules.allocation(variable, call.site)
            if allocation not in call.memory.shared:  # or another file has declared it too
                call.memory.share(call.thread, allocation, "managed", 1)
            call.put(variable.address, "Q", allocation.pointer)


@answers("__cudaPopCallConfiguration", needs="nothing")
def pop_nothing(call: Call) -> None:
    raise CudaError("MissingConfiguration")


@answers("cudaGetLastError", "cudaPeekAtLastError", needs="nothing")
def last_error(call: Call) -> int:
    thread = call.thread
    error = thread.last_error
    if call.name == "cudaGetLastError":
        thread.last_error = "cudaSuccess"
    return call.standin.errors[error]


@answers("cudaGetErrorName", needs="nothing")
def error_name(call: Call, error: Int) -> int:
    name = call.standin.name_in("cudaError", error) or call.standin.error_strings[-1]
    return call.context.string(call.thread, name)


@answers("cudaGetErrorString", needs="nothing")
def error_string(call: Call, error: Int) -> int:
    strings = call.standin.error_strings
    return call.context.string(call.thread, strings.get(error, strings[-1]))
