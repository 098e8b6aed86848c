"""The functions that the driver supplies to device code. `new` and `delete` use its heap too."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from casebook.checker.frontends.ptx import printing
from casebook.checker.frontends.ptx.builder import I32, I64, U64
from casebook.checker.frontends.ptx.context import Context
from casebook.checker.frontends.ptx.faults import Unsupported
from casebook.checker.frontends.ptx.frames import Parameter
from casebook.checker.ir import operations as ops
from casebook.checker.machine.calls import Callers


@dataclass(frozen=True)
class _Builtin:
    name: str
    routine: Callable[..., Any]
    parameters: tuple[np.dtype, ...]  # any that follow these make no difference
    result: np.dtype | None = None

    def __call__(self, b: Context, arguments: list[Parameter], results: list[Parameter]) -> None:
        if len(arguments) < len(self.parameters) or len(results) != (self.result is not None):
            raise Unsupported(f"this declaration of {self.name}")
        pairs = zip(arguments, self.parameters, strict=False)
        values = tuple(argument.load(b, 0, dtype).register for argument, dtype in pairs)
        result = None if self.result is None else b.result(self.result)
        b.emit(ops.Call, values, self.name, self.routine, result and result.register)
        if result:
            results[0].store(b, 0, result)
        if self.routine is printing.assertion_failed:
            b.end(ops.Exit, [])  # it never returns


def _malloc(callers: Callers, sizes: np.ndarray) -> np.ndarray:
    file, line = callers.site
    return callers.allocate(sizes, f"<allocated at {os.path.basename(file)}:{line}>")


# Each is given the call's arguments and its results.
BUILTINS: dict[str, Callable[[Context, list[Parameter], list[Parameter]], None]] = {
    "vprintf": _Builtin("printf", printing.printf, (I64, I64), I32),
    "__assertfail": _Builtin("assert", printing.assertion_failed, (I64, I64, I32, I64)),
    "malloc": _Builtin("malloc", _malloc, (U64,), I64),
    # Every allocation here is aligned more than a program can ask for.
    "__nv_aligned_device_malloc_impl": _Builtin("malloc", _malloc, (U64,), I64),
    "free": _Builtin("free", Callers.free, (I64,)),
}
