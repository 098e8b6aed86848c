"""The runtime's functions by name, and how their arguments lie in a request.

A function's annotations give its C types. A plain `int` is a pointer, a handle or a size_t.
"""

import inspect
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, NewType, TypeVar

from casebook.checker.frontends.cudart.wire import REGISTERS
from casebook.model.run import Dim3

Int = NewType("Int", int)  # an int or an enum
Unsigned = NewType("Unsigned", int)
# Structs of over 16 bytes, which go on the stack.
Extent = NewType("Extent", tuple[int, int, int])  # in bytes, rows and layers
Pitched = NewType("Pitched", tuple[int, int, int, int])  # address, pitch, width and height
Rest = NewType("Rest", list[int])  # the next five words, whatever they are

# "device" fails after a fork. "context" also fails once a kernel has, and "no capture" also while
# a stream is being captured.
Needs = Literal["nothing", "device", "context", "no capture"]
F = TypeVar("F", bound=Callable[..., Any])
_LOW = 2**32 - 1


class Entry(NamedTuple):
    name: str
    function: Callable[..., int | None]  # None stands for cudaSuccess
    readers: list[Callable[[Sequence[int]], Any]]
    needs: Needs
    since: int

    def decode(self, words: Sequence[int]) -> list[Any]:
        return [read(words) for read in self.readers]


FUNCTIONS: dict[str, Entry] = {}


def answers(*names: str, needs: Needs = "context", since: int = 0) -> Callable[[F], F]:
    """`since` is the release of CUDA that gave it these arguments."""

    def enter(function: F) -> F:
        kinds = [each.annotation for each in inspect.signature(function).parameters.values()]
        readers = _readers(kinds[1:])
        for name in names:
            entry = Entry(name, function, readers, needs, since)
            FUNCTIONS.update(dict.fromkeys([name, f"{name}_ptsz", f"{name}_ptds"], entry))
        return function

    return enter


def _readers(kinds: list[Any]) -> list[Callable[[Sequence[int]], Any]]:
    """By the System V convention for x86-64."""
    readers: list[Callable[[Sequence[int]], Any]] = []
    register, stacked = 0, REGISTERS
    for kind in kinds:
        if kind is Rest:  # after plain words alone, so the stack goes on where the registers end
            return [*readers, _reader(kind, register, 5)]
        count = {Dim3: 2, Extent: 3, Pitched: 4}.get(kind, 1)
        if count <= 2 and register + count <= REGISTERS:
            at, register = register, register + count
        else:
            at, stacked = stacked, stacked + count
        readers.append(_reader(kind, at, count))
    return readers


def _reader(kind: Any, at: int, count: int) -> Callable[[Sequence[int]], Any]:
    if kind is Int:
        return lambda words: (words[at] + 2**31 & _LOW) - 2**31
    if kind is Unsigned:
        return lambda words: words[at] & _LOW
    if kind == Dim3:
        return lambda words: (words[at] & _LOW, words[at] >> 32, words[at + 1] & _LOW)
    return (lambda words: words[at]) if count == 1 else lambda words: words[at : at + count]
