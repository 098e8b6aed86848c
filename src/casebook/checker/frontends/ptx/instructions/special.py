"""Special registers, such as %tid.x."""

from casebook.checker import card
from casebook.checker.frontends.ptx.builder import I32, I64, Value
from casebook.checker.frontends.ptx.context import Context, Slot
from casebook.checker.frontends.ptx.faults import Unsupported
from casebook.checker.ir import operations as ops

_PLACES = {"%tid": "threadIdx", "%ntid": "blockDim", "%ctaid": "blockIdx", "%nctaid": "gridDim"}
# The bit that is shifted left by the lane's number, whether 1 is then taken off, and inverted.
_MASKS = {"eq": (1, 0, 0), "lt": (1, 1, 0), "le": (2, 1, 0), "ge": (1, 1, 1), "gt": (2, 1, 1)}
_CONSTANTS = {
    "%nsmid": card.MULTIPROCESSORS,
    "%nwarpid": card.THREADS_PER_MULTIPROCESSOR // 32,
}
# One clock serves for cycles and for nanoseconds. Each name has the first of its bits, or all.
_CLOCKS = {
    **{"%clock64": None, "%clock": 0, "%clock_hi": 32},
    **{"%globaltimer": None, "%globaltimer_lo": 0, "%globaltimer_hi": 32},
}


def read(b: Context, name: str) -> Value:
    stem, _, axis = name.partition(".")
    if stem in _PLACES and axis in ("x", "y", "z"):
        return b.value(I32, ops.Special, _PLACES[stem], "xyz".index(axis))
    if name == "%laneid":
        return b.value(I32, ops.Special, "laneid")
    if (kind := name.removeprefix("%lanemask_")) in _MASKS:
        bit, is_below, is_inverted = _MASKS[kind]
        mask = b.compute("lshift", I32, bit, read(b, "%laneid"))
        mask = b.compute("sub", I32, mask, 1) if is_below else mask
        return b.compute("invert", I32, mask) if is_inverted else mask
    if name in _CONSTANTS:
        return b.constant(_CONSTANTS[name], I32)
    if name in ("%warpid", "%smid"):
        return b.value(I32, ops.Special, name[1:])
    if name in _CLOCKS:
        now, first = b.value(I64, ops.Special, "clock"), _CLOCKS[name]
        if first is None:
            return now
        # The low bits are meant to wrap, so they are taken in a way that is no overflow.
        bits = b.compute("rshift", I64, b.compute("lshift", I64, now, 32 - first), 32)
        return b.cast(bits, I32)
    if name == "%reserved_smem_offset_1":
        return b.reserved_shared()
    if name in ("%envreg1", "%envreg2", "%dynamic_smem_size"):
        return b.slot(Slot(name, dtype=I32))
    raise Unsupported(f"the special register {name}")
