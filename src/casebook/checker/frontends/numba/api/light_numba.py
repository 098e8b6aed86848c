"""The little of numba that programs import, for where it is not installed: types and `njit`."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from casebook.checker.frontends.numba.compiler import surface
from casebook.checker.frontends.numba.compiler.rules import NUMBERS


class Type:
    name = "none"

    def __call__(self, *arguments: Any) -> Any:
        """A signature, or with a number, a cast."""
        if all(isinstance(argument, Type) for argument in arguments):
            return SimpleNamespace(return_type=self, args=arguments)
        return np.dtype(self.name).type(*arguments)

    def __getitem__(self, axes: Any) -> "Array":
        steps = [axis.step for axis in (axes if isinstance(axes, tuple) else [axes])]
        return Array(self, len(steps), "C" if steps[-1] == 1 else "F" if steps[0] == 1 else "A")


class NoneType(Type):
    pass


@dataclass(frozen=True)
class _Named(Type):
    name: str

    @property
    def bitwidth(self) -> int:
        return 8 * np.dtype(self.name).itemsize

    def __repr__(self) -> str:
        return self.name


class Boolean(_Named):
    pass


class Number(_Named):
    pass


class Integer(Number):
    @property
    def signed(self) -> bool:
        return self.name.startswith("i")


class Float(Number):
    pass


class Complex(Number):
    pass


@dataclass(frozen=True)
class Record(Type):
    dtype: np.dtype


@dataclass(frozen=True)
class Array(Type):
    dtype: Type
    ndim: int
    layout: str


@dataclass(frozen=True)
class Literal(Type):
    literal_value: Any


@dataclass(frozen=True)
class NumberClass(Type):
    instance_type: Type


class BaseTuple(Type):
    def __init__(self, types: Sequence[Type]) -> None:
        self.types = tuple(types)


class UniTuple(BaseTuple):
    def __init__(self, dtype: Type, count: int) -> None:
        super().__init__([dtype] * count)


class NumbaError(Exception):
    pass


def from_dtype(kind: Any) -> Type:
    dtype = np.dtype(kind)
    classes = {"b": Boolean, "i": Integer, "u": Integer, "f": Float, "c": Complex}
    return Record(dtype) if dtype.names else classes[dtype.kind](dtype.name)


class Dispatcher:
    """No plain function, which a kernel could not call. On the host it runs as plain Python."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        functools.update_wrapper(self, function)
        self.py_func, self.targetoptions = function, options

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        return self.py_func(*args, **keywords)

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else functools.partial(self, instance)


def njit(signature_or_function: Any = None, **options: Any) -> Any:
    decorate = functools.partial(Dispatcher, options=options)
    return decorate(signature_or_function) if callable(signature_or_function) else decorate


def literal_unroll(items: Any) -> Any:
    return items


def prange(*bounds: int) -> range:
    return range(*bounds)


# A kernel may not call numba's own, and the compiler knows them by their module.
literal_unroll.__module__ = prange.__module__ = "numba"


def contents(extending: dict[str, Any], ufuncs: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """By module."""
    aliases = {
        "boolean": "?",
        "bool_": "?",
        "byte": "u1",
        "intc": "i4",
        "uintc": "u4",
        "double": "f8",
    }
    aliases |= {"intp": "i8", "uintp": "u8", "int_": "i8", "uint": "u8"}
    aliases |= {name: d.str for d in NUMBERS for name in (d.name, d.str[1:])}
    numbers: dict[str, Any] = {name: from_dtype(code) for name, code in aliases.items()}
    numbers |= dict.fromkeys(("void", "none"), NoneType())
    classes = (Type, NoneType, Boolean, Number, Integer, Float, Complex, Record, Array, NumberClass)
    types = numbers | {kind.__name__: kind for kind in (*classes, Literal, BaseTuple, UniTuple)}
    types |= {"Tuple": BaseTuple, "literal": Literal}
    topics = ("", "Performance", "Deprecation", "PendingDeprecation", "ExperimentalFeature")
    warnings = dict.fromkeys(
        (f"Numba{topic}Warning" for topic in topics), type("NumbaWarning", (Warning,), {})
    )
    errors = warnings | dict.fromkeys(("NumbaError", "TypingError"), NumbaError)
    calls: dict[str, Any] = {
        "njit": njit,
        "jit": njit,
        "prange": prange,
        "literal_unroll": literal_unroll,
    }
    config = {"config": SimpleNamespace()}
    calls |= ufuncs | {"from_dtype": from_dtype, "__version__": surface.VERSIONS["numba"]}
    return {
        "numba": numbers | calls | errors | config,
        "numba.types": types,
        "numba.extending": extending,
        "numba.core": config,
        "numba.core.types": types,
        "numba.core.errors": errors,
    }
