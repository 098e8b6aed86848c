from pathlib import Path

from casebook.case import Case, Experiment, Lead

_SOURCE = "https://github.com/lightgbm-org/LightGBM/blob/8f7036f03627054d5a54a6f965b13f4b9ff2cb63"
_FILE = f"{_SOURCE}/src/treelearner/cuda/cuda_data_partition.cpp"
_SIZES = {"dataset": 200, "leaf": 159}

CASE = Case(
    folder=Path(__file__).parent,
    title="Fewer rows, more blocks",
    summary="A buffer sized for all the rows overflows on some of them, and no answer changes.",
    project="LightGBM",
    kinds=("out-of-bounds",),
    affected="4.7.0 built with CUDA, which we ran. We tried no other release.",
    status="Fixed in the ExaBoost fork, and not in LightGBM 4.7.0.",
    how_to_tell='You train with `device_type="cuda"` on 161 to 80,896 rows. Predictions will not '
    "tell you; `compute-sanitizer` will.",
    workaround='Train a dataset that small with `device_type="cpu"`.',
    links={
        "report and fix": "https://github.com/BelixRogner/ExaBoost/pull/22",
        "CalcBlockDim": f"{_FILE}#L261-L274",
        "the allocation": f"{_FILE}#L74-L75",
    },
    leads=(
        Lead(
            "illegal address",
            "Only under the sanitizer, or after a change of allocator: a buffer with a slot for "
            "each block was sized for a different launch.",
            "memcheck; `casebook check`",
        ),
    ),
    checklist=(
        "Is a buffer sized for the largest *grid*, or only for the largest *input*?",
        "Has the test suite been run under memcheck, at sizes that reach the fault?",
    ),
    buggy="shipped",
    fixed="fixed",
    experiments={
        "shipped": Experiment(
            {"variant": "shipped", **_SIZES},
            ("memcheck",),
            {"FAULT right": "memcheck stops a thread at its first bad write, on the line before"},
        ),
        "packed": Experiment({"variant": "shipped", **_SIZES, "packed": True}),
        "fixed": Experiment({"variant": "fixed", **_SIZES}, ("memcheck",)),
        "fixed, packed": Experiment({"variant": "fixed", **_SIZES, "packed": True}),
        "dead size": Experiment({"variant": "shipped", "dataset": 150, "leaf": 140}, ("memcheck",)),
    },
)
