from pathlib import Path

from casebook.book.case import Case, Experiment, Lead, Variant

_BEFORE = "https://github.com/ggml-org/ggml/blob/13c6a9438339c1b362abc8a31a4a2c3dd3c0659b"
_WIDE = {"columns": 1024, "rows": 4}
_MANY = {"columns": 128, "rows": 4096}
_MISSED = {"CLEAR 2": "racecheck misses it in this small launch, and finds it in a larger"}
_WARP_BY_WARP = {"interleave": "lanes"}

CASE = Case(
    folder=Path(__file__).parent,
    title="llama.cpp: a missing `__syncthreads` in softmax",
    summary="A kernel uses one shared buffer twice, and a fast warp can wipe it while slower warps "
    "have yet to read it.",
    difficulty="moderate",
    project="llama.cpp",
    function="soft_max_f32",
    file="ggml-cuda.cu",
    kinds=("race",),
    affected="In ggml's history, from 7 December 2023 to 4 March 2024, and again from 30 January "
    "to 4 August 2026 (we read the source, and did not build it).",
    status="One barrier fixed it in 2024. A refactoring dropped that barrier in 2026, and a second "
    "fix put it back.",
    how_to_tell="Your rows have more than 32 columns, and `compute-sanitizer --tool racecheck` "
    "reports a race in `soft_max_f32`.",
    workaround="Update llama.cpp, or add the barrier yourself.",
    links={
        "report": "https://github.com/ggml-org/llama.cpp/pull/5853",
        "fix": "https://github.com/ggml-org/ggml/commit/31f3807578072faff08c3b17c09df9906225b01d",
        "the kernel": f"{_BEFORE}/src/ggml-cuda.cu#L6915-L6962",
    },
    leads=(
        Lead(
            "differs from run to run",
            "It fails rarely, and only when a block has more than one warp: a shared buffer is "
            "reused with no barrier after its last read.",
            "racecheck; `casebook check`",
        ),
    ),
    checklist=("Before a shared buffer is reused, is there a barrier after its last *read*?",),
    menu={
        "shipped": Variant("As shipped", order=_WARP_BY_WARP),
        "stalled": Variant(
            "With the later warps delayed",
            "The checker has no clock, so a sleep delays nothing there. Running one warp at a "
            "time has the same effect, and gives a wrong row as the GPU does.",
            order=_WARP_BY_WARP,
        ),
        "fixed": Variant("With the fix", order=_WARP_BY_WARP),
        "stalled_fixed": Variant("With the delays and the fix", order=_WARP_BY_WARP),
    },
    experiments={
        "shipped": Experiment("shipped", {}, ("racecheck",), _MISSED, _WARP_BY_WARP),
        "wide": Experiment("shipped", _WIDE, ("racecheck",), order=_WARP_BY_WARP),
        "fixed": Experiment("fixed", {}, ("racecheck",), order=_WARP_BY_WARP),
        "fixed, wide": Experiment("fixed", _WIDE, ("racecheck",), order=_WARP_BY_WARP),
        "one warp": Experiment("shipped", {"columns": 32}, ("racecheck",)),
        "many rows": Experiment("shipped", {"columns": 1024, "rows": 4096, "repeats": 50}),
        "stalled": Experiment("stalled", _MANY, order=_WARP_BY_WARP),
        "fixed, stalled": Experiment("stalled_fixed", _MANY, order=_WARP_BY_WARP),
    },
    fixes=("fixed", "stalled_fixed"),
)
