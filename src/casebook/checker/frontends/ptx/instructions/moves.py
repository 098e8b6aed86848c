"""Copies between registers, with packing and unpacking, and addresses in other spaces."""

from collections.abc import Sequence

from casebook.checker.frontends.ptx.builder import BOOL, I64, Value, signed, unsigned
from casebook.checker.frontends.ptx.context import Context
from casebook.checker.frontends.ptx.faults import Unsupported
from casebook.checker.frontends.ptx.instructions.registry import Decoder, instruction, signless
from casebook.checker.frontends.ptx.syntax import Register, Vector
from casebook.checker.ir import operations as ops


def packed(b: Context, parts: Sequence[Value]) -> Value:
    """The first part has the lowest bits."""
    size = parts[0].size
    dtype = signed(size * len(parts))
    whole, *others = (b.cast(b.bitcast(part, unsigned(size)), dtype) for part in parts)
    for place, part in enumerate(others, 1):
        whole = b.compute("or_", dtype, whole, b.compute("lshift", dtype, part, 8 * size * place))
    return whole


def unpacked(b: Context, whole: Value, count: int) -> list[Value]:
    size, bits = whole.size // count, b.bitcast(whole, signed(whole.size))
    shifted = [b.compute("rshift", bits.dtype, bits, 8 * size * at) for at in range(1, count)]
    return [b.cast(each, signed(size)) for each in (bits, *shifted)]


@instruction("mov")
def _move(b: Context, i: Decoder) -> None:
    dtype, (target, source) = signless(i.dtype()), i.exactly(2)
    vector = next((each for each in (target, source) if isinstance(each, Vector)), None)
    if vector and (len(vector.items) not in (1, 2, 4) or len(vector.items) > dtype.itemsize):
        raise Unsupported
    if isinstance(source, Vector):
        part = signed(dtype.itemsize // len(source.items))
        b.write(target, packed(b, [b.read(item, part) for item in source.items]))
    elif isinstance(target, Vector):
        parts = unpacked(b, b.read(source, dtype), len(target.items))
        for item, value in zip(target.items, parts, strict=True):
            b.write(item, value)
    elif isinstance(source, Register) and source.size == dtype.itemsize:
        b.write(target, b.read_whole(source, dtype))
    else:
        b.write(target, b.read(source, dtype))


@instruction("cvta")
def _convert_address(b: Context, i: Decoder) -> None:
    """Only a shared address differs from its generic one."""
    to_space, space = i.take("to"), i.need("global", "local", "const", "param", *_SHARED)
    i.need("u64")
    target, source = i.exactly(2)
    address = b.read(source, I64)
    if space in _SHARED:
        window = b.value(I64, ops.SharedWindow)
        address = b.compute("sub" if to_space else "add", I64, address, window)
    b.write(target, address)


@instruction("isspacep")
def _is_in_space(b: Context, i: Decoder) -> None:
    space = i.need("global", "local", "const", *_SHARED).partition("::")[0]
    target, source = i.exactly(2)
    b.write(target, b.value(BOOL, ops.InSpace, b.read(source, I64).register, space))


_SHARED = ("shared", "shared::cta")
