"""Programs built by hand, and run with no front end."""

import numpy as np
import pytest

from casebook.checker.ir import operations as ops
from casebook.checker.ir import tidying, verifier
from casebook.checker.ir.program import Block, Declaration, Program
from casebook.checker.runtime import launch
from casebook.checker.runtime.session import Options, Session
from casebook.checker.stops import Site
from casebook.model.run import Launch


class Kernel:
    """Each operation stands on a line of its own, counted from 1."""

    def __init__(self):
        self.registers, self.parameters, self.constants = [], [], set()
        self.blocks, self.line = [Block()], 0
        self.block, self.declarations = self.blocks[0], {}
        self.start()

    def start(self, **options):
        """A new session, with no memory yet."""
        self.session = Session(Options(**options))

    def register(self, dtype=np.int64):
        self.registers.append(np.dtype(dtype).type(0))
        return len(self.registers) - 1

    def constant(self, value, dtype=np.int64):
        self.constants.add(register := self.register(dtype))
        self.registers[register] = np.dtype(dtype).type(value)
        return register

    def parameter(self, dtype=np.int64):
        self.parameters.append(self.register(dtype))
        return self.parameters[-1]

    def declare(self, space, name, size, dtype=np.int32):
        region, site = self.register(), Site("by hand", 0)
        self.declarations[region] = Declaration(
            space, name, np.dtype(dtype), (size,), site, name, 0
        )
        return region

    def compute(self, function, *arguments, dtype=np.int64):
        return self.value(dtype, ops.Compute, function, arguments)

    def allocate(self, name, given, written=True):
        allocation = self.session.heap.allocate(given.shape, given.dtype)
        allocation.name, allocation.data[: given.nbytes] = name, given.view(np.uint8)
        allocation.written = None if written else allocation.written
        return allocation

    def pointer_to(self, allocation):
        return np.int64(self.session.heap.pointer_to(allocation))

    def new_block(self):
        self.blocks.append(Block())
        return self.blocks[-1]

    def add(self, kind, *fields, targets=(), **named):
        self.line += 1
        operation = kind(*fields, **named, site=Site("by hand", self.line))
        if isinstance(operation, ops.Terminator):
            self.block.end, self.block.targets = operation, list(targets)
        else:
            self.block.operations.append(operation)
        return operation

    def value(self, dtype, kind, *fields):
        return self.add(kind, self.register(dtype), *fields).result

    def item(self, region, index, size, dtype=np.int32):
        """Of an array of one axis."""
        stride = self.constant(np.dtype(dtype).itemsize)
        axis = ops.Axis("unsigned", index, self.constant(size), stride)
        return ops.Subscript(region, self.constant(0), self.constant(0), (axis,), "array")

    def program(self, tidy=True):
        blocks = tidying.tidied(self.blocks, self.constants) if tidy else self.blocks
        changed = tidying.changed_regions(blocks if tidy else [])
        memory = self.parameters, [], self.declarations, changed
        return Program("k", blocks, self.registers, *memory, frozenset())

    def run(self, *arguments, blocks=1, threads=32, stream=0, **options):
        """Returns the Run. Each array among the arguments is changed in place."""
        verifier.verify(program := self.program())
        if options:
            self.start(**options)
        session = self.session
        values = [self.allocate(None, a) if isinstance(a, np.ndarray) else a for a in arguments]
        request, queue = (
            Launch("k", (blocks, 1, 1), (threads, 1, 1)),
            session.timeline.queue(stream),
        )
        launch.launch(
            session, Site("host", 1), queue, request, program, launch.Arguments(values, {})
        )
        for given, value in zip(arguments, values, strict=True):
            if isinstance(given, np.ndarray):
                given[:] = value.items()
        return session.as_run("by hand")


@pytest.fixture
def k():
    return Kernel()
