from pathlib import Path

from casebook.book.case import Case, Experiment, Lead, Variant

_BEFORE = "https://github.com/facebookresearch/faiss/blob/0c2243c5b409fa1f9a7369e4b130cc5b046dd7c0"
_SWEEP = {"dimensions": list(range(1, 129)), "rows": 4096, "float4": True}
_TOOLS = ("memcheck", "racecheck", "initcheck", "synccheck")

CASE = Case(
    folder=Path(__file__).parent,
    title="Faiss: `__shfl_xor_sync` in a partial warp",
    summary="A sum takes values from threads that do not exist, and its answers stay right for "
    "seven years.",
    difficulty="moderate",
    project="Faiss",
    function="l2NormRowMajor",
    file="faiss/gpu/impl/L2Norm.cu",
    kinds=("warp-misuse",),
    affected="The code from 2016 until November 2023. Wrong answers were reported with CUDA 12. We "
    "did not build Faiss.",
    status="Fixed in November 2023. The fix is in 1.8.0.",
    how_to_tell="Euclidean (L2) distances on the GPU differ from the CPU's, for vectors of a "
    "length such as 33.",
    workaround="Update. By our reasoning, padding the vectors with zeros to a multiple of 128 "
    "dimensions also avoids the fault.",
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
    menu={
        "shipped": Variant(
            "As shipped",
            "The norm comes out right on the checker, which supplies 0 for an undefined value.",
        ),
        "fixed": Variant("With the fix"),
    },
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
