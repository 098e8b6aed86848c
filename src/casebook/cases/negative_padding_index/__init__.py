from pathlib import Path

from casebook.book.case import Case, Experiment, Lead, Variant

# By filter width: the tile that dynamicconv's backward pass uses when one is not enough.
SHIPPED_TILES = {3: 64, 5: 64, 7: 64, 15: 64, 31: 64, 63: 64, 127: 128, 255: 256}
IN_STEP = {"interleave": "warps"}  # what a race does depends on the order of threads

_SOURCE = (
    "https://github.com/facebookresearch/fairseq/blob/3d262bb25690e4eb2e7d3c1309b1e9c406ca4b99"
)
_MODULES = f"{_SOURCE}/fairseq/modules"
_WIDE = {"width": 127, "tile": 64, "padding": 126}
_WALK = {"width": 63, "tile": 512, "padding": 31, "length": 1024, "walk": True}
_BUSY = {**_WALK, "length": 2048, "rows": 1024}

CASE = Case(
    folder=Path(__file__).parent,
    title="fairseq: races and a negative index in a halo",
    summary="A reader asks whether an index can be negative. It cannot, but the code around it has "
    "three other faults.",
    difficulty="hard",
    project="fairseq",
    function="load_input_to_shared",
    file="fairseq/modules/cuda_utils.cu",
    kinds=("race", "out-of-bounds"),
    affected="The CUDA kernels of lightconv and dynamicconv at `3d262bb`.",
    status="The question is still open. The two races are our own findings, and have not been "
    "confirmed upstream.",
    how_to_tell="The races are in the forward kernel of `lightconv_layer`, if you built that "
    "extension, and compute-sanitizer's racecheck reports them. The negative index happens only if "
    "you have changed the tile sizes in dynamicconv's launch table.",
    workaround="Leave the extensions unbuilt, and fairseq falls back on plain PyTorch. If you "
    "edit the launch table, keep each tile at least as wide as the padding.",
    links={
        "question": "https://github.com/facebookresearch/fairseq/issues/5406",
        "the loader": f"{_MODULES}/cuda_utils.cu#L133-L153",
        "the launch table": f"{_MODULES}/dynamicconv_layer/cuda_function_gen.py#L98-L100",
    },
    leads=(
        Lead(
            "silently wrong",
            "Outputs are wrong near the start of each row, because a tile's left halo is read from "
            "the end of the row before.",
            "`casebook check`; memcheck misses it inside one allocation",
        ),
        Lead(
            "differs from run to run",
            "A shared tile is refilled while other threads still read the old one.",
            "racecheck; `casebook check`",
        ),
    ),
    checklist=(
        "Does every branch that loads a halo guard both of its ends?",
        "If only the launch table keeps an index in range, does an assertion say so?",
    ),
    menu={
        "shipped": Variant("As shipped"),
        "fixed": Variant("With our fix for all three faults"),
    },
    experiments={
        "asked about": Experiment("shipped", {"width": 7, "tile": 64, "padding": 6}, ("memcheck",)),
        "first row": Experiment("shipped", _WIDE, ("memcheck",)),
        "second row": Experiment(
            "shipped",
            {**_WIDE, "skip_rows": 1},
            ("memcheck",),
            {"FAULT before": "the read lands in the row before, inside the same allocation"},
        ),
        "races": Experiment("shipped", _WALK, ("racecheck",), order=IN_STEP),
        "races, many times": Experiment(
            "shipped",
            {**_BUSY, "repeats": 50},
            cpp_differs="Whether a race strikes depends on timing, and so on the compiler.",
        ),
        "fixed, first row": Experiment("fixed", _WIDE, ("memcheck",)),
        "fixed, races": Experiment("fixed", _WALK, ("racecheck",), order=IN_STEP),
        "fixed, many times": Experiment("fixed", {**_BUSY, "repeats": 50}),
    },
)
