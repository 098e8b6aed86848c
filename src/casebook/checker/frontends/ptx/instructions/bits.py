"""Logic, shifts, and the instructions that count, find and move bits."""

from casebook.checker.frontends.ptx.builder import BOOL, I32, I64, U32, Value, signed, unsigned
from casebook.checker.frontends.ptx.context import Context
from casebook.checker.frontends.ptx.faults import Unsupported
from casebook.checker.frontends.ptx.instructions.integers import NUMBERS, WORDS
from casebook.checker.frontends.ptx.instructions.registry import Decoder, instruction
from casebook.checker.frontends.ptx.syntax import Operand, Pair

_BITS = ("b16", "b32", "b64")
_LONG_NUMBERS = (*WORDS, "s64", "u64")
LOGIC = {"and": "and_", "or": "or_", "xor": "xor"}
# What each of prmt's modes stands for, as four selectors, the first in the lowest 16 bits.
_PERMUTATIONS = {
    "f4e": 0x6543_5432_4321_3210,
    "b4e": 0x0123_7012_6701_5670,
    "rc8": 0x3333_2222_1111_0000,
    "ecl": 0x3333_3222_3211_3210,
    "ecr": 0x3210_2210_1110_0000,
    "rc16": 0x3232_1010_3232_1010,
}


@instruction(*LOGIC)
def _logic(b: Context, i: Decoder) -> None:
    dtype, (target, x, y) = i.dtype((*_BITS, "pred")), i.exactly(3)
    b.write(target, b.compute(LOGIC[i.opcode], dtype, b.read(x, dtype), b.read(y, dtype)))


@instruction("not")
def _invert(b: Context, i: Decoder) -> None:
    dtype, (target, x) = i.dtype((*_BITS, "pred")), i.exactly(2)
    b.write(target, b.compute("invert", dtype, b.read(x, dtype)))


@instruction("cnot")
def _is_zero(b: Context, i: Decoder) -> None:
    dtype, (target, x) = i.dtype(_BITS), i.exactly(2)
    b.write(target, b.cast(b.compute("eq", BOOL, b.read(x, dtype), 0), dtype))


@instruction("lop3")
def _look_up(b: Context, i: Decoder) -> None:
    joining, dtype = i.take("and", "or"), i.dtype(["b32"])
    target, *operands = i.exactly(6 if joining else 5)
    if not isinstance(operands[3], int):
        raise Unsupported
    result = b.compute("lop3", dtype, *(b.read(each, dtype) for each in operands[:4]))
    if joining:
        if not isinstance(target, Pair):
            raise Unsupported
        given = b.compute("ne", BOOL, result, 0), b.read(operands[4], BOOL)
        b.write(target.second, b.compute(LOGIC[joining], BOOL, *given))
        target = target.first
    b.write(target, result)


@instruction("shl", "shr")
def _shift(b: Context, i: Decoder) -> None:
    is_left = i.opcode == "shl"
    kind, (target, x, given) = i.need(*_BITS, *(() if is_left else NUMBERS)), i.exactly(3)
    dtype = (signed if is_left or kind[0] == "s" else unsigned)(int(kind[1:]) // 8)
    amount = b.read(given, dtype if dtype.itemsize == 4 else U32)
    if dtype.itemsize < 4:
        amount = _limited(b, "clamp", given)
    function = "lshift" if is_left else "rshift"
    b.write(target, b.compute(function, dtype, b.read(x, dtype), b.cast(amount, dtype)))


def _limited(b: Context, mode: str, operand: Operand) -> Value:
    """A number of bits, either clamped to 32 or wrapped below it."""
    amount = b.read(operand, U32)
    if (known := b.known(amount)) is not None:
        return b.constant(min(known, 32) if mode == "clamp" else known % 32, U32)
    if mode == "clamp":
        return b.compute("minimum", U32, amount, 32)
    return b.compute("and_", U32, amount, 31)


@instruction("shf")
def _funnel_shift(b: Context, i: Decoder) -> None:
    way, mode, _ = i.need("l", "r"), i.need("clamp", "wrap"), i.need("b32")
    target, low, high, amount = i.exactly(4)
    given = b.read(low, U32), b.read(high, U32), _limited(b, mode, amount)
    b.write(target, b.compute(f"shf_{way}", U32, *given))


@instruction("popc", "clz", "brev")
def _of_all_bits(b: Context, i: Decoder) -> None:
    dtype, (target, x) = i.dtype(("b32", "b64")), i.exactly(2)
    result = b.compute(i.opcode, dtype, b.read(x, dtype))
    b.write(target, result if i.opcode == "brev" else b.cast(result, I32))


@instruction("bfind")
def _find_top_bit(b: Context, i: Decoder) -> None:
    dtype, (target, x) = i.dtype(_LONG_NUMBERS), i.exactly(2)
    place = b.compute("bfind", I32, b.read(x, dtype))
    if i.take("shiftamt"):
        from_top = b.compute("xor", I32, place, 8 * dtype.itemsize - 1)
        place = b.compute("maximum", I32, from_top, -1)
    b.write(target, place)


@instruction("fns")
def _find_nth_set(b: Context, i: Decoder) -> None:
    dtype, (target, *operands) = i.dtype(["b32"]), i.exactly(4)
    b.write(target, b.compute("fns", dtype, *(b.read(each, dtype) for each in operands)))


@instruction("bfe")
def _extract(b: Context, i: Decoder) -> None:
    dtype, (target, *operands) = i.dtype(_LONG_NUMBERS), i.exactly(4)
    b.write(target, b.compute("bfe", dtype, *map(b.read, operands, (dtype, I32, I32))))


@instruction("bfi")
def _insert(b: Context, i: Decoder) -> None:
    dtype, (target, *operands) = i.dtype(("b32", "b64")), i.exactly(5)
    b.write(target, b.compute("bfi", dtype, *map(b.read, operands, (dtype, dtype, I32, I32))))


@instruction("szext")
def _extend(b: Context, i: Decoder) -> None:
    mode, dtype, (target, x, length) = i.need("clamp", "wrap"), i.dtype(WORDS), i.exactly(3)
    b.write(target, b.compute("bfe", dtype, b.read(x, dtype), 0, _limited(b, mode, length)))


@instruction("bmsk")
def _mask(b: Context, i: Decoder) -> None:
    mode, _, (target, *operands) = i.need("clamp", "wrap"), i.need("b32"), i.exactly(3)
    b.write(target, b.compute("bmsk", U32, *(_limited(b, mode, each) for each in operands)))


@instruction("prmt")
def _permute(b: Context, i: Decoder) -> None:
    dtype, (target, *operands) = i.dtype(["b32"]), i.exactly(4)
    low, high, selector = (b.read(each, dtype) for each in operands)
    if mode := i.take(*_PERMUTATIONS):
        start = b.compute("lshift", I32, b.compute("and_", I32, selector, 3), 4)
        row = b.compute("bfe", I64, b.constant(_PERMUTATIONS[mode], I64), start, 16)
        selector = b.cast(row, I32)
    b.write(target, b.compute("prmt", dtype, low, high, selector))
