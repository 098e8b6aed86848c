"""`cvt`, from one type of number to another."""

from casebook.checker.frontends.ptx.context import Context
from casebook.checker.frontends.ptx.instructions.registry import Decoder, instruction

_TO_WHOLE = {"rni": "rint", "rzi": "trunc", "rmi": "floor", "rpi": "ceil"}


@instruction("cvt")
def _convert(b: Context, i: Decoder) -> None:
    wanted, given, (target, source) = i.dtype(), i.dtype(), i.exactly(2)
    value = b.read(source, given)
    i.take("rn")
    if rounding := i.take(*_TO_WHOLE):
        value = b.compute(_TO_WHOLE[rounding], given, value)
    b.write(target, b.cast(value, wanted))
