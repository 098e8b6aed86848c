from pathlib import Path

from casebook.book.case import Case, Experiment, Lead, Variant

# By rows and bagging: the first node that overflows in the real library, or else a large one.
REAL_LEAVES = {
    (120, 1.0): 66,
    (150, 1.0): 99,
    (159, 1.0): 84,
    (200, 1.0): 122,
    (250, 1.0): 143,
    (300, 1.0): 132,
    (400, 1.0): 232,
    (200, 0.7): 141,
    (3000, 1.0): 1022,
}

_SOURCE = "https://github.com/lightgbm-org/LightGBM/blob/8f7036f03627054d5a54a6f965b13f4b9ff2cb63"
_PATH = "src/treelearner/cuda/cuda_data_partition.cpp"
_FILE = f"{_SOURCE}/{_PATH}"
_SIZES = {"dataset": 200, "leaf": 159}
_UNSEEN = dict.fromkeys(
    ("FAULT right", "SCAN left", "SCAN right", "START"), "memcheck stops at the first bad write"
)

CASE = Case(
    folder=Path(__file__).parent,
    title="LightGBM: a smaller leaf overflows a buffer",
    summary="A buffer that is large enough for the whole dataset overflows on a part of it, and "
    "the predictions give no sign.",
    difficulty="easy",
    project="LightGBM",
    function="CUDADataPartition::CalcBlockDim",
    file=_PATH,
    kinds=("out-of-bounds",),
    affected="We ran version 4.7.0, built with CUDA, and tried no other release.",
    status="It is fixed in ExaBoost, a fork of LightGBM, but not in LightGBM 4.7.0.",
    how_to_tell='You may be, if you train with `device_type="cuda"` on 161 to 80,896 rows. The '
    "predictions will not tell you, but a run under NVIDIA's `compute-sanitizer` will.",
    workaround='Train a dataset that small with `device_type="cpu"`.',
    links={
        "report and fix": "https://github.com/BelixRogner/ExaBoost/pull/22",
        "CalcBlockDim": f"{_FILE}#L261-L274",
        "the allocation": f"{_FILE}#L74-L75",
    },
    leads=(
        Lead(
            "illegal address",
            "The error appears only under the sanitizer, or after a change of allocator. A buffer "
            "with a slot for each block was sized for a different launch.",
            "memcheck; `casebook check`",
        ),
    ),
    checklist=(
        "Is a buffer sized for the largest *grid*, or only for the largest *input*?",
        "Has the test suite been run under memcheck, at sizes that reach the fault?",
    ),
    menu={
        "shipped": Variant(
            "As shipped",
            "The answer is right in spite of the bad writes, which land in unused memory. With "
            "--packed they land in the other buffer.",
        ),
        "fixed": Variant("With the buffers grown when a leaf needs it"),
    },
    experiments={
        "shipped": Experiment("shipped", _SIZES, ("memcheck",), _UNSEEN),
        "packed": Experiment("shipped", {**_SIZES, "packed": True}, order={"interleave": "warps"}),
        "fixed": Experiment("fixed", _SIZES, ("memcheck",)),
        "fixed, packed": Experiment("fixed", {**_SIZES, "packed": True}),
        **{
            f"{leaf} of {rows}": Experiment(
                "shipped", {"dataset": rows, "leaf": leaf}, ("memcheck",), _UNSEEN
            )
            for (rows, _), leaf in REAL_LEAVES.items()
        },
    },
)
