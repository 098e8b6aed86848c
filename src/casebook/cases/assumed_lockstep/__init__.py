from pathlib import Path

from casebook.book.case import Case, Experiment, Lead, Variant

_NUMBA = "https://github.com/numba/numba"
_FILE = "numba/cuda/kernels/reduction.py"
_MANY = {"blocks": 4096, "repeats": 100}
_ONE_AT_A_TIME = {"interleave": "none"}

CASE = Case(
    folder=Path(__file__).parent,
    title="Numba: a warp assumed to run in lockstep",
    summary="A sum relies on the 32 threads of a warp taking every step together, which GPUs "
    "stopped promising in 2017.",
    difficulty="moderate",
    project="Numba",
    function="inner_warp_reduction",
    file=_FILE,
    kinds=("race",),
    affected="Versions 0.34.0 to 0.51.2, going by the code's history, on Volta and later cards. "
    "We ran none of those versions.",
    status="Reported in November 2017, and fixed in October 2020. The fix is in 0.52.0.",
    how_to_tell="NVIDIA's race detector, racecheck, reports hazards in `cuda.reduce`, even when "
    "every result is right.",
    workaround="Update to 0.52.0 or later.",
    links={
        "report": f"{_NUMBA}/issues/2589",
        "pull request": f"{_NUMBA}/pull/6127",
        "fix": f"{_NUMBA}/commit/c24246aa73258108edf0d7146c1c56e2fda3d50b",
        "the kernel": f"{_NUMBA}/blob/dd7426592224637d527d876dca10936fbf69438d/{_FILE}#L28-L37",
    },
    leads=(
        Lead(
            "differs from run to run",
            "Old code on a newer card or compiler: the lanes of a warp share memory with no "
            "`__syncwarp`.",
            "racecheck; `casebook check`",
        ),
    ),
    checklist=(
        "Where one lane reads what another lane of its warp wrote, is there a `__syncwarp` "
        "between the two?",
    ),
    menu={
        "shipped": Variant(
            "As shipped",
            "The sum is right while the lanes run in step. Run them one at a time to spoil it.",
        ),
        "stalled": Variant(
            "With one lane put to sleep",
            "A sleep does nothing on the checker, so the lanes run one at a time here instead. The "
            "sum is wrong, but not by the same amount as on a GPU.",
            order=_ONE_AT_A_TIME,
        ),
        "fixed": Variant("With the fix"),
        "stalled_fixed": Variant("With the fix, and one lane put to sleep", order=_ONE_AT_A_TIME),
        "merged": Variant("With the last barrier where Numba put it"),
    },
    experiments={
        "shipped": Experiment("shipped", {}, ("racecheck",)),
        "fixed": Experiment("fixed", {}, ("racecheck", "synccheck")),
        **{
            f"{variant}, repeated": Experiment(variant, _MANY)
            for variant in ("shipped", "stalled", "stalled_fixed")
        },
    },
    fixes=("fixed", "stalled_fixed"),
)
