"""One file for each family of PTX instructions. Importing a file registers its instructions."""

from casebook.checker.frontends.ptx.instructions import (  # noqa: F401
    atomics,
    barriers,
    bits,
    calls,
    comparisons,
    control,
    conversions,
    copies,
    floats,
    integers,
    matrices,
    memory,
    moves,
    video,
    warps,
)
from casebook.checker.frontends.ptx.syntax import Instruction

_FEATURES = {
    **dict.fromkeys(("tex", "tld4", "txq", "istypep"), "textures"),
    **dict.fromkeys(("suld", "sust", "sured", "suq"), "surfaces"),
    **dict.fromkeys(
        ("wmma", "mma", "ldmatrix", "stmatrix", "movmatrix"), "this use of tensor cores"
    ),
    **dict.fromkeys(("wgmma", "tcgen05"), "the tensor cores of Hopper and later cards"),
    **dict.fromkeys(("mapa", "getctarank", "clusterlaunchcontrol"), "thread block clusters"),
    "cluster": "thread block clusters",
    **dict.fromkeys(("bulk", "tensormap"), "bulk copies and the tensor memory accelerator"),
    **dict.fromkeys(("expect_tx", "complete_tx"), "barriers that count bytes"),
    "griddepcontrol": "programmatic dependent launch",
    "multimem": "memory that several GPUs share",
    "brkpt": "a breakpoint",
    "alloca": "alloca in a kernel",
}


def describe(one: Instruction) -> str:
    """For a sentence that says what is not modelled."""
    for word in (one.opcode, *(modifier.rpartition("::")[2] for modifier in one.modifiers)):
        if word in _FEATURES:
            return f"{_FEATURES[word]} (the PTX instruction {one.name})"
    return f"the PTX instruction {one.name}"
