"""What an optimised program reads from unwritten memory, followed to where it is used.

A compiler loads before it knows whether the value is wanted, and copies a struct with its padding.
A library reads a whole tile, and keeps the part that is filled. None of that is a fault.
"""

import weakref
from collections import defaultdict
from collections.abc import Sequence
from itertools import dropwhile
from typing import Any

import numpy as np

from casebook.checker.ir import dataflow
from casebook.checker.ir import operations as ops
from casebook.checker.ir.program import Program
from casebook.checker.machine.events import TaintUsed
from casebook.checker.machine.taint import Source, Taint
from casebook.checker.stops import Site

_MAKES_ROOM = ("and_", "lshift")  # for other bits, in a word that is being packed
_INSERTS = ("bfi", "prmt")


class Unwritten(Taint):
    uses = frozenset({"index", "condition", "print", "store"})
    spaces = frozenset({"shared", "local"})
    is_made_up = from_unwritten = True

    def source(self, program: Program, operation: ops.Value | ops.Atomic) -> Source | None:
        """A register that nothing has set is followed in the same way."""
        is_unset = program.is_optimised and isinstance(operation, ops.Undefined)
        return (lambda _: True) if is_unset else None

    def survives(
        self,
        program: Program,
        operation: ops.Value | ops.Atomic,
        result: Any,
        operands: Sequence[Any],
        tainted: Sequence[Any],
    ) -> Any:
        if not isinstance(operation, ops.Compute) or operands[0].dtype.kind == "f":
            return True
        name, flow = operation.function, dataflow.of(program)
        if name in _INSERTS:
            return tainted[0] & tainted[1]
        if name not in ("and_", "mul", "or_"):
            return True
        survives = np.True_
        for own, other in ((0, 1), (1, 0)):
            # One operand may settle the result, as in `i < n && tile[i] > 0`.
            settles = (~operands[other] if name == "or_" else operands[other]) == 0
            packs = name == "or_" and _makes_room(flow, operation.arguments[own])
            survives = survives & (tainted[other] | ~(settles | packs & tainted[own]))
        return survives


def first_read(program: Program, unset: ops.Undefined) -> Site | None:
    """Of a variable whose name is lost: the first line that does more than copy it."""
    copies = {unset.result}
    for one in dropwhile(lambda one: one is not unset, program.operations()):
        if isinstance(one, ops.Move):
            copies.update(t for t, s in zip(one.targets, one.sources, strict=True) if s in copies)
        elif not copies.isdisjoint(one.operands) and not isinstance(one, ops.Loop):
            return one.site
    return None


def _makes_room(flow: dataflow.Dataflow, register: int) -> bool:
    return any(
        isinstance(one, ops.Cast) or (isinstance(one, ops.Compute) and one.function in _MAKES_ROOM)
        for one in flow.makers.get(register, ())
        if flow.dtype(register) != np.dtype(bool)
    )


class Copies:
    """Tells a copy of a struct that has padding, or unset fields, from a copy of nothing at all."""

    def __init__(self) -> None:
        self._threads: dict[ops.Operation, np.ndarray] = {}  # that last stored such a value there
        self._parts: weakref.WeakKeyDictionary[Program, dict[ops.Operation, list[ops.Store]]] = (
            weakref.WeakKeyDictionary()
        )

    def is_harmless(self, event: TaintUsed) -> bool:
        store, program = event.operation, event.wave.program
        if event.use != "store" or not isinstance(store, ops.Store):
            return False
        if not _is_a_copy(dataflow.of(program), store.value):
            return False
        if program not in self._parts:
            self._parts[program] = _parts_of_structs(program)
        threads = self._threads[store] = event.users.threads + event.wave.first
        for part in self._parts[program].get(store, ()):
            threads = np.intersect1d(threads, self._threads.get(part, ()))
        return not len(threads) or store not in self._parts[program]

    def clear(self) -> None:
        self._threads = {}


def _is_a_copy(flow: dataflow.Dataflow, register: int) -> bool:
    def before(register: int) -> Sequence[int]:
        makers = flow.makers.get(register, ())
        selects = [one for one in makers if getattr(one, "function", None) == "select"]
        chosen = [each for one in selects for each in one.operands[1:]]
        sent = [one.operands[1] for one in makers if isinstance(one, ops.WarpCall)]
        return chosen or sent or flow.sources.get(register, ())

    return not any(
        isinstance(one, ops.Compute) and one.function not in ("select", "rshift")
        for each in dataflow.reach([register], before)
        for one in flow.makers.get(each, ())
    )


def _parts_of_structs(program: Program) -> dict[ops.Operation, list[ops.Store]]:
    """For each store, all that one line makes through the same pointer.

    A lone byte that a loop stores is left out: that is how a large struct is copied.
    """
    found: dict[ops.Operation, list[ops.Store]] = {}
    for block in program.blocks:
        together: dict[object, list[ops.Store]] = defaultdict(list)
        for one in block.operations:
            if isinstance(one, ops.Store):
                together[one.site, one.address.registers].append(one)
        loops = any(isinstance(target.end, ops.Loop) for target in block.targets)
        for stores in together.values():
            if not (loops and len(stores) == 1 and stores[0].dtype.itemsize == 1):
                found |= dict.fromkeys(stores, stores)
    return found
