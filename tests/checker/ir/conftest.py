"""Programs built by hand, and run with no front end."""

import numpy as np
import pytest

from casebook.checker.ir import operations as ops
from casebook.checker.ir import tidying, verifier
from casebook.checker.ir.program import Block, Program
from casebook.checker.machine.events import LaunchBegan, LaunchEnded
from casebook.checker.machine.grid import Grid
from casebook.checker.machine.launch import Machine
from casebook.checker.runtime.session import Options, Session
from casebook.checker.stops import Site
from casebook.model.run import Launch


class Kernel:
    """Each operation stands on a line of its own, counted from 1."""

    def __init__(self):
        self.registers, self.parameters, self.constants = [], [], set()
        self.blocks, self.line = [Block()], 0
        self.block = self.blocks[0]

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
        return Program("k", blocks, self.registers, self.parameters, [], {}, changed, frozenset())

    def run(self, *arguments, blocks=1, threads=32, **options):
        """Returns the Run. Each array among the arguments is changed in place."""
        verifier.verify(program := self.program())
        session, values = Session(Options(**options)), list(arguments)
        for at, given in enumerate(arguments):
            if isinstance(given, np.ndarray):
                values[at] = session.heap.allocate(given.shape, given.dtype)
                values[at].data[: given.nbytes], values[at].written = given.view(np.uint8), None
        session.launches.append(launch := Launch("k", (blocks, 1, 1), (threads, 1, 1)))
        grid = Grid(launch, range(blocks), schedule := session.options.schedule)
        session.events.emit(LaunchBegan(0, grid, {}, program, values))
        Machine(program, grid, values, schedule, session.device).run()
        session.events.emit(LaunchEnded())
        for given, value in zip(arguments, values, strict=True):
            if isinstance(given, np.ndarray):
                given[:] = value.items()
        return session.as_run("by hand")


@pytest.fixture
def k():
    return Kernel()
