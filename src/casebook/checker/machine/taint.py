"""Values that cannot be trusted. Taint spreads through arithmetic, and matters only when used.

A group has an array of tokens for each tainted register. Of two tokens, the greater spreads.

    from 1        lost bits in a cast; announced if it is used as an index, even by way of memory
    from UNSET    from a variable that nothing set; announced at any use, but only followed
                  through shared or local memory, where reductions park it and never look
    UNKNOWN       a skipped block might have written it; the thread that would use it is dropped
    from ABSENT   from a lane that was not in a shuffle; announced at any use
"""

from bisect import bisect_right
from collections.abc import Iterable
from operator import itemgetter
from typing import Any

import numpy as np

from casebook.checker.ir import operations as ops
from casebook.checker.machine.access import Access
from casebook.checker.machine.code import Code
from casebook.checker.machine.events import AbsentLane, AbsentUsed, UnsetUsed, WrapUsed
from casebook.checker.machine.groups import Group
from casebook.checker.machine.running_wave import RunningWave, Step
from casebook.checker.machine.tokens import ABSENT, UNKNOWN, UNSET
from casebook.checker.stops import Site

# Bits that are lost do no harm to a test, a mask or a hash.
_FORGIVING = (
    "and_",
    "or_",
    "xor",
    "rshift",
    "lt",
    "le",
    "gt",
    "ge",
    "eq",
    "ne",
    "popc",
    "clz",
    "ffs",
)


class Arose(Exception):
    """From a step that has done its work, and whose result is tainted."""

    def __init__(self, operation: ops.Operation, taint: np.ndarray) -> None:
        self.operation, self.taint = operation, taint


def undefined_step(operation: ops.Undefined) -> Step:
    def step(r: list[Any], group: Group, wave: RunningWave) -> None:
        r[operation.result] = wave.template[operation.result]
        token = wave.execution.tokens.token(operation.variable)
        raise Arose(operation, np.full(len(group.threads), token))

    return step


def tokens_for(wave: RunningWave, origin: AbsentLane) -> np.ndarray:
    first = wave.absences[-1][0] + len(wave.absences[-1][1].threads) if wave.absences else ABSENT
    wave.absences.append((first, origin))
    return np.arange(first, first + len(origin.threads), dtype=np.int64)


def run(wave: RunningWave, code: Code, group: Group, arose: Arose | None = None) -> Group | None:
    """Run a block's operations, or those after one where taint arose. Returns who is left."""
    start = 0
    if arose:
        start = 1 + code.operations.index(arose.operation)
        group.taint[arose.operation.results[0]] = arose.taint
    for operation, step in zip(code.operations[start:], code.steps[start:], strict=True):
        if not isinstance(operation, ops.Addressing):
            _compute(wave, operation, step, group)
            continue
        group = _use(wave, group, operation.address.registers, operation.site, as_index=True)
        if not len(group.threads):
            return None
        _access(wave, operation, step, group)
    end = code.end
    used = () if isinstance(end, ops.Loop) else end.operands
    if isinstance(end, ops.WarpCall) and end.lane is not None:
        used = end.mask, end.lane  # what a shuffle sends keeps its taint
    group = _use(wave, group, used, end.site)
    needed = set(end.operands).union(*(target.live for target in code.targets))
    group.taint = {register: taint for register, taint in group.taint.items() if register in needed}
    return group if len(group.threads) else None


def _set(group: Group, register: int, taint: np.ndarray | None) -> None:
    if taint is not None and taint.any():
        group.taint[register] = taint
    else:
        group.taint.pop(register, None)


def _greatest(group: Group, registers: Iterable[int]) -> np.ndarray | None:
    found = None
    for register in registers:
        if (taint := group.taint.get(register)) is not None:
            found = taint if found is None else np.maximum(found, taint)
    return found


def _compute(wave: RunningWave, operation: ops.Operation, step: Step, group: Group) -> None:
    op, operands = (
        operation.function if isinstance(operation, ops.Compute) else "",
        operation.operands,
    )
    taint = _greatest(group, operands)
    if taint is not None:
        if op == "select":  # what is not chosen does no harm
            condition, *arms = (group.taint.get(operand, 0) for operand in operands)
            taint = np.maximum(condition, np.where(group.each(operands[0]), *arms))
        elif op in _FORGIVING:
            taint = taint * (taint >= UNSET)
        elif op == "mod":  # unsigned arithmetic is meant to be modular
            causes = wave.execution.tokens.by_token
            modular = [
                t
                for t in np.unique(taint).tolist()
                if 0 < t < UNSET and causes[t].dtype.kind == "u"
            ]
            taint = taint * ~np.isin(taint, modular)
    spread: list[np.ndarray | None] = (
        [*map(group.taint.get, operands)]
        if isinstance(operation, ops.Move)
        else [taint] * len(operation.results)
    )
    try:
        step(group.registers, group, wave)
    except Arose as arose:
        spread = [arose.taint if taint is None else np.where(taint, taint, arose.taint)]
    for result, each in zip(operation.results, spread, strict=True):
        _set(group, result, each)


def _announce(
    wave: RunningWave, group: Group, taint: np.ndarray, site: Site, as_index: bool = False
) -> None:
    for token in np.unique(
        taint[(taint >= (1 if as_index else UNSET)) & (taint < UNKNOWN)]
    ).tolist():
        event = WrapUsed if token < UNSET else UnsetUsed
        wave.announce(
            event(wave, wave.execution.tokens.by_token[token], site, group.threads[taint == token])
        )
    tokens = taint[taint >= ABSENT]
    while len(tokens):
        first, origin = wave.absences[bisect_right(wave.absences, tokens[0], key=itemgetter(0)) - 1]
        theirs = (tokens >= first) & (tokens < first + len(origin.threads))
        wave.announce(AbsentUsed(wave, origin, int(tokens[0] - first), site, int(theirs.sum())))
        tokens = tokens[~theirs]


def _use(
    wave: RunningWave, group: Group, registers: Iterable[int], site: Site, as_index: bool = False
) -> Group:
    taint = _greatest(group, registers)
    if taint is None:
        return group
    _announce(wave, group, taint, site, as_index)
    if not (lost := taint == UNKNOWN).any():
        return group
    wave.drop(group.threads[lost])
    return group.take(np.flatnonzero(~lost), range(len(group.registers)))


def _access(wave: RunningWave, operation: ops.Addressing, step: Step, group: Group) -> None:
    given = _greatest(group, operation.stored)
    execution, found = wave.execution, np.zeros(len(group.threads), np.int64)
    kept = np.zeros(len(found), bool)
    if given is not None:
        kept = (given > 0) & (given < UNKNOWN) & isinstance(operation, ops.Store)
        _announce(wave, group, given * ~kept, operation.site)
        execution.memory_is_tainted |= bool(kept.any())
    touched: list[Access] = []
    wave.touched = touched if execution.memory_is_tainted else None
    step(group.registers, group, wave)
    wave.touched = None
    for access in touched:
        if not access.out_of_bounds:
            positions = np.searchsorted(group.threads, access.threads)
            stored = found[positions] if given is None else given[positions]
            followed = stored < UNKNOWN
            if access.region.space == "global":
                followed = stored < UNSET
                results = np.zeros_like(found)
                results[positions] = stored * kept[positions]
                _announce(wave, group, results, operation.site)
            found[positions] = _wraps_in_memory(access, stored * followed)
            if execution.sampled is not None:
                unknown = execution.sampled.touch(access, stored == UNKNOWN)
                found[positions] = np.where(unknown, UNKNOWN, found[positions])
    for result in operation.results:
        _set(group, result, found)


def _wraps_in_memory(access: Access, tokens: np.ndarray) -> Any:
    """A token is kept with its value, and lapses if anything else has put another there."""
    allocation, dtype = access.region.allocation, access.operation.dtype
    if access.unit != dtype.itemsize or (dtype not in allocation.wraps and not tokens.any()):
        return 0
    if dtype not in allocation.wraps:
        count = len(allocation.data) // dtype.itemsize
        allocation.wraps[dtype] = np.zeros(count, np.int32), np.zeros(count, dtype)
    (kept, values), cells = allocation.wraps[dtype], access.each(access.cells)
    if access.verb == "write":
        kept[cells], values[cells] = tokens, access.values
    return kept[cells] * (values[cells] == access.values) if access.verb == "read" else 0
