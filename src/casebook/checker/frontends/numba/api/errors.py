"""The driver's exception classes. None is raised: what it would refuse is a finding instead."""

import builtins
import functools

from casebook.checker.frontends.numba.compiler import surface


@functools.cache
def named(name: str) -> type:
    if name not in surface.ERRORS:
        return getattr(builtins, name)
    members = {"__init__": _code_and_message} if name == "CudaAPIError" else {}
    return type(name, (named(surface.ERRORS[name]),), members)


def _code_and_message(self: Exception, code: int, msg: str) -> None:
    Exception.__init__(self, f"[{code}] {msg}")
    vars(self).update(code=code, msg=msg)
