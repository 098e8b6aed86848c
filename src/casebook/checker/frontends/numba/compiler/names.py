"""The names of `numba.cuda` that mean something only inside a kernel."""

from dataclasses import dataclass
from typing import Any

from casebook.checker.frontends.numba.compiler import surface


@dataclass(frozen=True)
class DeviceName:
    """Such as "syncthreads", "atomic" or "atomic.add". `library.FUNCTIONS` says what each does."""

    name: str

    def __getattr__(self, attribute: str) -> "DeviceName":
        if attribute.startswith("_") or attribute == "py_func":
            raise AttributeError(attribute)
        if not surface.has(self.name, attribute):
            raise AttributeError(f"cuda.{self.name} has no attribute {attribute!r}")
        return DeviceName(f"{self.name}.{attribute}".removeprefix("."))

    def __call__(self, *_: Any, **__: Any) -> Any:
        raise TypeError(f"cuda.{self.name} can be used only inside a kernel")
