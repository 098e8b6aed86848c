"""PTX as the parser gives it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

SIZES = {
    **{f"{kind}{8 * size}": size for kind in "bsu" for size in (1, 2, 4, 8)},
    **{"f16": 2, "f32": 4, "f64": 8, "f16x2": 4, "bf16": 2, "bf16x2": 4, "b128": 16, "pred": 1},
    **dict.fromkeys(("texref", "samplerref", "surfref"), 8),
}


@dataclass(eq=False)
class Register:
    name: str
    type: str
    definitions: int = 0  # a predicated one counts twice, since it may leave the old value

    @property
    def size(self) -> int:
        return SIZES[self.type]


class Reference(NamedTuple):
    """The address of a variable or a function, in another variable's initial value."""

    name: str
    offset: int = 0
    mask: int | None = None  # only the byte that this picks


class Bits(NamedTuple):
    """A float that is written as its bits, such as 0f3F800000."""

    bits: int
    size: int


@dataclass(eq=False)
class Variable:
    name: str
    space: str  # global, const, shared, local, param or reg
    type: str
    length: int | None = 1  # None for `name[]`
    initial: list[int | float | Bits | Reference] = field(default_factory=list)
    is_extern: bool = False
    is_visible: bool = False  # to the other files of the program
    is_managed: bool = False

    @property
    def size(self) -> int:
        return SIZES[self.type] * (len(self.initial) if self.length is None else self.length)


@dataclass(eq=False)
class Label:
    name: str


@dataclass(eq=False)
class Targets:
    """Where a `brx.idx` may go."""

    labels: list["Symbol"]


@dataclass(eq=False)
class Scope:
    """What a pair of braces declares."""

    outer: "Scope | None" = None
    names: dict[str, Register | Variable | Label | Targets] = field(default_factory=dict)
    families: dict[str, tuple[int, str]] = field(default_factory=dict)  # as `%r<9>` declares

    def find(self, name: str) -> Register | Variable | Label | Targets | None:
        if name in self.names:
            return self.names[name]
        stem = name.rstrip("0123456789")
        count, kind = self.families.get(stem, (0, ""))
        if 0 < len(name) - len(stem) < 10 and int(name[len(stem) :]) < count:
            return self.names.setdefault(name, Register(name, kind))
        return self.outer.find(name) if self.outer else None


class Symbol(NamedTuple):
    """A name that is not a declared register. It may be declared later, or outside the function."""

    name: str
    scope: Scope
    offset: int = 0


class Address(NamedTuple):
    base: Register | Symbol | int
    offset: int


class Negated(NamedTuple):
    predicate: "Operand"


class Vector(NamedTuple):
    """In braces, or for a call in brackets. `a|b`, for two results, is a `Pair`."""

    items: tuple["Operand", ...]


class Pair(NamedTuple):
    first: "Operand"
    second: "Operand"


# None is `_`, a result that is thrown away.
Operand = Register | Symbol | Address | Negated | Vector | Pair | Bits | int | float | None
Location = tuple[tuple[int, int], ...]  # a file's number and a line, for each inlined call in turn


class Instruction(NamedTuple):
    opcode: str
    modifiers: tuple[str, ...]
    operands: tuple[Operand, ...] | None  # None if they are in a form that the parser does not know
    guard: Operand
    location: Location
    line: int  # of the PTX

    @property
    def name(self) -> str:
        return ".".join((self.opcode, *self.modifiers))


@dataclass(eq=False)
class Function:
    name: str
    unit: "Unit"
    is_kernel: bool
    is_visible: bool
    parameters: list[Variable]
    results: list[Variable]
    limits: dict[str, list[int]]  # such as maxntid
    parse_body: Callable[[], list[Instruction | Label]] | None  # None if it is only declared

    @cached_property
    def body(self) -> list[Instruction | Label]:
        assert self.parse_body
        return self.parse_body()


@dataclass(eq=False)
class Unit:
    """One file's PTX."""

    text: str
    functions: dict[str, Function] = field(default_factory=dict)
    variables: dict[str, Variable] = field(default_factory=dict)
    files: dict[int, str] = field(default_factory=dict)
    aliases: dict[str, str] = field(default_factory=dict)
