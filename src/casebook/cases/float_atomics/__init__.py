from pathlib import Path

from casebook.book.case import Case, Experiment, Lead, Variant

# The histogram's type, and the rows.
SIZES = (
    ("float32", 32),
    ("float32", 1024),
    ("float32", 32_768),
    ("float64", 1024),
    ("float64", 32_768),
    ("float64", 1_600_000),
)
REPEATS = 1000

_BEFORE = "https://github.com/dmlc/xgboost/blob/9775da02d9b30193973e889809b8a2d89712e106"
_TOOLS = ("memcheck", "racecheck", "initcheck", "synccheck")
_UNSEEN = {"FAULT B": "atomics do not race, and no sanitizer tool compares runs"}
_ORDERS = {"orders": 4}
_VARIES = "Each run adds in an order of its own, so two runs need not agree in either language."

CASE = Case(
    folder=Path(__file__).parent,
    title="XGBoost: one seed, different trees",
    summary="Atomic additions of floats lose nothing, but their order changes the rounding, and "
    "the rounding changes the model.",
    difficulty="moderate",
    project="XGBoost",
    function="SharedMemHistKernel",
    file="src/tree/updater_gpu_hist.cu",
    kinds=("order-dependent",),
    order=_ORDERS,
    affected="Reported against 0.81 in November 2018, and later against 1.0.2. We ran "
    "neither version.",
    status="Fixed on 4 March 2020. The fix is in 1.1.0.",
    how_to_tell="Two trainings with `gpu_hist`, on the same data and seed, give different models.",
    workaround="Update, or train on the CPU with `hist`.",
    links={
        "report": "https://github.com/dmlc/xgboost/issues/3921",
        "tracking issue": "https://github.com/dmlc/xgboost/issues/5023",
        "pull request": "https://github.com/dmlc/xgboost/pull/5361",
        "fix": "https://github.com/dmlc/xgboost/commit/8d06878bf9b778db68ae98f68d99a3557c7ea885",
        "the kernel": f"{_BEFORE}/src/tree/updater_gpu_hist.cu#L405-L437",
    },
    leads=(
        Lead(
            "differs from run to run",
            "Only the last digits differ, or a choice made from them: `atomicAdd` on floats.",
            "`casebook check --orders 4`; or run it twice, and compare the bits",
        ),
    ),
    checklist=("Does anything compare, sort or branch on a sum that float atomics made?",),
    menu={
        "shipped": Variant(
            "As shipped",
            "One order of threads cannot show this fault, so keep some random orders to compare.",
        ),
        "fixed": Variant("With the fix"),
    },
    experiments={
        "report": Experiment("shipped", {}, _TOOLS, _UNSEEN, _ORDERS, cpp_differs=_VARIES),
        "fixed": Experiment("fixed", {}, ("racecheck",), order=_ORDERS),
        **{
            f"{variant}, {dtype}, {rows}": Experiment(
                variant,
                {"rows": rows, "dtype": dtype, "repeats": REPEATS},
                cpp_differs=_VARIES if variant == "shipped" else "",
            )
            for variant in ("shipped", "fixed")
            for dtype, rows in SIZES
        },
    },
)
