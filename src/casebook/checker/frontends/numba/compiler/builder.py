"""Collects a kernel's operations, block by block, and brings paths together again."""

import enum
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from casebook.checker.frontends.numba.compiler import rules
from casebook.checker.frontends.numba.compiler.values import (
    FRESH,
    NONE,
    UNSET,
    Array,
    Clash,
    Maybe,
    Scalar,
    Tuple,
    Value,
    describe,
    join,
    unwrapped,
)
from casebook.checker.ir import arithmetic, inlining
from casebook.checker.ir import operations as ops
from casebook.checker.ir.program import Block, Declaration, Frozen
from casebook.checker.stops import NotModelled, Site

MEMBER_ADVICE = "Use its .value."


class Refusal(Exception):
    """numba-cuda would not compile this."""

    def __init__(self, reason: str, advice: str, sites: Sequence[Site]) -> None:
        super().__init__(reason)
        self.advice = advice
        self.sites = tuple(sites)  # the calls that lead to it, then the line itself


@dataclass(eq=False)
class Mistyped(ops.Value):
    """Any use of its result but a move refuses the kernel. It never reaches the machine."""

    refusal: Refusal


class Unreachable(Exception):
    """No thread comes back from this expression."""


class Path(NamedTuple):
    """An open end of the code, and the variables there."""

    block: Block
    variables: Mapping[str, Value]


class Builder:
    """It has numba-cuda's rules. `successor.Successor` has those of numba-cuda-mlir."""

    lanes = rules.INT32  # the type of a mask from a ballot or a match

    def __init__(self, site: Site, debug: bool, may_allocate: bool) -> None:
        self.line = site  # the one in hand, which may be in the checker's own device code
        self.library: set[str] = set()  # the files of that code
        self.debug, self.may_allocate = debug, may_allocate
        self.callers: list[Site] = []
        self.calls_inlined = 0
        self.block = Block()
        self.blocks = [self.block]
        self.registers: list[Any] = []
        self.constants: set[int] = set()
        self.parameters: list[int] = []
        self.captured: dict[int, tuple[Any, Value]] = {}  # by the id of a global array
        self.declarations: dict[Hashable, tuple[Scalar, Declaration]] = {}
        self.unnamed: dict[int, Hashable] = {}  # of those, by register
        self.frozen: dict[tuple[str, Site], Frozen] = {}
        self.files: set[str] = set()
        self._pool: dict[tuple[np.dtype, bytes], Scalar] = {}
        self._floats: dict[Block, dict[int, Scalar]] = {}  # what each mistyped register holds

    def place(self) -> tuple[Site, tuple[Site, ...]]:
        """The program's own line that is in hand, and the calls that lead to it."""
        if not self.library:
            return self.line, (*self.callers,)
        return inlining.place([*self.callers, self.line], lambda site: site.file in self.library)

    @property
    def site(self) -> Site:
        return self.place()[0]

    def refusal(self, reason: str, advice: str = "") -> Refusal:
        site, calls = self.place()
        return Refusal(reason, advice, [*calls, site])

    def unmodelled(self, feature: str) -> NotModelled:
        return NotModelled(f"{feature} in a kernel", self.site)

    def variant(self, construct: Hashable, what: str, *values: Value) -> Value | None:
        """Another compiler's value for a function, an operator or some syntax, if it differs."""
        return None

    def as_atomic(self, function: str, address: ops.Subscript) -> tuple[str, ops.Subscript]:
        """What an atomic that is written so really does."""
        return function, address

    def refused(self, refusal: Refusal) -> BaseException:
        """How the compilation ends."""
        return refusal

    def fresh(self, dtype: np.dtype) -> Scalar:
        self.registers.append(dtype.type(0))
        return Scalar(dtype, len(self.registers) - 1)

    def constant(self, value: Any, dtype: np.dtype = rules.INT64) -> Scalar:
        number = dtype.type(value)
        key = (dtype, number.tobytes())
        if key not in self._pool:
            scalar = self._pool[key] = self.fresh(dtype)
            self.registers[scalar.register] = number
            self.constants.add(scalar.register)
        return self._pool[key]

    def known(self, value: Value) -> Any:
        """The number, if it is a constant. Otherwise None."""
        if isinstance(value, Scalar) and value.register in self.constants:
            return self.registers[value.register].item()
        return None

    def compute(self, function: str, dtype: np.dtype, *operands: Scalar) -> Scalar:
        """An arithmetic operation, or its result if that is plain already."""
        by_zero = function in arithmetic.DIVISIONS and self.known(operands[1]) == 0  # is checked
        if all(operand.register in self.constants for operand in operands) and not by_zero:
            numbers = (self.registers[operand.register] for operand in operands)
            return self.constant(arithmetic.FUNCTIONS[function](*numbers), dtype)
        if function in _NEUTRAL and dtype.kind in "iu":
            self.use_as_typed(*operands)
            for one, other in (operands, operands[::-1]):
                if self.known(one) == _NEUTRAL[function]:
                    return Scalar(dtype, other.register)
        return self.value(dtype, ops.Compute, function, registers(operands))

    def value(self, dtype: np.dtype, kind: Callable[..., ops.Value], *fields: Any) -> Scalar:
        """Add an operation that works out one number, given its fields after `result`."""
        result = self.fresh(dtype)
        self.emit(kind, result.register, *fields)
        return result

    def emit(self, kind: Callable[..., ops.Operation], *fields: Any, **named: Any) -> None:
        site, calls = self.place()
        self.block.operations.append(kind(*fields, **named, site=site, calls=calls))

    def bitcast(self, value: Scalar, dtype: np.dtype) -> Scalar:
        if value.register in self.constants:
            return self.constant(self.registers[value.register].view(dtype), dtype)
        return self.value(dtype, ops.Bitcast, value.register, value.dtype, dtype)

    def cast(self, value: Value, dtype: np.dtype, advice: str = "") -> Scalar:
        value = unwrapped(value)
        if not isinstance(value, Scalar) or rules.conversion(value.dtype, dtype) is None:
            raise self.refusal(f"{describe(value)} cannot be turned into {dtype}", advice)
        if value.member is enum.Enum:
            raise self.refusal(f"{describe(value)} is not a number", MEMBER_ADVICE)
        if (value.dtype, dtype) == (rules.FLOAT16, rules.BOOL):
            raise self.refusal("a float16 cannot be used as a boolean", "Compare it with 0.")
        return self._converted(value, dtype)

    def _converted(self, value: Scalar, dtype: np.dtype) -> Scalar:
        if value.dtype == dtype:
            return Scalar(dtype, value.register)
        if dtype == rules.FLOAT64 and (
            real := self._floats.get(self.block, {}).get(value.register)
        ):
            return real
        if value.register in self.constants:
            convert = arithmetic.converter(value.dtype, dtype)
            return self.constant(convert(self.registers[value.register]), dtype)
        return self.value(dtype, ops.Cast, value.register, value.dtype, dtype)

    def mistyped(self, real: Scalar, refusal: Refusal) -> Scalar:
        """A float64 that numba takes for an integer, and so can only turn into a float64, before
        the next branch.

        The kernel is refused for any other use.
        """
        result = self.value(rules.INT64, Mistyped, refusal)
        self._floats.setdefault(self.block, {})[result.register] = real
        return result

    def use_as_typed(self, *values: Value) -> None:
        """For a use that takes no operation of ours, and that numba fails on if it is mistyped."""
        for scalar in (
            (each for value in values for each in value.scalars()) if self._floats else ()
        ):
            if any(scalar.register in floats for floats in self._floats.values()):
                self.value(scalar.dtype, ops.Compute, "neg", (scalar.register,))

    def as_printed(self, value: Scalar) -> Scalar:
        """`print` takes a mistyped float64 too, and shows its bits."""
        real = self._floats.get(self.block, {}).get(value.register)
        return self.bitcast(real, rules.INT64) if real else value

    def went_on_from(self, earlier: Block) -> None:
        """The source has no branch between that block and this one, so numba has them as one."""
        if earlier in self._floats:
            self._floats[self.block] = self._floats[earlier] | self._floats.get(self.block, {})

    def start(self, block: Block) -> None:
        self.block = block
        self.blocks.append(block)

    def end(
        self, kind: Callable[..., ops.Terminator], targets: Sequence[Block] = (), **fields: Any
    ) -> None:
        site, calls = self.place()
        self.block.end = kind(**fields, site=site, calls=calls)
        self.block.targets = list(targets)

    def meet(self, kind: Callable[..., ops.Terminator], **fields: Any) -> None:
        """An operation at which threads wait for each other, and so the end of a block."""
        before = self.block
        self.end(kind, [after := Block()], **fields)
        self.start(after)
        self.went_on_from(before)

    def fork(self, condition: Scalar) -> tuple[Block, Block]:
        """Two open ends: for true, and for false."""
        arms = Block(), Block()
        self.end(ops.Branch, arms, condition=condition.register)
        self.blocks += arms
        return arms

    def resume(self, block: Block) -> None:
        """Go on from an open end, in a block that comes after all the others."""
        self.block = block
        if block is not self.blocks[-1]:
            self.end(ops.Jump, [after := Block()])
            self.start(after)

    def throw(self, error: BaseException) -> None:
        """Without debug=True, numba ends the thread and tells no one."""
        self.end(ops.Raise if self.debug else ops.Exit, error=error)

    def throw_if(self, condition: Scalar, error: BaseException) -> None:
        if self.known(condition) is not False:
            before = self.block
            self.block, others = self.fork(condition)
            self.throw(error)
            self.resume(others)
            self.went_on_from(before)

    def merge(self, paths: Sequence[Path]) -> dict[str, Value]:
        """Go on from where these paths meet, and return the variables there."""
        if not paths:
            raise Unreachable
        if len(paths) == 1:
            self.resume(paths[0].block)
            return dict(paths[0].variables)
        variables: dict[str, Value] = {}
        changed: dict[str, Value] = {}
        for name in {name: None for path in paths for name in path.variables}:
            values = [path.variables.get(name, UNSET) for path in paths]
            variables[name] = joined = reduce(join, values)
            if any(joined is not value for value in values):
                variables[name] = changed[name] = self.placed(joined)
        after = Block()
        for path in paths:
            self.block = path.block
            self.assign(changed, path.variables)
            self.end(ops.Jump, [after])
        self.start(after)
        return variables

    def placed(self, value: Value) -> Value:
        """With a register for each scalar that has none yet."""

        def place(scalar: Scalar) -> Scalar:
            if scalar.register != FRESH:
                return scalar
            return replace(scalar, register=self.fresh(scalar.dtype).register)

        return value.map(place)

    def assign(self, targets: Mapping[str, Value], sources: Mapping[str, Value]) -> None:
        """Move each source into the registers of its target, which is as wide or wider."""
        pairs = [
            (target, self._converted(source, target.dtype))
            for name, value in targets.items()
            for target, source in self._pairs(value, self._source(name, value, sources))
            if target.register != source.register
        ]
        if pairs:
            self.emit(ops.Move, *map(registers, zip(*pairs, strict=True)))

    def _source(self, name: str, target: Value, sources: Mapping[str, Value]) -> Value:
        """A number that this path has not set is marked so. Names in <> are the compiler's own."""
        if name in sources or not name.isidentifier() or not isinstance(target, Scalar):
            return sources.get(name, UNSET)
        return self.value(target.dtype, ops.Undefined, name)

    def _pairs(self, target: Value, source: Value) -> list[tuple[Scalar, Scalar]]:
        if isinstance(target, Clash):
            return []
        if source is UNSET or source == NONE:
            return [(scalar, self.constant(0, scalar.dtype)) for scalar in target.scalars()]
        if isinstance(target, Maybe):
            present = source.present if isinstance(source, Maybe) else self.constant(1, rules.BOOL)
            return [*self._pairs(target.value, unwrapped(source)), (target.present, present)]
        if isinstance(target, Tuple) and isinstance(source, Tuple):
            return [
                pair for pairs in map(self._pairs, target.items, source.items) for pair in pairs
            ]
        return list(zip(target.scalars(), source.scalars(), strict=True))

    def name_declaration(self, value: Value, name: str) -> None:
        """A shared or local array takes the name of the first variable that holds it."""
        if isinstance(value, Array) and value.region.register in self.unnamed:
            key = self.unnamed.pop(value.region.register)
            region, declaration = self.declarations[key]
            self.declarations[key] = region, declaration._replace(name=name)

    def rewind(self, block: Block, count: int) -> None:
        """Forget all but the first `count` blocks, and go on from `block`, which was open then."""
        del self.blocks[count:]
        self.block = block


_NEUTRAL = {"add": 0, "mul": 1}


def registers(scalars: Iterable[Scalar]) -> tuple[int, ...]:
    return tuple([scalar.register for scalar in scalars])
