"""Barriers of a block: the sixteen that have numbers, and `mbarrier`, which lies in memory."""

from typing import Any

from casebook.checker.frontends.ptx.builder import BOOL, I32, I64, U32, Value
from casebook.checker.frontends.ptx.context import Context
from casebook.checker.frontends.ptx.faults import Unsupported
from casebook.checker.frontends.ptx.instructions import memory
from casebook.checker.frontends.ptx.instructions.registry import Decoder, instruction
from casebook.checker.frontends.ptx.syntax import Operand
from casebook.checker.ir import operations as ops

_VOTES: dict[str, Any] = {"popc": "count", "and": "and", "or": "or"}


@instruction("bar", "barrier")
def _barrier(b: Context, i: Decoder) -> None:
    if i.take("warp"):
        i.need("sync")
        b.meet(ops.WarpCall, "syncwarp", b.read(i.exactly(1)[0], U32).register)
        return
    i.take("cta")
    is_aligned = bool(i.take("aligned")) or i.opcode == "bar"
    mode, operands, vote, answer = i.need("sync", "arrive", "red"), i.operands, None, b.fresh(I32)
    if mode == "red" and len(operands) > 2:
        function, operands = _VOTES[i.need(*_VOTES)], operands[1:-1]
        i.need("u32" if function == "count" else "pred")
        vote = ops.Vote(function, b.read(i.operands[-1], BOOL).register, answer.register)
    if not 1 + (mode == "arrive") <= len(operands) <= 2:
        raise Unsupported
    given = [b.read(each, I32) for each in operands]
    number, count = (*(None if b.known(each) == 0 else each.register for each in given), None)[:2]
    # Warps that have different jobs meet at a named barrier from different lines, by design.
    is_aligned &= number is None and count is None
    b.meet(ops.Barrier, vote, number, count, waits=mode != "arrive", is_aligned=is_aligned)
    if vote:
        is_count = vote.function == "count"
        b.write(i.operands[0], answer if is_count else b.compute("ne", BOOL, answer, 0))


@instruction("mbarrier")
def _in_memory(b: Context, i: Decoder) -> None:
    """The state that an arrival gives has the phase above 32 bits, and the pending count below."""
    i.need("b64")
    name = i.need(
        "init", "inval", "arrive", "arrive_drop", "test_wait", "try_wait", "pending_count"
    )
    if name == "pending_count":
        target, state = i.exactly(2)
        b.write(target, b.cast(b.read(state, I64), I32))
    elif name == "init":
        address, count = i.exactly(2)
        act(b, i, "init", address, b.read(count, I32))
    elif name == "inval":
        act(b, i, "invalidate", i.exactly(1)[0], b.constant(0, I32))
    elif name.endswith("wait"):
        _ = i.take("acquire"), i.take("cta")
        target, address, given, *_ = i.exactly(3 + (name == "try_wait" and len(i.operands) == 4))
        if i.take("parity"):
            phase = b.read(given, I32)
        else:
            phase = b.compute("rshift", I64, b.read(given, I64), 32)
        act(b, i, "test", address, phase, answer := b.result(BOOL))
        b.write(target, answer)
    else:
        _ = i.take("release"), i.take("cta"), i.take("noComplete")
        target, address, count, *_ = (*i.exactly(3 if len(i.operands) > 2 else 2), 1)
        action = "arrive" if name == "arrive" else "drop"
        act(b, i, action, address, b.read(count, I32), answer := b.result(I64))
        b.write(target, answer)


def act(
    b: Context, i: Decoder, action: Any, address: Operand, value: Value, answer: Value | None = None
) -> None:
    """It also touches the barrier's memory, so that its address and its setting up are checked."""
    pointer = b.pointer(address, memory.take_space(i))
    if action == "init":
        b.emit(ops.Store, pointer, I64, b.cast(value, I64).register)
    else:
        b.emit(ops.Load, pointer, I64, b.fresh(I64).register)
    # A generic address has the shared one in its low bits.
    base = Value(pointer.base, b.registers[pointer.base].dtype)
    place = b.compute("add", base.dtype, base, pointer.offset) if pointer.offset else base
    b.emit(ops.SplitBarrier, action, place.register, value.register, answer and answer.register)
