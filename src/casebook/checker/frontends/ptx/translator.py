"""One kernel, with all that it calls, as a program for the machine."""

import re
from collections.abc import Callable
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from casebook.checker.frontends.ptx import (
    instructions,
    linking,
    names,
    narrowing,
    recursion,
    syntax,
)
from casebook.checker.frontends.ptx.builder import BOOL, Value
from casebook.checker.frontends.ptx.context import Context, Slot
from casebook.checker.frontends.ptx.faults import Unsupported
from casebook.checker.frontends.ptx.frames import Frame
from casebook.checker.frontends.ptx.instructions import registry, special
from casebook.checker.ir import induction, inlining, tidying, unset, verifier
from casebook.checker.ir import operations as ops
from casebook.checker.ir.program import Block, Program
from casebook.checker.stops import LimitReached, Site

MOST_OPERATIONS = 1_000_000  # in a kernel, with its calls inlined
Locate = Callable[[str, int], Site]

# nvcc names its own headers from its own folder. The others are the wheels' and the system's.
_LIBRARY = re.compile(
    r"/bin/+\.\./+(?:targets/[^/]+/)?include/|/targets/[\w-]+-linux/include/"
    r"|/nvidia/(?:cu\d+|cuda_\w+)/include/|^/usr/(?:include|lib/gcc)/|/include/c\+\+/"
    r"|/include/(?:cccl|cub|thrust|cuda/std|cupy)/|^__nv_\w+\.h$"
)


def is_library(site: Site) -> bool:
    return bool(_LIBRARY.search(site.file))


class Translated(NamedTuple):
    program: Program
    slots: list[Slot]  # one for each of its parameters


class _Translator(Context):
    def __init__(self, kernel: syntax.Function, linked: linking.Linked, locate: Locate) -> None:
        self._name, self._locate = names.of_function(kernel.name), locate
        super().__init__(Site(f"{self._name} (PTX)", 0), linked)
        self.frame = Frame(kernel, None, (), 0)
        self.files: set[str] = set()

    def special(self, name: str) -> Value:
        return special.read(self, name)

    def inline(self, frame: Frame) -> None:
        outer, place = self.frame, (self.chain, self.site, self.calls)
        self.frame, location = frame, None
        self.start(frame.entry)
        for one in frame.function.body:
            if isinstance(one, syntax.Label):
                self.start(frame.labels.setdefault(one, Block()))
                continue
            if one.location != location or not location:
                self._stand_on(one)
                location = one.location
            self._guarded(one)
            if self.size > MOST_OPERATIONS:
                reason = f"{self._name} has over {MOST_OPERATIONS:,} operations, with all its calls"
                raise LimitReached(reason, self.site)
        self.start(frame.leave)
        recursion.leave(self, frame)
        self.frame = outer
        if frame is not outer:
            self.chain, self.site, self.calls = place

    def _stand_on(self, one: syntax.Instruction) -> None:
        files = self.frame.function.unit.files
        own = [self._locate(files[file], line) for file, line in one.location if file in files]
        if all(map(is_library, own)):  # with -G, nothing says where a function was inlined
            own[:0] = self.frame.own_line
        else:
            self.frame.own_line = tuple(site for site in own if not is_library(site))
        self.chain = (*self.frame.chain, *own)
        self.library_depth = len([*takewhile(is_library, reversed(self.chain))])
        # Without -lineinfo, all that is known is the line of the PTX.
        lines = self.chain or [Site(f"{self._name} (PTX)", one.line)]
        self.site, self.calls = inlining.place(lines, is_library)
        self.files.add(self.site.file)

    def _guarded(self, one: syntax.Instruction) -> None:
        after = None
        try:
            if one.guard is not None:
                is_negated = isinstance(one.guard, syntax.Negated)
                guard = one.guard.predicate if isinstance(one.guard, syntax.Negated) else one.guard
                self.only_if(self.read(guard, BOOL), after := Block(), not is_negated)
        except Unsupported:
            return self.end(ops.Unmodelled, [], f"the guard of a PTX instruction {one.name}")
        block, length, frame = self.block, len(self.block.operations), self.frame
        try:
            if not narrowing.restore(self, one):
                registry.translate(self, one)
        except Unsupported as error:
            # Nothing of a half-understood instruction may run.
            self.end(ops.Exit, [])
            self.block, self.frame = block, frame
            del block.operations[length:]
            self.end(ops.Unmodelled, [], str(error) or instructions.describe(one))
        if after:
            self.start(after)
        return None


def translate(kernel: syntax.Function, linked: linking.Linked, locate: Locate) -> Translated:
    b = _Translator(kernel, linked, locate)
    with np.errstate(all="ignore"):
        b.inline(b.frame)
    b.end(ops.Exit, [])
    recursion.complete(b)
    blocks = unset.marked(tidying.tidied(b.blocks, b.fixed), [b.depth.register, b.carry.register])
    induction.mark_counted_loops(blocks, b.registers)
    program = Program(
        names.of_function(kernel.name),
        blocks,
        b.registers,
        [value.register for value in b.slots.values()],
        [],
        b.declarations,
        frozenset(),
        frozenset(b.files),
        is_optimised=True,
    )
    verifier.verify(program)
    return Translated(program, list(b.slots))
