"""Recognises the errors that come of leaving `@cuda.jit` off a kernel."""

import traceback

from casebook.checker.frontends.numba.compiler.names import DeviceName
from casebook.checker.frontends.python.ambient import is_ours

_LAUNCHES = (
    "'function' object is not subscriptable",
    "'CPUDispatcher' object is not subscriptable",
    "'function' object has no attribute 'forall'",
)
_PLACES = {"threadIdx", "blockIdx", "blockDim", "gridDim", "laneid"}


def explanation(error: BaseException) -> str | None:
    frames = [
        f for f, _ in traceback.walk_tb(error.__traceback__) if not is_ours(f.f_code.co_filename)
    ]
    if not frames or not isinstance(error, TypeError | IndexError | AttributeError):
        return None
    code, text = frames[-1].f_code, str(error)
    if text in _LAUNCHES:
        return f"{text}. If it is meant to be a kernel, put @cuda.jit above its definition"
    indexed = text.startswith("only integers") and not _PLACES.isdisjoint(code.co_names)
    if indexed or DeviceName.__name__ in text or text.endswith("only inside a kernel"):
        if code.co_name == "<module>":
            return None
        return (
            f"{code.co_name} uses what exists only inside a kernel, but it was called as plain "
            f"Python. Put @cuda.jit above it, and launch it: {code.co_name}[blocks, threads](...)"
        )
    return None
