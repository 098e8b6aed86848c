from pathlib import Path

from casebook.book.case import Case, Experiment, Lead, Variant

SHAPES = ((22, 22), (22, 23), (23, 22), (23, 44))  # either side of a block's edge

_REPOSITORY = "https://github.com/xarray-contrib/xarray-spatial"
_COMMIT = "9a53c5566a0c036ec006d9fe5dcad3bb6748f72d"
_FILE = "xrspatial/focal.py"
_TOOLS = ("memcheck", "racecheck", "initcheck", "synccheck")
_UNSEEN = {"grid-mismatch": "no sanitizer tool asks whether every cell had a thread"}

CASE = Case(
    folder=Path(__file__).parent,
    title="xarray-spatial: swapped grid axes blank part of a map",
    summary=(
        "A smoothed map comes back with a band of zeros unless it is nearly square, because the "
        "launch and the kernel disagree on whether x counts rows or columns."
    ),
    difficulty="easy",
    project="xarray-spatial",
    function="_mean_gpu",
    file=_FILE,
    kinds=("grid-mismatch",),
    affected=(
        "We ran 0.5.3. Going by their source, the fault arrived in 0.5.0 and is still in 0.9.2, "
        "the newest release that we could get."
    ),
    status=(
        "The finding is ours. On 31 December 2026 we found no report and no fix, but we could not "
        "see any source later than March 2026."
    ),
    how_to_tell=(
        "With a CuPy array, `xrspatial.focal.mean` returns zeros in the last columns of a wide "
        "map, or in the last rows of a tall one. With a numpy array it does not."
    ),
    workaround="Give it a numpy array, or pad the map to a square with NaN and crop the result.",
    links={
        "the commit that brought it in": f"{_REPOSITORY}/commit/{_COMMIT}",
        "the faulty lines": f"{_REPOSITORY}/blob/{_COMMIT}/{_FILE}#L71-L77",
        "the launch": f"{_REPOSITORY}/blob/{_COMMIT}/{_FILE}#L129-L134",
    },
    leads=(
        Lead(
            "silently wrong",
            "A square input is right, and an oblong one has a band along one edge that was never "
            "written. The launch and the kernel disagree on which axis is x.",
            "`casebook check`, on an oblong input; filling the output with NaN first",
        ),
    ),
    checklist=(
        "Is the grid's x size worked out from the same length that the kernel compares x with?",
        "Does a test have an input that needs more blocks along one axis than along the other?",
    ),
    menu={
        "shipped": Variant("As shipped"),
        "fixed": Variant("With the kernel changed"),
        "fixed_launch": Variant("With the launch changed"),
        "earlier": Variant(
            "Before the swap",
            "The answer is right, but the spare threads read outside the map.",
        ),
    },
    fixes=("fixed", "fixed_launch"),
    experiments={
        "wide": Experiment("shipped", {}, _TOOLS, _UNSEEN),
        "square": Experiment("shipped", {"columns": 30}),
        "unwritten": Experiment("shipped", {"start": "unwritten"}, ("initcheck",), _UNSEEN),
        "earlier": Experiment("earlier", {}, ("memcheck",)),
        "fixed": Experiment("fixed", {}, ("memcheck",)),
        "fixed launch": Experiment("fixed_launch", {}, ("memcheck",)),
        **{
            f"{variant}, {rows} by {columns}": Experiment(
                variant, {"rows": rows, "columns": columns}
            )
            for variant in ("shipped", "fixed")
            for rows, columns in SHAPES
        },
    },
)
