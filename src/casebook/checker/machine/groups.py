"""Threads at one place in the code, with their registers. They part at a branch, and rejoin."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from casebook.checker.machine.taint import Marks, Taint


class Group:
    """No register is changed in place, so groups and events may share its array."""

    __slots__ = ("owners", "registers", "taint", "template", "threads")

    def __init__(self, template: list[Any], threads: np.ndarray, registers: list[Any]) -> None:
        self.template = template  # the registers as a thread starts with them
        self.threads, self.registers = threads, registers
        self.taint: dict[int, Marks] = {}  # by register
        self.owners: dict[tuple[str, int], Any] = {}  # where its parts of regions start

    def take(self, positions: np.ndarray | slice, live: Collection[int]) -> "Group":
        threads = self.threads[positions]
        # One thread's registers become scalars, on which numpy is ten times as quick.
        chosen: Any = positions
        if len(threads) == 1:
            chosen = positions.start or 0 if isinstance(positions, slice) else positions[0]
        mine, registers = self.registers, self.template[:]
        for register in live:
            value = mine[register]
            registers[register] = value[chosen] if type(value) is np.ndarray else value
        group = Group(self.template, threads, registers)
        for register, marks in self.taint.items():
            for taint, each in marks.items() if register in live else ():
                if (theirs := each[positions]).any():
                    group.taint.setdefault(register, {})[taint] = theirs
        return group

    def each(self, register: int) -> np.ndarray:
        value = self.registers[register]
        return value if type(value) is np.ndarray else np.full(len(self.threads), value)

    def marks(self, register: int, taint: Taint) -> np.ndarray:
        found = self.taint.get(register, {}).get(taint)
        return np.zeros(len(self.threads), np.int64) if found is None else found


def merged(groups: Sequence[Group], live: Collection[int]) -> Group:
    if len(groups) == 1:
        return groups[0]
    threads = np.concatenate([group.threads for group in groups])
    order = np.argsort(threads, kind="stable")
    whole = Group(groups[0].template, threads[order], groups[0].template[:])
    for register in live:
        first = groups[0].registers[register]
        if type(first) is np.ndarray or not all(
            _same(g.registers[register], first) for g in groups
        ):
            first = np.concatenate([group.each(register) for group in groups])[order]
        whole.registers[register] = first
    for register in {register for group in groups for register in group.taint if register in live}:
        kinds = dict.fromkeys(taint for group in groups for taint in group.taint.get(register, ()))
        whole.taint[register] = {
            taint: np.concatenate([group.marks(register, taint) for group in groups])[order]
            for taint in kinds
        }
    return whole


def _same(value: Any, scalar: Any) -> bool:
    return value is scalar or (
        type(value) is not np.ndarray and value.tobytes() == scalar.tobytes()
    )
