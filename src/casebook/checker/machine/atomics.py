"""An atomic for many threads at once, with the result of doing them one by one, in order."""

from collections.abc import Callable
from typing import Any

import numpy as np

from casebook.checker.ir import operations as ops
from casebook.checker.ir import reals
from casebook.checker.ir.arithmetic import select
from casebook.checker.machine.access import Access, part
from casebook.checker.machine.budget import HANDOFF_STEPS, POLL_STEPS
from casebook.checker.machine.running_wave import RunningWave

_FEW = 16  # cells that still have threads waiting; fewer are quicker to finish one at a time

_UFUNCS: dict[str, np.ufunc] = {
    **{"add": np.add, "sub": np.subtract, "nanmax": np.fmax, "nanmin": np.fmin},
    **{"and_": np.bitwise_and, "or_": np.bitwise_or, "xor": np.bitwise_xor},
}
_COMBINE: dict[str, Callable[..., Any]] = {
    **_UFUNCS,
    # A NaN in the array stays, except with nanmax and nanmin.
    "max": lambda old, new: select(new > old, new, old),
    "min": lambda old, new: select(new < old, new, old),
    "exch": lambda old, new: new,
    "inc": lambda old, limit: (old + 1) * (old < limit),
    "dec": lambda old, limit: select((old == 0) | (old > limit), limit, old - 1),
    "cas": lambda old, expected, new: select(old == expected, new, old),
    "add_flushed": lambda old, new: reals.flushed(reals.flushed(old) + new),
    "add_bf16": lambda old, new: reals.to_bfloat(reals.from_bfloat(old) + reals.from_bfloat(new)),
}
_ON_INTEGERS = {**_UFUNCS, "max": np.maximum, "min": np.minimum}


def perform(wave: RunningWave, access: Access, items: np.ndarray, *operands: Any) -> Any:
    """Returns what each thread found there."""
    assert isinstance(access.operation, ops.Atomic)
    name, cells = access.operation.function, access.cells
    is_narrow_sum = name == "add" and items.dtype in (np.float16, np.float32)
    if not is_narrow_sum or (_are_ordinary(items[cells]) and _are_ordinary(operands[0])):
        return _perform(wave, access, items, name, *operands)
    [added] = operands
    # Only in global memory does a float32 add flush subnormal numbers to zero.
    if items.dtype == np.float32 and access.region.space == "global":
        added, each = reals.flushed(added), access.each(cells)
        sums = np.concatenate(replay(access.operation, each, items[each], [access.each(added)]))
        name = name if reals.flushed(sums).tobytes() == sums.tobytes() else "add_flushed"
    old = _perform(wave, access, items, name, added)
    items[cells] = reals.canonical(items[cells])
    return old


def _are_ordinary(floats: Any) -> bool:
    """Whether they are finite, and no sum of them can be a subnormal float32."""
    sizes = np.abs(floats)
    is_small = sizes < np.float32(2.0**-102)
    return bool(sizes.max() < np.inf) and not (is_small.any() and (sizes * is_small).any())


def _perform(
    wave: RunningWave, access: Access, items: np.ndarray, name: str, *operands: Any
) -> Any:
    cells, count = access.cells, len(access.threads)
    ufunc = (_UFUNCS if items.dtype.kind == "f" else _ON_INTEGERS).get(name)
    if wave.touched is not None:
        access.before = items[cells]
    # A lone thread's value may be an array of one, as after a vote or a read out of bounds.
    if count == 1 and (type(cells) is np.ndarray or np.ndarray not in map(type, operands)):
        old = items[cells]
        items[cells] = access.values = _COMBINE[name](old, *operands)
    elif wave.grid.random:
        access.order = order = wave.grid.random.permutation(count)
        shuffled = [access.each(operand)[order] for operand in operands]
        old = _in_order(items, access.each(cells)[order], name, ufunc, shuffled)[np.argsort(order)]
        access.values = _COMBINE[name](old, *operands)
    elif ufunc and not (
        access.operation.results or wave.execution.keeps_values or wave.singles_out_strong
    ):
        ufunc.at(items, access.each(cells), access.each(operands[0]))
        return None
    else:
        old = _in_order(items, access.each(cells), name, ufunc, [*map(access.each, operands)])
        access.values = _COMBINE[name](old, *operands)
    access.found = old
    if access.operation.results:
        note_poll(wave, access, access.values == old)
    return old


def note_poll(wave: RunningWave, access: Access, unchanged: Any) -> None:
    """After any strong read, since its thread may be waiting for another."""
    count = len(access.threads)
    wave.execution.budget.steps += POLL_STEPS * min(count, 4) + count / 4
    if wave.singles_out_strong:
        wave.execution.budget.steps += HANDOFF_STEPS + 2 * count
    wave.turns.note_strong_read(access, unchanged)


def replay(
    atomic: ops.Atomic, cells: np.ndarray, before: np.ndarray, operands: list[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """What each thread found and left, had they taken turns in this order. No memory changes."""
    _, firsts, numbers = np.unique(cells, return_index=True, return_inverse=True)
    name = atomic.function
    ufunc = (_UFUNCS if before.dtype.kind == "f" else _ON_INTEGERS).get(name)
    old = _in_order(before[firsts], numbers, name, ufunc, operands)
    return old, _COMBINE[name](old, *operands).astype(old.dtype)


def _in_order(
    items: np.ndarray,
    cells: np.ndarray,
    name: str,
    ufunc: np.ufunc | None,
    operands: list[np.ndarray],
) -> np.ndarray:
    old, combine = np.empty(len(cells), items.dtype), _COMBINE[name]
    order = np.argsort(cells, kind="stable")
    # Each cell has a queue of threads: order[heads[n] : ends[n]].
    ends = np.append(np.flatnonzero(np.diff(cells[order])) + 1, len(cells))
    heads = np.append(0, ends[:-1])
    while len(heads) > _FEW:
        served = order[heads]
        old[served] = found = items[cells[served]]
        items[cells[served]] = combine(found, *(operand[served] for operand in operands))
        waiting = heads + 1 < ends
        heads, ends = heads[waiting] + 1, ends[waiting]
    for head, end in zip(heads, ends, strict=True):
        queue = order[head:end]
        cell, given = cells[queue[0]], [part(operand, queue) for operand in operands]
        if ufunc:
            history = ufunc.accumulate(np.append(items[cell], given[0]), dtype=items.dtype)
        else:
            history = _one_by_one(items[cell], combine, given)
        old[queue], items[cell] = history[:-1], history[-1]
    return old


def _one_by_one(value: Any, combine: Callable[..., Any], operands: list[np.ndarray]) -> np.ndarray:
    count = len(operands[0])
    history = np.empty(count + 1, value.dtype)
    for position, given in enumerate(zip(*operands, strict=True)):
        # Often the rest change nothing, as when all but the first find a lock taken.
        if position == 1 and np.all(combine(value, *(each[1:] for each in operands)) == value):
            history[1:] = value
            return history
        history[position], value = value, combine(value, *given)
    history[count] = value
    return history
