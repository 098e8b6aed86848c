from pathlib import Path

from casebook.book.case import Case, Experiment, Lead, Variant

_BEFORE = "https://github.com/ggml-org/ggml/blob/13c6a9438339c1b362abc8a31a4a2c3dd3c0659b"
_WIDE = {"columns": 1024, "rows": 4}
_MANY = {"columns": 128, "rows": 4096}
_MISSED = {"CLEAR": "racecheck misses it in this small launch, and finds it in a larger"}
_WARP_BY_WARP = {"interleave": "lanes"}

CASE = Case(
    folder=Path(__file__).parent,
    title="llama.cpp: a missing `__syncthreads` in softmax",
    summary="A softmax clears its buffer for the sums while other warps may still need the maxima.",
    difficulty="moderate",
    project="llama.cpp",
    function="soft_max_f32",
    file="ggml-cuda.cu",
    kinds=("race",),
    affected="In ggml's history, from 7 December 2023 to 4 March 2024, and again from 30 January "
    "to 4 August 2026 (read; we did not build it).",
    status="Fixed by one barrier in 2024. A refactoring dropped it, and it was put back.",
    how_to_tell="Rows have more than 32 columns, and racecheck reports `soft_max_f32`.",
    workaround="Update, or add the barrier.",
    links={
        "report": "https://github.com/ggml-org/llama.cpp/pull/5853",
        "fix": "https://github.com/ggml-org/ggml/commit/31f3807578072faff08c3b17c09df9906225b01d",
        "the kernel": f"{_BEFORE}/src/ggml-cuda.cu#L6915-L6962",
    },
    leads=(
        Lead(
            "differs from run to run",
            "Rarely, and only with more than one warp: a shared buffer is reused with no barrier "
            "after its last read.",
            "racecheck; `casebook check`",
        ),
    ),
    checklist=("Before a shared buffer is reused, is there a barrier after its last *read*?",),
    menu={
        "shipped": Variant("As shipped"),
        "fixed": Variant("With the fix"),
        "stalled": Variant("stalled"),
        "stalled_fixed": Variant("stalled_fixed"),
    },
    experiments={
        "shipped": Experiment("shipped", {}, ("racecheck",), _MISSED, _WARP_BY_WARP),
        "wide": Experiment("shipped", _WIDE, ("racecheck",), order=_WARP_BY_WARP),
        "fixed": Experiment("fixed", {}, ("racecheck",), order=_WARP_BY_WARP),
        "fixed, wide": Experiment("fixed", _WIDE, ("racecheck",)),
        "one warp": Experiment("shipped", {"columns": 32}, ("racecheck",)),
        "many rows": Experiment("shipped", {"columns": 1024, "rows": 4096, "repeats": 50}),
        "stalled": Experiment("stalled", _MANY),
        "fixed, stalled": Experiment("stalled_fixed", _MANY),
    },
    fixes=("fixed", "stalled_fixed"),
)
