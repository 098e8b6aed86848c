from pathlib import Path

from casebook.book.case import Case, Experiment, Lead, Variant

_REPOSITORY = "https://github.com/cupy/cupy"
_FILE = "cupy/_core/_cub_reduction.pyx"
_TOOLS = ("memcheck", "initcheck")
_UNSEEN = {"FAULT model": "the wrapped address is a legal one"}
# Just over 4 GiB, in few rows so that the recordings stay small. Not for the checker.
_FULL_SIZE = {"rows": 65, "size": 2**26, "bits": 32}

CASE = Case(
    folder=Path(__file__).parent,
    title="CuPy: a 32-bit product in a 64-bit variable",
    summary="In an array of more than four billion items, the last rows silently get sums that "
    "were taken from the first rows.",
    difficulty="easy",
    project="CuPy",
    function="_create_cub_reduction_function",
    file=_FILE,
    kinds=("overflow",),
    affected="It was reported in 13.4.1. We read the faulty line in that release and in 13.5.1, "
    "but ran neither.",
    status="It was fixed in July 2025, and the fix was released in 13.6.0.",
    how_to_tell="A sum along an axis is wrong for the rows that start at item 2³² or later.",
    workaround="Update CuPy, or sum slices of fewer than 2³¹ items each.",
    links={
        "report": f"{_REPOSITORY}/issues/9186",
        "pull request": f"{_REPOSITORY}/pull/9248",
        "the faulty line": (
            f"{_REPOSITORY}/blob/3ce2a11076db8ec26bd2a9ec617d0a1806b69951/{_FILE}#L136"
        ),
        "the fix": f"{_REPOSITORY}/commit/da4b4235845ddc3d53d200300f72c3776266f1ce",
    },
    leads=(
        Lead(
            "silently wrong",
            "The results are right until the array passes 2³² items, because an offset is "
            "multiplied in 32 bits.",
            "a test of that size whose rows differ; memcheck sees only legal addresses",
        ),
    ),
    checklist=(
        "Is one factor of every offset 64 bits wide before the multiplication, and not only the "
        "variable that receives it?",
    ),
    menu={"shipped": Variant("As shipped"), "fixed": Variant("With the product in 64 bits")},
    experiments={
        "model": Experiment("shipped", {}, _TOOLS, _UNSEEN),
        "fixed": Experiment("fixed"),
        "full size": Experiment("shipped", _FULL_SIZE),
        "full size, fixed": Experiment("fixed", _FULL_SIZE),
        "full size, ones": Experiment("shipped", {**_FULL_SIZE, "ones": True}),
    },
)
