from pathlib import Path

from casebook.book.case import Case, Experiment, Lead, Variant

_NUMBA = "https://github.com/numba/numba"
_FILE = "numba/cuda/kernels/reduction.py"
_MANY = {"blocks": 4096, "repeats": 100}

CASE = Case(
    folder=Path(__file__).parent,
    title="Numba: a warp assumed to run in lockstep",
    summary="A reduction trusts the lanes of a warp to stay together, which GPUs stopped "
    "promising in 2017.",
    difficulty="moderate",
    project="Numba",
    function="inner_warp_reduction",
    file=_FILE,
    kinds=("race",),
    affected="0.34.0 to 0.51.2 by its history, on Volta and later cards. We ran none of them.",
    status="Reported in November 2017, and fixed in October 2020. The fix is in 0.52.0.",
    how_to_tell="racecheck reports hazards in `cuda.reduce`. The results may all be right.",
    workaround="Update.",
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
        "shipped": Variant("As shipped"),
        "fixed": Variant("With the fix"),
        "merged": Variant("merged"),
        "stalled": Variant("stalled"),
        "stalled_fixed": Variant("stalled_fixed"),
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
