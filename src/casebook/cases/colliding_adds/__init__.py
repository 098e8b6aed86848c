from pathlib import Path

from casebook.book.case import Case, Experiment, Lead, Variant

MATRICES = ("report", "canonical", "neighbours", "far apart")

_BEFORE = "https://github.com/cupy/cupy/blob/7810799bcc73c9ba79b10347783a1f8dfc1559d2"
_TOOLS = ("memcheck", "racecheck", "initcheck", "synccheck")
_GLOBAL = {"FAULT": "racecheck looks at shared memory only"}
_TIMING = "Which warp's add survives depends on timing, and so on the compiler."

CASE = Case(
    folder=Path(__file__).parent,
    title="CuPy: a race in `+=` loses an entry",
    summary="Two threads add to the same cell of a matrix at once, and one of their values is "
    "lost.",
    difficulty="easy",
    project="CuPy",
    function="csr2dense",
    file="cupyx/scipy/sparse/_csr.py",
    kinds=("race",),
    affected="It was reported against 13.0.0a1, and we read the same line in 12.2.0. We built "
    "neither.",
    status="Fixed on 16 August 2023. The fix is in 12.3.0 and 13.0.0.",
    how_to_tell="You call `todense` or `toarray` on a `csr_matrix` of booleans that has two "
    "entries for one cell.",
    workaround="Update CuPy, or merge the duplicate entries on the CPU first.",
    links={
        "report": "https://github.com/cupy/cupy/issues/7713",
        "pull request": "https://github.com/cupy/cupy/pull/7724",
        "fix": "https://github.com/cupy/cupy/commit/734dc0e1a3e9af928f622b80f16148f8c47393ea",
        "the kernel": f"{_BEFORE}/cupyx/scipy/sparse/_csr.py#L1108-L1132",
    },
    leads=(
        Lead(
            "silently wrong",
            "Totals come out too small, because several threads add to one item of global memory "
            "without an atomic.",
            "`casebook check`; racecheck does not look at global memory",
        ),
        Lead(
            "differs from run to run",
            "An output's index comes from the data, and the data has duplicates.",
            "`casebook check`, on an input with duplicates",
        ),
    ),
    checklist=("When an output's index comes from the data, can two threads get the same one?",),
    menu={"shipped": Variant("As shipped"), "fixed": Variant("With the fix")},
    experiments={
        "report": Experiment("shipped", {}, _TOOLS, _GLOBAL, {"interleave": "lanes"}),
        "fixed": Experiment("fixed", {}, ("racecheck",)),
        "two trues": Experiment("fixed", {"matrix": "two trues"}),
        **{
            f"{variant}, {matrix}": Experiment(
                variant,
                {"matrix": matrix, "repeats": 1000},
                cpp_differs=_TIMING if (variant, matrix) == ("shipped", "far apart") else "",
            )
            for variant in ("shipped", "fixed")
            for matrix in MATRICES
        },
    },
)
