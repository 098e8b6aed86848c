"""What CuPy's classes have and ours lack, and CuPy's exceptions."""

from typing import Any

from casebook.checker.frontends.cupy import surface
from casebook.checker.frontends.python.unmodelled import Unmodelled


class Modelled:
    """A stand-in for CuPy's class of the same name."""

    def __getattr__(self, name: str) -> Any:
        kind = next(each for each in type(self).__mro__ if Modelled in each.__bases__).__name__
        if not surface.has(kind, name):
            raise AttributeError(f"{kind!r} object has no attribute {name!r}")
        return Unmodelled(f"CuPy's {kind}.{name}")


class CUDARuntimeError(RuntimeError):
    pass


class CUDADriverError(RuntimeError):
    pass


class OutOfMemoryError(MemoryError):
    pass


class CompileException(Exception):
    """For a program to name. Code that does not compile is a finding instead."""
