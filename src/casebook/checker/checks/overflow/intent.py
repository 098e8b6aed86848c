"""What a kernel's code shows of its integers: which are meant to wrap, and which could matter."""

import weakref
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

from casebook.checker.ir import dataflow
from casebook.checker.ir import operations as ops
from casebook.checker.ir.program import Program

_BITWISE = {"and_", "or_", "xor", "rshift", "invert"}
# Bits that are lost do no harm to a mask, a hash or a test.
FORGIVING = _BITWISE | {"popc", "clz", "ffs", "brev", "high_product"}
FORGIVING |= {"lt", "le", "gt", "ge", "eq", "ne"}
# After these, a wrapped number still has the right low bits.
_MODULAR = {"add", "sub", "mul", "neg", "lshift", "select", "pick"}
LEAST_MIXER = 2**16  # an odd factor this large is there to mix bits
_MOST_SUBTRACTED = 2**16  # a constant this close to 2**32 stands for a negative number


def function_of(operation: ops.Operation) -> str:
    return operation.function if isinstance(operation, ops.Compute | ops.Atomic) else ""


def only_offsets(operation: ops.Operation) -> bool:
    """Whether it leaves a hash as wide as it was. Anything else may be what reduces it."""
    if isinstance(operation, ops.Cast):
        return bool(operation.target.kind in "iu")
    return not isinstance(operation, ops.Compute) or operation.function in ("add", "mul")


class Intent:
    def __init__(self, program: Program) -> None:
        self._flow, self._registers = dataflow.of(program), program.registers
        self._on_purpose: dict[ops.Cast, bool] = {}
        accesses = [one for one in self._flow.operations if isinstance(one, ops.Addressing)]
        self._indices = [register for one in accesses for register in one.address.registers]
        # What is stored may be an index in a later launch.
        self._stored = [r for one in accesses if one.dtype.kind in "iu" for r in one.stored]

    def constant(self, register: int) -> int | None:
        value = self._flow.constant(register)
        return None if value is None else int(value)

    def has(self, operation: ops.Value) -> bool:
        """A wrap may come from another kernel, by way of memory."""
        return operation in self._flow.makers.get(operation.result, ())

    def is_on_purpose(self, cast: ops.Cast) -> bool:
        """Whether it is there to take some bits of a word."""
        if cast not in self._on_purpose:
            self._on_purpose[cast] = self._takes_bits(cast)
        return self._on_purpose[cast]

    def nearest(self, register: int, until: ops.Operation | None = None) -> list[ops.Operation]:
        """The operations that work out its value, as against those that only convert or copy it."""
        passing = ops.Cast | ops.Move
        found = self._back_from([register], lambda one: isinstance(one, passing) and one != until)
        return [one for one in self._makers(found) if not isinstance(one, passing)]

    def excess(self, cast: ops.Cast) -> int:
        """`uint32(i + 0xFFFFFFFF)` subtracts 1, so its sum is too large by 2**32 on purpose."""
        period = 256**cast.target.itemsize
        for one in self.nearest(cast.value) if cast.target == "u4" else ():
            terms = map(self.constant, one.operands) if function_of(one) == "add" else ()
            if any(0 < period - (term or 0) <= _MOST_SUBTRACTED for term in terms):
                return int(period)
        return 0

    @cached_property
    def unsigned_terms(self) -> set[int]:
        """The registers that are added to something, and the sum then narrowed to no sign."""

        def is_linear(one: ops.Operation) -> bool:
            return isinstance(one, ops.Cast | ops.Move) or function_of(one) in ("add", "sub")

        casts = [one for one in self._flow.operations if isinstance(one, ops.Cast)]
        narrowed = [c.value for c in casts if c.target.kind == "u" and c.target.itemsize < 8]
        sums = self._makers(self._back_from(narrowed, is_linear))
        terms = [r for one in sums if function_of(one) == "add" for r in one.operands]
        found = self._back_from(terms, is_linear)
        return {register for register in found if self._registers[register].itemsize < 8}

    def is_counter(self, register: int) -> bool:
        """A variable that a loop changes."""
        return any(isinstance(one, ops.Move) for one in self._makers([register]))

    @cached_property
    def hashes(self) -> set[int]:
        """The registers whose values come from a step of a hash or a random generator."""
        mixers = [one.results[0] for one in self._flow.operations if self._mixes(one)]
        users: dict[int, list[int]] = {}
        for register, sources in self._flow.sources.items() if mixers else ():
            for source in sources:
                users.setdefault(source, []).append(register)
        return dataflow.reach(mixers, lambda register: users.get(register, ()))

    @cached_property
    def unreduced(self) -> set[int]:
        """The registers that may become an index at their full width, as no hash does."""
        return self._back_from(self._indices, only_offsets)

    @cached_property
    def indexing(self) -> set[int]:
        """The registers in which a 64-bit wrap could spoil an index."""
        return self._back_from(self._indices + self._stored, _keeps_wide_wraps)

    @cached_property
    def magnitudes(self) -> set[int]:
        """Those of `indexing` whose whole value counts, as in a division. Elsewhere a sum that
        wraps either wraps back, or ends far out of bounds."""
        whole = [
            operand
            for one in self._makers(self.indexing)
            if isinstance(one, ops.Compute) and one.function not in _MODULAR
            if _keeps_wide_wraps(one)
            for operand in one.operands
        ]
        return self._back_from(whole + self._stored, _keeps_wide_wraps)

    @cached_property
    def bounds(self) -> dict[int, int]:
        """For some integer registers, a size that no input can make them exceed."""
        bounds = {
            register: abs(int(value)) + 1
            for register, value in enumerate(self._registers)
            if self._flow.constant(register) is not None and value.dtype.kind in "iu"
        }
        for one in self._flow.operations:
            if not isinstance(one, ops.Value) or len(self._flow.makers[one.result]) > 1:
                continue
            known = [bounds.get(operand, 2**64) for operand in one.operands]
            if isinstance(one, ops.Special):
                size = 2**41 if one.name in ("grid", "gridsize") else 2**31
                size = 2**10 if one.name in ("threadIdx", "blockDim", "laneid") else size
            elif isinstance(one, ops.Cast) and one.source.kind in "biu":
                size = min(known[0], 256**one.source.itemsize)
                size = size if one.target.kind == "i" or one.source.kind != "i" else 2**64
            elif function_of(one) in ("add", "mul"):
                size = sum(known) if function_of(one) == "add" else known[0] * known[1]
            else:
                continue
            if size < 2**63:
                bounds[one.result] = size
        return bounds

    def _makers(self, registers: Iterable[int]) -> list[ops.Operation]:
        return [maker for register in registers for maker in self._flow.makers.get(register, ())]

    def _back_from(self, starts: list[int], passes: Callable[[ops.Operation], bool]) -> set[int]:
        makers, sources = self._flow.makers, self._flow.sources

        def before(register: int) -> Sequence[int]:
            passed = register in sources and any(map(passes, makers[register]))
            return sources[register] if passed else ()

        return dataflow.reach(starts, before)

    def _takes_bits(self, cast: ops.Cast) -> bool:
        nearest, target = self.nearest(cast.value), cast.target
        functions = set(map(function_of, nearest))
        if functions & _BITWISE or (target.itemsize < 4 and cast.value in self.hashes):
            return True
        # As in `uint32(head - tail)`, the distance between two counters that may have wrapped.
        if target.kind == "u" and functions == {"sub"}:
            return all(self._has_type(each, cast) for one in nearest for each in one.operands)
        return functions <= {""} and self._has_its_high_part_taken(cast)

    def _has_type(self, register: int, cast: ops.Cast) -> bool:
        copies = self._back_from([register], lambda one: isinstance(one, ops.Cast | ops.Move))
        return any(self._registers[each].dtype == cast.target for each in copies)

    def _mixes(self, operation: ops.Operation) -> bool:
        if not isinstance(operation, ops.Compute):
            return False
        name, result = operation.function, operation.result
        if name not in ("xor", "mul", "lshift") or self._registers[result].dtype.kind not in "iu":
            return False
        factors = [self.constant(each) or 0 for each in operation.operands if name == "mul"]
        if name == "xor" or any(each % 2 and abs(each) > LEAST_MIXER for each in factors):
            return True
        # As in h = h * 31 + c. A running total is no hash, since it has no factor.
        return result in self._back_from([*operation.operands], lambda _: True)

    def _has_its_high_part_taken(self, cast: ops.Cast) -> bool:
        """As in `uint32(key), key >> 32`, of a number or of the items of one array."""

        def origin(register: int) -> set[int]:
            for maker in self._makers([register]):
                if isinstance(maker, ops.Cast):
                    return origin(maker.value)
                if isinstance(maker, ops.Load):
                    return self._flow.regions(maker)
            return {register}

        return any(
            function_of(one) == "rshift"
            and self.constant(one.operands[1]) == 8 * cast.target.itemsize
            and origin(one.operands[0]) & origin(cast.value)
            for one in self._flow.operations
        )


def _keeps_wide_wraps(operation: ops.Operation) -> bool:
    return function_of(operation) not in FORGIVING and function_of(operation) != "mod"


_known: weakref.WeakKeyDictionary[Program, Intent] = weakref.WeakKeyDictionary()


def of(program: Program) -> Intent:
    if program not in _known:
        _known[program] = Intent(program)
    return _known[program]
