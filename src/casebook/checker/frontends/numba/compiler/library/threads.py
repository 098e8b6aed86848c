"""A thread's place, barriers, fences and warp calls, after intrinsics.py and cudadecl.py."""

from typing import Any

import numpy as np

from casebook.checker.frontends.numba.compiler import operators, rules
from casebook.checker.frontends.numba.compiler.builder import registers
from casebook.checker.frontends.numba.compiler.library.core import number
from casebook.checker.frontends.numba.compiler.library.registry import Call, Entry, implements
from casebook.checker.frontends.numba.compiler.names import DeviceName
from casebook.checker.frontends.numba.compiler.rules import (
    BOOL,
    INT32,
    INT64,
    REAL,
    UINT32,
    Case,
    Table,
)
from casebook.checker.frontends.numba.compiler.values import (
    NONE,
    Scalar,
    Static,
    Tuple,
    Value,
    describe,
)
from casebook.checker.ir import operations as ops

_SHUFFLED = (INT32, INT64, *REAL)
_MATCHED = Table([Case(INT32, (INT32, kind)) for kind in _SHUFFLED])
_SELECTED = (*rules.SIGNED[1:], *rules.UNSIGNED[1:], *REAL)


def _over_axes(name: str) -> Entry:
    def entry(call: Call, ndim: Value) -> Value:
        count = call.b.known(ndim)
        if not (isinstance(ndim, Scalar) and ndim.literal and count in (1, 2, 3)):
            raise call.b.refusal(f"{call.name} takes the constant 1, 2 or 3")
        axes = [call.b.value(INT64, ops.Special, name, axis) for axis in range(count)]
        return axes[0] if count == 1 else Tuple(tuple(axes))

    return entry


implements("grid")(_over_axes("grid"))
implements("gridsize")(_over_axes("gridsize"))


@implements("lanemask_lt")
def _lanes_below(call: Call) -> Value:
    b, one = call.b, call.b.constant(1, UINT32)
    lane = b.cast(b.value(INT32, ops.Special, "laneid"), UINT32)
    return b.compute("sub", UINT32, b.compute("lshift", UINT32, one, lane), one)


@implements("syncthreads")
def _syncthreads(call: Call) -> Value:
    call.b.meet(ops.Barrier)
    return NONE


def _voting_barrier(vote: Any) -> Entry:
    def entry(call: Call, predicate: Value, /) -> Value:
        if not isinstance(predicate, Scalar) or predicate.dtype.kind not in "iu":
            raise call.mismatch(
                predicate, advice="It takes an integer: wrap a comparison in int()."
            )
        flag, result = call.b.cast(call.b.cast(predicate, INT32), BOOL), call.b.fresh(INT32)
        call.b.meet(ops.Barrier, vote=ops.Vote(vote, flag.register, result.register))
        return result

    return entry


for _vote in ("count", "and", "or"):
    implements(f"syncthreads_{_vote}")(_voting_barrier(_vote))


@implements("cg.this_grid")
def _this_grid(call: Call) -> Value:
    return _GRID


_GRID = Static(DeviceName("cg.grid_group"), "a grid group")


@implements("cg.grid_group.sync")
def _grid_sync(call: Call) -> Value:
    call.b.meet(ops.GridBarrier)
    return call.b.constant(0, INT32)


def _fence(scope: ops.Scope) -> Entry:
    def entry(call: Call) -> Value:
        call.b.emit(ops.Fence, scope)
        return NONE

    return entry


implements("threadfence", "threadfence_system")(_fence("device"))
implements("threadfence_block")(_fence("block"))


@implements("nanosleep")
def _nanosleep(call: Call, nanoseconds: Value, /) -> Value:
    call.b.cast(nanoseconds, UINT32)
    return NONE


@implements("selp")
def _selp(call: Call, test: Value, first: Value, second: Value, /) -> Value:
    flag, one, other = (number(call, value) for value in (test, first, second))
    if flag.dtype != BOOL or one.dtype != other.dtype or one.dtype not in _SELECTED:
        raise call.mismatch(flag, one, other, advice="It takes a boolean, and two of one type.")
    return call.b.compute("select", one.dtype, flag, one, other)


def _word(call: Call, value: Value) -> Scalar:
    """A mask or a lane, which numba cuts down to 32 bits and cannot widen."""
    given = number(call, value)
    if given.dtype.kind not in "iu" or given.dtype.itemsize < 4:
        raise call.b.refusal(
            f"{call.name} takes a mask or a lane of 32 or 64 bits, and not {describe(given)}"
        )
    return call.b.cast(given, UINT32)


def _warp_call(call: Call, name: str, results: list[np.dtype], *operands: Scalar) -> list[Scalar]:
    answers = [call.b.fresh(dtype) for dtype in results]
    given = dict(zip(("mask", "value", "lane"), registers(operands), strict=False))
    call.b.meet(ops.WarpCall, function=name, **given, answers=registers(answers))
    return answers


def _shuffle(name: str) -> Entry:
    def entry(call: Call, mask: Value, value: Value, lane: Value) -> Value:
        sent = number(call, value)
        if sent.dtype not in _SHUFFLED:
            raise call.b.refusal(
                f"{call.name} cannot send {describe(sent)}",
                "It sends int32, int64, float32 and float64. Cast the value, and cast it back.",
            )
        return _warp_call(call, name, [sent.dtype], _word(call, mask), sent, _word(call, lane))[0]

    keyword = {"shfl_sync": "src_lane", "shfl_xor_sync": "lane_mask"}.get(name, "delta")

    def by_keyword(call: Call, mask: Value, value: Value, *lane: Value, **named: Value) -> Value:
        if len(lane) + len(named) != 1 or named.keys() - {keyword}:
            raise call.b.refusal(f"{call.name} takes a mask, a value and {keyword}")
        return entry(call, mask, value, *lane, *named.values())

    return by_keyword


def _ballot(name: str) -> Entry:
    def entry(call: Call, mask: Value, predicate: Value, /) -> Value:
        vote = call.b.cast(number(call, predicate, "biu"), BOOL)
        result = call.b.lanes if name == "ballot_sync" else BOOL
        return _warp_call(call, name, [result], _word(call, mask), vote)[0]

    return entry


def _match(name: str) -> Entry:
    def entry(call: Call, *arguments: Value) -> Value:
        b = call.b
        _, (mask, value) = operators.matched(b, _MATCHED, call.name, arguments)
        whole = np.dtype(f"i{value.dtype.itemsize}")
        bits = b.bitcast(value, whole)
        results = [b.lanes, BOOL] if name == "match_all_sync" else [b.lanes]
        answers = _warp_call(call, name, results, b.cast(mask, UINT32), bits)
        return Tuple(tuple(answers)) if answers[1:] else answers[0]

    return entry


for _name in ("shfl_sync", "shfl_up_sync", "shfl_down_sync", "shfl_xor_sync"):
    implements(_name)(_shuffle(_name))
for _name in ("all_sync", "any_sync", "eq_sync", "ballot_sync"):
    implements(_name)(_ballot(_name))
for _name in ("match_any_sync", "match_all_sync"):
    implements(_name)(_match(_name))


@implements("syncwarp")
def _syncwarp(call: Call, mask: Value | None = None, /) -> Value:
    b = call.b
    _warp_call(call, "syncwarp", [], b.cast(b.cast(mask or b.constant(-1), INT32), UINT32))
    return NONE


@implements("activemask")
def _activemask(call: Call) -> Value:
    return _warp_call(call, "activemask", [UINT32], call.b.constant(2**32 - 1, UINT32))[0]
