import math
from pathlib import Path

from casebook.book.case import Case, Experiment, Lead, Variant

# With coefficients that do not end in zeros, any leftover reaches the answer.
OTHER_COEFFICIENTS = [0, 0, 5, 7, 6, 5, 4, 3, 2]

_BEFORE = "https://github.com/cupy/cupy/blob/6b054938305186c00a058c88764d060d756d355b"

CASE = Case(
    folder=Path(__file__).parent,
    title="CuPy: a spline reads uninitialized memory",
    summary="A test fails now and then, because a kernel uses a value that an earlier array left "
    "in its memory.",
    difficulty="moderate",
    project="CuPy",
    function="d_boor",
    file="cupyx/scipy/interpolate/_bspline.py",
    kinds=("uninitialized",),
    affected="`BSpline` in CuPy 12.0.0 to 13.6.0, going by their source. `NdBSpline` has a copy of "
    "the same code, and still fails in 14.2.0, which we ran.",
    status="Fixed in November 2025 for 14.0.0, in `BSpline` only.",
    how_to_tell="You take a derivative at or beyond an end of the spline's range (its base "
    "interval), the knot at that end is repeated, and the answer changes from run to run.",
    workaround="Keep the points strictly inside the spline's range. For `BSpline`, update CuPy.",
    links={
        "report": "https://github.com/cupy/cupy/issues/7240",
        "a second report": "https://github.com/cupy/cupy/issues/7665",
        "fix": "https://github.com/cupy/cupy/commit/76fc4ebdf8c57421211f7af63f00522dd9c727b1",
        "the kernel": f"{_BEFORE}/cupyx/scipy/interpolate/_bspline.py#L137-L154",
    },
    leads=(
        Lead(
            "NaN",
            "The NaN comes and goes with the same input, because the kernel reads scratch memory "
            "that it never wrote. Even multiplying by zero does not remove a NaN left there.",
            "initcheck or `casebook check`, if nothing wrote that memory earlier",
        ),
        Lead(
            "differs from run to run",
            "The answer depends on what ran before: some path leaves scratch memory unwritten.",
            "initcheck; `casebook check`; filling the scratch with NaN",
        ),
    ),
    checklist=("Does every path, each `continue` too, write what a later step reads?",),
    menu={"shipped": Variant("As shipped"), "fixed": Variant("With the fix")},
    experiments={
        "shipped": Experiment("shipped", {}, ("memcheck", "initcheck")),
        "fixed": Experiment("fixed", {}, ("initcheck",)),
        "after numbers": Experiment("shipped", {"leftover": 1e6}),
        "after NaN": Experiment("shipped", {"leftover": math.nan}, ("initcheck",)),
        "fixed, after NaN": Experiment("fixed", {"leftover": math.nan}),
        "other coefficients": Experiment(
            "shipped", {"leftover": 1e6, "coefficients": OTHER_COEFFICIENTS}
        ),
    },
)
