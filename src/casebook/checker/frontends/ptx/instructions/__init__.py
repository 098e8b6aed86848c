"""One file for each family of PTX instructions. Importing a file registers its instructions."""

from casebook.checker.frontends.ptx.instructions import (  # noqa: F401
    atomics,
    barriers,
    bits,
    calls,
    comparisons,
    control,
    conversions,
    floats,
    integers,
    memory,
    moves,
    video,
    warps,
)
from casebook.checker.frontends.ptx.syntax import Instruction

_FEATURES = {
    **dict.fromkeys(("tex", "tld4", "txq"), "textures"),
    **dict.fromkeys(("suld", "sust", "sured", "suq"), "surfaces"),
    **dict.fromkeys(("wmma", "mma", "wgmma", "ldmatrix", "stmatrix"), "this use of tensor cores"),
    "alloca": "alloca in a kernel",
}


def describe(one: Instruction) -> str:
    """For a sentence that says what is not modelled."""
    if one.opcode in _FEATURES:
        return f"{_FEATURES[one.opcode]} (the PTX instruction {one.name})"
    return f"the PTX instruction {one.name}"
