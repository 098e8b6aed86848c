"""The functions that the driver supplies to device code."""

from collections.abc import Callable

from casebook.checker.frontends.ptx.context import Context
from casebook.checker.frontends.ptx.frames import Parameter

# Each is given the call's arguments and its results.
BUILTINS: dict[str, Callable[[Context, list[Parameter], list[Parameter]], None]] = {}
