"""What an instruction is translated with: a builder that can also read and write its operands.

A PTX register holds bits, and each instruction says how to take them. A register of the machine has
one type. So each PTX register has a home, of the type that it is first given, and a use of another
type goes through a `Bitcast`.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from casebook.checker.frontends.ptx import linking, names, syntax
from casebook.checker.frontends.ptx.builder import (
    BOOL,
    I32,
    I64,
    U8,
    Builder,
    Value,
    signed,
    unsigned,
)
from casebook.checker.frontends.ptx.faults import Unsupported
from casebook.checker.frontends.ptx.frames import Frame
from casebook.checker.frontends.ptx.syntax import Operand, Register, Symbol, Variable
from casebook.checker.ir import operations as ops
from casebook.checker.ir.program import Block, Declaration
from casebook.checker.stops import Site
from casebook.model.trace import Space

MOST_FRAMES = 64  # of a recursion, if they hold local arrays
_RESERVED = Variable("the scratch of cooperative groups", "shared", "b8", 288)  # as memory.h has it


class Slot(NamedTuple):
    """What a launch must put in one of the program's parameters."""

    source: str  # "bytes" of an argument, an argument's "memory", or a special register's name
    argument: int = 0
    offset: int = 0
    dtype: np.dtype = I64


class Context(Builder, ABC):
    frame: Frame
    chain: tuple[Site, ...] = ()  # every line that leads to the next operation
    library_depth = 0  # how many of those, at the end, are in the toolkit's headers

    def __init__(self, site: Site, linked: linking.Linked) -> None:
        super().__init__(site)
        self.linked = linked
        self.slots: dict[Slot, Value] = {}
        self.declarations: dict[ops.Register, Declaration] = {}
        self.recursive: list[Frame] = []
        self.depth = self.fresh(I64)  # calls in progress to functions that were in progress already
        self.carry = self.fresh(BOOL)  # of add.cc and its kin
        self.computed: dict[Value, tuple[Value, bool]] = {}  # see instructions/formats.py
        self._regions: dict[tuple[Variable, bool], Value] = {}

    @abstractmethod
    def special(self, name: str) -> Value:
        """Reads a special register, such as %tid.x."""

    @abstractmethod
    def inline(self, frame: Frame) -> None:
        """Emits a function's body."""

    def read(self, operand: Operand, dtype: np.dtype) -> Value:
        """From a register that is wider than `dtype`, this takes the low bits."""
        match operand:
            case int() if dtype.kind != "f":
                return self.constant(operand, dtype)
            case syntax.Bits(bits, size) if size == dtype.itemsize:
                return self.bitcast(self.constant(bits, unsigned(size)), dtype)
            case int() | float() | syntax.Bits() if dtype.kind == "f":
                return self.constant(linking.real(operand), dtype)
            case syntax.Negated(predicate) if dtype == BOOL:
                return self.compute("invert", BOOL, self.read(predicate, BOOL))
        value = self.read_whole(operand, dtype)
        if (value.dtype == BOOL) != (dtype == BOOL):
            raise Unsupported
        if value.size > dtype.itemsize or isinstance(operand, Symbol):
            value = self.cast(self.bitcast(value, unsigned(value.size)), signed(dtype.itemsize))
        if value.size != dtype.itemsize:
            raise Unsupported
        return self.bitcast(value, dtype)

    def read_whole(self, operand: Operand, likely: np.dtype = I64) -> Value:
        """A register in whatever type it has, a special register, or a name's address."""
        if isinstance(operand, Register):
            return self._home(operand, likely)
        if not isinstance(operand, Symbol):
            raise Unsupported
        if operand.name == "WARP_SZ":
            return self.constant(32, I32)
        if operand.name.startswith("%") and operand.scope.find(operand.name) is None:
            return self.special(operand.name)
        address = self.address_of(self.find(operand))
        if (number := self.known(address)) is not None:
            return self.constant(int(number) + operand.offset, I64)
        return self.compute("add", I64, address, operand.offset) if operand.offset else address

    def write(self, operand: Operand, value: Value) -> None:
        """Into a wider register, an integer is extended as its own type says.

        Read all of an instruction's operands first, since it may write to one of them.
        """
        if operand is None:
            return
        if not isinstance(operand, Register) or (operand.type == "pred") != (value.dtype == BOOL):
            raise Unsupported
        if not value.size <= operand.size <= 8:
            raise Unsupported
        if value.size < operand.size:
            if value.dtype.kind == "f":
                value = self.bitcast(value, unsigned(value.size))
            value = self.cast(value, signed(operand.size))
        if operand.definitions == 1 and operand not in self.frame.homes and self.is_stable(value):
            self.frame.homes[operand] = value
        else:
            self.move((self._home(operand, value.dtype), value))

    def _home(self, register: Register, likely: np.dtype) -> Value:
        if register not in self.frame.homes:
            if register.size > 8:
                raise Unsupported("registers of 128 bits")
            if register.type == "pred":
                likely = BOOL
            elif likely.kind != "f" or likely.itemsize != register.size:
                likely = signed(register.size)
            self.frame.homes[register] = self.fresh(likely)
        return self.frame.homes[register]

    def find(self, operand: Operand) -> syntax.Function | Variable | syntax.Label | syntax.Targets:
        if not isinstance(operand, Symbol):
            raise Unsupported
        found = operand.scope.find(operand.name) or self.linked.find(
            operand.name, self.frame.function.unit
        )
        if found is None or isinstance(found, Register):
            raise Unsupported
        return found

    def label(self, operand: Operand) -> Block:
        if not isinstance(label := self.find(operand), syntax.Label):
            raise Unsupported
        return self.frame.labels.setdefault(label, Block())

    def slot(self, slot: Slot) -> Value:
        if slot not in self.slots:
            self.slots[slot] = self.fresh(slot.dtype)
            self.fixed.add(self.slots[slot].register)
        return self.slots[slot]

    def pointer(self, operand: Operand, space: Space | None) -> ops.Pointer:
        """For an operand in square brackets. A `space` of None is a generic address."""
        if not isinstance(operand, syntax.Address):
            raise Unsupported
        base, offset = operand
        if not -(2**63) <= offset < 2**63:
            raise Unsupported
        if isinstance(base, int):
            return ops.Pointer(self.constant(base, I64).register, offset, space)
        value = self.read_whole(base)
        if value.dtype.kind not in "iu" or value.size < (4 if space == "shared" else 8):
            raise Unsupported
        if isinstance(base, Symbol) and getattr(self.find(base), "space", None) == "shared":
            space = "shared"
        return ops.Pointer(value.register, offset, space)

    def address_of(self, target: object) -> Value:
        """In its own space, and in 64 bits."""
        function = self.frame.function
        match target:
            case Variable(space="param") if function.is_kernel and target in function.parameters:
                region = self.slot(Slot("memory", function.parameters.index(target)))
                return self.value(I64, ops.AddressOf, region.register)
            case Variable(space="param") if target in function.parameters:
                # As ptxas does, copy it to local memory.
                address = self._declared(target, "local")
                for (offset, _), piece in self.frame.parameter(target).pieces.items():
                    pointer = ops.Pointer(address.register, offset, "local")
                    self.emit(ops.Store, pointer, piece.dtype, piece.register)
                return address
            case Variable(space="shared"):
                return self._declared(target, "shared")
            case Variable(space="local"):
                return self._declared(target, "local")
            case Variable() | syntax.Function():
                return self.constant(self.linked.address(target), I64)
        raise Unsupported

    def reserved_shared(self) -> Value:
        """The address of the shared memory that the driver keeps for cooperative groups."""
        address = self._declared(_RESERVED, "shared")
        region = self._regions[_RESERVED, False].register
        self.declarations[region] = self.declarations[region]._replace(is_reserved=True)
        return address

    def _declared(self, variable: Variable, space: Space) -> Value:
        """A function's copies share one array. In a recursion, each depth has a part of it."""
        by_depth = space == "local" and any(frame.return_to for frame in self.frame.outwards())
        stride = -(-variable.size // 16) * 16
        if (variable, by_depth) not in self._regions:
            region = self._regions[variable, by_depth] = self.fresh(I64)
            self.fixed.add(region.register)
            name, size = names.of_variable(variable.name), variable.size
            shape = (stride * MOST_FRAMES if by_depth else size,)
            self.declarations[region.register] = Declaration(
                space, name, U8, shape, self.site, (variable, by_depth), self.frame.function
            )
        address = self.value(I64, ops.AddressOf, self._regions[variable, by_depth].register)
        if not by_depth:
            return address
        too_deep, onwards = self.compute("ge", BOOL, self.depth, MOST_FRAMES), Block()
        self.only_if(too_deep, onwards)
        self.end(ops.Unmodelled, [], f"a recursion over {MOST_FRAMES} deep that has local arrays")
        self.start(onwards)
        return self.compute("add", I64, address, self.compute("mul", I64, self.depth, stride))
