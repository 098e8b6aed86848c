"""The optimiser turns a cast to an unsigned byte or short into a mask. This turns it back.

A mask says that a number is meant to wrap, and a cast does not. Only the source can tell which the
programmer wrote, so the line must name the type, and have nothing that could be a mask or hide one.
"""

import linecache
import re
from collections.abc import Iterator

from casebook.checker.frontends.ptx import syntax
from casebook.checker.frontends.ptx.builder import U8, U16, Value, signed
from casebook.checker.frontends.ptx.context import Context
from casebook.checker.ir import operations as ops
from casebook.checker.stops import Site

_TYPES = {
    0xFF: (U8, re.compile(r"\b(?:uint8_t|unsigned\s+char)\b")),
    0xFFFF: (U16, re.compile(r"\b(?:uint16_t|ushort|unsigned\s+short)\b")),
}
_WIDEST_ITEM_BITS = 4
_FURTHEST = 20  # operations
_MAY_MASK = re.compile(r"[&%^|~]|<<|>>|\b[A-Z][A-Z_\d]*\s*\(")


def restore(b: Context, one: syntax.Instruction) -> bool:
    """Whether this instruction was such a cast, and has been translated as one."""
    if one.opcode != "and" or one.modifiers not in (("b32",), ("b64",)) or not one.operands:
        return False
    if len(one.operands) != 3 or not isinstance(mask := one.operands[2], int) or mask <= 0:
        return False
    shift = (mask & -mask).bit_length() - 1  # an index may have been scaled to bytes first
    if shift > _WIDEST_ITEM_BITS or mask >> shift not in _TYPES:
        return False
    (narrow, named), dtype = _TYPES[mask >> shift], signed(int(one.modifiers[0][1:]) // 8)
    value, own = b.read(one.operands[1], dtype), b.site
    for site in _lines_behind(b, value):
        if _MAY_MASK.search(line := linecache.getline(*site).partition("//")[0]):
            break
        if named.search(line):
            b.site = site
            cut = b.cast(b.compute("rshift", dtype, value, shift), narrow)
            b.site = own
            b.write(one.operands[0], b.compute("lshift", dtype, b.cast(cut, dtype), shift))
            return True
    return False


def _lines_behind(b: Context, value: Value) -> Iterator[Site]:
    """The mask stands where the number is used, and the cast where it was worked out."""
    yield b.site
    register = value.register
    for one in reversed(b.block.operations[-_FURTHEST:]):
        if register in one.results:
            yield one.site
            if not (isinstance(one, ops.Conversion) or getattr(one, "function", "") == "lshift"):
                return
            register = one.operands[0]
