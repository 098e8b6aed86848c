"""Emits operations on typed values, and lays out blocks. It knows no PTX instruction."""

from typing import Any, NamedTuple

import numpy as np

from casebook.checker.ir import arithmetic
from casebook.checker.ir import operations as ops
from casebook.checker.ir.program import Block
from casebook.checker.stops import Site

BOOL = np.dtype("?")
I8, I16, I32, I64 = map(np.dtype, ("i1", "i2", "i4", "i8"))
U8, U16, U32, U64 = map(np.dtype, ("u1", "u2", "u4", "u8"))
F16, F32, F64 = map(np.dtype, ("f2", "f4", "f8"))


def signed(size: int) -> np.dtype:
    """Also the type of an integer whose sign does not matter."""
    return np.dtype(f"i{size}")


def unsigned(size: int) -> np.dtype:
    return np.dtype(f"u{size}")


class Value(NamedTuple):
    register: ops.Register
    dtype: np.dtype

    @property
    def size(self) -> int:
        return self.dtype.itemsize


class Builder:
    def __init__(self, site: Site) -> None:
        self.site, self.calls = site, tuple[Site, ...]()  # where the next operation stands
        self.registers: list[Any] = []
        self.constants: dict[tuple[np.dtype, bytes], Value] = {}
        self.fixed: set[ops.Register] = set()  # the same throughout a launch, and always set
        self.block = Block()
        self.blocks = [self.block]
        self.size = 0  # operations so far
        self._numbers: set[ops.Register] = set()
        self._own: set[ops.Register] = set()  # set once, in the present block
        self._views: dict[ops.Register, dict[np.dtype, Value]] = {}  # that still hold

    # Values.

    def fresh(self, dtype: np.dtype) -> Value:
        self.registers.append(dtype.type(0))
        return Value(len(self.registers) - 1, dtype)

    def constant(self, number: Any, dtype: np.dtype) -> Value:
        """An integer that does not fit wraps."""
        if dtype.kind in "iu":
            number = unsigned(dtype.itemsize).type(int(number) % 256**dtype.itemsize).view(dtype)
        if (key := (dtype, (number := dtype.type(number)).tobytes())) not in self.constants:
            value = self.constants[key] = self.fresh(dtype)
            self.registers[value.register] = number
            self._numbers.add(value.register)
            self.fixed.add(value.register)
        return self.constants[key]

    def known(self, value: Value) -> Any:
        """Its numpy scalar if it is a constant, and otherwise None."""
        return self.registers[value.register] if value.register in self._numbers else None

    def result(self, dtype: np.dtype) -> Value:
        """For an operation that is about to be emitted, and is the only one to set it."""
        self._own.add((value := self.fresh(dtype)).register)
        return value

    def value(self, dtype: np.dtype, kind: type[ops.Value], *fields: Any) -> Value:
        self.emit(kind, (result := self.result(dtype)).register, *fields)
        return result

    def compute(self, function: str, dtype: np.dtype, *given: Value | int | float) -> Value:
        """`dtype` is the result's. A plain number takes the type of the last value before it."""
        values: list[Value] = []
        for one in given:
            if not isinstance(one, Value):
                after = values[-1].dtype if values else BOOL
                one = self.constant(one, dtype if after == BOOL else after)
            values.append(one)
        return self.value(dtype, ops.Compute, function, tuple(one.register for one in values))

    def cast(self, value: Value, dtype: np.dtype) -> Value:
        """An integer is extended as its own type says, or cut short."""
        if value.dtype.kind in "iu" and dtype.kind in "iu":
            if value.size == dtype.itemsize:
                return self.bitcast(value, dtype)
            if (number := self.known(value)) is not None:
                return self.constant(number, dtype)
        if value.dtype == dtype:
            return value
        return self.value(dtype, ops.Cast, value.register, value.dtype, dtype)

    def bitcast(self, value: Value, dtype: np.dtype) -> Value:
        if value.dtype == dtype:
            return value
        if (number := self.known(value)) is not None:
            return self.constant(arithmetic.bitcaster(dtype)(number), dtype)
        views = self._views.setdefault(value.register, {})
        if dtype not in views:
            views[dtype] = self.value(dtype, ops.Bitcast, value.register, value.dtype, dtype)
        return views[dtype]

    def is_stable(self, value: Value) -> bool:
        """Whether it changes only when this block is run again, so that it needs no copy."""
        return value.register in self.fixed or value.register in self._own

    def move(self, *pairs: tuple[Value, Value]) -> None:
        """To the first of each pair from the second, all at once."""
        sources = tuple(self.bitcast(source, target.dtype).register for target, source in pairs)
        self.emit(ops.Move, tuple(target.register for target, _ in pairs), sources)

    def emit(self, kind: type[ops.Operation], *fields: Any, **named: Any) -> Any:
        self.block.operations.append(operation := self._made(kind, *fields, **named))
        return operation

    def _made(self, kind: type[ops.Operation], *fields: Any, **named: Any) -> Any:
        operation = kind(*fields, **named, site=self.site, calls=self.calls)
        self.size += 1
        for result in operation.results:
            self._views.pop(result, None)
        return operation

    # Blocks.

    def end(
        self, kind: type[ops.Terminator], targets: list[Block], *fields: Any, **named: Any
    ) -> None:
        """What is emitted next is unreachable, until another block is started."""
        self.block.end, self.block.targets = self._made(kind, *fields, **named), targets
        self.block = Block()
        self._own, self._views = set(), {}

    def start(self, block: Block) -> None:
        """The present block, if it is reachable, runs on into it."""
        self.end(ops.Jump, [block])
        self.blocks.append(block)
        self.block = block

    def meet(self, kind: type[ops.Terminator], *fields: Any, **named: Any) -> None:
        """Emit a barrier or a warp call, after which the code goes on."""
        self.end(kind, [after := Block()], *fields, **named)
        self.start(after)

    def only_if(self, condition: Value, otherwise: Block, holds: bool = True) -> None:
        """Those for whom the condition `holds` go on here, and the others to `otherwise`."""
        views, then = self._views, Block()
        self.end(ops.Branch, [then, otherwise][:: 1 if holds else -1], condition.register)
        self.start(then)
        self._views = views
