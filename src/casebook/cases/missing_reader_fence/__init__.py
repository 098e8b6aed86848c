from pathlib import Path

from casebook.book.case import Case, Experiment, Lead, Variant

# An H200 has 132 multiprocessors. The first two are meant to put neighbouring rows on one of them.
ROWS = (131, 133, 500)

_FILE = "aten/src/ATen/native/cuda/Reduce.cuh"
_BLOB = "https://github.com/pytorch/pytorch/blob"
_TOOLS = ("memcheck", "racecheck", "initcheck", "synccheck")
_GLOBAL = {"FAULT": "racecheck looks at shared memory only"}
_TIMING = "Whether a read is stale depends on timing."

CASE = Case(
    folder=Path(__file__).parent,
    title="PyTorch: no fence on the reader's side",
    summary="The last block of a long sum knows that the other blocks have stored their results, "
    "and can still read old values from its cache.",
    difficulty="hard",
    project="PyTorch",
    function="ReduceOp::global_reduce",
    file=_FILE,
    kinds=("race",),
    affected="The fence is missing in 2.3.1. We read the header in its wheel and in 2.4.0's, "
    "and ran neither.",
    status="Fixed in June 2024. The fix is in 2.4.0.",
    how_to_tell="Going by our reproducer, a long sum or other reduction is wrong very rarely, and "
    "the same input gives the right answer next time.",
    workaround="Update PyTorch.",
    links={
        "pull request": "https://github.com/pytorch/pytorch/pull/128455",
        "the kernel": f"{_BLOB}/d44533f9d073df13895333e70b66f81c513c1889/{_FILE}#L805-L816",
        "the fixed line": f"{_BLOB}/e4ee3be4063b7c430974252fdf7db42273388d86/{_FILE}#L810",
    },
    leads=(
        Lead(
            "differs from run to run",
            "Very rarely, a total lacks one block's share: the last block reads with no fence.",
            "`casebook check`, as a warning; racecheck does not look at global memory",
        ),
    ),
    checklist=(
        "Where an atomic hands data to another block, is there a `__threadfence` on both sides: "
        "before the writer's atomic, and after the reader's?",
    ),
    menu={
        "shipped": Variant("As shipped"),
        "stalled": Variant(
            "With sleeps between the steps",
            "On a GPU this sometimes gives a wrong sum, because a cache holds an old value. The "
            "checker has no caches, so its sums are right in every order, and it can only warn.",
        ),
        "fixed": Variant("With the fix"),
        "stalled_fixed": Variant("With the sleeps and the fix"),
    },
    experiments={
        "as shipped": Experiment("shipped", {}, _TOOLS, _GLOBAL),
        "fixed": Experiment("fixed"),
        **{
            f"{variant}, {rows} rows": Experiment(
                variant,
                {"rows": rows, "parts": 2, "repeats": 1000},
                cpp_differs="" if variant == "stalled_fixed" else _TIMING,
            )
            for variant in ("shipped", "stalled", "stalled_fixed")
            for rows in ROWS
        },
    },
    fixes=("fixed", "stalled_fixed"),
)
