"""Shuffles, votes and the other calls that lanes make together.

Lanes meet when they make the same call with the same mask, on any line.
"""

from functools import lru_cache
from typing import Any, Literal, NamedTuple

import numpy as np

from casebook.checker.ir import operations as ops
from casebook.checker.machine import lanes, matrices
from casebook.checker.machine.barriers import divided
from casebook.checker.machine.code import Code, Waiting
from casebook.checker.machine.events import WarpCall, WarpStuck
from casebook.checker.machine.grid import WARP
from casebook.checker.machine.groups import Group
from casebook.checker.machine.marking import arise, put
from casebook.checker.machine.running_wave import RunningWave
from casebook.checker.machine.taint import Marks

_EVERY_LANE = np.int64(2**32 - 1)


class _Callers(NamedTuple):
    """Of one kind of call, with an item for each thread."""

    threads: np.ndarray
    bits: np.ndarray  # its own lane's
    masks: np.ndarray
    meetings: np.ndarray  # a number that those who meet share
    present: np.ndarray

    def lanes_where(self, chosen: Any, meetings: np.ndarray | None = None) -> np.ndarray:
        return _summed(self.meetings if meetings is None else meetings, self.bits * chosen)


def settle(wave: RunningWave) -> bool:
    """Complete each meeting whose lanes have all come or finished."""
    if len(wave.at_warp_call) == 1 and _settle_whole_warps(wave, *wave.at_warp_call[0]):
        return True
    kinds, wave.at_warp_call = _by_kind(wave.at_warp_call), []
    alive, settled = wave.living_lanes(), False
    for waiting in kinds:
        callers = _callers(waiting)
        complete = callers.masks & alive[callers.threads >> 5] & ~callers.present == 0
        complete |= (callers.masks & callers.bits == 0) | (_name(waiting) == "activemask")
        settled |= _go_on(wave, waiting, callers, complete)
    return settled


def _settle_whole_warps(wave: RunningWave, code: Code, group: Group) -> bool:
    """The usual case, at a tenth of the cost: every lane is here, so each warp is a row."""
    call, threads, r = _call(code), group.threads, group.registers
    name, mask = call.function, r[call.mask]
    if (
        (name not in lanes.SHUFFLES and name not in lanes.VOTES and name != "syncwarp")
        or ((mask != _EVERY_LANE).any() if type(mask) is np.ndarray else mask != _EVERY_LANE)
        or len(threads) % WARP
        or call.value in group.taint
        or (threads[::WARP] | WARP - 1 != threads[WARP - 1 :: WARP]).any()  # they are in order
    ):
        return False
    if call.value is not None:
        rows, result = group.each(call.value).reshape(-1, WARP), call.answers[0]
        limits = None if call.limits is None else r[call.limits]
        if call.lane is None:
            yes = np.packbits(rows, bitorder="little").view("<u4").astype(np.int64)
            answer = lanes.VOTES[name](yes, _EVERY_LANE).repeat(WARP)
        elif type(given := r[call.lane]) is np.ndarray or type(limits) is np.ndarray:
            sources = lanes.sources(name, threads & 31, given, limits)
            answer = np.take_along_axis(rows, sources.reshape(-1, WARP), 1)
        else:
            answer = rows.take(lanes.same_sources(name, given & 31, limits), axis=1)
        r[result] = answer.ravel().astype(wave.template[result].dtype, copy=False)
        group.taint.pop(result, None)
    wave.at_warp_call = []
    wave.turns.wake(code.targets[0], group)
    masks = _full_masks(len(threads))
    wave.announce(WarpCall(wave, name, call.site, threads, masks, masks, (call,)))
    return True


@lru_cache(8)
def _full_masks(count: int) -> np.ndarray:
    return np.full(count, _EVERY_LANE)


def break_deadlock(wave: RunningWave) -> bool:
    """Announce one meeting that can never be complete, and let its lanes go on."""
    if not wave.at_warp_call:
        return False
    everyone = [*wave.at_warp_call, *wave.at_barrier, *wave.at_grid_barrier]
    waiting, *others = _by_kind(wave.at_warp_call)
    wave.at_warp_call = [pair for kind in others for pair in kind]
    callers = _callers(waiting)
    thread, mask = int(callers.threads[0]), int(callers.masks[0])
    missing = mask & int(wave.living_lanes()[thread >> 5]) & ~int(callers.present[0])
    other = thread - thread % WARP + (missing & -missing).bit_length() - 1
    code, group = next(pair for pair in everyone if other in pair[1].threads)
    call = None
    if isinstance(code.end, ops.WarpCall):
        call = code.end.function, int(group.each(code.end.mask)[group.threads == other][0])
    site = waiting[0][0].end.site
    wave.announce(WarpStuck(wave, _name(waiting), site, thread, mask, other, code.end.site, call))
    # The same lanes of other warps are stuck in the same way.
    alike = (callers.masks == mask) & (callers.present == callers.present[0])
    return _go_on(wave, waiting, callers, alike)


def _call(code: Code) -> ops.WarpCall:
    assert isinstance(code.end, ops.WarpCall)
    return code.end


def _name(waiting: Waiting) -> str:
    return _call(waiting[0][0]).function


def _by_kind(waiting: Waiting) -> list[Waiting]:
    kinds: dict[object, Waiting] = {}
    for code, group in waiting:
        call = _call(code)
        sent = None if call.value is None else group.registers[call.value].dtype
        if sent is not None and call.limits is not None:
            sent = sent.itemsize  # such a shuffle sends bits, whatever they were made as
        is_alone = call.function == "activemask" or isinstance(call, ops.MatrixProduct)
        kind = code if is_alone else (call.function, sent)
        kinds.setdefault(kind, []).append((code, group))
    return list(kinds.values())


def _operand(waiting: Waiting, field: Literal["mask", "value", "lane", "limits"]) -> np.ndarray:
    parts = [group.each(getattr(code.end, field)) for code, group in waiting]
    return parts[0] if len(parts) == 1 else np.concatenate([p.view(parts[0].dtype) for p in parts])


def _summed(meetings: np.ndarray, bits: np.ndarray) -> np.ndarray:
    return np.bincount(meetings, bits).astype(np.int64)[meetings]


def _callers(waiting: Waiting) -> _Callers:
    threads = np.concatenate([group.threads for _, group in waiting])
    masks, meetings = _operand(waiting, "mask").astype(np.int64), threads >> 5
    bits = np.int64(1) << (threads & 31)
    if (masks != masks[0]).any() or masks[0] != _EVERY_LANE:
        # A lane that its own mask leaves out meets nobody.
        meant = np.where(masks & bits, masks, bits)
        meetings = np.unique(meetings.astype(np.int64) << 32 | meant, return_inverse=True)[1]
    return _Callers(threads, bits, masks, meetings, _summed(meetings, bits))


def _go_on(wave: RunningWave, waiting: Waiting, callers: _Callers, chosen: np.ndarray) -> bool:
    if not chosen.all():
        ends = np.cumsum([len(group.threads) for _, group in waiting])
        waiting, staying = divided(waiting, np.split(chosen, ends[:-1]))
        wave.at_warp_call += staying
        callers = _Callers(*(each[chosen] for each in callers))
    if not waiting:
        return False
    name = _name(waiting)
    if isinstance(call := _call(waiting[0][0]), ops.MatrixProduct):
        matrices.multiply(wave, call, waiting)
    else:
        _give_answers(wave, name, waiting, callers)
    for code, group in waiting:
        wave.turns.wake(code.targets[0], group)
    site = waiting[0][0].end.site
    calls = tuple(dict.fromkeys(_call(code) for code, _ in waiting))
    wave.announce(
        WarpCall(wave, name, site, callers.threads, callers.masks, callers.present, calls)
    )
    return True


def _give_answers(wave: RunningWave, name: str, waiting: Waiting, callers: _Callers) -> None:
    if name in lanes.SHUFFLES:
        answers, tainted = _shuffle(wave, waiting, callers)
    else:
        answers, tainted = _answers(name, waiting, callers), {}
    if name in lanes.REDUCTIONS:
        sent = _sent_marks(waiting).items()
        tainted = {taint: lanes.reduced(np.maximum, each, callers.meetings) for taint, each in sent}
    start = 0
    for code, group in waiting:
        mine = slice(start, start := start + len(group.threads))
        for result, answer in zip(code.end.results, answers, strict=True):
            own, dtype = answer[mine], wave.template[result].dtype
            own = own.astype(dtype) if _call(code).limits is None else own.view(dtype)
            group.registers[result] = own if len(own) > 1 else own[0]
            put(group, result, {taint: marks[mine] for taint, marks in tainted.items()})


def _sent_marks(waiting: Waiting) -> Marks:
    sent = [(group, code.end.operands[1]) for code, group in waiting]
    kinds = dict.fromkeys(kind for group, value in sent for kind in group.taint.get(value, ()))
    return {kind: np.concatenate([g.marks(value, kind) for g, value in sent]) for kind in kinds}


def _answers(name: str, waiting: Waiting, callers: _Callers) -> list[np.ndarray]:
    if name == "syncwarp":
        return []
    if name == "activemask":
        return [callers.present]
    values = _operand(waiting, "value")
    if name in lanes.REDUCTIONS:
        return [lanes.reduced(lanes.REDUCTIONS[name], values, callers.meetings)]
    if name in lanes.VOTES:
        return [lanes.VOTES[name](callers.lanes_where(values), callers.present)]
    ranks = np.unique(values, return_inverse=True)[1].astype(np.int64)
    peers = np.unique(ranks * (callers.meetings.max() + 1) + callers.meetings, return_inverse=True)[
        1
    ]
    matching = callers.lanes_where(True, peers)
    same = matching == callers.present
    return [matching] if name == "match_any_sync" else [matching * same, same]


def _shuffle(
    wave: RunningWave, waiting: Waiting, callers: _Callers
) -> tuple[list[np.ndarray], Marks]:
    name, threads, values = _name(waiting), callers.threads, _operand(waiting, "value")
    limits = None if _call(waiting[0][0]).limits is None else _operand(waiting, "limits")
    sources = lanes.sources(name, threads & 31, _operand(waiting, "lane"), limits)
    absent = callers.present >> sources & 1 == 0

    def exchanged(sent: np.ndarray) -> np.ndarray:
        offered = np.zeros(len(wave.alive), sent.dtype)
        offered[threads] = sent
        return offered[(threads & -WARP) + sources]

    taken = exchanged(values)
    tainted = {taint: exchanged(marks) for taint, marks in _sent_marks(waiting).items()}
    if absent.any():
        taken[absent], call = 0, _call(waiting[0][0])
        tainted = {taint: marks * ~absent for taint, marks in tainted.items()}
        for taint in wave.execution.taints:
            if taint.from_absent_lanes:
                new = arise(wave, taint, call, threads, absent, taken, (sources, callers.masks))
                tainted[taint] = new + tainted.get(taint, 0)
    return [taken], tainted
