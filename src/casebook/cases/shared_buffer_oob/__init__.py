from dataclasses import replace
from pathlib import Path

from casebook.book.case import Case, Experiment, Lead, Variant

SIZES = (20, 32, 33, 100, 1000)
VARIANTS = ("shipped", "merged", "mended")

_SOURCE = "https://github.com/lightgbm-org/LightGBM/blob/8f7036f03627054d5a54a6f965b13f4b9ff2cb63"
_HEADER = "include/LightGBM/cuda/cuda_algorithms.hpp"
_UNSIGNED = "an unsigned 0 - 1 lands just before the buffer, still inside the block's shared memory"
_BOTH_TOOLS = ("memcheck", "racecheck")

CASE = Case(
    folder=Path(__file__).parent,
    title="LightGBM: a prefix sum reads past its shared buffer",
    summary="Training with sample weights crashes, because a kernel that keeps a running total "
    "reads past the end of a small array in shared memory.",
    difficulty="moderate",
    project="LightGBM",
    function="ShuffleSortedPrefixSumDevice",
    file=_HEADER,
    kinds=("out-of-bounds", "race"),
    affected="We ran version 4.7.0, built with CUDA, and tried no other release.",
    status="The crash is fixed in ExaBoost, a fork of LightGBM, but not in LightGBM 4.7.0. "
    "[Some sums stay wrong](lost_warp_total.ipynb) after that fix.",
    how_to_tell='You train with `device_type="cuda"`, sample weights, and the objective '
    "`regression_l1` or `quantile`. If all the leaves of the tree are small, training does "
    "not crash, but the model is wrong.",
    workaround='Train those two objectives with `device_type="cpu"` when you use weights.',
    links={
        "report and fix": "https://github.com/BelixRogner/ExaBoost/pull/8",
        "the prefix sum": f"{_SOURCE}/{_HEADER}#L486-L506",
        "its helper": f"{_SOURCE}/{_HEADER}#L64-L104",
    },
    leads=(
        Lead(
            "illegal address",
            "A shared array with a slot for each warp is indexed by thread.",
            "memcheck; `casebook check`",
        ),
    ),
    checklist=(
        "Is each shared array indexed by what it is sized by: thread, lane or warp?",
        "Is the result of every scan or reduction helper used?",
    ),
    fixes=("mended",),
    menu={
        "shipped": Variant(
            "As shipped",
            "A GPU crashes on this. The checker reports each bad read and carries on, so it also "
            "shows the wrong sums.",
        ),
        "only_b": Variant(
            "With only the missing running sum (fault B)",
            "Every access is legal, so the checker finds nothing, but the sums are wrong. It takes "
            "more than 256 rows to show.",
            parameters={"n": 512},
        ),
        "merged": Variant(
            "With the fix for the crash (faults A and B)",
            "The helper still has fault C, which loses a total between warps.",
        ),
        "mended": Variant("With the lost total fixed too (fault C)"),
        "proposed": Variant(
            "With LightGBM's proposed fix for the lost total",
            "The sums are right. The warps still race to write slot 31, which nothing reads.",
        ),
    },
    experiments={
        **{f"{v}, {n}": Experiment(v, {"n": n}) for v in VARIANTS for n in SIZES},
        "shipped, 100": Experiment(
            "shipped",
            {"n": 100},
            ("memcheck",),
            {"FAULT C, write": "memcheck does not look for races", "FAULT C, read": _UNSIGNED},
        ),
        "merged, 100": Experiment("merged", {"n": 100}, _BOTH_TOOLS, {"FAULT C, read": _UNSIGNED}),
        "mended, 100": Experiment("mended", {"n": 100}, _BOTH_TOOLS),
        "proposed, 100": Experiment("proposed", {"n": 100}, _BOTH_TOOLS),
        "only B, 512": Experiment("only_b", {"n": 512}, _BOTH_TOOLS),
    },
)

# The card of the chapter's second page.
LOST_WARP_TOTAL = replace(
    CASE,
    sequel="lost_warp_total",
    title="LightGBM: a prefix sum loses a total between warps",
    summary="With the crash fixed, the same prefix sum is still wrong where each warp begins.",
    difficulty="hard",
    function="ShufflePrefixSumExclusive",
    affected="We ran version 4.7.0, built with CUDA, with the fix for its crash added.",
    status="It is not fixed in LightGBM 4.7.0, nor was it in the ExaBoost fork on 2 July 2026. "
    "LightGBM's pull request 7401, of 18 August 2026, corrects the sums. It was open when we "
    "read it.",
    how_to_tell="You train weighted `regression_l1` or `quantile` on CUDA with the fix for the "
    "crash, and a leaf has more than 32 rows. No error is reported.",
    links={
        "the helper": CASE.links["its helper"],
        "proposed fix": "https://github.com/lightgbm-org/LightGBM/pull/7401",
    },
    leads=(
        Lead(
            "silently wrong",
            "Results are wrong only at multiples of 32, because a value is lost between one warp "
            "and the next.",
            "racecheck; `casebook check`",
        ),
    ),
    checklist=(
        "When one warp hands a value to the next, is the slot chosen by the warp's number, and "
        "not by the lane's?",
        "Can an unsigned index be 0 when 1 is taken from it?",
    ),
)
SEQUELS = (LOST_WARP_TOTAL,)
