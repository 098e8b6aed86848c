"""What a kernel took from the host's names when it was compiled, to compare at later launches."""

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from casebook.checker.frontends.numba.compiler import host
from casebook.checker.frontends.numba.compiler.builder import Builder
from casebook.checker.ir.program import Frozen


def note(b: Builder, name: str, read: Callable[[], Any]) -> None:
    """`read` gives the name's value, now or later."""
    value = read()
    then = _essence(value)

    def change() -> str | None:
        try:
            now = read()
        except (KeyError, ValueError, AttributeError):  # it was deleted
            return None
        if _essence(now) == then:
            return None
        if host.as_number(value) is None or host.as_number(now) is None:
            return "has changed"
        return f"has changed from {value} to {now}"

    if then is not None:
        b.frozen.setdefault((name, b.site), Frozen(name, b.site, change))


def _essence(value: Any) -> Hashable:
    """Equal for values that a kernel could not tell apart. None for modules and the like."""
    if (number := host.as_number(value)) is not None:
        return "nan" if np.isnan(number) else number.item()
    if isinstance(value, tuple):
        return tuple(map(_essence, value))
    if isinstance(value, np.ndarray):
        return value.shape, value.dtype, np.ndarray.tobytes(value)
    if isinstance(value, host.OnDevice):  # only its place is frozen
        return value.shape, value.dtype, *(getattr(value, n) for n in ("allocation", "start"))
    if isinstance(value, host.Jitted):
        code = value.py_func.__code__
        return code.co_code, code.co_consts, code.co_names
    return None
