from pathlib import Path

from casebook.book.case import Case, Experiment, Lead, Variant

_BEFORE = "https://github.com/facebookresearch/faiss/blob/0c2243c5b409fa1f9a7369e4b130cc5b046dd7c0"
_SWEEP = {"dimensions": list(range(1, 129)), "rows": 4096, "float4": True}
_TOOLS = ("memcheck", "racecheck", "initcheck", "synccheck")

CASE = Case(
    folder=Path(__file__).parent,
    title="Faiss: `__shfl_xor_sync` in a partial warp",
    summary="A sum takes values from lanes that do not exist, and nothing shows for seven years.",
    difficulty="moderate",
    project="Faiss",
    function="l2NormRowMajor",
    file="faiss/gpu/impl/L2Norm.cu",
    kinds=("warp-misuse",),
    affected="From 2016 until November 2023; wrong answers were reported with CUDA 12 (we did "
    "not build it).",
    status="Fixed by launching whole warps. The fix is in 1.8.0.",
    how_to_tell="GPU L2 distances differ from the CPU's for a dimension such as 33.",
    workaround="Update, or pad the vectors with zeros to a multiple of 128 dimensions, which makes "
    "whole warps (derived).",
    links={
        "report and fix": "https://github.com/facebookresearch/faiss/commit/09c7aaceb6cbeb8dcd2124aa60655cf15a5a881b",
        "the kernel": f"{_BEFORE}/faiss/gpu/impl/L2Norm.cu#L131-L158",
    },
    leads=(
        Lead(
            "silently wrong",
            "Since a compiler upgrade, at sizes that are no multiple of 32: a shuffle reads a "
            "lane that is not there.",
            "`casebook check`",
        ),
    ),
    checklist=(
        "Is the block a whole number of warps, and does every lane in a mask make the call?",
    ),
    menu={"shipped": Variant("As shipped"), "fixed": Variant("With the fix")},
    experiments={
        "shipped": Experiment(
            "shipped",
            {"dimensions": 33, "float4": True},
            _TOOLS,
            {"SHUFFLE": "no tool follows the value that a shuffle takes from an absent lane"},
        ),
        "fixed": Experiment("fixed", {"dimensions": 33, "float4": True}, ("synccheck",)),
        "sweep": Experiment("shipped", _SWEEP),
        "fixed, sweep": Experiment("fixed", _SWEEP),
    },
)
