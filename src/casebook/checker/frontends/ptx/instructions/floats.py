"""Arithmetic and comparisons on floats."""

from casebook.checker.frontends.ptx.builder import BOOL
from casebook.checker.frontends.ptx.context import Context
from casebook.checker.frontends.ptx.instructions.registry import FLOATS, Decoder, instruction

_FUNCTIONS = {
    **{"add": ("add", 2), "sub": ("sub", 2), "mul": ("mul", 2), "div": ("truediv", 2)},
    **{"fma": ("fma", 3), "min": ("fmin", 2), "max": ("fmax", 2), "neg": ("neg", 1)},
    **{"abs": ("abs", 1), "sqrt": ("sqrt", 1), "rcp": ("reciprocal", 1)},
}
_OPPOSITES = {"ltu": "ge", "leu": "gt", "gtu": "le", "geu": "lt", "neu": "eq"}


@instruction(*_FUNCTIONS, types=(*FLOATS, "f16"))
def _arithmetic(b: Context, i: Decoder) -> None:
    i.take("rn")
    (function, count), dtype = _FUNCTIONS[i.opcode], i.dtype()
    target, *operands = i.exactly(1 + count)
    b.write(target, b.compute(function, dtype, *(b.read(each, dtype) for each in operands)))


@instruction("setp", types=(*FLOATS, "f16"))
def _compare(b: Context, i: Decoder) -> None:
    test, dtype = i.need("eq", "lt", "le", "gt", "ge", *_OPPOSITES), i.dtype()
    target, x, y = i.exactly(3)
    result = b.compute(_OPPOSITES.get(test, test), BOOL, b.read(x, dtype), b.read(y, dtype))
    b.write(target, b.compute("invert", BOOL, result) if test in _OPPOSITES else result)
