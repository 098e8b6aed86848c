"""`cp.async`, which copies from global to shared memory while its thread goes on."""

from casebook.checker.frontends.ptx.builder import BOOL, I32, I64, U8, U32, Value
from casebook.checker.frontends.ptx.context import Context
from casebook.checker.frontends.ptx.faults import Unsupported
from casebook.checker.frontends.ptx.instructions import barriers, memory
from casebook.checker.frontends.ptx.instructions.registry import Decoder, instruction
from casebook.checker.frontends.ptx.syntax import Negated, Operand, Register
from casebook.checker.ir import operations as ops
from casebook.checker.ir.program import Block


@instruction("cp")
def _copy(b: Context, i: Decoder) -> None:
    i.need("async")
    if i.take("commit_group"):
        b.emit(ops.CommitCopies)
    elif i.take("wait_all"):
        b.emit(ops.CommitCopies)
        b.emit(ops.AwaitCopies, 0)
    elif i.take("wait_group"):
        b.emit(ops.AwaitCopies, _number(b, *i.exactly(1)))
    elif i.take("mbarrier"):
        _ = i.need("arrive"), i.need("b64")
        barriers.act(b, i, "track", i.exactly(1)[0], b.constant(bool(i.take("noinc")), I32))
    else:
        _begin(b, i)


def _number(b: Context, operand: Operand) -> int:
    if (number := b.known(b.read(operand, I32))) is None:
        raise Unsupported
    return int(number)


def _begin(b: Context, i: Decoder) -> None:
    _ = i.need("ca", "cg"), i.need("shared", "shared::cta"), i.need("global")
    memory.take_hints(i)
    target, source, given, *wanted = i.exactly(4 if len(i.operands) > 3 else 3)
    if (size := _number(b, given)) not in (4, 8, 16):
        raise Unsupported
    to, origin = b.pointer(target, "shared"), b.pointer(source, "global")
    taken = _source_size(b, wanted[0], size) if wanted else b.constant(size, U32)
    if b.known(taken) == size:
        words = [_load(b, origin, at, size) for at in range(0, size, 4)]
    else:
        words = _padded(b, origin, size, taken)
    for at, word in zip(range(0, size, 4), words, strict=True):
        b.emit(ops.Store, _word(to, at, size), I32, word.register, is_async=True)


def _source_size(b: Context, operand: Operand, size: int) -> Value:
    """A predicate says to ignore the source."""
    if isinstance(operand, Negated) or (isinstance(operand, Register) and operand.type == "pred"):
        return b.compute("select", U32, b.read(operand, BOOL), 0, size)
    return b.read(operand, U32)


def _word(pointer: ops.Pointer, at: int, size: int) -> ops.Pointer:
    return pointer._replace(offset=pointer.offset + at, alignment=size * (size > 4 and not at))


def _load(b: Context, origin: ops.Pointer, at: int, size: int) -> Value:
    b.emit(ops.Load, _word(origin, at, size), I32, (word := b.result(I32)).register, is_async=True)
    return word


def _padded(b: Context, origin: ops.Pointer, size: int, taken: Value) -> list[Value]:
    """Only so many bytes are read, and zeros follow them."""
    b.only_if(b.compute("gt", BOOL, taken, size), fits := Block())
    b.end(ops.Unmodelled, [], "a cp.async whose source is larger than the copy")
    b.start(fits)
    words, tail = [b.fresh(I32) for _ in range(size // 4)], b.fresh(I32)
    b.move(*((each, b.constant(0, I32)) for each in (*words, tail)))
    after_words, after_bytes, done = Block(), Block(), Block()
    for at, word in zip(range(0, size, 4), words, strict=True):
        b.only_if(b.compute("ge", BOOL, taken, at + 4), after_words)
        b.move((word, _load(b, origin, at, size)))
    b.start(after_words)
    odd = b.compute("and_", U32, taken, 3)
    b.only_if(b.compute("ne", BOOL, odd, 0), done)
    whole, base = (
        b.compute("and_", U32, taken, ~3),
        Value(origin.base, b.registers[origin.base].dtype),
    )
    rest = b.compute("add", I64, b.bitcast(base, I64), b.cast(whole, I64))
    for at in range(3):
        b.only_if(b.compute("gt", BOOL, odd, at), after_bytes)
        pointer, byte = origin._replace(base=rest.register, offset=origin.offset + at), b.result(U8)
        b.emit(ops.Load, pointer, U8, byte.register, is_async=True)
        shifted = b.compute("lshift", I32, b.cast(byte, I32), 8 * at)
        b.move((tail, b.compute("or_", I32, tail, shifted)))
    b.start(after_bytes)
    for at, word in zip(range(0, size, 4), words, strict=True):
        b.move((word, b.compute("select", I32, b.compute("eq", BOOL, whole, at), tail, word)))
    b.start(done)
    return words
