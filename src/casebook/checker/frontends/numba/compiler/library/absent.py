"""What to raise for a call that has no entry: a refusal only if numba-cuda is known to refuse."""

from types import ModuleType
from typing import Any

import numpy as np

from casebook.checker.frontends.numba.compiler import operators
from casebook.checker.frontends.numba.compiler.builder import Builder
from casebook.checker.frontends.numba.compiler.names import DeviceName
from casebook.checker.frontends.numba.compiler.values import Array, Value

_ALLOCATING = (
    *(np.array, np.arange, np.linspace, np.empty, np.zeros, np.ones, np.full),
    *(np.empty_like, np.zeros_like, np.ones_like, np.full_like, list, dict, set, sorted),
    *(np.copy, np.ravel, np.cumsum, np.max, np.min, np.amax, np.amin),
)
_ALLOCATING_METHODS = "astype clip copy cumprod cumsum flatten max min nonzero ravel repeat take"

# The stand-in's modules that hold numba.cuda's functions for the host.
_HOSTS_SIDE = {
    f"{__name__.partition('.compiler')[0]}.api.{module}"
    for module in ("arrays", "foreign", "host", "kernels", "locked", "reductions", "streams")
}
_SCRATCH = (
    "For scratch space in a kernel, use cuda.local.array or cuda.shared.array with a constant "
    "size. Or make the array on the host, and pass it in."
)
_BARRIER = "To wait for the other threads of a block, use cuda.syncthreads()."
_LOOP = "Write a `for` loop."
_RANDOM = "Use numba.cuda.random."
_DEVICE = "Write it as a device function, or compute it on the host."
# Advice, by the package that a function is from and by its name. None stands for all the rest.
_LACKING: dict[str, dict[str | None, str]] = {
    "builtins": {"any": _LOOP, "all": _LOOP, "reversed": "Use a range with a step of -1."},
    "math": {None: _DEVICE},
    "cmath": {None: _DEVICE},
    "random": {None: _RANDOM},
    "numpy.random": {None: _RANDOM},
    "numpy": {"dot": _LOOP},
    "numba": {"prange": "Use range.", "literal_unroll": "Import it from numba.cuda."},
}


def unknown(b: Builder, function: Any, name: str) -> BaseException:
    if any(function is known for known in _ALLOCATING):
        return operators.needs_heap(b, name)
    if isinstance(function, DeviceName):
        return b.unmodelled(f"numba.cuda.{function.name}")
    home = _home(function)
    if home in _HOSTS_SIDE and home.endswith(("arrays", "locked")):
        return b.refusal(f"{name} can be called only by the host", _SCRATCH)
    if home in _HOSTS_SIDE:
        return b.refusal(f"{name} can be called only by the host", _BARRIER * ("sync" in name))
    for package, lacking in _LACKING.items():
        advice = lacking.get(getattr(function, "__name__", None), lacking.get(None))
        if advice and f"{home}.".startswith(f"{package}."):
            return b.refusal(f"numba-cuda has no {name}", advice)
    return b.unmodelled(name)


def unknown_method(b: Builder, owner: Value, name: str) -> BaseException:
    if not isinstance(owner, Array):
        return b.unmodelled(f"a value's .{name}")
    if name in _ALLOCATING_METHODS.split():
        return operators.needs_heap(b, f"an array's .{name}")
    if name == "sort":
        return b.refusal("numba-cuda cannot sort an array", _DEVICE)
    return b.unmodelled(f"an array's .{name}")


def _home(function: Any) -> str:
    """The functions of `random` are methods of a hidden generator."""
    owner = getattr(function, "__self__", None)
    source = function if owner is None or isinstance(owner, ModuleType) else type(owner)
    return str(getattr(source, "__module__", ""))
