"""One inlined copy of a function: its registers, its labels and its parameters."""

from dataclasses import dataclass, field

import numpy as np

from casebook.checker.frontends.ptx import syntax
from casebook.checker.frontends.ptx.builder import Builder, Value, unsigned
from casebook.checker.frontends.ptx.faults import Unsupported
from casebook.checker.ir import operations as ops
from casebook.checker.ir.program import Block
from casebook.checker.stops import Site


class Parameter:
    """A device function's argument or result. It lives in registers, one for each piece of it."""

    def __init__(self) -> None:
        self.pieces: dict[tuple[int, int], Value] = {}  # by offset and size

    def store(self, b: Builder, offset: int, value: Value) -> None:
        if (key := (offset, value.size)) not in self.pieces:
            if self._overlapping(*key):
                raise Unsupported("an argument that is written in pieces which overlap")
            self.pieces[key] = b.fresh(value.dtype)
        b.move((self.pieces[key], value))

    def load(self, b: Builder, offset: int, dtype: np.dtype) -> Value:
        key, bits = (offset, dtype.itemsize), unsigned(dtype.itemsize)
        if key in self.pieces or not self._overlapping(*key):  # a recursion may write it later
            return b.bitcast(self.pieces.setdefault(key, b.fresh(dtype)), dtype)
        whole = None
        for start, size in self._overlapping(*key):
            piece = b.bitcast(self.pieces[start, size], unsigned(size))
            if start < offset:
                piece = b.compute("rshift", piece.dtype, piece, 8 * (offset - start))
            piece = b.cast(piece, bits)
            if start > offset:
                piece = b.compute("lshift", bits, piece, 8 * (start - offset))
            whole = b.compute("or_", bits, whole, piece) if whole else piece
        assert whole
        return b.bitcast(whole, dtype)

    def _overlapping(self, offset: int, size: int) -> list[tuple[int, int]]:
        return [key for key in self.pieces if offset - key[1] < key[0] < offset + size]


@dataclass(eq=False)
class Reentry:
    """A call to a function that is already in progress."""

    call: Block  # that ends with it
    push: ops.Push
    resumption: Block
    pop: ops.Pop
    results: list[Parameter]  # the caller's


@dataclass(eq=False)
class Frame:
    function: syntax.Function
    caller: "Frame | None"
    chain: tuple[Site, ...]  # the lines that lead here
    first_register: int
    parameters: dict[syntax.Variable, Parameter] = field(default_factory=dict)
    homes: dict[syntax.Register, Value] = field(default_factory=dict)
    labels: dict[syntax.Label, Block] = field(default_factory=dict)
    entry: Block = field(default_factory=Block)
    leave: Block = field(default_factory=Block)
    own_line: tuple[Site, ...] = ()  # its latest that is not a library's
    # If it may call itself: which call to go back to, where 0 is the one from outside.
    return_to: Value | None = None
    reentries: list[Reentry] = field(default_factory=list)
    returns: list[Block] = field(default_factory=list)  # that lead back to each of those

    def parameter(self, variable: syntax.Variable) -> Parameter:
        return self.parameters.setdefault(variable, Parameter())

    def outwards(self) -> list["Frame"]:
        return [self, *(self.caller.outwards() if self.caller else ())]
