"""The members of numba-cuda's classes that ours lack."""

from typing import Any

from casebook.checker.frontends.numba.compiler import surface
from casebook.checker.frontends.python.unmodelled import Unmodelled


def member(kind: str, name: str) -> Unmodelled:
    """For the `__getattr__` of our model of one of numba-cuda's classes."""
    if name.startswith("_") or not surface.has(kind, name):
        raise AttributeError(f"{kind!r} object has no attribute {name!r}")
    return Unmodelled(f"{kind}.{name}")


class Modelled:
    """A stand-in for the library's class of the same name."""

    def __getattr__(self, name: str) -> Any:
        return member(type(self).__name__, name)
