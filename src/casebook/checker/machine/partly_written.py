"""Follows a value of which only some bytes were written, bit by bit.

That is how a struct with padding is loaded, and also a counter that was half cleared. They differ
only in what becomes of the unwritten bits. So each operation is worked out again with other
values in those bits, and the bits of its result that then change are unwritten too.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from casebook.checker.ir import arithmetic, dataflow
from casebook.checker.ir import operations as ops
from casebook.checker.ir.program import Program
from casebook.checker.machine import written
from casebook.checker.machine.access import Access
from casebook.checker.machine.groups import Group
from casebook.checker.machine.marking import arise
from casebook.checker.machine.running_wave import RunningWave
from casebook.checker.machine.taint import Marks, Taint


class _Partly(Taint):
    uses = frozenset({"index", "condition", "print"})
    is_made_up = True


# These three go together: the load, a mask of the unwritten bits, and one of the states below.
ORIGIN, _BITS, _STATE = KINDS = _Partly(), Taint(), Taint()
_NUMBER = 1  # the bits have only been moved, but come from an array of numbers, with no padding
_COMPUTED = 2  # they have gone into arithmetic
_MOVING = frozenset(
    {"and_", "or_", "xor", "invert", "lop3", "select", "pick"}
    | {"lshift", "rshift", "shf_l", "shf_r", "bfe", "bfi", "prmt"}
)


def loaded(wave: RunningWave, access: Access, taint: Taint) -> Marks:
    """For a load with `marks`. Whoever declared `taint` hears of the uses."""
    missing = access.marks != 1
    partly = missing.any(axis=1) & ~missing.all(axis=1)
    if not partly.any():
        return {}
    bits = (missing * np.uint8(0xFF)).view(f"u{access.itemsize}").ravel().astype(np.int64)
    is_number = _holds_numbers(access) & (access.marks == 0).any(axis=1)
    origins = arise(
        wave, taint, access.operation, access.threads, partly, access.values, (), access
    )
    return {ORIGIN: origins, _BITS: bits * partly, _STATE: _NUMBER * (is_number & partly)}


def stored(access: Access, marks: Marks) -> np.ndarray:
    """Returns the origins of the values that count as wholly unwritten from here on.

    The others are copies, so the bytes that they leave unwritten are marked as such.
    """
    state, operation = marks.get(_STATE, 0), access.operation
    if isinstance(operation, ops.Atomic):
        return marks[ORIGIN] * ((state == _COMPUTED) | (operation.function not in ("cas", "exch")))
    is_spoilt = state >= (_NUMBER if _holds_numbers(access) else _COMPUTED)
    bits = marks[_BITS] * np.logical_not(is_spoilt)
    # A byte that holds any written bit counts as written, for the sake of bit fields.
    written.mark_copied(access, bits.view(np.uint8).reshape(-1, 8)[:, : access.itemsize] == 0xFF)
    return marks[ORIGIN] * is_spoilt


def _holds_numbers(access: Access) -> bool:
    dtype = access.region.allocation.dtype
    return dtype.kind in "iuf" and dtype.itemsize == access.itemsize > 1


def passed_on(program: Program, group: Group, operation: ops.Value, operands: list[Any]) -> Marks:
    """The marks of a result that has just been worked out from these operands."""
    function = _function(operation)
    if function is None or _tests_a_swap(program, operation):
        return {}
    theirs = {r: group.taint[r] for r in operation.operands if ORIGIN in group.taint.get(r, ())}
    result = group.each(operation.result)
    origins, bits, state = np.zeros((3, len(result)), np.int64)
    for varied in [[register] for register in theirs] + [list(theirs)] * (len(theirs) > 1):
        masks = [theirs[r][_BITS] if r in varied else None for r in operation.operands]
        changed = _changed(function, operands, masks, result)
        counts = (changed & ~bits if len(varied) > 1 else changed) != 0
        bits = bits | changed
        for register in varied:
            marks = theirs[register]
            now = np.where(
                _only_moves(operation, operands, register, marks[_BITS]),
                marks.get(_STATE, 0),
                _COMPUTED,
            )
            origins = np.maximum(origins, marks[ORIGIN] * counts)
            state = np.maximum(state, now * (counts & (marks[ORIGIN] != 0)))
    return {ORIGIN: origins, _BITS: bits, _STATE: state}


def _function(operation: ops.Value) -> Callable[..., Any] | None:
    match operation:
        case ops.Compute():
            return arithmetic.FUNCTIONS[operation.function]
        case ops.Cast():
            return arithmetic.converter(operation.source, operation.target)
        case ops.Bitcast():
            return arithmetic.bitcaster(operation.target)
    return None


def _changed(
    function: Callable[..., Any],
    operands: Sequence[Any],
    masks: Sequence[np.ndarray | None],
    result: np.ndarray,
) -> np.ndarray:
    """The bits of the result that other values under the masks would change."""
    count, given = len(result), []
    for at, (value, mask) in enumerate(zip(operands, masks, strict=True)):
        if mask is None:
            given.append(np.tile(value, 5) if type(value) is np.ndarray else value)
            continue
        # The least and the greatest, with a sign and without, and what would make two equal.
        sign, fillings = np.int64(1) << 8 * value.itemsize - 1, np.empty((5, count), np.int64)
        fillings[:4], fillings[4] = [[0], [-1], [sign], [~sign]], _bits(operands[at - 1])
        filled = _bits(value) & ~mask | fillings & mask
        given.append(filled.astype(f"u{value.itemsize}").view(value.dtype).ravel())
    others = np.broadcast_to(function(*given), 5 * count).astype(result.dtype)
    return np.bitwise_or.reduce(_bits(others).reshape(5, count) ^ _bits(result))


def _bits(value: Any) -> Any:
    return value.view(f"u{value.itemsize}").astype(np.int64)


def _only_moves(operation: ops.Value, operands: list[Any], register: int, mask: np.ndarray) -> Any:
    if isinstance(operation, ops.Cast):
        return "f" not in (operation.source.kind, operation.target.kind)
    if not isinstance(operation, ops.Compute):
        return True
    if operation.function in ("add", "sub") and operands[0].dtype.kind != "f":
        # Adding to a field leaves alone the padding that lies below it.
        added = _bits(operands[operation.arguments[0] == register])
        return mask & (added | -added) == 0
    return operation.function in _MOVING


def _tests_a_swap(program: Program, operation: ops.Value) -> bool:
    """An atomic on a byte swaps the whole word, and compares its other bytes with themselves."""
    if getattr(operation, "function", None) not in ("eq", "ne"):
        return False
    flow = dataflow.of(program)

    def copied(register: int) -> Sequence[int]:
        is_copy = all(isinstance(one, ops.Move | ops.Bitcast) for one in makers(register))
        return flow.sources.get(register, ()) if is_copy else ()

    def makers(register: int) -> Sequence[ops.Operation]:
        return flow.makers.get(register, ())

    return any(
        isinstance(one, ops.Atomic) and one.function == "cas"
        for register in dataflow.reach(operation.operands, copied)
        for one in makers(register)
    )
