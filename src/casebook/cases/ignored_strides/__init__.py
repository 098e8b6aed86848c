from pathlib import Path

from casebook.book.case import Case, Experiment, Lead, Variant

# The reproducer's views of a parent x, as PyTorch spells them.
VIEWS = {
    "whole": "x",
    "last": "x[-1:]",
    "stepped": "x[:, ::2]",
    "middle": "x[:, 1:3]",
    "transposed": "x.swapaxes(1, 2)",
    "repeated": "x[-1:].expand_as(x)",
}

_PROJECT = "https://github.com/bitsandbytes-foundation/bitsandbytes"
_FILE = "bitsandbytes/backends/cuda/ops.py"
_FIX = "505a00a10438369005efc34781bef23e27ebc083"
_BEFORE = "c2ae381b74c40a1e4b71f8691932ac19dcf30900"
_TOOLS = {
    "stepped": ("memcheck", "racecheck", "initcheck", "synccheck"),
    "repeated": ("memcheck",),
}

CASE = Case(
    folder=Path(__file__).parent,
    title="bitsandbytes: a slice's strides are ignored",
    summary=(
        "A slice of an array and its exact copy give different results, because the kernel is "
        "told where the slice starts and not where it has gaps."
    ),
    difficulty="easy",
    project="bitsandbytes",
    function="quantize_4bit",
    file=_FILE,
    kinds=(),
    affected="Reported in 0.43.3. The last release with the fault in CUDA is 0.49.1.",
    status="Fixed for CUDA on 16 February 2026, in 0.49.2.",
    how_to_tell=(
        "You pass `quantize_4bit` or `quantize_blockwise` a slice or a transpose, for which "
        "`x.is_contiguous()` is false."
    ),
    workaround="Update, or pass `x.contiguous()`.",
    links={
        "report": f"{_PROJECT}/issues/1342",
        "second report": f"{_PROJECT}/issues/1690",
        "pull request": f"{_PROJECT}/pull/1859",
        "the faulty lines": f"{_PROJECT}/blob/{_BEFORE}/{_FILE}#L317-L330",
        "the fix": f"{_PROJECT}/commit/{_FIX}",
    },
    leads=(
        Lead(
            "silently wrong",
            "The result is wrong for a non-contiguous tensor, such as a slice or a transpose, and "
            "right for a copy of it. The kernel was given an address and a count, and no strides.",
            "a test that compares a view with its contiguous copy; no checking tool sees it",
        ),
    ),
    checklist=(
        "Wherever an array becomes a bare pointer, are its strides passed on, or is it first "
        "made contiguous?",
    ),
    menu={
        "shipped": Variant(
            "As shipped",
            "The checker finds nothing, because every read is inside the parent. Only the "
            "answer is wrong.",
        ),
        "fixed": Variant("With the input made contiguous"),
    },
    experiments={
        **{view: Experiment("shipped", {"view": view}, _TOOLS.get(view, ())) for view in VIEWS},
        **{f"fixed, {view}": Experiment("fixed", {"view": view}) for view in VIEWS},
        "batch of one": Experiment("shipped", {"view": "middle", "batch": 1}),
    },
)
