from pathlib import Path

from casebook.book.case import Case, Experiment, Lead, Variant

EDGES = (180, 181, 255, 256)  # sides of a square: either side of each overflow

_VISION = "https://github.com/pytorch/vision"
_FILE = "torchvision/csrc/ops/cuda/nms_kernel.cu"
_FIX = "f04e9cb9b6cc36afbd8694f19711224a23d28bba"
_BEFORE = "af97ec2f4c9daac091b9a87355c4f22d37488004"
_TOOLS = ("memcheck", "racecheck", "initcheck", "synccheck")
_UNSEEN = dict.fromkeys(("FAULT", "nan"), "no sanitizer tool checks arithmetic")


def twins(side: int) -> dict[str, int]:
    """The parameters for one square, found twice."""
    return {"width": side, "height": side, "count": 2, "shift": 0}


CASE = Case(
    folder=Path(__file__).parent,
    title="torchvision: an area overflows float16",
    summary=(
        "An object detector keeps 37 boxes where it should keep one, because a box's sides fit "
        "in a 16-bit float and its area does not."
    ),
    difficulty="easy",
    project="torchvision",
    function="devIoU",
    file=_FILE,
    kinds=("overflow", "nan"),
    affected="Reported with PyTorch 1.7.1, which goes with torchvision 0.8.2. We built neither.",
    status=(
        "Fixed on 15 February 2021. We infer that 0.9.0 has the fix, since it has the same "
        "commit's change to `box_iou`."
    ),
    how_to_tell="`torchvision.ops.nms` keeps far more boxes in float16 than in float32.",
    workaround="Update, or pass `boxes.float()` and `scores.float()`.",
    links={
        "report": "https://github.com/pytorch/vision/issues/3371",
        "pull request": "https://github.com/pytorch/vision/pull/3383",
        "the faulty lines": f"{_VISION}/blob/{_BEFORE}/{_FILE}#L23-L26",
        "the fix": f"{_VISION}/commit/{_FIX}",
    },
    leads=(
        Lead(
            "NaN",
            "The NaN appears only in float16. A product passes 65,504 and becomes infinite, and "
            "infinity minus infinity is NaN.",
            "`casebook check`, on inputs of a real size",
        ),
        Lead(
            "silently wrong",
            "The result is right in float32 and wrong in float16, because a product or a sum "
            "passes 65,504.",
            "`casebook check`, on inputs of a real size; no sanitizer tool looks at arithmetic",
        ),
    ),
    checklist=(
        "If the input can be float16, is every product and sum widened before it is computed?",
    ),
    menu={"shipped": Variant("As shipped"), "fixed": Variant("With the fix")},
    experiments={
        "report": Experiment("shipped", {}, _TOOLS, _UNSEEN),
        "float32": Experiment("shipped", {"dtype": "float32"}),
        "fixed": Experiment("fixed", {}, ("memcheck",)),
        **{
            f"{variant}, {side}": Experiment(variant, twins(side))
            for variant in ("shipped", "fixed")
            for side in EDGES
        },
    },
)
