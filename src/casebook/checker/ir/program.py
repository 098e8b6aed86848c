"""A kernel, as blocks of operations."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from math import prod
from typing import Any, NamedTuple

import numpy as np

from casebook.checker.ir import operations as ops
from casebook.checker.ir.operations import Operation, Register, Terminator
from casebook.checker.stops import Site
from casebook.model.trace import Space


class Declaration(NamedTuple):
    """A shared or local array. Dynamic shared memory has the shape (0,)."""

    space: Space
    name: str
    dtype: np.dtype
    shape: tuple[int, ...]
    site: Site
    identity: Hashable
    function: Hashable  # that declares it
    is_reserved: bool = False  # the driver's own shared memory, which counts against no limit

    @property
    def is_dynamic(self) -> bool:
        return self.shape == (0,)


class Frozen(NamedTuple):
    """A global, a closure's variable or a module's attribute, whose value the kernel keeps."""

    name: str
    site: Site
    change: Callable[[], str | None]  # in words, if the host's value now differs


@dataclass(eq=False)
class Block:
    operations: list[Operation] = field(default_factory=list)
    end: Terminator | None = None
    targets: list["Block"] = field(default_factory=list)
    live: frozenset[Register] = frozenset()  # the registers that it needs, but for constants


@dataclass(eq=False)
class Program:
    """One kernel for one set of argument types. `control_flow.py` explains the order of blocks."""

    name: str
    blocks: list[Block]
    registers: list[Any]  # as a thread starts with them: constants, and otherwise zeros
    parameters: list[Register]  # for the arguments, and then for `captured`
    captured: list[Any]  # the arrays that it names as globals
    declarations: dict[Register, Declaration]  # by the register that holds the region
    changed: frozenset[Register]  # regions that a store or an atomic may reach by subscript
    files: frozenset[str]
    frozen: tuple[Frozen, ...] = field(default=(), kw_only=True)
    # A compiler has been at it: it may load what it never uses, and its integers have no sign.
    is_optimised: bool = field(default=False, kw_only=True)

    def operations(self) -> Iterator[Operation]:
        """Of every block, with its end."""
        for block in self.blocks:
            yield from block.operations
            if block.end:
                yield block.end

    @cached_property
    def local_bytes(self) -> int:
        """For one thread."""
        declared = self.declarations.values()
        return sum(prod(d.shape) * d.dtype.itemsize for d in declared if d.space == "local")

    @cached_property
    def has_named_barriers(self) -> bool:
        return any(isinstance(one, ops.Barrier) and one.is_named for one in self.operations())

    @cached_property
    def has_signals(self) -> bool:
        """Whether it has barriers that order only some threads of a block."""
        return self.has_named_barriers or ops.SplitBarrier in map(type, self.operations())

    @cached_property
    def async_accesses(self) -> list[ops.MemoryAccess]:
        every = self.operations()
        return [one for one in every if isinstance(one, ops.MemoryAccess) and one.is_async]

    @cached_property
    def uses_pointers(self) -> bool:
        """If not, a launch can reach no memory but its arguments and its declared arrays."""
        kinds = {type(getattr(one, "address", one)) for one in self.operations()}
        return not kinds.isdisjoint(
            (ops.Pointer, ops.AddressOf, ops.SharedWindow, ops.InSpace, ops.Call)
        )

    @cached_property
    def stores_by_pointer(self) -> bool:
        """If so, any global memory may change, whatever `changed` says."""
        return self.uses_pointers and any(
            isinstance(one, ops.Store | ops.Atomic)
            and isinstance(one.address, ops.Pointer)
            and one.address.space in (None, "global")
            for one in self.operations()
        )
