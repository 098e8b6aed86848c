"""Special registers, such as %tid.x."""

from casebook.checker import card
from casebook.checker.frontends.ptx.builder import I32, Value
from casebook.checker.frontends.ptx.context import Context, Slot
from casebook.checker.frontends.ptx.faults import Unsupported
from casebook.checker.ir import operations as ops

_PLACES = {"%tid": "threadIdx", "%ntid": "blockDim", "%ctaid": "blockIdx", "%nctaid": "gridDim"}
# Shifted left by the lane's number, and then perhaps inverted.
_MASKS = {
    "eq": (1, False),
    "ge": (-1, False),
    "gt": (-2, False),
    "lt": (-1, True),
    "le": (-2, True),
}


def read(b: Context, name: str) -> Value:
    stem, _, axis = name.partition(".")
    if stem in _PLACES and axis in ("x", "y", "z"):
        return b.value(I32, ops.Special, _PLACES[stem], "xyz".index(axis))
    if name == "%laneid":
        return b.value(I32, ops.Special, "laneid")
    if (kind := name.removeprefix("%lanemask_")) in _MASKS:
        bits, is_inverted = _MASKS[kind]
        mask = b.compute("lshift", I32, bits, read(b, "%laneid"))
        return b.compute("invert", I32, mask) if is_inverted else mask
    if name == "%nsmid":
        return b.constant(card.MULTIPROCESSORS, I32)
    if name in ("%envreg1", "%envreg2", "%dynamic_smem_size"):
        return b.slot(Slot(name, dtype=I32))
    raise Unsupported(f"the special register {name}")
