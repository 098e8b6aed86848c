"""The driver's exception classes. A launch that it would refuse is a finding instead."""

import builtins
import functools

from casebook.checker.frontends.numba.compiler import surface

STATUSES = {
    "CUDA_SUCCESS": 0,
    "CUDA_ERROR_INVALID_HANDLE": 400,
    "CUDA_ERROR_NOT_READY": 600,
    "CUDA_ERROR_CONTEXT_IS_DESTROYED": 709,
}


@functools.cache
def named(name: str) -> type:
    if name not in surface.ERRORS:
        return getattr(builtins, name)
    members = {"__init__": _code_and_message} if name == "CudaAPIError" else {}
    return type(name, (named(surface.ERRORS[name]),), members)


def of_driver(status: str, why: str) -> Exception:
    return named("CudaAPIError")(STATUSES[status], f"{status}: {why}")


def _code_and_message(self: Exception, code: int, msg: str) -> None:
    Exception.__init__(self, f"[{code}] {msg}")
    vars(self).update(code=code, msg=msg)
